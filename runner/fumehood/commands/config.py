"""`config` and `trust`."""

import json
from typing import Any

from fumehood import consent, messages, store, views
from fumehood.commands.parsing import parser, reporting_parser, show
from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.settings import offered, sources
from fumehood.settings import trust as trusting
from fumehood.settings.declare import Setting


def _example(setting: Setting[Any]) -> str:
    if setting.many:
        return json.dumps([setting.show(item) for item in setting.default])
    if setting.metavar:
        return json.dumps(sources.shown(setting, setting.default))
    return "false"


def template() -> str:
    """Each line, once uncommented, is valid or shows the form to fill in."""
    blocks = ["# fumehood's settings. Flags, FUMEHOOD_* variables and a project's .fumehood.toml come before these."]
    for setting in sources.DECLARED.values():
        example = _example(setting)
        example = json.dumps(setting.metavar) if example in ('""', '"auto"') and setting.default != "auto" else example
        form = f" ({setting.metavar})" if setting.many else ""
        blocks.append(f"## {setting.help[0].upper()}{setting.help[1:]}{form}\n# {setting.key} = {example}")
    return "\n\n".join(blocks) + "\n"


def _initialise(context: Context) -> None:
    if context.user_file.exists() or context.user_file.is_symlink():
        raise UsageError(f"{context.user_file} already exists", "edit it, or move it away first")
    store.write_atomically(context.user_file, template().encode())
    messages.say(f"wrote {context.user_file}")


def config(context: Context, words: list[str]) -> int:
    options = reporting_parser("config", "Show each setting, where it came from, and the pinned versions.")
    options.add_argument("--init", action="store_true", help="write a commented config.toml")
    given = options.parse_args(words)
    if given.init:
        _initialise(context)
        return 0
    from fumehood.image.build import pinned_versions

    settings, pins = context.settings, pinned_versions(context)
    found = {
        key: {"value": sources.shown(setting, settings.value(setting)), "from": settings.sources.get(key, ["default"])}
        for key, setting in sources.DECLARED.items()
    }
    home = context.dirs.home
    rows = [(key, one["value"], ", ".join(views.short(at, home) for at in one["from"])) for key, one in found.items()]
    text = f"{views.table([('SETTING', 'VALUE', 'FROM'), *rows])}\n\n{views.table([('PIN', 'VERSION'), *pins.items()])}"
    show({"settings": found, "pins": pins}, text, as_json=given.json)
    return 0


def trust(context: Context, words: list[str]) -> int:
    options = parser("trust", "Accept this project's .fumehood.toml as it is now. Any change to it needs trust again.")
    options.add_argument("--revoke", action="store_true", help="stop trusting it, and take back offered grants")
    given = options.parse_args(words)
    if given.revoke:
        trusting.revoke(context.project, context.dirs)
        offered.forget(context.project, context.dirs)
        messages.say(f"{context.project / trusting.FILE_NAME} is not trusted")
        return 0
    file = context.project_file
    if not (asked := file.loosening(context.user_settings)):
        messages.say(f"{file.path} asks for nothing that needs trust")
        return 0
    messages.say(f"{file.path} asks for{trusting.listing(asked)}")
    if context.user_settings.dry_run:
        return 0
    if messages.has_terminal():
        consent.ask_trust(file)
    else:
        file.trust()
    messages.say("trusted")
    return 0
