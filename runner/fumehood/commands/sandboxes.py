"""`status`, `list` and `stop`."""

from typing import Any

from fumehood import lifecycle, messages, views
from fumehood.commands.parsing import parser, reporting_parser, show
from fumehood.context import Context


def _activity(sandbox: dict[str, Any]) -> str:
    if count := sandbox["sessions"]:
        return f"{count} session{'s' * (count > 1)}"
    if sandbox["background_agents"]:
        return "background agents at work"
    left = sandbox["idle_timeout"] - sandbox["idle_seconds"]
    return f"idle, stops in {max(left, 0):.0f} s" if sandbox["idle_timeout"] else "idle"


def status(context: Context, words: list[str]) -> int:
    given = reporting_parser("status", "Show this project's sandboxes.").parse_args(words)
    found = list(lifecycle.running(context.dirs, context.project).values())
    tables = [
        views.table([("sandbox", f"{one['container']} ({_activity(one)})"), *one["plan"], *one["services"]])
        for one in found
    ]
    show(found, "\n\n".join(tables) or f"no sandbox is running for {context.project}", as_json=given.json)
    return 0


def list_all(context: Context, words: list[str]) -> int:
    given = reporting_parser("list", "Show every running sandbox.").parse_args(words)
    found = sorted(lifecycle.running(context.dirs).values(), key=lambda one: (one["project"], one["started"]))
    rows = [(one["plan"][0][1], one["engine"], one["container"], _activity(one)) for one in found]
    text = views.table([("PROJECT", "ENGINE", "CONTAINER", "STATE"), *rows]) if rows else "no sandbox is running"
    show(found, text, as_json=given.json)
    return 0


def stop(context: Context, words: list[str]) -> int:
    options = parser("stop", "Stop this project's sandboxes, and every session in them.")
    options.add_argument("--all", action="store_true", help="those of every project")
    project = None if options.parse_args(words).all else context.project
    if context.user_settings.dry_run:
        verb, found = "would stop", [one["project"] for one in lifecycle.running(context.dirs, project).values()]
    else:
        verb, found = "stopped", lifecycle.stop(context.dirs, project)
    for place in found:
        messages.say(f"{verb} the sandbox of {views.short(place, context.dirs.home)}")
    if not found:
        messages.say("no sandbox is running" + (" for this project" if project else ""))
    return 0
