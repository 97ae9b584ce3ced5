"""The compiler cache: sccache's server, and what stands between a build and it."""
