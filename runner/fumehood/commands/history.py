"""`history export`."""

from pathlib import Path

from fumehood import host, messages, store
from fumehood.commands.parsing import parser
from fumehood.context import Context
from fumehood.furnish.history import History, holder_of_history
from fumehood.mounts import config_folder
from fumehood.untrusted import Tree


def history(context: Context, words: list[str]) -> int:
    options = parser("history", "Copy this project's conversations and memory from the sandbox to the host.")
    options.add_argument("action", choices=["export"])
    options.add_argument("folder", nargs="?", help="by default, your Claude Code folder, where `claude --resume` looks")
    given = options.parse_args(words)
    target = holder_of_history(Path(given.folder or host.claude_folder(context)))
    source = History(config_folder(context.settings, context.dirs, context.project), context.project)
    entries = list(source.entries())
    if context.settings.dry_run:
        messages.say(f"would offer {len(entries)} files to {target}")
        return 0
    copied, kept = source.copy_to(Tree(store.make_private(target)), entries)
    for name in kept:
        messages.say(f"kept {target / name}: it is newer, or has gone another way")
    messages.say(f"copied {len(copied)} file{'s' * (len(copied) != 1)} to {target}")
    return 0
