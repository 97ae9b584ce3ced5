"""Finds the first real cause in a log."""
