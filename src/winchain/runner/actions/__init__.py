"""What a step does that is particular to CMake, to wheels, or to binaries."""
