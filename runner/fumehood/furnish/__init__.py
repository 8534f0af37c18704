"""Makes a sandbox look like home. Everything here goes one way, from the host in, before each session."""
