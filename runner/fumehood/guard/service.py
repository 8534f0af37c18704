"""The guard in a keeper: on duty from before the first session until nothing is left running."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fumehood import store
from fumehood.context import Context
from fumehood.errors import FumehoodError, SandboxError
from fumehood.furnish import documents
from fumehood.furnish.host_setup import SETTINGS
from fumehood.guard.guard import Guard
from fumehood.guard.hooks import OwnHooks
from fumehood.guard.recovery import guard_folder, guarded_roots
from fumehood.guard.report import summary
from fumehood.keeper.service import Joining, Running, Service
from fumehood.project import within
from fumehood.untrusted import Tree

_RETRY_SECONDS = 0.1
_LOOK_AGAIN_SECONDS = 1.0
_GATHER_SECONDS = 0.002  # Lets a write finish, and makes one round of a burst of events.


class GuardService(Service):
    name = "guard"

    def __init__(self, running: Running, roots: tuple[Path, ...]) -> None:
        self._running = running
        plan, context = running.plan, running.context
        repository = next((mount.target for mount in plan.mounts if mount.role == "git"), None)
        shared = Guard(context, repository) if repository in roots and repository else None
        self._guards = [shared] if shared else []
        for root in (root for root in roots if root != repository):
            self._guards.append(Guard(context, root, shared if root == plan.project else None))
        self._hooks: list[OwnHooks] = []
        for mount in (mount for mount in plan.mounts if mount.role == "hooks"):
            guard = next(guard for guard in self._guards if within(mount.target, guard.site.root))
            hosts = str(mount.target.relative_to(guard.site.root))
            self._hooks.append(OwnHooks(Path(mount.source), guard.ledger, hosts))
        self._lock = threading.Lock()
        self._on_duty = threading.Event()
        self._sessions = 0
        known = guarded_roots(plan.dirs, plan.project)
        if new := [root for root in roots if root not in known]:
            store.save(guard_folder(plan.dirs, plan.project) / "roots.json", {"others": [*map(str, known[1:] + new)]})
        for guard in self._guards:
            guard.survey.refresh()  # The one walk, while the container boots.
            guard.keep_permissions = self._keep_permissions
            threading.Thread(target=self._watch, args=(guard,), daemon=True).start()
        threading.Thread(target=self._patrol, daemon=True).start()

    def _keep_permissions(self, rules: list[str]) -> None:
        """Claude Code's settings inside take the answers over, and it reads them at once."""
        config = Tree(Path(self._running.plan.mount("config").source))
        with suppress(OSError, AttributeError, TypeError, RecursionError):
            settings = documents.read_inside(config, SETTINGS) or {}
            allowed = settings.setdefault("permissions", {}).setdefault("allow", [])
            allowed += [rule for rule in rules if rule not in allowed]
            documents.write_inside(config, SETTINGS, settings)

    def _safely(self, work: Callable[[], None]) -> None:
        """A guard that cannot do its work ends the sandbox."""
        try:
            with self._lock:
                work()
        except Exception as error:
            failure = SandboxError(f"the sandbox was stopped, as its guard failed: {error!r}", "run `fumehood review`")
            self._running.stop(error if isinstance(error, FumehoodError) else failure)

    def _watch(self, guard: Guard) -> None:
        while True:
            if not guard.survey.watcher.prompt:
                self._on_duty.wait()
            guard.survey.watcher.wait(_RETRY_SECONDS if guard.waiting and guard.post else None)
            time.sleep(_GATHER_SECONDS)
            self._safely(guard.check)

    def _patrol(self) -> None:
        def look_again() -> None:
            for guard in self._guards:
                if guard.post:
                    guard.look_again()
                    guard.check()

        pause = _LOOK_AGAIN_SECONDS
        while self._on_duty.wait():
            time.sleep(pause)
            started = time.thread_time()
            self._safely(look_again)
            pause = max(_LOOK_AGAIN_SECONDS, 100 * (time.thread_time() - started))

    def open(self) -> None:
        with self._lock:
            for guard in self._guards:
                if not guard.post:
                    guard.begin()
        self._on_duty.set()

    def close(self) -> None:
        self._on_duty.clear()
        self._sessions = 0
        for guard in reversed(self._guards):
            self._safely(guard.end)
        for hooks in self._hooks:
            self._safely(hooks.report)

    def _news(self) -> str:
        news = [(guard.site.root, held) for guard in self._guards for held in guard.ledger.news()]
        return summary(self._running.plan.project, news)

    def join(self, session: Joining) -> None:
        with self._lock:
            self._sessions += 1
            for hooks in self._hooks:
                hooks.update()
            if self._sessions == 1 and (news := self._news()):
                session.notices.append(f"{news}\n  hint: run `fumehood review`")

    def parting_messages(self, context: Context) -> list[tuple[Any, ...]]:
        def check() -> None:
            self._sessions -= 1
            for guard in self._guards:
                guard.check(last=self._sessions <= 0)
            for hooks in self._hooks:
                hooks.report()

        self._safely(check)
        return [("afterwards", "guard.review:offer", news)] if (news := self._news()) else []

    def describe(self) -> str:
        how = "watching" if all(guard.survey.watcher.prompt for guard in self._guards) else "polling"
        return f"guard, {how}; changes held for review: {sum(len(guard.ledger.held()) for guard in self._guards)}"
