"""The user's other working trees. The sandbox cannot write their files, so what one holds is the user's."""

from pathlib import Path

from fumehood import store
from fumehood.guard.site import Content, Site, join
from fumehood.project import within
from fumehood.repository import named_in


class Worktrees:
    def __init__(self, site: Site, records: Path) -> None:
        self._site, self._record = site, records / "worktrees.json"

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

    def hold(self, project: Path, name: str, content: Content) -> bool:
        """`name` is from the top of a checkout."""
        main = [self._site.root.parent] if self._site.root.name == ".git" else []
        tops = (top for top in (*main, *map(Path, filter(None, self._load().values()))) if not within(top, project))
        found = (Site(top).read(name) for top in tops)
        return any(other and (other.kind, other.data) == (content.kind, content.data) for other in found)
