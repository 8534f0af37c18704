"""What `fumehood` runs first. Where a keeper is running, this and `session` are all that a launch imports."""

from __future__ import annotations

import gc
import os
import sys

from fumehood import rendezvous, session
from fumehood.errors import FumehoodError

# A keeper that does not answer within this time is passed over.
_PATIENCE_SECONDS = 2


def _warm(argv: list[str]) -> int | None:
    """Have a running keeper plan the launch. None if that takes more than joining a sandbox."""
    call = rendezvous.describe_call(argv)
    sockets = rendezvous.control_sockets(rendezvous.runtime_dir(os.environ), near=call[1])
    return session.join(map(rendezvous.Channel.to, sockets), call, patience=_PATIENCE_SECONDS)


def main() -> None:
    gc.set_threshold(100_000)  # Importing makes no garbage, and looking for some would delay a cold launch.
    argv = sys.argv[1:]
    failure = None
    try:
        status = _warm(argv)
    except (FumehoodError, KeyboardInterrupt) as error:
        status, failure = None, error
    if status is None:
        from fumehood import cli

        status = cli.main(argv) if failure is None else cli.render(failure)
    os._exit(status)  # Tidying up the interpreter would only keep the user waiting.
