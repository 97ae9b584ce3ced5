"""Decides which work of earlier runs is still valid."""
