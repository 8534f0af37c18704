"""Sets the git inside to sign as the host's would."""

import os
import re

from fumehood import inside
from fumehood.bridges import signing, ssh_keys
from fumehood.errors import UsageError
from fumehood.furnish.git import config_line
from fumehood.keeper.service import Joining, Service


def users_own(session: Joining) -> dict[str, str]:
    return signing.values(setting for setting in session.context.git_settings if setting.users_own)


def configure(session: Joining, settings: dict[str, str]) -> None:
    switches = {key: value for key, value in users_own(session).items() if key in signing.SWITCHES}
    lines = (config_line(key, value) for key, value in (switches | settings).items())
    session.brief["git/bridges.config"] = os.fsencode("".join(lines))
    # The repository's config comes before that file, and its paths are the host's. Variables come before both.
    overridden = {setting.key for setting in session.context.git_settings if not setting.users_own}
    for key in sorted(overridden & settings.keys()):
        session.override_git(key, settings[key])


class SshSigning(Service):
    """ssh-keygen signs through the agent, so git needs only the public key."""

    def __init__(self, key: signing.Key) -> None:
        self._name = key.name

    def join(self, session: Joining) -> None:
        context = session.context
        literal = re.match(ssh_keys.PUBLIC_KEY, self._name.removeprefix("key::"))
        path = self._name if self._name.startswith("~/") else str(context.project / self._name)
        if not (key := literal[0] if literal else ssh_keys.public_key(path, context)):
            raise UsageError(
                f"git signs with {self._name}, and there is no public key there",
                "correct git's `user.signingKey`, or name a key with --signing-key",
            )
        settings = {"gpg.format": "ssh", "user.signingkey": f"key::{key}", "gpg.ssh.program": "ssh-keygen"}
        if (signers := users_own(session).get("gpg.ssh.allowedsignersfile", "")).startswith(("/", "~/")):
            session.brief["git/signers"] = ssh_keys.lines_with_keys(ssh_keys.read_text(signers, context)).encode()
            settings["gpg.ssh.allowedsignersfile"] = f"{inside.BRIEF}/git/signers"
        configure(session, settings)
