"""Parses what is left of a command's words once the settings are taken out."""

import argparse
import json
from typing import NoReturn

from fumehood.errors import UsageError
from fumehood.messages import harmless


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message, f"see `{self.prog} --help`")


def parser(name: str, description: str) -> argparse.ArgumentParser:
    return _Parser(prog=f"fumehood {name}", description=description, allow_abbrev=False)


def reporting_parser(name: str, description: str) -> argparse.ArgumentParser:
    """For a command that looks, and changes nothing."""
    options = parser(name, description)
    options.add_argument("--json", action="store_true", help="print JSON")
    return options


def show(data: object, text: str, *, as_json: bool) -> None:
    print(json.dumps(data, indent=2) if as_json else harmless(text))
