"""The work of each command. It prints for people, and returns its JSON document and its exit code."""

Outcome = tuple[object, int]
SUBFOLDER = "WINCHAIN_SUBFOLDER"  # below dist/<project>, for one of several runs at once
