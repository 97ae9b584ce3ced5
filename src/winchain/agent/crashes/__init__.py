"""Finds out where a test crashed or hung. Nothing here runs unless a test has failed."""
