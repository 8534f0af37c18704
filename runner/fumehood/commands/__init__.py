"""The commands that users type, other than the launcher's fast path."""
