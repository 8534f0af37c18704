"""`--help`, `--version` and `completion`, all made from the declarations."""

import shlex
import shutil
import textwrap

from fumehood import __version__
from fumehood.commands import COMMANDS
from fumehood.commands.parsing import parser
from fumehood.context import Context
from fumehood.settings.sources import DECLARED

_INTRODUCTION = """\
Usage: fumehood [OPTION | CLAUDE ARGUMENT]...
       fumehood COMMAND [OPTION]...

Runs Claude Code in a container that sees this project and nothing else.
Options that widen the sandbox go before Claude Code's first argument. After `--`, every word
is Claude Code's: `fumehood -- --help` shows its own help.
"""
_COLUMN = 26
_SUMMARIES = {name: command.summary for name, command in COMMANDS.items()}


def _section(title: str, rows: dict[str, str]) -> str:
    width = max(min(shutil.get_terminal_size().columns, 110), 60)
    lines = [f"{title}:"]
    for name, text in rows.items():
        first = f"  {name}".ljust(_COLUMN)
        if len(name) > _COLUMN - 4:
            lines.append(first)
            first = " " * _COLUMN
        sentence = text[0].upper() + text[1:]
        lines.append(textwrap.fill(sentence, width, initial_indent=first, subsequent_indent=" " * _COLUMN))
    return "\n".join(lines) + "\n"


def help(context: Context, words: list[str]) -> int:
    options = {f"{setting.flag} {setting.metavar}".strip(): setting.help for setting in DECLARED.values()}
    print(_INTRODUCTION, _section("Commands", _SUMMARIES), _section("Options", options), sep="\n")
    print("Each option is also a FUMEHOOD_* variable and a key in config.toml; see `fumehood config`.")
    return 0


def version(context: Context, words: list[str]) -> int:
    print(f"fumehood {__version__}")
    return 0


def _choices() -> dict[str, str]:
    return {s.flag: s.metavar.replace("|", " ") for s in DECLARED.values() if s.metavar.replace("|", "").islower()}


def _bash() -> str:
    cases = "".join(f"    {flag}) words={shlex.quote(choices)} ;;\n" for flag, choices in _choices().items())
    valued = "|".join(setting.flag for setting in DECLARED.values() if setting.metavar)
    return f"""\
_fumehood() {{
  local words={shlex.quote(" ".join(setting.flag for setting in DECLARED.values()) + " --help --version")}
  case ${{COMP_WORDS[COMP_CWORD-1]}} in
{cases}    {valued}) return ;;
  esac
  if [ "$COMP_CWORD" = 1 ]; then words="$words {" ".join(COMMANDS)}"; fi
  COMPREPLY=($(compgen -W "$words" -- "${{COMP_WORDS[COMP_CWORD]}}"))
}}
complete -o default -F _fumehood fumehood"""


def _zsh() -> str:
    return f"autoload -Uz bashcompinit && bashcompinit\n{_bash()}"


def _fish() -> str:
    rows = [["-n", "__fish_use_subcommand", "-a", name, "-d", text] for name, text in _SUMMARIES.items()]
    for setting in DECLARED.values():
        name = ["-l", setting.flag[2:]] if setting.flag.startswith("--") else ["-s", setting.flag[1:]]
        value = ["-xa", _choices()[setting.flag]] if setting.flag in _choices() else ["-r"] * bool(setting.metavar)
        rows.append([*name, *value, "-d", setting.help])
    return "\n".join(shlex.join(["complete", "-c", "fumehood", *row]) for row in rows)


def completion(context: Context, words: list[str]) -> int:
    shells = {"bash": _bash, "zsh": _zsh, "fish": _fish}
    options = parser("completion", 'Print a completion script. In ~/.bashrc: eval "$(fumehood completion bash)"')
    options.add_argument("shell", choices=shells)
    print(shells[options.parse_args(words).shell]())
    return 0
