"""The servers that a run keeps up: Wine's and the compiler cache's."""
