"""Runs in a container or on a host, which may outlive the connection that started them."""
