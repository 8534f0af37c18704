import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fumehood.bridges.ssh_agent import EXTENSION, FAILURE, IDENTITIES, LIST, SIGN, filtered, packed, unpacked
from fumehood.bridges.ssh_keys import fingerprint

CHOSEN, OTHER = b"chosen key", b"other key"
BIND = EXTENSION + packed(b"session-bind@openssh.com")


def listing(*keys):
    return IDENTITIES + len(keys).to_bytes(4) + b"".join(packed(key) + packed(b"comment") for key in keys)


def agent(message):
    return listing(OTHER, CHOSEN) if message == LIST else b"done"


def test_it_lists_and_signs_with_all_keys_or_the_chosen():
    only = [fingerprint(CHOSEN)]
    assert filtered(LIST, agent, []) == listing(OTHER, CHOSEN)
    assert filtered(LIST, agent, only) == listing(CHOSEN)
    assert filtered(SIGN + packed(OTHER), agent, []) == b"done"
    assert filtered(SIGN + packed(CHOSEN), agent, only) == b"done"
    assert filtered(SIGN + packed(OTHER), agent, only) == FAILURE


def test_of_the_extensions_only_session_binding_passes():
    assert filtered(BIND, agent, []) == b"done"
    assert filtered(EXTENSION + packed(b"query"), agent, []) == FAILURE


@pytest.mark.parametrize("kind", sorted(set(range(256)) - {*LIST, *SIGN, *EXTENSION})[:32])
def test_no_other_request_reaches_the_agent(kind):
    assert filtered(bytes([kind]) + packed(CHOSEN), pytest.fail, []) == FAILURE


@settings(derandomize=True)
@given(st.sampled_from([b"", SIGN, EXTENSION]), st.binary(max_size=40).filter(lambda rest: rest != LIST))
def test_noise_is_refused(start, rest):
    assert filtered(start + rest, pytest.fail, [fingerprint(CHOSEN)]) == FAILURE


def test_a_huge_message_is_not_read():
    stream = io.BytesIO(packed(bytes(1 << 20)))
    with pytest.raises(EOFError):
        unpacked(stream)
    assert stream.tell() == 4
