"""Claude Code in a container that sees one project and nothing else."""

__version__ = "0.2.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fumehood.api import Sandbox
    from fumehood.errors import FumehoodError

__all__ = ["FumehoodError", "Sandbox"]


def __getattr__(name: str) -> object:
    """Import the API only when it is used: every launch imports this package."""
    if name not in __all__:
        raise AttributeError(name)
    from fumehood import api, errors

    return getattr(api if name == "Sandbox" else errors, name)
