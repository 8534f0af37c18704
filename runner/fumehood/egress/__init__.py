"""Egress by name, and secrets that stay on the host."""
