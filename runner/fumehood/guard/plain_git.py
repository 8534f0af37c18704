"""The host's git, kept away from every config file and hook that a sandbox could have written."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fumehood import store
from fumehood.errors import FumehoodError
from fumehood.programs import Programs

_SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.alternateRefsCommand=true", "gc.auto=0")
_VARIABLES = {
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_ALLOW_PROTOCOL": "file",
    "LC_ALL": "C",
}


def make_repository(folder: Path, *, sha256: bool = False) -> Path:
    """A git folder of our own. Given a project's objects, index or files, git reads no config but this."""
    if not (folder / "HEAD").exists():
        for name in ("objects/info", "refs"):
            store.make_private(folder / name)
        config = "[core]\nrepositoryformatversion = 1\n" + "[extensions]\nobjectformat = sha256\n" * sha256
        store.write_atomically(folder / "config", config.encode(), durable=False)
        store.write_atomically(folder / "HEAD", b"ref: refs/heads/none\n", durable=False)
    return folder


class PlainGit:
    def __init__(self, programs: Programs, folder: Path | None = None, **variables: str | Path) -> None:
        self._programs = programs
        self._variables = _VARIABLES | {name: str(value) for name, value in variables.items()}
        self._variables["GIT_DIR"] = str(folder or "/dev/null")

    def start(self, *words: str | Path, env: Mapping[str, str] = {}, **options: Any) -> "subprocess.Popen[bytes]":
        inherited = {name: value for name, value in self._programs.env.items() if not name.startswith("GIT_")}
        return subprocess.Popen(
            [self._programs.require("git"), *(word for setting in _SETTINGS for word in ("-c", setting)), *words],
            cwd=self._variables.get("GIT_WORK_TREE", "/"),
            env={**inherited, **self._variables, **env},
            **{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )

    def run(self, *words: str | Path, input: bytes = b"", timeout: float = 600, env: Mapping[str, str] = {}) -> bytes:
        with self.start(*words, env=env) as git:
            try:
                out, said = git.communicate(input, timeout)
            except subprocess.TimeoutExpired:
                git.kill()
                raise FumehoodError(f"git {words[0]} gave no answer within {timeout:g} seconds") from None
        if git.returncode:
            raise FumehoodError(f"git {words[0]} failed: {said.decode(errors='replace').strip()[-2000:]}")
        return out

    def names(self, *words: str | Path, **options: Any) -> list[str]:
        """The output of a command that ends each name with a zero byte."""
        return self.run(*words, **options).decode(errors="surrogateescape").split("\0")[:-1]

    def line(self, *words: str | Path, **options: Any) -> str:
        return self.run(*words, **options).decode(errors="replace").strip()

    def commit(self, tree: str, parent: str, message: str, name: str = "", email: str = "") -> str:
        author = {"NAME": name or "fumehood", "EMAIL": email or "fumehood@localhost"}
        identity = {f"GIT_{role}_{field}": text for role in ("AUTHOR", "COMMITTER") for field, text in author.items()}
        return self.line("commit-tree", tree, *(("-p", parent) if parent else ()), "-m", message, env=identity)

    def fetch(self, source: Path, refspec: str) -> None:
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--no-write-fetch-head")
        checked = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "fetch.fsckObjects", "GIT_CONFIG_VALUE_0": "true"}
        self.run("fetch", *options, "--upload-pack=git-upload-pack", source, refspec, env=checked)
