"""`warm`, and the shell hook that calls it on entering a folder."""

from fumehood import consent, lifecycle
from fumehood.commands.parsing import parser
from fumehood.context import Context

_START = "(fumehood warm </dev/null >/dev/null 2>&1 &)"
_HOOKS = {
    "bash": f"""\
_fumehood_warm() {{
  local status=$?
  [ "$PWD" = "${{_fumehood_folder:-}}" ] || {{ _fumehood_folder=$PWD; {_START}; }}
  return $status
}}
PROMPT_COMMAND="_fumehood_warm${{PROMPT_COMMAND:+;$PROMPT_COMMAND}}\"""",
    "zsh": f"_fumehood_warm() {{ {_START} }}\nchpwd_functions+=(_fumehood_warm)",
    "fish": f"function _fumehood_warm --on-variable PWD\n  sh -c '{_START}'\nend",
}


def warm(context: Context, words: list[str]) -> int:
    options = parser("warm", "Start this project's sandbox ahead of time, if you have accepted just such a one before.")
    options.add_argument(
        "--hook", choices=_HOOKS, help='print a hook for your shell: eval "$(fumehood warm --hook bash)"'
    )
    if shell := options.parse_args(words).hook:
        print(_HOOKS[shell])
        return 0
    if not context.dirs.project(context.project).exists():
        return 1
    # As if at a terminal, since that is the launch to be ready for. And never a surprise build.
    argv = [*context.call.argv, "--no-autobuild"]
    context = Context(context.call._replace(argv=argv, terminals=(True, True, True)))
    if consent.unseen(context, lifecycle.plan_for(context)) or context.settings.dry_run:
        return 1
    lifecycle.start_ready(context)
    return 0
