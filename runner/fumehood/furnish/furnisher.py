"""Brings a running sandbox up to date with the host, doing only what has changed since the last launch."""

import threading
from collections.abc import Callable, Collection
from typing import NamedTuple

from fumehood import inside, rendezvous, request, store
from fumehood.context import Context
from fumehood.dirs import project_key
from fumehood.furnish import policy, surroundings
from fumehood.furnish.files import UserFiles
from fumehood.furnish.git import git_files
from fumehood.furnish.history import HistoryImport, holder_of_history
from fumehood.furnish.inner_config import InnerConfig
from fumehood.furnish.redact import Redactor
from fumehood.host import claude_folder
from fumehood.plan import Plan

_LOCALES = ".cache/fumehood/locale"


class Furnished(NamedTuple):
    env: dict[str, str]
    withheld: dict[str, str]
    notices: list[str]


class Furnisher:
    def __init__(self, plan: Plan, output_of: Callable[[bytes], str]) -> None:
        self._plan = plan
        self._output_of = output_of
        self._config = InnerConfig(plan, self._missing)
        record = self._config.tree.root.parent / f"history-{project_key(plan.project)}.json"
        self._history = HistoryImport(self._config.tree, plan.project, record)
        self._authorities = surroundings.Authorities()
        self._brief: dict[str, bytes] = {}
        self._one_at_a_time = threading.Lock()
        self._settled: set[str] | None = None

    def _inside(self, *arguments: str) -> str:
        argv = [f"{inside.PROGRAMS}/settle", *arguments]
        return self._output_of(request.script(self._plan, argv, {}, folder=self._plan.project))

    def _missing(self, programs: Collection[str]) -> set[str]:
        return set(self._inside("missing", *programs).split("\0"))

    def _write_brief(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            if self._brief.get(name) != content:
                store.write_atomically(self._plan.brief / name, content, durable=False)
                self._brief[name] = content

    def provide(self, files: dict[str, bytes]) -> None:
        """Put files in the brief. One that a session needs stays when the next does not."""
        with self._one_at_a_time:
            self._write_brief(files)

    def _mirror_policy(self, files: dict[str, bytes]) -> None:
        for name in [name for name in self._brief if name.startswith(policy.FOLDER) and name not in files]:
            (self._plan.brief / name).unlink(missing_ok=True)
            del self._brief[name]
        self._write_brief(files)

    def _link_mounts(self) -> list[str]:
        """Links of an earlier sandbox's would dangle. They go once no other sandbox may be using them."""
        plan = self._plan
        record = plan.dirs.project(plan.project) / f"links-{plan.mount('home').source}.json"
        before, wanted = set(store.load(record).get("links", [])), {str(m.link) for m in plan.mounts if m.link}
        tag = f"/{rendezvous.folder_tag(str(plan.project))}-"
        alone = sum(tag in path for path in rendezvous.control_sockets(str(plan.dirs.runtime))) == 1
        stale = before - wanted if alone else set()
        if not wanted and not stale:
            return []
        store.save(record, {"links": sorted((before | wanted) - stale)})
        return self._inside("links", *sorted(wanted | stale)).splitlines()[:10]

    def _compile_locales(self, context: Context) -> dict[str, str]:
        wanted = surroundings.locales(context)
        folder = str(self._plan.user.home / _LOCALES)
        assert self._settled is not None
        if not self._settled.issuperset(wanted):
            self._inside("locales", folder, *wanted)
            self._settled.update(wanted)
        return {"LOCPATH": folder} if wanted else {}

    def brief(self, context: Context) -> tuple[dict[str, str], dict[str, str]]:
        """The share that needs no running sandbox. Returns the variables that go with it, and those withheld."""
        files, redactor = UserFiles(context.programs.exposure), Redactor()
        with self._one_at_a_time:
            provided = [
                surroundings.time_zone(files),
                surroundings.terminal(context, files),
                self._authorities.provided(context, files),
                surroundings.Provided(git_files(context), {}),
            ]
            self._mirror_policy(policy.policy_files(self._plan, files, redactor))
            self._write_brief({name: content for part in provided for name, content in part.files.items()})
        return {name: value for part in provided for name, value in part.env.items()}, redactor.withheld

    def furnish(self, context: Context) -> Furnished:
        env, withheld = self.brief(context)
        with self._one_at_a_time:
            notices = []
            if self._settled is None:
                notices, self._settled = self._link_mounts(), set()
            env |= self._compile_locales(context)
            with store.locked(self._config.lock):
                notices += self._config.update(context)
                if not context.settings.no_import:
                    self._history.update(holder_of_history(claude_folder(context)))
            return Furnished(env, withheld | self._config.withheld, notices)
