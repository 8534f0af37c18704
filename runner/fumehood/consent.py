"""Whether the user has seen what a launch gives the sandbox."""

from pathlib import Path

from fumehood import messages, project, store, views
from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.plan import Plan
from fumehood.settings.trust import ProjectFile


def _record(plan: Plan) -> Path:
    return plan.dirs.project(plan.project) / "accepted.json"


def _accepted(plan: Plan) -> set[tuple[str, str]]:
    return {(kind, text) for kind, text in store.load(_record(plan)).get("rows", [])}


def can_ask(context: Context) -> bool:
    stdin, _, stderr = context.call.terminals
    return stdin and stderr


def unseen(context: Context, plan: Plan) -> list[tuple[str, str]]:
    """What to ask about. With no terminal nothing is asked, and so nothing counts as accepted later."""
    if not can_ask(context):
        return []
    accepted = _accepted(plan)
    return [row for row in views.reach(plan) if row not in accepted]


def accept(plan: Plan) -> None:
    rows = views.reach(plan)
    store.save(_record(plan), {"rows": sorted(_accepted(plan) | {*rows, *map(views.narrower, rows)})})


def ask_trust(file: ProjectFile) -> None:
    if not messages.confirm("Trust this file as it is now?"):
        raise UsageError(f"{file.path} is not trusted", "edit it, or run `fumehood trust`") from None
    file.trust()


def root_to_offer(context: Context) -> Path | None:
    root = context.repository_above
    if root and can_ask(context) and not context.user_settings.yes:
        return root if project.remembered_answer(root, context.dirs) is None else None
    return None
