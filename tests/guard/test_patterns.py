import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fumehood.dirs import Dirs
from fumehood.guard import gitconfig
from fumehood.guard.hiding import hidden_places
from fumehood.guard.places import Kind, Places, stands_out
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.secrets import likely_secrets
from fumehood.programs import Programs

_ENV = {"PATH": os.environ["PATH"], "HOME": "/nonexistent"}
GIT = PlainGit(Programs(_ENV, Dirs(*[Path("/nonexistent")] * 5), None))
TEXT = st.text(st.sampled_from('ab "\\\n\t#;[]=é'), max_size=8)
KEYS = st.sampled_from(["user.name", "core.pager", "alias.x"]) | TEXT.map(
    lambda name: f"branch.{name}.merge".replace("\n", "")
)
ENTRIES = st.lists(st.tuples(KEYS, TEXT | st.none()), max_size=5).map(tuple)


def harmless(entry):
    return gitconfig.is_harmless(entry, lambda *_: True)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(ENTRIES, ENTRIES)
def test_git_reads_no_new_risky_entry_in_a_tamed_config(old, new):
    wanted = gitconfig.tamed(old, new, harmless)
    read = gitconfig.parse(GIT, gitconfig.rewritten(b"", (), list(new if wanted is None else wanted)))
    assert {entry for entry in read if not harmless(entry)} <= set(old)
    assert [entry for entry in read if entry[0] == "core.pager"] == [entry for entry in old if entry[0] == "core.pager"]
    assert {entry for entry in new if harmless(entry)} <= set(read)


@pytest.mark.parametrize("address", ["ext::sh -c x", "-oProxyCommand=x:y", "ssh://-oX/y", "x://y", "~/x", "a::b"])
def test_an_address_that_could_start_a_program_is_risky(address):
    assert not harmless(("remote.origin.url", address))
    assert harmless(("remote.origin.url", "https://example.test/a.git"))


NAMES = st.sampled_from(
    [".git", ".claude", "hooks", "config", "skills", "a.md", "h", "x", ".vscode", "modules", "b.git"]
)


@settings(derandomize=True, max_examples=1000)
@given(st.lists(NAMES, max_size=4), NAMES)
def test_the_scans_shortcut_passes_over_nothing_guarded(folders, name):
    places, folder = Places(), "/".join(folders)
    places.git_folders = {".git", "b.git", ".git/modules/x"}
    places.follow({"x/h": {Kind.HOOK}, "h/x": {".claude"}})
    only_as_a_link = places.kind(f"{folder}/{name}".lstrip("/")) in (None, Kind.WAY)
    assert only_as_a_link or stands_out(name) or not places.is_plain(folder)


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        (".env", [".env", "a/.env"]),
        ("/.env", [".env"]),
        ("a/**/*.pem", ["a/b/k.pem"]),
        ("b/", ["a/b"]),
        ("link", ["a/.env"]),
    ],
)
def test_what_a_pattern_hides(project, glob, found):
    project.sh("mkdir -p a/b; touch .env a/.env a/b/k.pem; ln -s a/.env link")
    assert hidden_places(project.path, [glob]) == [project.path / name for name in found]


def test_likely_secrets_leave_out_examples_and_what_is_hidden(project):
    project.sh("mkdir a; touch .env .env.example a/k.pem a/id_rsa; echo 'hide = [\"*.pem\"]' >.fumehood.toml")
    assert likely_secrets(project.context, SimpleNamespace(project=project.path)) == [".env", "a/id_rsa"]
