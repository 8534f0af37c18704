"""Narrow ways from a sandbox to the host. Each rides the link."""
