"""What is on a machine, what was built, and why it broke."""
