"""--ssh, with a real agent and a real sshd."""

import subprocess

import pytest

from harness import lab
from harness.bridges_desk import answers_when_idle, free_port

LIST_KEYS = b"\0\0\0\1\x0b"


@pytest.fixture
def keys(dev):
    """Two keys in the user's agent."""
    dev.git_project()
    dev.folder(".ssh")
    dev.env["SSH_AUTH_SOCK"] = str(dev.home / "agent")
    dev.start("ssh-agent", "-D", "-a", dev.env["SSH_AUTH_SOCK"]).stdout.readline()
    dev.sh("for k in home work; do ssh-keygen -q -t ed25519 -N '' -C $k -f ~/.ssh/$k; ssh-add -q ~/.ssh/$k; done")


@pytest.fixture
def forge(dev, keys):
    """An sshd on the internet that takes the key `work`, under the alias `forge`."""
    port, folder = free_port(dev), dev.folder("server")
    dev.sh(
        f"cd {folder}; git init -q --bare repo.git; ssh-keygen -q -t ed25519 -N '' -f key; cp ~/.ssh/work.pub let-in"
    )
    options = {"ListenAddress": f"{lab.INTERNET_V4}:{port}", "AuthorizedKeysFile": folder / "let-in", "PidFile": "none"}
    options |= {"StrictModes": "no", "MaxAuthTries": 1, "SetEnv": f"HOME={folder}"}
    sshd = ["/usr/sbin/sshd", "-De", "-f/dev/null", f"-h{folder}/key", *(f"-o{k}={v}" for k, v in options.items())]
    # The lab's accounts are in the workstation's mounts, and the internet is in the world's network.
    in_world = ["nsenter", f"--net=/proc/{lab.enter('world')[1].removeprefix('--target=')}/ns/net"]
    as_user = ["setpriv", f"--reuid={dev.user.uid}", f"--regid={dev.user.gid}", "--clear-groups"]
    with subprocess.Popen([*lab.enter("workstation"), *in_world, *as_user, *sshd], stderr=subprocess.PIPE) as server:
        try:
            assert b"listening" in server.stderr.readline()
            dev.write(".ssh/known_hosts", f"[internet.test]:{port} {(folder / 'key.pub').read_text()}")
            dev.write(".ssh/config", "Include conf.d/*\nHost *\n  IdentitiesOnly yes\n  SetEnv TOKEN=hunter2\n")
            alias = f"Host forge\n  HostName internet.test\n  Port {port}\n  IdentityFile ~/.ssh/work\n"
            dev.write(".ssh/conf.d/forge", alias)
            dev.sh(f"git remote add origin forge:{folder}/repo.git")
            yield folder / "repo.git"
        finally:
            server.kill()


def test_git_pushes_through_the_agent_and_no_private_key_enters(dev, forge):
    assert not dev.works("git push origin main")
    assert not dev.works("ssh-add -l")
    dev.inside("git push -q origin main", "--ssh")
    assert dev.sh(f"git -C {forge} log --format=%s main") == "one"
    brief = dev.inside("find /etc/fumehood/host/ssh -type f -exec cat {} +; ls -A ~/.ssh || true", "--ssh")
    assert "internet.test" in brief
    assert "hunter2" not in brief
    assert (dev.home / ".ssh/work").read_text().splitlines()[2] not in brief


def test_the_agent_lists_and_signs_and_does_nothing_else(dev, keys):
    held = dev.sh("ssh-add -L")
    assert dev.inside("ssh-add -L | tee all.pub; ssh-add -T all.pub", "--ssh") == held
    dev.write(dev.project / "passphrase", "#!/bin/sh\necho secret\n", 0o755)
    changes = ["ssh-add new", "ssh-add -d all.pub", "SSH_ASKPASS=./passphrase SSH_ASKPASS_REQUIRE=force ssh-add -x"]
    dev.inside("ssh-keygen -q -t ed25519 -N '' -f new", "--ssh")
    for change in (*changes, "ssh-add -D"):
        assert not dev.works(change, "--ssh")
    assert dev.sh("ssh-add -L") == held
    session = dev.session("--ssh")
    session.communicate()
    assert not answers_when_idle(dev, "ssh-agent", LIST_KEYS)
    for change in changes:
        dev.sh(change)


def test_a_setting_narrows_it_to_chosen_keys_and_commits_are_signed(dev, keys):
    dev.sh("cp ~/.ssh/*.pub .; echo dev@example.test $(cat work.pub) > ~/.ssh/signers")
    signing = {"gpg.format": "ssh", "user.signingKey": "~/.ssh/work", "gpg.ssh.allowedSignersFile": "~/.ssh/signers"}
    for key, value in (signing | {"commit.gpgSign": "true"}).items():
        dev.run("git", "config", "--global", key, value)
    flags = ("--ssh", "--ssh-key", "~/.ssh/work.pub")
    assert dev.inside("ssh-add -L; ssh-add -T work.pub", *flags) == dev.sh("cat work.pub")
    assert not dev.works("ssh-add -T home.pub", *flags)
    dev.inside("git commit -q --allow-empty -m signed; git verify-commit HEAD", *flags)
    dev.sh("git verify-commit HEAD")

    dev.sh("git config user.signingKey ~/.ssh/home.pub")
    assert "chooses its own signing key" in dev.refusal("exec", "--ssh", "--yes", "--", "true")
    dev.inside("git commit -q --allow-empty -m again", "--ssh", "--signing-key", "~/.ssh/home.pub")
    assert dev.sh("git log -1 --format=%GF") == dev.sh("ssh-keygen -lf home.pub").split()[1]


def test_without_an_agent_the_launch_stops(dev):
    assert "SSH_AUTH_SOCK is not set" in dev.refusal("exec", "--ssh", "--", "true")
