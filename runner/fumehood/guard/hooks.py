"""The sandbox's own `.git/hooks`. It starts as a copy of the host's, and what is installed there works only inside."""

from contextlib import suppress
from pathlib import Path

from fumehood import store
from fumehood.guard.ledger import INSIDE_ONLY, Ledger
from fumehood.guard.places import Kind
from fumehood.guard.site import Site

_MOST_HOOKS = 100


class OwnHooks:
    def __init__(self, folder: Path, ledger: Ledger, hosts: str) -> None:
        """`hosts` is the real hooks folder, as the ledger names it."""
        self._site, self._ledger, self._prefix = Site(folder), ledger, f"{hosts}/"
        self._record = folder.with_suffix(".json")
        self._given: dict[str, str] | None = None
        self._seen: dict[str, str] = {}

    def _hosts(self) -> dict[str, str]:
        approved = self._ledger.approved.items()
        return {path.removeprefix(self._prefix): name for path, name in approved if path.startswith(self._prefix)}

    def update(self) -> None:
        """Pass on what the host has changed."""
        if (hosts := self._hosts()) == self._given:
            return
        record = store.load(self._record)
        given, self._seen = record.get("given", {}), record.get("seen", {})
        for name in given | hosts:
            if given.get(name) != hosts.get(name):
                content = self._ledger.content(hosts.get(name))
                if content and content.kind == "odd":  # Too large for the ledger.
                    with suppress(OSError), Site(self._ledger.root).open(self._prefix + name) as file:
                        self._site.write(name, file, mode=0o700)
                    continue
                with suppress(OSError):
                    self._site.put(name, content)
        self._given = hosts
        if hosts != given:
            self._save()

    def _save(self) -> None:
        store.save(self._record, {"given": self._given or {}, "seen": self._seen}, durable=False)

    def report(self) -> None:
        """Offer the host each hook that the sandbox has added or changed."""
        for name in self._site.names("")[:_MOST_HOOKS]:
            content, hosts = self._site.read(name), (self._given or {}).get(name)
            if content and content.kind != "odd" and content.id not in (hosts, self._seen.get(name)):
                with self._ledger.locked():
                    before = self._ledger.content(hosts)
                    self._ledger.hold(self._prefix + name, before, content, INSIDE_ONLY, Kind.HOOK.value)
                self._seen[name] = content.id
                self._save()
