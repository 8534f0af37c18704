"""`copy`, and the way to `review`."""

import argparse
import sys
import time

from fumehood import container, lifecycle, messages, store, views
from fumehood.commands.parsing import parser, show
from fumehood.context import Context
from fumehood.engine import working_engines
from fumehood.errors import FumehoodError, UsageError
from fumehood.guard import applying, claims
from fumehood.guard.copying import Copy, copies
from fumehood.guard.review import review
from fumehood.mounts import copy_volumes
from fumehood.settings.declare import suggestion

__all__ = ["copy", "review"]


def _at_work(one: Copy) -> bool:
    return any(str(one.files) in claim.writes for claim in claims.at_work(one.context.dirs.runtime))


def _unapplied(one: Copy) -> list[str]:
    try:
        return one.unapplied(one.work())
    except FumehoodError as error:
        return [f"work that cannot be read ({error.problem})"]


def _list(context: Context, given: argparse.Namespace) -> None:
    records, rows = [], [("NAME", "MADE", "SANDBOX", "NOT APPLIED")]
    for one in copies(context):
        with store.locked(one.lock):
            lost, made, busy = _unapplied(one), one.record["made_ns"] // 10**9, _at_work(one)
        records.append({"name": one.name, "made": made, "at_work": busy, "unapplied": lost, "files": str(one.files)})
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(made))
        rows.append((one.name, when, "at work" if busy else "-", ", ".join(lost) or "-"))
    show(records, views.table(rows) if records else "this project has no copies", as_json=given.json)


def _diff(one: Copy, given: argparse.Namespace) -> None:
    work = one.work()
    form = ["--stat"] if given.stat else ["-p"] if sys.stdout.isatty() else ["-p", "--binary"]
    text = one.git.run("diff-tree", "-M", *form, one.record["base"], work.tree)
    if sys.stdout.isatty():
        print(messages.harmless(text.decode(errors="backslashreplace")), end="")
    else:
        sys.stdout.buffer.write(text)
    if work.elsewhere:
        messages.say(f"not shown: {', '.join(work.elsewhere)}")


def _refuse_at_work(one: Copy) -> None:
    if _at_work(one):
        raise UsageError(f"a sandbox is at work in the copy {one.name}", "end its sessions first")


def _apply(one: Copy, given: argparse.Namespace) -> None:
    _refuse_at_work(one)
    work = one.work()
    if one.context.user_settings.dry_run:
        messages.say(f"would apply: {', '.join(one.unapplied(work._replace(elsewhere=[]))) or 'nothing'}")
    elif given.branch is not None:
        applying.to_branch(one, work, branch := given.branch or f"fumehood/{one.name}")
        messages.say(f"the work is on the branch {branch}")
    elif work.tree == one.record["base"]:
        messages.say("the copy's files have no changes to apply")
    else:
        applying.to_working_tree(one, work)
        messages.say("the work is in the working tree, uncommitted")
    if work.elsewhere:
        messages.say(f"left in {one.files}: {', '.join(work.elsewhere)}")


def _drop(one: Copy, given: argparse.Namespace) -> None:
    context = one.context
    _refuse_at_work(one)
    lost = ", ".join(_unapplied(one))
    if context.user_settings.dry_run:
        return messages.say(f"would drop the copy {one.name}" + f", and lose {lost}" * bool(lost))
    if lost and not context.user_settings.yes:
        messages.say(f"dropping the copy {one.name} loses {lost}")
        if not (messages.has_terminal() and messages.confirm("Drop it?")):
            raise UsageError("nothing was dropped", f"run `fumehood copy apply {one.name}`, or confirm with --yes")
    for socket in claims.sockets_using(context.dirs.runtime, one.files):
        lifecycle.stop_one(socket)
    (one.folder / "copy.json").unlink()
    store.remove_folder(one.folder)
    for engine in working_engines(context.programs, context.dirs):
        for volume in engine.labelled("volume", container.owner_label(context.dirs)):
            if volume["Name"].startswith(copy_volumes(context.dirs, context.project, one.name)):
                engine.run("volume", "rm", volume["Name"], check=False)
    return messages.say(f"dropped the copy {one.name}")


def copy(context: Context, words: list[str]) -> int:
    options = parser("copy", "Look after the copies that --copy has made of this project.")
    verbs = options.add_subparsers(dest="verb", required=True)
    verbs.add_parser("list", help="show each copy").add_argument("--json", action="store_true", help="print JSON")
    diff = verbs.add_parser("diff", help="show the changes that have not been applied, new files included")
    diff.add_argument("--stat", action="store_true", help="only the files' names")
    apply = verbs.add_parser("apply", help="bring the work into the working tree")
    apply.add_argument("--branch", nargs="?", const="", help="onto a new branch instead; by default fumehood/NAME")
    for verb in (diff, apply, verbs.add_parser("drop", help="delete a copy; it asks if work would be lost")):
        verb.add_argument("name", metavar="NAME", type=str.lower)
    given = options.parse_args(words or ["list"])
    if given.verb == "list":
        _list(context, given)
        return 0
    known = {one.name: one for one in copies(context)}
    if given.name not in known:
        hint = suggestion(given.name, list(known)) or "`fumehood copy list` shows them"
        raise UsageError(f"this project has no copy called {given.name}", hint)
    with store.locked(known[given.name].lock):
        {"diff": _diff, "apply": _apply, "drop": _drop}[given.verb](Copy(context, given.name), given)
    return 0
