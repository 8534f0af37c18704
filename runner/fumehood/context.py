"""One call of fumehood: who asked, from where, and the settings that follow."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from fumehood import project, rendezvous
from fumehood.dirs import Dirs
from fumehood.engine import Engine, choose_engine
from fumehood.errors import UsageError
from fumehood.git_settings import GitSetting, git_settings
from fumehood.programs import Programs
from fumehood.settings import offered, sources, words
from fumehood.settings.all import Settings
from fumehood.settings.trust import ProjectFile, UntrustedError


class Call(NamedTuple):
    """All that a launcher knows, so that a keeper can plan in its place."""

    argv: list[str]
    cwd: str
    env: dict[str, str]
    umask: int
    gid: int
    groups: list[int]
    terminals: tuple[bool, bool, bool]  # stdin, stdout, stderr


class Context:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.env: Mapping[str, str] = call.env
        self.words = words.split(call.argv)
        self.dirs = Dirs.of(call.env)

    @classmethod
    def here(cls, *argv: str) -> "Context":
        return cls(Call(*rendezvous.describe_call(list(argv))))

    @property
    def user_file(self) -> Path:
        return self.dirs.config / "config.toml"

    @cached_property
    def _from_user_file(self) -> list[sources.Entry]:
        return sources.from_file(sources.read_file(self.user_file, follow_link=True), self.user_file, self.dirs.home)

    @cached_property
    def _from_call(self) -> list[sources.Entry]:
        cwd, home = Path(self.call.cwd), self.dirs.home
        return sources.from_variables(self.env, cwd, home) + sources.from_flags(self.words.options, cwd, home)

    @cached_property
    def user_settings(self) -> Settings:
        """The settings without the project's file."""
        return sources.merge(self._from_user_file + self._from_call)

    @cached_property
    def workdir(self) -> Path:
        folder = Path(os.path.realpath(self.user_settings.directory or self.call.cwd))
        if not os.path.isdir(folder):
            raise UsageError(
                f"{self.user_settings.directory or folder} is not a folder", "give -C your project's folder"
            )
        return folder

    @cached_property
    def repository_above(self) -> Path | None:
        """A folder named with -C is taken at its word."""
        return None if self.user_settings.directory else project.repository_above(self.workdir, self.dirs)

    @cached_property
    def project(self) -> Path:
        root = self.repository_above
        return root if root and project.remembered_answer(root, self.dirs) else self.workdir

    @cached_property
    def project_file(self) -> ProjectFile:
        return ProjectFile.read(self.project, self.dirs)

    @cached_property
    def settings(self) -> Settings:
        file = self.project_file
        if (asked := file.loosening(self.user_settings)) and not file.trusted:
            raise UntrustedError(file, asked)
        return sources.merge(
            offered.entries(self.project, self.dirs) + self._from_user_file + file.entries + self._from_call
        )

    @cached_property
    def programs(self) -> Programs:
        return Programs(
            self.env, self.dirs, None if project.unfit_as_project(self.project, self.dirs) else self.project
        )

    @cached_property
    def git_settings(self) -> list[GitSetting]:
        return git_settings(self.project, self.programs)

    @cached_property
    def engine(self) -> Engine:
        return choose_engine(self.settings.engine, self.programs, self.dirs)
