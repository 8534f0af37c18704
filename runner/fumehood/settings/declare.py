"""How a setting is declared. Its flag, variable, TOML key, help and reference row all come from that one record."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar, overload

T = TypeVar("T")


class Origin(NamedTuple):
    """Where a value was written."""

    label: str
    folder: Path  # Relative paths start here.
    home: Path

    def path(self, text: str) -> Path:
        if text == "~" or text.startswith("~/"):
            return self.home / text[2:]
        return self.folder / text


# A parser raises ValueError with what it expected: "expected a size such as 512m or 8g".
Parser = Callable[[str, Origin], T]


class Setting(Generic[T]):
    """One setting; as an attribute of `Settings` it reads as its value.

    `widens`: as a flag, it must come before Claude Code's first argument.
    `tightens(new, current)`: a project's file may set this value without being trusted.
    """

    def __init__(
        self,
        parse: Parser[Any],
        default: T,
        help: str,
        *,
        metavar: str = "",
        many: bool = False,
        commas: bool = False,
        flag: str = "",
        widens: bool = True,
        tightens: Callable[[T, T], bool] = lambda new, current: False,
        show: Callable[[Any], str] = str,
    ) -> None:
        self.parse = parse
        self.default = default
        self.help = help
        self.metavar = metavar
        self.many = many
        self.commas = commas
        self.flag = flag
        self.widens = widens
        self.tightens = tightens
        self.show = show

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.key = attribute.rstrip("_").replace("_", "-")
        self.flag = self.flag or f"--{self.key}"
        self.variable = "FUMEHOOD_" + self.key.upper().replace("-", "_")

    @overload
    def __get__(self, settings: "Declarations", owner: type) -> T: ...

    @overload
    def __get__(self, settings: object, owner: type) -> Self: ...

    def __get__(self, settings: object, owner: type) -> T | Self:
        return settings.value(self) if isinstance(settings, Declarations) else self

    def __set__(self, settings: "Declarations", value: T) -> None:
        raise AttributeError("settings are frozen")


class Declarations:
    """A group of settings, and the values that were given for them."""

    def __init__(self, values: Mapping[str, Any], sources: Mapping[str, tuple[str, ...]] | None = None) -> None:
        self.values = values
        self.sources = sources or {}

    def value(self, setting: Setting[T]) -> T:
        found: T = self.values.get(setting.key, setting.default)
        return found

    @classmethod
    def declared(cls) -> dict[str, Setting[Any]]:
        found = (item for group in cls.__mro__ for item in vars(group).values())
        return {item.key: item for item in found if isinstance(item, Setting)}


def _boolean(text: str, origin: Origin) -> bool:
    answers = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
    if text.strip().lower() not in answers:
        raise ValueError("expected true or false")
    return answers[text.strip().lower()]


def switch(help: str, **details: Any) -> Setting[bool]:
    """A flag without a value; off by default."""
    return Setting(_boolean, False, help, **details)


def single(parse: Parser[T], default: T, metavar: str, help: str, **details: Any) -> Setting[T]:
    """One value; the source with the highest precedence wins."""
    return Setting(parse, default, help, metavar=metavar, **details)


def several(
    parse: Parser[T], metavar: str, help: str, *, default: tuple[T, ...] = (), **details: Any
) -> Setting[tuple[T, ...]]:
    """A list; its sources add up, and replace the default. With `commas=True`, `a,b` is two items."""
    return Setting(parse, default, help, metavar=metavar, many=True, **details)


def turned_on(new: bool, current: bool) -> bool:
    return new


def turned_off(new: bool, current: bool) -> bool:
    return not new


def suggestion(word: str, known: list[str]) -> str:
    import difflib

    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean `{close[0]}`?" if close else ""


def one_of(*choices: str) -> Parser[str]:
    def parse(text: str, origin: Origin) -> str:
        if text.strip().lower() not in choices:
            guess = suggestion(text, list(choices))
            raise ValueError(f"expected one of {', '.join(choices)}" + (f"; {guess}" if guess else ""))
        return text.strip().lower()

    return parse
