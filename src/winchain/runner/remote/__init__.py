"""The runner's side of a run in a container or on a host."""
