"""Matrices for CI systems: which cells to run, and each system's list of jobs."""
