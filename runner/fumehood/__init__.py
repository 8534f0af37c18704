"""Claude Code in a container that sees one project and nothing else."""

__version__ = "0.1.0"
