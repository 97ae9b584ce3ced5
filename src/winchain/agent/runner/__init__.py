"""The loop over a plan's steps, with the environment, the processes and the secrets. It names no build system."""
