"""The user's SSH agent, less all but listing and signing. The protocol is draft-ietf-sshm-ssh-agent."""

import io
import socket
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import BinaryIO

from fumehood.bridges.ssh_config import SshConfig
from fumehood.bridges.ssh_keys import fingerprint
from fumehood.errors import UsageError
from fumehood.keeper.door import Door
from fumehood.keeper.service import Joining, Running

FAILURE, LIST, IDENTITIES, SIGN, EXTENSION = (bytes([number]) for number in (5, 11, 12, 13, 27))
# Tells the agent which host a login is for, so that it can enforce `ssh-add -h`.
_SESSION_BIND = b"session-bind@openssh.com"
_LONGEST_MESSAGE = 256 << 10


def packed(content: bytes) -> bytes:
    return len(content).to_bytes(4) + content


def unpacked(stream: BinaryIO) -> bytes:
    header = stream.read(4)
    size = int.from_bytes(header)
    if len(header) < 4 or size > _LONGEST_MESSAGE or len(content := stream.read(size)) < size:
        raise EOFError
    return content


def filtered(message: bytes, ask_agent: Callable[[bytes], bytes], keys: Collection[str]) -> bytes:
    """The answer to one message. With no `keys`, all of the agent's may be used."""

    def usable(blob: bytes) -> bool:
        return not keys or fingerprint(blob) in keys

    kind, body = message[:1], io.BytesIO(message[1:])
    with suppress(EOFError):
        if message == LIST and (listing := io.BytesIO(ask_agent(LIST))).read(1) == IDENTITIES:
            found = [(unpacked(listing), unpacked(listing)) for _ in range(int.from_bytes(listing.read(4)))]
            shown = [packed(blob) + packed(comment) for blob, comment in found if usable(blob)]
            return IDENTITIES + len(shown).to_bytes(4) + b"".join(shown)
        if (kind == SIGN and usable(unpacked(body))) or (kind == EXTENSION and unpacked(body) == _SESSION_BIND):
            return ask_agent(message)
    return FAILURE


class SshAgent(Door):
    name = "ssh-agent"
    most_at_once = 64

    def __init__(self, running: Running, keys: tuple[str, ...]) -> None:
        super().__init__(running)
        self._keys = keys
        self._agent = ""

    def join(self, session: Joining) -> None:
        config = SshConfig(session.context)
        with socket.socket(socket.AF_UNIX) as trial:
            if not (agent := config.agent()) or trial.connect_ex(agent):
                cause = f"none answers at {agent}" if agent else "SSH_AUTH_SOCK is not set"
                raise UsageError(f"--ssh needs an SSH agent, and {cause}", "run `eval $(ssh-agent)`, then `ssh-add`")
        self._agent = agent
        session.env["SSH_AUTH_SOCK"] = str(self.place)
        session.brief.update(config.brief())

    def attend(self, connection: socket.socket) -> None:
        with (
            socket.socket(socket.AF_UNIX) as agent,
            agent.makefile("rb") as answers,
            connection.makefile("rb") as asked,
        ):
            agent.connect(self._agent)

            def ask_agent(message: bytes) -> bytes:
                agent.sendall(packed(message))
                return unpacked(answers)

            with suppress(EOFError):
                while True:
                    connection.sendall(packed(filtered(unpacked(asked), ask_agent, self._keys)))
