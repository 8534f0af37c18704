import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fumehood.egress import vault as module
from fumehood.egress.refusal import RefusedError
from fumehood.egress.vault import Vault
from fumehood.errors import UsageError
from fumehood.variables import Endpoint
from harness.egress_site import basic

API, OTHER = Endpoint.of("https://api.test"), Endpoint.of("https://other.test")


def filled():
    vault = Vault()
    return vault, vault.hold("KEY", "s3cret\n", [API]), vault.hold("OTHER", "0ther", [OTHER])


def sign(vault, name, value, path="/", method="GET"):
    return [
        value.decode()
        for _, value in vault.signed(API, method.encode(), path.encode(), [(name.encode(), value.encode())])
    ]


def test_a_placeholder_becomes_the_secret_in_authentication_headers_alone():
    vault, key, _ = filled()
    assert sign(vault, "X-API-Key", key) == ["s3cret"]
    assert sign(vault, "Authorization", f"token {key}") == ["token s3cret"]
    assert sign(vault, "Authorization", basic(f"dev@example.test:{key}")) == [basic("dev@example.test:s3cret")]
    assert sign(vault, "Authorization", basic(f"{key}:")) == [basic("s3cret:")]
    assert sign(vault, "Anthropic-Beta", key) == [key]
    assert sign(vault, "Cookie", "session=strangers") == []


def test_any_other_credential_is_refused():
    vault, key, other = filled()
    for value in (
        "Bearer theirs",
        other,
        f"theirs, {key}",
        f"{key}x",
        basic(f"{'t' * 40}:{key}"),
        basic(f"{key}:theirs"),
    ):
        for header in ("Authorization", "x_api_key"):
            with pytest.raises(RefusedError, match=r"takes no credential from this sandbox but \$KEY"):
                sign(vault, header, value)
    for how in ({"path": "/?a=1&Access%5Ftoken=theirs"}, {"method": "TRACE"}):
        with pytest.raises(RefusedError):
            sign(vault, "X-Api-Key", key, **how)


def test_each_value_has_a_placeholder_and_all_end_alike():
    vault, key, _ = filled()
    assert vault.hold("KEY", "s3cret", [API]) == key
    newer = vault.hold("KEY", "newer", [API])
    assert newer[-20:] == key[-20:]
    assert sign(vault, "X-Api-Key", key) + sign(vault, "X-Api-Key", newer) == ["s3cret", "newer"]
    vault.empty()
    assert vault.guarding(API.place) is None


def test_a_commands_token_is_renewed(monkeypatch):
    vault, values = Vault(), iter(["second", "not\none line"])
    key = vault.hold("KEY", "first", [API], lambda: next(values))
    assert sign(vault, "X-Api-Key", key) == ["first"]
    monkeypatch.setattr(module, "REFRESH_SECONDS", -1)
    assert sign(vault, "X-Api-Key", key) + sign(vault, "X-Api-Key", key) == ["second", "second"]


@pytest.mark.parametrize("value", ["hush\r\nX-Other: 1", "hushé", "hush" * 5000, " "])
def test_a_value_that_fits_no_header_is_refused_and_not_shown(value):
    with pytest.raises(UsageError) as refusal:
        Vault().hold("KEY", value, [API])
    assert "hush" not in refusal.value.problem + refusal.value.hint


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.sampled_from([b"", b"Basic ", b"Bearer "]),
    st.lists(st.binary(max_size=4) | st.sampled_from([0, 1, b":"]), max_size=4),
    st.booleans(),
)
def test_any_header_is_refused_or_carries_this_hosts_secret(scheme, pieces, encode):
    vault, *placeholders = filled()
    token = b"".join(piece if isinstance(piece, bytes) else placeholders[piece].encode() for piece in pieces)
    value = scheme + (base64.b64encode(token) if encode else token)
    try:
        ((_, signed),) = vault.signed(API, b"GET", b"/", [(b"Authorization", value)])
    except RefusedError:
        return
    plain = base64.b64decode(signed.split()[1]) if signed.startswith(b"Basic ") else signed
    assert value == b"" or (b"s3cret" in plain and b"0ther" not in plain)
