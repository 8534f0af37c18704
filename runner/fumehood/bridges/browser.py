"""The door to the host's browser. Every sandbox has it, so the rest is loaded only when somebody knocks."""

import threading
from typing import TYPE_CHECKING

from fumehood.keeper.door import Counter
from fumehood.keeper.service import Joining, Running

if TYPE_CHECKING:
    from fumehood.bridges.visits import Visits


class Browser(Counter):
    name = "browser"

    def __init__(self, running: Running) -> None:
        super().__init__(running)
        self._visits: Visits | None = None
        self._loading = threading.Lock()

    def close(self) -> None:
        super().close()
        if self._visits:
            self._visits.close()

    def join(self, session: Joining) -> None:
        super().join(session)
        session.env.setdefault("BROWSER", "/usr/local/bin/xdg-open")

    def reply(self, question: list[str]) -> tuple[str, bytes]:
        from fumehood.bridges.visits import Visits

        with self._loading:
            self._visits = self._visits or Visits(self.running)
        return self._visits.start(question[0], self.context), b""
