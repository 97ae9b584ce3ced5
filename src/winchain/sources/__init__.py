"""A project's source: checkouts, patches, and the one definition of a result's inputs."""
