"""Our words to the user: on stderr, and never able to steer the terminal."""

import sys

from fumehood.errors import FumehoodError


def harmless(text: str) -> str:
    """Spell out every control character but newline and tab."""
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text)


def say(text: str) -> None:
    print(f"fumehood: {harmless(text)}", file=sys.stderr, flush=True)


def report(error: FumehoodError) -> None:
    say(f"{error.problem}\n  hint: {error.hint}" if error.hint else error.problem)


def has_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def confirm(question: str, *, default: bool = False) -> bool:
    """Ask on the terminal. End of input is a no."""
    print(f"{harmless(question)} [{'Y/n' if default else 'y/N'}] ", end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    answer = line.strip().lower()
    return answer in ("y", "yes") or (default and bool(line) and not answer)
