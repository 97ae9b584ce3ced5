"""Writes the files with which a person starts: toolchains.toml, the workflows, and the settings of an IDE or a prompt."""
