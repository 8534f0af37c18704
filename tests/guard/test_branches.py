import pytest

from fumehood.errors import UsageError
from fumehood.guard import review

BRANCH = "set aside with its commits"
COMMIT_ELSEWHERE = "git switch -q {}; echo {{}} >.mcp.json; git add -A; git commit -qm server; git switch -q main"
NEW, MOVED = COMMIT_ELSEWHERE.format("-c made"), COMMIT_ELSEWHERE.format("old")


@pytest.mark.parametrize("packing", ["true", "git pack-refs --all"])
def test_a_new_branch_goes_and_accepting_brings_it_back(project, packing):
    assert project.session(f"{NEW}; git branch plain; {packing}") == {".git/refs/heads/made": BRANCH}
    assert project.sh("git gc -q --prune=now; git branch --format='%(refname:short)'") == "main\nplain"
    review.review(project.context, ["--accept"])
    assert project.sh("git show made:.mcp.json; git for-each-ref refs/fumehood") == "{}"
    assert project.session("git switch -q made") == {}


def test_a_branch_of_the_users_goes_back_to_where_it_was(project, capsys):
    project.sh("git branch old")
    assert project.session(MOVED) == {".git/refs/heads/old": BRANCH}
    assert project.sh("git rev-parse old") == project.sh("git rev-parse main")
    review.review(project.context, [])
    assert "==> .mcp.json <==\n+{}" in capsys.readouterr().out
    review.review(project.context, ["--discard"])
    assert project.sh(f"git log -1 --format=%s {capsys.readouterr().err.split()[-1][:-1]}") == "server"


def test_accepting_never_overwrites_later_commits(project):
    project.sh("git branch old")
    project.session(MOVED)
    project.sh("git switch -q old; git commit -q --allow-empty -m mine")
    with pytest.raises(UsageError, match="has changed since"):
        review.review(project.context, ["--accept"])
    assert project.sh("git log -1 --format=%s old") == "mine"


def test_a_symbolic_branch_and_a_replacement_are_no_way_round(project):
    script = f"""{NEW}; git tag t made; git replace main made; git branch -qD made
        git symbolic-ref refs/heads/link refs/tags/t"""
    assert {".git/refs/heads/link", f".git/refs/replace/{project.sh('git rev-parse main')}"} <= set(
        project.session(script)
    )
    assert project.sh("git ls-tree --name-only main; git branch --list link") == "file"


def test_the_checked_out_branch_stays_and_is_reported(project):
    guard = project.guard()
    project.sh("echo {} >.mcp.json; git add -A; git commit -qm server")
    guard.end()
    assert {held.state for held in guard.ledger.held()} == {"set aside", "in a commit"}
    assert project.sh("git log -1 --format=%s; git status --short") == "server\n D .mcp.json"


def test_branches_wait_for_the_last_sandbox(project):
    first, second = project.guard(), project.guard()
    project.sh(NEW)
    first.end()
    assert project.sh("git branch --list made") == "made"
    second.end()
    assert project.sh("git branch --list made") == ""
