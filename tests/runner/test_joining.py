"""Which keepers a launch asks. The test plays them."""

import socket

import pytest

from fumehood import session
from fumehood.rendezvous import BUILD, Channel


@pytest.mark.parametrize(
    ("answers", "asked"),
    [
        (["cold", "cold"], [True, False]),
        (["stranger", "stranger", "cold", "cold"], [True, True, True, False]),
    ],
)
def test_a_launch_passes_over_keepers_of_another_build_and_no_others(answers, asked):
    pairs = [[Channel(end) for end in socket.socketpair()] for _ in answers]
    for (_, keeper), answer in zip(pairs, answers, strict=True):
        keeper.send(answer)
    assert session.join([None, *(ours for ours, _ in pairs)], ("call",), patience=5) is None
    for ours, _ in pairs:
        ours.close()
    assert [keeper.receive() == ("launch", BUILD, ("call",)) for _, keeper in pairs] == asked
    for _, keeper in pairs:
        keeper.close()
