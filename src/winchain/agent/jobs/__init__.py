"""Carries out runs in a container or on a host, where they may outlive the connection that started them."""
