"""The one host process of each sandbox. It owns the link, counts sessions, and runs the services."""
