"""Keeps the host safe from what a sandbox leaves in the project, and keeps work apart."""
