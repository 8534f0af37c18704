"""The Python API: start a sandbox, run commands in it, stop it."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from fumehood import lifecycle
from fumehood.context import Context
from fumehood.errors import UsageError


class Sandbox:
    """A project's sandbox. `options` are the command line's, such as "--ro" or "--engine=docker".

    Settings files and FUMEHOOD_* variables apply as they do there; `env` stands in for this process's environment.
    Every failure of fumehood's own is a `FumehoodError`.
    """

    def __init__(self, project: str | os.PathLike[str], *options: str, env: Mapping[str, str] | None = None) -> None:
        self.project = Path(os.path.realpath(project))
        self._options = ("-C", str(self.project), "--yes", *options)
        self._env = dict(os.environ if env is None else env)
        self._socket = ""
        if strange := self._context().words.rest:
            raise UsageError(f"{strange[0]} is not one of fumehood's options", "see `fumehood --help`")

    def _context(self) -> Context:
        call = Context.here().call
        return Context(call._replace(argv=["exec", *self._options], env=self._env, terminals=(False, False, False)))

    def start(self) -> Self:
        """Return when the sandbox is ready, having built the image if need be. It may be running already."""
        self._socket = lifecycle.start_ready(self._context())
        return self

    def _launch(self, command: str, words: Sequence[str], options: dict[str, Any]) -> subprocess.CompletedProcess[Any]:
        self.start()
        defaults: dict[str, Any] = {} if {"stdout", "stderr"} & set(options) else {"capture_output": True}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        argv = [sys.executable, "-E", "-P", "-m", "fumehood", command, *self._options, "--", *words]
        return subprocess.run(argv, env=self._env, **{**defaults, **options})

    def run(self, argv: Sequence[str], **options: Any) -> subprocess.CompletedProcess[Any]:
        """Run a command inside. `options` are `subprocess.run`'s. By default: no input, and captured output."""
        return self._launch("exec", argv, options)

    def claude(self, *arguments: str, **options: Any) -> subprocess.CompletedProcess[Any]:
        """Run Claude Code inside, like `run`."""
        return self._launch("run", arguments, options)

    def stop(self) -> None:
        """Stop this sandbox, and every session in it. Returns when its container has gone."""
        lifecycle.stop_one(self._socket or str(lifecycle.plan_for(self._context()).runtime_file("ctl")))

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *failure: object) -> None:
        self.stop()
