"""`net` and `allow`."""

import json
import time
from typing import Any

from fumehood import destinations, lifecycle, messages, store, views
from fumehood.commands.parsing import parser, reporting_parser, show
from fumehood.context import Context
from fumehood.egress import names, presets
from fumehood.egress.plan import check_rule
from fumehood.egress.saved import save_rules, saved_rules
from fumehood.egress.settings import RULE_FORMS
from fumehood.egress.traffic import last_log
from fumehood.errors import UsageError
from fumehood.settings.values import Destination, show_size

_FOLLOW_SECONDS = 0.25
_NO_LOG = "nothing is logged for this project; only an allowlist or a secret puts the proxy in the way"


def _ask_each(context: Context, *question: Any) -> dict[str, Any]:
    sockets = lifecycle.running(context.dirs, context.project)
    answers = {socket: lifecycle.ask_service(socket, "egress", *question) for socket in sockets}
    return {socket: answer for socket, answer in answers.items() if answer is not None}


def _bytes(amount: int) -> str:
    return show_size(amount) if amount >= 1024 else str(amount)


def _follow(context: Context, *, as_json: bool) -> None:
    seen: dict[str, int] = {}
    while True:
        for socket, status in lifecycle.running(context.dirs, context.project).items():
            for event in lifecycle.ask_service(socket, "egress", "events", seen.get(status["container"], 0)) or []:
                seen[status["container"]] = event.pop("number")
                clock = time.strftime("%H:%M:%S", time.localtime(event["time"]))
                line = f"{clock}  {event['verdict']:7}  {event['host']}  {event['why']}".rstrip()
                print(json.dumps(event) if as_json else messages.harmless(line), flush=True)
        time.sleep(_FOLLOW_SECONDS)


def net(context: Context, words: list[str]) -> int:
    options = reporting_parser("net", "Show where this project's sandbox connected, and what was blocked.")
    view = options.add_mutually_exclusive_group()
    view.add_argument("--follow", action="store_true", help="print each connection as it is made, until Ctrl-C")
    view.add_argument("--allowed", action="store_true", help="list the hosts that the running sandbox may reach")
    given = options.parse_args(words)
    if given.follow:
        _follow(context, as_json=given.json)
    if given.allowed:
        hosts = sorted({host for answer in _ask_each(context, "allowed").values() for host in answer})
        show(hosts, "\n".join(hosts) or "no sandbox with an allowlist is running", as_json=given.json)
        return 0
    rows = [row for answer in _ask_each(context, "rows").values() for row in answer]
    rows = rows or store.load(last_log(context.dirs, context.project)).get("rows", [])
    rows.sort(key=lambda row: (row["verdict"] in ("blocked", "failed"), row["host"]))
    cells = [(r["host"], r["verdict"], r["count"], _bytes(r["sent"]), _bytes(r["received"]), r["why"]) for r in rows]
    table = views.table([("HOST", "VERDICT", "COUNT", "SENT", "RECEIVED", ""), *cells])
    show(rows, table if rows else _NO_LOG, as_json=given.json)
    return 0


def _rules(words: list[str]) -> list[Destination]:
    rules = []
    for text in filter(None, ",".join(words).split(",")):
        try:
            rules.append(names.rule(text))
        except ValueError:
            raise UsageError(f"cannot allow {text[:200]!r}", f"expected {RULE_FORMS}") from None
        check_rule(rules[-1])
    if not rules:
        raise UsageError("allow needs a host", f"expected {RULE_FORMS}")
    return rules


def _openings(rules: list[Destination]) -> list[str]:
    return destinations.openings(list(filter(presets.names_one_machine, rules)), []).rules


def _allow_in(socket: str, rules: list[Destination]) -> str:
    """Returns the mode whose saved list this belongs in."""
    if lifecycle.ask_service(socket, "firewall") is not None:
        lifecycle.ask_service(socket, "firewall", *_openings(rules))
    network = lifecycle.ask_service(socket, "egress", "allow", [tuple(rule) for rule in rules])
    return "allowlist" if network == "allowlist" else "internet"


def allow(context: Context, words: list[str]) -> int:
    options = parser("allow", "Let this project's running sandbox reach more hosts, until it stops.")
    options.add_argument("hosts", nargs="+", metavar="HOST[:PORT]", help="also *.SUFFIX or github, in an allowlist")
    keeping = options.add_mutually_exclusive_group()
    keeping.add_argument("--save", action="store_true", help="also for this project's later sandboxes")
    keeping.add_argument("--forget", action="store_true", help="undo --save")
    given = options.parse_args(words)
    rules, place = _rules(given.hosts), (context.dirs, context.project)
    listed = ", ".join(map(str, rules))
    if context.user_settings.dry_run:
        messages.say(f"would {'forget' if given.forget else 'allow'} {listed}")
        return 0
    if given.forget:
        saved = {network: saved_rules(*place, network) for network in ("allowlist", "internet")}
        for rule in set(rules).difference(*saved.values()):
            raise UsageError(f"{rule} was not saved for this project", "`fumehood --dry-run` shows what is allowed")
        for network, kept in saved.items():
            save_rules(*place, network, kept - set(rules))
        messages.say(f"forgot {listed}; a running sandbox keeps it until `fumehood stop`")
        return 0
    modes = {_allow_in(socket, rules) for socket in lifecycle.running(*place)}
    if not modes and not given.save:
        raise UsageError("no sandbox is running for this project", "add --save, or start one with --allow HOST")
    if given.save:
        if not modes and context.settings.network != "allowlist":
            _openings(rules)  # A name that does not resolve would stop every later launch.
        for network in modes or {"allowlist" if context.settings.network == "allowlist" else "internet"}:
            save_rules(*place, network, saved_rules(*place, network) | set(rules))
    messages.say(f"allowed {listed}" + (", and saved for this project" if given.save else " until the sandbox stops"))
    return 0
