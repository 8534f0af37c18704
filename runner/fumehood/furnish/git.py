"""The user's git identity and everyday preferences, as the host's git resolves them for this repository."""

import os
import re

from fumehood import inside
from fumehood.context import Context
from fumehood.furnish.files import UserFiles

# Nothing that holds a credential, or names a program or file of the host's.
_EVERYDAY = re.compile(
    r"(user|author|committer)\.(name|email)|user\.useconfigonly|init\.defaultbranch"
    r"|(advice|blame|checkout|color|column|fetch|grep|log|pretty|pull|rebase|rerere|stash|status)\..+"
    r"|core\.(abbrev|autocrlf|commentchar|eol|precomposeunicode|quotepath|safecrlf|whitespace)"
    r"|push\.(autosetupremote|default|followtags|recursesubmodules)|(branch|tag)\.sort|branch\.autosetup\w+"
    r"|commit\.(cleanup|verbose)|merge\.(autostash|conflictstyle|ff|log)|help\.autocorrect|submodule\.recurse"
    r"|diff\.(algorithm|colormoved\w*|context|mnemonicprefix|noprefix|renames|submodule)|alias\..+"
)
_FILES = {"core.excludesfile": "ignore", "core.attributesfile": "attributes", "commit.template": "template"}


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def config_line(key: str, value: str) -> str:
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    return f"[{section}{' ' + _quoted(subsection) if subsection else ''}] {name} = {_quoted(value)}\n"


def git_files(context: Context) -> dict[str, bytes]:
    """For the brief."""
    if context.settings.no_git_config or not context.programs.find("git"):
        return {"gitconfig": b""}
    # The repository's own config is read by the git inside. Here it could name any file of the host's.
    entries = [(key, value) for key, value, users_own in context.git_settings if users_own]
    lines = [
        config_line(key, value)
        for key, value in entries
        if _EVERYDAY.fullmatch(key) and not _is_shell_alias(key, value)
    ]
    home, files = context.dirs.home, {}
    default_folder = f"{context.env.get('XDG_CONFIG_HOME') or home / '.config'}/git"
    for key, name in _FILES.items():
        path = dict(entries).get(key, f"{default_folder}/{name}")
        path = f"{home}{path[1:]}" if path.startswith("~/") else path
        if os.path.isabs(path) and (content := UserFiles(context.programs.exposure).read(path)):
            files[f"git/{name}"] = content
            lines.append(config_line(key, f"{inside.BRIEF}/git/{name}"))
    return files | {"gitconfig": os.fsencode("".join(lines))}


def _is_shell_alias(key: str, value: str) -> bool:
    """These are scripts, and people do paste tokens into them."""
    return key.startswith("alias.") and value.startswith("!")
