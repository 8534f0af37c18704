"""The user's other working trees. What one holds, with no sandbox's help, is the user's."""

from pathlib import Path

from fumehood import store
from fumehood.dirs import Dirs
from fumehood.guard.ledger import Ledger
from fumehood.guard.site import Content, Site, join
from fumehood.project import within
from fumehood.repository import named_in


class Worktrees:
    def __init__(self, dirs: Dirs, site: Site, records: Path) -> None:
        self._dirs, self._site, self._record = dirs, site, records / "worktrees.json"

    def _load(self) -> dict[str, str]:
        return dict(store.load(self._record).get("tops", {}))

    def note(self, git_folder: str, *, by_host: bool) -> None:
        """A sandbox can write where the repository says that one is, so only the first sight of it counts."""
        before, linked = self._load(), join(git_folder, "worktrees")
        after = {}
        for name in self._site.names(linked):
            pointer = named_in(self._site.root / linked / name / "gitdir") if by_host else None
            after[name] = before.get(name, str(pointer.parent) if pointer else "")
        if after != before:
            store.save(self._record, {"tops": after})

    def _users_content(self, top: Path, name: str) -> Content | None:
        """Where a sandbox is at work too, only what its guard has approved."""
        for ledger in (Ledger(self._dirs, root) for root in (top, *top.parents)):
            if any(ledger.folder.glob("posts/*")):
                ledger.load()
                return ledger.approved_content(str((top / name).relative_to(ledger.root)))
        return Site(top).read(name)

    def hold(self, project: Path, name: str, content: Content) -> bool:
        """`name` is from the top of a checkout."""
        main = [self._site.root.parent] if self._site.root.name == ".git" else []
        tops = (top for top in (*main, *map(Path, filter(None, self._load().values()))) if not within(top, project))
        found = (self._users_content(top, name) for top in tops)
        return any(other and (other.kind, other.data) == (content.kind, content.data) for other in found)
