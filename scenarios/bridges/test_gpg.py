"""--gpg, with a real keyring of two keys."""

import pytest

from harness.bridges_desk import answers_when_idle

MAKE = "gpg -q --batch --passphrase ''"


@pytest.fixture
def keys(dev):
    """The fingerprints of the user's key for git, of its signing subkey, and of another key."""
    dev.git_project()
    dev.sh(f"{MAKE} --quick-generate-key 'Other <other@example.test>' ed25519 sign")
    dev.sh(f"{MAKE} --quick-generate-key 'Dev <dev@example.test>' ed25519 cert")

    def listed():
        return dev.sh("gpg --with-colons -K | grep ^fpr | cut -d: -f10").split()

    other, own = listed()
    dev.sh(f"{MAKE} --quick-add-key {own} ed25519 sign; {MAKE} --quick-add-key {own} cv25519 encr")
    dev.sh("git config --global commit.gpgSign true")
    yield own, listed()[2], other
    dev.sh("gpgconf --kill all")


def test_commits_and_tags_are_signed_with_gits_key_and_nothing_else_is_possible(dev, keys):
    own, subkey, other = keys
    dev.inside("git commit -q --allow-empty -m signed; git tag -sm one v1; git verify-commit HEAD", "--gpg")
    assert dev.sh("git verify-tag v1; git log -1 --format='%G? %GP %GF'") == f"G {own} {subkey}"

    dev.sh("echo secret | gpg -q -e -r dev@example.test > secret.gpg")
    assert dev.sh("gpg -qd secret.gpg") == "secret"
    grip = dev.sh(f"gpg --with-colons --with-keygrip -K {other} | grep ^grp | cut -d: -f10")
    dev.sh(f"git commit -q --allow-empty -m control -S{other}; git commit -q --allow-empty -m control -S'&{grip}'")
    for attempt in (
        f"git commit --allow-empty -m no -S{other}",
        f"git commit --allow-empty -m no -S'&{grip}'",
        f"echo any text | fumehood-gpg --status-fd=2 -bsau {own}",
        "fumehood-gpg -d secret.gpg",
        "fumehood-gpg --export-secret-keys | grep -q .",
    ):
        assert not dev.works(attempt, "--gpg"), attempt
    listing = dev.inside("fumehood-gpg --with-colons -k", "--gpg")
    assert own in listing
    assert other not in listing
    assert not answers_when_idle(dev, "gpg", b"[]\n")


def test_without_the_grant_the_user_is_told_how_to_allow_it(dev, keys):
    assert "start with --gpg" in dev.fumehood("--", "--version").stderr
    assert not dev.works("git commit --allow-empty -m no -S")
    assert "start with --gpg" not in dev.fumehood("--gpg", "--", "--version").stderr
    assert "no secret key that can sign as nobody" in dev.refusal("exec", "--gpg", "--signing-key=nobody", "--", "true")


def test_a_key_that_the_repository_names_needs_trust_and_its_program_never_runs(dev, keys):
    other = keys[2]
    planted = dev.write(dev.project / "planted", f"#!/bin/sh\ntouch {dev.home}/ran\n", 0o755)
    dev.sh(f"git config user.signingKey {other}; git config gpg.program {planted}")
    assert "chooses its own signing key" in dev.refusal("exec", "--gpg", "--yes", "--", "true")
    terminal = dev.terminal("fumehood", "exec", "--gpg", "--yes", "--", "echo", "started")
    terminal.expect("Trust it to sign")
    terminal.sendline("y")
    terminal.expect("started")
    dev.fumehood("stop")
    dev.inside("git commit -q --allow-empty -m signed", "--gpg")
    assert dev.sh("git -c gpg.program=gpg log -1 --format=%GP") == other
    assert not (dev.home / "ran").exists()
