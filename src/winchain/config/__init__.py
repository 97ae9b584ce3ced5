"""Reads, checks and rewrites toolchains.toml."""
