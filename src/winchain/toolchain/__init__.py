"""What a toolchain gives a build, in no build system's words."""
