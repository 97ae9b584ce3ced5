"""Checks machines and built results, and finds out why a build failed."""
