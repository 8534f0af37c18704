"""Signs commits and tags with the host's gpg. No agent is forwarded, so nothing else can be asked for."""

import base64
import os
import re
import subprocess
from contextlib import suppress

from fumehood.bridges import git_signing
from fumehood.bridges.signing import Key
from fumehood.engine import last_words
from fumehood.errors import FumehoodError, UsageError
from fumehood.keeper.door import Counter
from fumehood.keeper.service import Joining, Running

LARGEST_OBJECT = 128 << 10
_GIT_OBJECT = re.compile(
    rb"tree [0-9a-f]{40,64}\n(parent [0-9a-f]{40,64}\n)*author .*\ncommitter |object [0-9a-f]{40,64}\ntype \w+\ntag "
)
_STAND_IN = "/usr/local/bin/fumehood-gpg"
# Time to type a passphrase, or to touch a token.
_PATIENCE_SECONDS = 120


def fingerprints(listing: str) -> list[str]:
    """Of the first key in gpg's listing that can sign: its own, then its subkeys'."""
    for block in re.split(r"^(?=sec:)", listing, flags=re.M):
        fields = block.partition("\n")[0].split(":")
        if fields[0] == "sec" and "S" in fields[11] and "D" not in fields[11]:
            return re.findall(r"^fpr:+([0-9A-F]+):", block, re.M)
    return []


def git_object(encoded: str) -> bytes:
    with suppress(ValueError):
        content = base64.b64decode(encoded)
        if len(content) <= LARGEST_OBJECT and _GIT_OBJECT.match(content):
            return content
    raise UsageError(f"only a git commit or tag of up to {LARGEST_OBJECT >> 10} KiB can be signed")


class Gpg(Counter):
    name = "gpg"

    def __init__(self, running: Running, key: Key) -> None:
        super().__init__(running)
        self._name = key.name
        self._program = ""
        self._fingerprints: list[str] = []
        self._public_key = b""

    def _gpg(self, *arguments: str, content: bytes = b"") -> "subprocess.CompletedProcess[str]":
        # A pinentry on the user's terminal would compete with the session for each key of the passphrase.
        argv = [self._program, "--batch", "--no-tty", *arguments]
        return self.context.programs.run(argv, input=content, env={"GPG_TTY": ""}, timeout=_PATIENCE_SECONDS)

    def _find_key(self, session: Joining) -> None:
        own, programs = git_signing.users_own(session), session.context.programs
        program = own.get("gpg.openpgp.program") or own.get("gpg.program") or "gpg"
        self._program = programs.require(program)
        if programs.exposure.reaches(self._program):
            raise UsageError(f"a sandbox could have changed {program}", "point git's `gpg.program` outside any project")
        found = fingerprints(self._gpg("--with-colons", "--list-secret-keys", "--", self._name).stdout)
        if not found:
            raise UsageError(
                f"gpg has no secret key that can sign as {self._name}",
                "see `gpg --list-secret-keys`, then correct git's `user.signingKey` or pass --signing-key",
            )
        self._public_key = os.fsencode(self._gpg("--export-options=export-minimal", "--export", found[0]).stdout)
        self._fingerprints = found

    def join(self, session: Joining) -> None:
        super().join(session)
        if not self._fingerprints:
            self._find_key(session)
        session.brief["gpg/key.gpg"] = self._public_key
        programs = dict.fromkeys(("gpg.program", "gpg.openpgp.program"), _STAND_IN)
        git_signing.configure(session, {"gpg.format": "openpgp", "user.signingkey": self._name, **programs})

    def _is_granted(self, name: str) -> bool:
        digits = name.upper().removeprefix("0X").removesuffix("!")
        return name == self._name or (len(digits) >= 8 and any(own.endswith(digits) for own in self._fingerprints))

    def reply(self, question: list[str]) -> tuple[str, bytes]:
        if not self._fingerprints or not self._is_granted(question[0]):
            raise UsageError(f"only the key {self._name} can sign here")
        # With a `!`, the user has chosen one subkey. Otherwise gpg does, as it would for the host's git.
        signer = self._name if self._name.endswith("!") else self._fingerprints[0]
        signed = self._gpg("--status-fd=2", "-bsau", signer, content=git_object(question[-1]))
        said = signed.stderr.splitlines(keepends=True)
        if signed.returncode:
            reason = last_words("".join(line for line in said if not line.startswith("[GNUPG:]")))
            hint = "if the key is locked, the user can unlock it in another terminal: `echo | gpg --sign >/dev/null`"
            raise FumehoodError(f"the host's gpg did not sign: {reason}", hint)
        status = (line for line in said if line.startswith(("[GNUPG:] BEGIN_SIGNING", "[GNUPG:] SIG_CREATED")))
        return "".join(status), os.fsencode(signed.stdout)
