"""Dockerfiles from the lock, and the engine that builds them."""
