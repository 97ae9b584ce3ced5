"""The recipes of the large projects."""
