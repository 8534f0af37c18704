"""What is read from the user's settings, git and ssh, with no engine."""

import subprocess

import pytest

from fumehood.bridges import clipboard, gpg, needs, signing
from fumehood.bridges.plan import check_ports
from fumehood.bridges.settings import Ports
from fumehood.bridges.ssh_config import SshConfig
from fumehood.context import Call, Context
from fumehood.errors import UsageError


@pytest.fixture
def home(tmp_path):
    (tmp_path / ".ssh").mkdir()
    subprocess.run(["git", "init", "-q", tmp_path / "app"], check=True)
    return tmp_path.resolve()


def context(home, *words):
    env = {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", "SSH_AUTH_SOCK": "/usual"}
    return Context(Call(list(words), str(home / "app"), env, 0o22, 0, [], (False, False, False)))


def test_ports_read_as_dockers_do(home):
    settings = context(home, "--forward=5432,8080:80", "--publish=8000:3000").settings
    assert settings.forward == (Ports(5432, 5432), Ports(inside=8080, host=80))
    assert settings.publish == (Ports(inside=3000, host=8000),)


@pytest.mark.parametrize("text", ["0", "65536", "80", "db:5432", "0.0.0.0:3000:3000", "3000:", "-1", "\uff13000"])
def test_a_bad_port_is_explained(home, text):
    with pytest.raises(UsageError, match="--forward cannot be") as refusal:
        _ = context(home, f"--forward={text}").settings
    assert refusal.value.hint


def test_ports_that_clash_or_would_loop_are_refused():
    check_ports((Ports(2000, 1), Ports(2001, 1)), (Ports(3000, 1),))
    with pytest.raises(UsageError, match="two destinations"):
        check_ports((Ports(2000, 1), Ports(2000, 2)), ())
    with pytest.raises(UsageError, match="both forwarded and published"):
        check_ports((Ports(2000, 2000),), (Ports(2000, 2000),))


@pytest.mark.parametrize("line", ["ssh = true", "gpg = true", "clipboard = true", "forward = [5432]", "publish = 3000"])
def test_an_untrusted_project_grants_itself_nothing(home, line):
    (home / "app/.fumehood.toml").write_text(line)
    with pytest.raises(UsageError, match="not trusted"):
        _ = context(home).settings


@pytest.mark.parametrize(
    ("config", "words", "expected"),
    [
        ("", (), []),
        ("[commit]\ngpgSign", (), [("gpg", "git signs commits here")]),
        ("[commit]\ngpgSign", ("--gpg",), []),
        ("[commit]\ngpgSign = no", (), []),
        ("[tag]\ngpgSign = 1\n[gpg]\nformat = ssh", (), [("ssh", "git signs commits here")]),
        ('[remote "origin"]\nurl = git@forge.test:a/b', (), [("ssh", "origin is an SSH remote")]),
        ('[remote "origin"]\nurl = ssh://forge.test/a', (), [("ssh", "origin is an SSH remote")]),
        ('[remote "origin"]\nurl = https://forge.test:8443/a', (), []),
        ('[remote "origin"]\nurl = ../a:b', (), []),
    ],
)
def test_evident_needs(home, config, words, expected):
    (home / ".gitconfig").write_text(config)
    assert needs.evident_needs(context(home, *words)) == expected


def test_a_key_that_a_sandbox_could_steer_git_to_needs_trust(home):
    def check():
        launch = context(home, "--gpg")
        signing.require_trust(signing.granted_key(launch), launch)

    (home / "release").write_text("[user]\nsigningKey = RELEASE\n")
    (home / ".gitconfig").write_text('[user]\nsigningKey = MINE\n[includeIf "onbranch:release"]\npath = release\n')
    check()
    (home / "app/.git/HEAD").write_text("ref: refs/heads/release\n")
    with pytest.raises(UsageError, match="RELEASE"):
        check()


def test_ssh_resolves_aliases_inside_as_on_the_host_and_runs_nothing(home):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / ".ssh/key"], check=True)
    (home / ".ssh/more").write_text("Host *.corp !x.corp\n User=staff\n Include more\nMatch exec true\n Port 1\n")
    (home / ".ssh/config").write_text(
        'Include more\nUserKnownHostsFile ~/.ssh/key\nIdentityAgent "~/an agent"\n'
        "Host a.corp\n HostName real.test # why\n Port 2222\n ProxyCommand secret\n IdentityFile ~/.ssh/key\n"
    )
    config = SshConfig(context(home))
    brief = config.brief()
    (home / "inside").write_bytes(brief["ssh/bridges.conf"])
    resolved = subprocess.run(["ssh", "-GF", home / "inside", "a.corp"], capture_output=True, text=True).stdout
    assert {"user staff", "hostname real.test", "port 2222"} <= set(resolved.splitlines())
    assert b"secret" not in b"".join(brief.values())
    assert brief["ssh/known_hosts"] == b""
    assert brief["ssh/keys/0.pub"].split() == (home / ".ssh/key.pub").read_bytes().split()[:2]
    assert config.agent() == f"{home}/an agent"


def test_only_an_image_leaves_the_clipboard():
    image = b"\x89PNG\r\n\x1a\nrest"
    assert clipboard.image_in(image) == image
    assert clipboard.image_in(f"«data PNGf{image.hex().upper()}»\n".encode()) == image
    for printed in (b"", b"text", "«data PNGf74657874»\n".encode(), image + bytes(clipboard.LARGEST_IMAGE)):
        with pytest.raises(UsageError):
            clipboard.image_in(printed)


def test_gpg_passes_over_a_key_that_cannot_sign():
    listing = "sec:e:::::::::u:sc:\nfpr:::::::::AA:\nsec:u:::::::::u:cSC:\nfpr:::::::::BB:\nssb:\nfpr:::::::::CC:\n"
    assert gpg.fingerprints(listing) == ["BB", "CC"]
    assert gpg.fingerprints("") == []
