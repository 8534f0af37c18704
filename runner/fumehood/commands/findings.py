"""The results of `doctor` and `verify`."""

from typing import NamedTuple

from fumehood.commands.parsing import show


class Finding(NamedTuple):
    check: str
    state: str  # ok, warn or fail
    detail: str
    fix: str


def finding(check: str, good: bool, detail: str, fix: str, *, severity: str = "fail") -> Finding:
    return Finding(check, "ok" if good else severity, detail, "" if good else fix)


def present(findings: list[Finding], *, as_json: bool) -> int:
    """Returns the exit status: 1 if anything failed."""
    width = max(len(one.check) for one in findings)
    lines = []
    for check, state, detail, fix in findings:
        lines.append(f"{state:4}  {check:{width}}  {detail}")
        lines += [f"      {'':{width}}  fix: {fix}"] if fix else []
    show([one._asdict() for one in findings], "\n".join(lines), as_json=as_json)
    return int(any(one.state == "fail" for one in findings))
