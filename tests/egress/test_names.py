import ipaddress
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fumehood import variables
from fumehood.dirs import ROLES
from fumehood.egress import names, policy
from fumehood.egress.dial import bypasses
from fumehood.settings.values import Destination

seeded = settings(derandomize=True, deadline=None, max_examples=300)


@pytest.mark.parametrize(
    ("rule", "target", "covered"),
    [
        ("Example.test.", "EXAMPLE.TEST.:443", True),
        ("example.test", "badexample.test:443", False),
        ("example.test", "example.test.evil.test:443", False),
        ("example.test", "a.example.test:443", False),
        ("example.test:443", "example.test:444", False),
        ("*.example.test", "a.b.example.test:22", True),
        ("*.example.test", "example.test:443", False),
        ("*.example.test", "badexample.test:443", False),
        ("Straße.test", "xn--strae-oqa.test:443", True),
        ("straße.test", "strasse.test:443", False),
        ("\N{CYRILLIC SMALL LETTER IE}xample.test", "example.test:443", False),
        ("FD00:0::5", "[fd00::5]:1", True),
    ],
)
def test_what_a_rule_covers(rule, target, covered):
    assert names.covers(names.rule(rule), names.place(target)) == covered


@pytest.mark.parametrize(
    "text",
    [
        "",
        "*",
        "*.",
        "*.1",
        "a.*.b",
        "a..b",
        "a.test..",
        "a:0",
        "a:65536",
        "a@b",
        "a b",
        "1.2.3.4.5",
        "[fe80::1%lo]",
        "a\0",
    ],
)
def test_bad_rules_are_refused(text):
    with pytest.raises(ValueError):
        names.rule(text)


@seeded
@given(st.ip_addresses(v=4), st.sampled_from(["{}", "0x{:X}", "0{:o}"]), st.integers(0, 3))
def test_every_spelling_of_an_address_is_that_address(address, base, octets):
    parts = [*address.packed[:octets], int.from_bytes(address.packed[octets:])]
    mapped = ipaddress.ip_address(f"::ffff:{address}")
    for spelling in (".".join(map(base.format, parts)), f"{address}.", f"[::FFFF:{address}]", f"[{mapped.exploded}]"):
        assert names.place(f"{spelling}:80") == (str(address), 80)


@seeded
@given(st.text() | st.text("aF0x9.:[]*-_%\n@/ü", max_size=12))
def test_any_text_is_refused_or_has_one_plain_spelling(text):
    for parse in (names.place, names.rule, lambda text: variables.Endpoint.of(text).place):
        try:
            place = parse(text)
        except ValueError:
            continue
        assert re.fullmatch(r"(\*\.)?[a-z0-9_.:-]+", place.host)
        assert names.rule(str(place)) == place
    assert bypasses(f"{text},a.test", Destination("a.test", 443))


@pytest.mark.parametrize(
    ("no_proxy", "target", "direct"),
    [
        ("*", "a.test:1", True),
        ("x, .Corp.test", "a.corp.test:1", True),
        ("corp.test", "notcorp.test:1", False),
        ("corp.test:80", "corp.test:443", False),
        ("10.0.0.0/8", "10.1.2.3:1", True),
        ("10.0.0.0/8", "a.test:1", False),
        ("", "a.test:1", False),
    ],
)
def test_no_proxy(no_proxy, target, direct):
    assert bypasses(no_proxy, names.place(target)) == direct


def test_the_proxy_refuses_every_range_that_the_firewall_does():
    script = (ROLES / "sandbox/files/inside/firewall").read_text()
    ranges = []
    for word in re.split(r"[,\s]+", " ".join(re.findall(r"denied[46]='([^']+)'", script))):
        with suppress(ValueError):
            ranges.append(ipaddress.ip_network(word))
    assert len(ranges) > 20
    assert all(policy.is_private(str(network[end])) for network in ranges for end in (0, -1))
    assert not any(map(policy.is_private, ["203.0.113.9", "2001:db8:1::9", "64:ff9b::203.0.113.9"]))
