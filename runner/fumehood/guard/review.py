"""`review`: shows what the guard holds, and carries out the user's word."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fumehood import messages
from fumehood.commands.parsing import reporting_parser, show
from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.guard import branches, gitconfig, report
from fumehood.guard.history import History
from fumehood.guard.ledger import IN_PLACE, SET_ASIDE, UNCHECKED, Held, Ledger
from fumehood.guard.places import Kind
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.recovery import finish_interrupted, guarded_roots
from fumehood.guard.site import Content, Site, data_id, parent
from fumehood.guard.staging import Index


class Item(NamedTuple):
    ledger: Ledger
    held: Held
    path: str

    def text(self) -> str:
        held = self.held
        return f"[{held.id}] {self.path}: {held.state}; {held.reason}\n{report.diff(self.ledger, held)}"


def _ledgers(context: Context) -> list[Ledger]:
    return [Ledger(context.dirs, root) for root in guarded_roots(context.dirs, context.project)]


def _items(context: Context) -> list[Item]:
    return [
        Item(ledger, held, report.shown_path(context.project, ledger.root, held))
        for ledger in _ledgers(context)
        for held in ledger.held()
    ]


def _merged_config(context: Context, before: Content | None, after: Content, now: Content) -> Content:
    """Git has probably written to the file since, so only the held entries are added and removed."""
    git = PlainGit(context.programs)
    old, new, current = (gitconfig.parse(git, content.data if content else b"") for content in (before, after, now))
    if old is None or new is None or current is None:
        return after
    wanted = [entry for entry in current if entry in new or entry not in old]
    wanted += [entry for entry in new if entry not in old and entry not in current]
    return now._replace(data=gitconfig.rewritten(now.data, current, wanted))


def _write(context: Context, item: Item, replaced: str, wanted: str, settled: set[str]) -> None:
    """Whatever else is found there is held in its turn, so that no answer loses anything."""
    ledger, held, site = item.ledger, item.held, Site(item.ledger.root)
    content, now = ledger.content(wanted), site.read(held.path)
    if wanted and (content is None or content.kind == "odd"):
        raise UsageError(f"the guard has no copy of {item.path}: {held.reason}", "move it by hand, and discard this")
    if now and now.id not in (replaced, wanted):
        if held.reason == Kind.CONFIG.value and content and content.is_plain and now.is_plain:
            content = _merged_config(context, ledger.content(replaced), content, now)
        elif now.id not in settled:
            ledger.hold(held.path, content, now, SET_ASIDE, "your review replaced it")
            messages.say(f"{item.path} had changed again; that version is now held")
    ledger.approve(held.path, content)
    ledger.save()
    site.put(held.path, content)
    settled.add(wanted)


def _restage(context: Context, ledger: Ledger, held: Held) -> None:
    history, repository = History(Site(ledger.root), ledger.folder, context.programs), held.repository or ""
    Index(history, repository, parent(held.path).removeprefix(repository).lstrip("/")).restage(held.entries)


def _settle(context: Context, item: Item, accept: bool, settled: set[str]) -> None:
    ledger, held = item.ledger, item.held
    with ledger.locked():
        ledger.load()
        if accept and held.tips:
            branches.restore(context.programs, ledger, held)
        elif accept and held.entries:
            _restage(context, ledger, held)
        elif accept and held.state not in (IN_PLACE, UNCHECKED):
            _write(context, item, held.before, held.after, settled)
        elif not accept and held.state == IN_PLACE:
            _write(context, item, held.after, held.before, settled)
        ledger.release(held)
        if held.tips:
            branches.let_go(context.programs, ledger, held)
    was = f" (it was at {held.tips[1][:12]})" if held.tips and not accept else ""
    messages.say(f"{'accepted' if accept else 'discarded'} {item.path}{was}")


class _Answers:
    """A file that is accepted brings back the refs and indexes that were held for it alone."""

    def __init__(self, context: Context, items: list[Item]) -> None:
        self._context, self.open = context, list(items)
        self._settled: set[str] = set()
        self._accepted: set[tuple[str, str]] = set()

    def _is_accepted(self, path: str, content_id: str) -> bool:
        approved = (item.ledger.approved.get(path, "") for item in self.open)
        return (path, data_id(content_id)) in self._accepted or data_id(content_id) in map(data_id, approved)

    def give(self, item: Item, accept: bool) -> None:
        _settle(self._context, item, accept, self._settled)
        self.open.remove(item)
        if not accept:
            return
        files = item.held.files or {item.held.path: item.held.after}
        self._accepted |= {(path, data_id(name)) for path, name in files.items()}
        for ledger in _ledgers(self._context):
            with ledger.locked():
                ledger.refusals.remove(files)
        for other in [other for other in self.open if other.held.files]:
            if all(self._is_accepted(*file) for file in other.held.files.items()):
                with suppress(UsageError):  # It stays, to be asked about.
                    _settle(self._context, other, True, self._settled)
                    self.open.remove(other)


def _key(question: str) -> str:
    import termios
    import tty

    before = termios.tcgetattr(0)
    try:
        tty.setcbreak(0)  # This also drops what was typed ahead, which was meant for the sandbox.
        print(question, end=" ", file=sys.stderr, flush=True)
        key = sys.stdin.read(1).lower()
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, before)
        print(file=sys.stderr)
    return key


def _ask(answers: _Answers, items: list[Item]) -> None:
    for item in filter(answers.open.__contains__, items):
        print(messages.harmless(item.text()), file=sys.stderr)
        key = _key(messages.harmless(f"{item.path}: [a]ccept, [d]iscard, or any other key for later?"))
        if key in ("a", "d"):
            answers.give(item, key == "a")


def _chosen(context: Context, items: list[Item], names: list[str]) -> list[Item]:
    def matches(item: Item, name: str) -> bool:
        return name in (item.held.id, item.path) or Path(context.call.cwd, name) == item.ledger.root / item.held.path

    for name in names:
        if not any(matches(item, name) for item in items):
            raise UsageError(f"the guard holds nothing called {name}", "`fumehood review --json` lists what it holds")
    return [item for item in items if not names or any(matches(item, name) for name in names)]


def review(context: Context, words: list[str]) -> int:
    options = reporting_parser("review", "Show what the guard holds. In a terminal, ask about each change.")
    answer = options.add_mutually_exclusive_group()
    answer.add_argument("--accept", action="store_true", help="let the host have these changes")
    answer.add_argument("--discard", action="store_true", help="drop these changes")
    options.add_argument("names", nargs="*", metavar="PATH|ID", help="by default, all of them")
    given = options.parse_args(words)
    finish_interrupted(context)
    answers = _Answers(context, _items(context))
    items = _chosen(context, answers.open, given.names)
    looks_only = given.json or context.user_settings.dry_run or not items
    if (given.accept or given.discard) and not context.user_settings.dry_run:
        for item in filter(answers.open.__contains__, items):
            answers.give(item, given.accept)
    elif messages.has_terminal() and sys.stdout.isatty() and not looks_only:
        _ask(answers, items)
    else:
        records = [
            {"id": held.id, "path": path, "state": held.state, "reason": held.reason, "diff": report.diff(ledger, held)}
            for ledger, held, path in items
        ]
        show(records, "\n\n".join(item.text() for item in items) or "the guard holds nothing", as_json=given.json)
        return 0
    for ledger in {item.ledger for item in items}:
        with ledger.locked():
            ledger.load()
            ledger.tidy()
    return 0


def offer(context: Context, news: str) -> None:
    """At the end of a session. It asks nothing, since a script may be waiting."""
    messages.say(f"{news}\n  hint: run `fumehood review` to accept or discard them")
