"""Keeps one sandbox from swapping a path for a link while the engine places another's mount there.

Each sandbox states which host folders it can write, and which places in them are its mount points and so cannot move.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fumehood import store
from fumehood.errors import UsageError
from fumehood.plan import Plan
from fumehood.project import within

SHARED_ROLES = ("project", "git", "granted")
_INNER_ROLES = ("pinned", "hooks", "mask", "own")
_START_SECONDS = 10


class Claim(NamedTuple):
    stem: str  # Of the sandbox's runtime files.
    writes: list[str]
    fixed: list[str]

    def can_move(self, place: Path | str) -> bool:
        return str(place) not in self.fixed and any(within(Path(place).parent, top) for top in self.writes)

    @property
    def is_alive(self) -> bool:
        if not os.path.exists(f"{self.stem}.lock"):
            return False
        if lock := store.try_lock(Path(f"{self.stem}.lock")):
            with lock:
                os.unlink(lock.name)
        return lock is None


def _claim_of(plan: Plan) -> Claim:
    writes = [mount.source for mount in plan.mounts if mount.writable and mount.role in SHARED_ROLES]
    fixed = [str(mount.target) for mount in plan.mounts if mount.role in _INNER_ROLES]
    return Claim(str(plan.runtime_file("")).removesuffix("."), writes, fixed)


def _claims(runtime: Path, suffix: str) -> list[Claim]:
    stems = [f"{runtime}/{name.removesuffix(suffix)}" for name in os.listdir(runtime) if name.endswith(suffix)]
    records = {stem: store.load(Path(f"{stem}.claim")) for stem in stems}
    return [Claim(stem, record["writes"], record["fixed"]) for stem, record in records.items() if record]


def at_work(runtime: Path) -> list[Claim]:
    return [claim for claim in _claims(runtime, ".busy") if os.path.exists(f"{claim.stem}.ctl") and claim.is_alive]


def _await_mounts(other: Claim) -> None:
    from fumehood import lifecycle

    deadline = time.monotonic() + _START_SECONDS
    while not os.path.exists(f"{other.stem}.ctl") and other.is_alive and time.monotonic() < deadline:
        time.sleep(0.01)
    lifecycle.ask_service(f"{other.stem}.ctl", "none")  # A keeper answers once its container is up.


def stake(plan: Plan) -> None:
    """Just before the engine starts."""
    from fumehood import lifecycle

    ours = _claim_of(plan)
    with store.locked(plan.dirs.runtime / "claims"):
        for other in _claims(plan.dirs.runtime, ".claim"):
            contested = next((place for place in ours.fixed if other.can_move(place)), None)
            if other.stem == ours.stem or not (contested or any(map(ours.can_move, other.fixed))) or not other.is_alive:
                continue
            _await_mounts(other)
            if contested and os.path.exists(f"{other.stem}.busy"):
                raise UsageError(
                    f"another sandbox is at work with {contested} in its reach, so nothing can safely be mounted there",
                    "end its sessions first, or start both with the same --hide",
                )
            if contested:
                lifecycle.stop_one(f"{other.stem}.ctl")
        for place in ours.fixed:
            if os.path.realpath(place) != place or not os.path.exists(place):
                raise UsageError(f"{place} changed while the sandbox was starting", "run it again")
        with suppress(FileNotFoundError):
            plan.runtime_file("busy").unlink()
        store.save(plan.runtime_file("claim"), {"writes": ours.writes, "fixed": ours.fixed}, durable=False)


def sockets_using(runtime: Path, folder: Path) -> list[str]:
    return [f"{claim.stem}.ctl" for claim in _claims(runtime, ".claim") if str(folder) in claim.writes]
