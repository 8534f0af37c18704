"""The guard outside a keeper: after a crash, and around a command that changes the project."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fumehood import messages
from fumehood.context import Context
from fumehood.guard.guard import Guard
from fumehood.guard.report import summary
from fumehood.repository import outside_repository


@contextmanager
def on_guard(context: Context, root: Path) -> Iterator[Guard]:
    repository = outside_repository(root, context.programs, context.dirs).folder
    shared = Guard(context, repository) if repository else None
    guard = Guard(context, root, shared)
    guards = [shared, guard] if shared else [guard]
    try:
        for each in guards:
            each.begin()
        yield guard
    finally:
        for each in guards:
            each.end()
            each.survey.watcher.close()
        if text := summary(root, [(each.site.root, held) for each in guards for held in each.ledger.news()]):
            messages.say(f"{text}\n  hint: run `fumehood review` in {root}")


def finish(context: Context, root: Path) -> None:
    with on_guard(context, root):
        pass
