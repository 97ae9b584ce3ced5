"""Writes, locks, lists and records files, on any machine. This package travels with the runner."""
