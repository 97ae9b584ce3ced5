"""Scripts and pytest plug-ins that are copied into a run, and run under the project's own Python."""
