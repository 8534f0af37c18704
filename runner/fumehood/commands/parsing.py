"""Parses what is left of a command's words once the settings are taken out."""

import argparse
from typing import NoReturn

from fumehood.errors import UsageError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message, f"see `{self.prog} --help`")


def parser(name: str, description: str) -> argparse.ArgumentParser:
    return _Parser(prog=f"fumehood {name}", description=description, allow_abbrev=False)
