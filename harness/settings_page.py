"""Writes the table in docs/settings.md from the declarations."""

from fumehood.settings.sources import DECLARED, shown
from harness.lab import CHECKOUT

PAGE = CHECKOUT / "docs/settings.md"
_HEAD = "| Option | Default | Meaning |\n|---|---|---|\n"


def _row(setting) -> str:
    default = shown(setting, setting.default) if setting.metavar else ""
    key = f" (key `{setting.key}`)" if setting.flag != f"--{setting.key}" else ""
    meaning = setting.help[0].upper() + setting.help[1:] + " (a list)" * setting.many
    cells = (f"`{f'{setting.flag} {setting.metavar}'.strip()}`{key}", default, meaning)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def current() -> str:
    return PAGE.read_text().partition(_HEAD)[0] + _HEAD + "".join(map(_row, DECLARED.values()))
