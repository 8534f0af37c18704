import json

import pytest

from fumehood.errors import UsageError
from fumehood.guard import review
from fumehood.guard.refs import Refs
from fumehood.guard.rounds import on_guard
from fumehood.guard.site import Site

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


DETACHED = """git checkout -q --detach; echo {} >.mcp.json; git add -A; git commit -qm server
    bad=$(git rev-parse HEAD); git switch -q main"""


@pytest.mark.parametrize(
    "script",
    [
        "git tag x $bad",
        "git tag -am x x $bad",
        "git update-ref refs/remotes/x $bad",
        "git update-ref refs/x $bad",
        "git branch x; git replace x $bad",
        "git update-ref ORIG_HEAD $bad; echo 'ref:ORIG_HEAD' >.git/refs/heads/x",
        "git update-ref refs/stash $bad; git symbolic-ref refs/heads/x refs/stash",
        'echo "${bad^^} and more" >.git/refs/heads/x',
        "git branch x $bad; touch .git/refs/heads/x.lock .git/refs/fumehood",
        "git branch x $bad; git pack-refs --all; touch .git/packed-refs.lock",
        "git branch x $bad; echo 'ref: refs/heads/x' >.git/HEAD; touch .git/HEAD.lock .git/index.lock",
        "git branch x $bad; mkdir .git/rebase-apply; echo refs/heads/x >.git/rebase-apply/head-name",
    ],
)
def test_no_kind_or_spelling_of_ref_is_a_way_round(project, script):
    guard = project.guard()
    project.sh(f"{DETACHED}; {script}; git cat-file -e x:.mcp.json")
    guard.end()
    assert ".mcp.json" not in project.sh("git ls-tree x || true")
    assert "not checked" not in {held.state for held in guard.ledger.held()}


@pytest.mark.usefixtures("either_watcher")
def test_a_ref_that_is_written_in_place_is_noticed(project):
    project.sh("git branch x; ln .git/refs/heads/x other-name")
    guard = project.guard()
    bad = project.sh(f"{DETACHED}; echo $bad")
    guard.end()
    guard.begin()
    project.sh(f"echo {bad} >other-name")
    guard.end()
    assert project.sh("git rev-parse x") == project.sh("git rev-parse main")


COMMIT_HERE = "echo {} >.mcp.json; echo two >file; git add -A; git commit -qm server"


@pytest.mark.parametrize(("before", "ref"), [("", "refs/heads/main"), ("git checkout -q --detach", "HEAD")])
def test_what_is_checked_out_keeps_its_work_and_one_answer_restores_the_rest(project, before, ref):
    project.sh(f"git init -q --bare ../up; git remote add origin ../up; git push -q origin main; {before}")
    assert project.session(f"{COMMIT_HERE}; git push -q origin HEAD:main") == {
        ".mcp.json": "set aside",
        f".git/{ref}": "undone by one more commit",
        ".git/refs/remotes/origin/main": BRANCH,
        ".git/index": "unstaged",
    }
    assert project.sh("git status --short; git reset -q --hard; ls -A; cat file") == ".git\nfile\ntwo"
    review.review(project.context, ["--accept", ".mcp.json"])
    assert project.sh("git status --short; git log -1 --format=%s; cat .mcp.json") == "server\n{}"
    assert project.sh("git rev-parse origin/main") == project.sh("git rev-parse HEAD")
    assert project.session("git checkout -q HEAD~; git checkout -q -") == {}


@pytest.mark.parametrize("since", ["git commit -q --allow-empty -m mine", "git update-ref refs/remotes/o/main HEAD"])
def test_the_guards_commit_stays_once_it_is_built_on_or_pushed(project, since):
    project.session(COMMIT_HERE)
    tip = project.sh(f"{since}; git rev-parse HEAD")
    review.review(project.context, ["--accept", ".mcp.json"])
    assert project.sh("git rev-parse HEAD; git status --short") == f"{tip}\nA  .mcp.json"
    with pytest.raises(UsageError, match="since"):
        review.review(project.context, ["--accept"])


def test_what_was_discarded_does_not_become_the_hosts_by_being_built_on(project):
    project.session(COMMIT_HERE)
    review.review(project.context, ["--discard"])
    project.sh("git commit -q --allow-empty -m mine")
    assert project.session("echo {} >.mcp.json") == {".mcp.json": "set aside"}


@pytest.mark.parametrize("form", ["true", "git update-index --split-index", "git update-index --index-version 4"])
def test_a_staged_file_is_unstaged_and_the_users_own_is_not(project, form):
    project.sh(f"echo a >.fumehood.toml; git add -A; echo b >.fumehood.toml; {form}")
    stage = "git update-index --add --cacheinfo 100644,$(echo {} | git hash-object -w --stdin),.mcp.json"
    assert project.session(f"{stage}; echo two >file; git add file") == {".git/index": "unstaged"}
    assert project.sh("git status --short") == "AM .fumehood.toml\nM  file"
    review.review(project.context, ["--accept"])
    assert project.sh("git show :.mcp.json") == "{}"


def test_another_worktree_and_a_submodule_are_screened(project):
    project.sh("""git worktree add -q --detach ../linked; git clone -q . ../lib
        git -c protocol.file.allow=always submodule -q add ../lib lib""")
    held = project.session(f"(cd ../linked; {COMMIT_HERE}; rm .mcp.json); cd lib; {NEW}")
    assert set(held) == {
        ".git/worktrees/linked/HEAD",
        ".git/worktrees/linked/index",
        ".git/modules/lib/refs/heads/made",
    }
    assert project.sh("git -C ../linked ls-files; git -C lib branch --list made") == "file"
    review.review(project.context, ["--accept"])
    assert project.sh("git -C ../linked show :.mcp.json HEAD:.mcp.json; git -C lib show made:.mcp.json") == "{}\n{}\n{}"


def test_the_copy_of_a_removed_worktrees_index_goes(project):
    def copies():
        project.session("true")
        return len(list(project.guards[-1].ledger.folder.rglob("index")))

    project.sh("git worktree add -q ../linked")
    assert copies() == 2
    project.sh("git worktree remove ../linked")
    assert copies() == 1


def test_an_index_past_the_limit_is_reported_and_stops_no_launch(project):
    assert project.session("truncate -s 2G .git/index") == {".git": "not checked"}
    assert project.session("true") == {".git": "not checked"}


def test_what_the_user_commits_in_another_worktree_meanwhile_passes(project):
    project.sh("git worktree add -q ../linked")
    assert project.session(f"cd ../linked; {COMMIT_HERE}") == {}
    with on_guard(project.context, project.path.parent / "linked") as guard:
        project.sh("echo a >.fumehood.toml; git add -A; git commit -qm mine")
    assert guard.shared.ledger.held() == []
    assert project.sh("git log -1 --format=%s") == "mine"


def test_two_sandboxes_cannot_vouch_for_each_other(project):
    project.sh("git worktree add -q ../linked")
    with on_guard(project.context, project.path.parent / "linked"):
        assert project.session("echo {} | tee .mcp.json ../linked/.mcp.json") == {".mcp.json": "set aside"}


def test_an_index_that_keeps_its_size_and_time_is_still_read(project):
    project.sh("echo mine >.mcp.json; git add -A; git commit -qm mine")
    assert project.session("touch -r .git/index .git/index") == {}
    script = """cp -p .git/index old
        git update-index --cacheinfo 100644,$(echo {} | git hash-object -w --stdin),.mcp.json
        git write-tree; touch -r old .git/index; test $(stat -c %s old) = $(stat -c %s .git/index)"""
    assert project.session(script) == {".git/index": "unstaged"}


def test_a_worktree_that_a_sandbox_named_is_not_the_users(project):
    project.sh("git worktree add -q ../linked; mkdir ../reached; echo {} >../reached/.mcp.json")
    project.session("echo $HOME/reached/.git >.git/worktrees/linked/gitdir; cp -r .git/worktrees/{linked,new}")
    assert project.session("echo {} >.mcp.json") == {".mcp.json": "set aside"}


def test_refs_in_a_reftable_are_screened_alike(project):
    if "reftable" not in project.sh("rm -rf .git; git init -q --ref-format=reftable || true; ls .git || true"):
        pytest.skip("this git has no reftable; `invoke test-newer` has one that does")
    project.sh(f"git add -A; git commit -qm one; {NEW.replace('made', 'users').replace('{}', 'mine')}")
    assert project.session("git switch -q users; git commit -q --allow-empty -m x; git switch -q main") == {}
    held = project.session(f"{NEW}; {COMMIT_HERE}")
    assert (held[".git/refs/heads/made"], held[".git/refs/heads/main"]) == (BRANCH, "undone by one more commit")
    review.review(project.context, ["--accept"])
    assert project.sh("git status --short; git show made:.mcp.json; git log -1 --format=%s") == "{}\nserver"


def test_the_way_back_to_a_detached_commit_is_closed(project):
    assert project.session("git switch -qc plain; git switch -q main") == {}
    assert project.sh("git checkout -q -; git branch --show-current; git switch -q main") == "plain"
    assert project.session(DETACHED) == {".mcp.json": "in a commit"}
    assert (
        project.sh("git checkout -q -; git branch --show-current; ls -A; git fsck --no-dangling") == "main\n.git\nfile"
    )


def test_a_branch_that_the_first_release_set_aside_comes_back(project):
    project.session(NEW)
    (record,) = project.guards[0].ledger.folder.glob("held/*.json")
    fields = ("format", "path", "before", "after", "state", "reason", "time", "told", "tips")
    record.write_text(json.dumps({name: json.loads(record.read_text())[name] for name in fields}))
    review.review(project.context, ["--accept"])
    assert project.sh("git show made:.mcp.json") == "{}"


def test_an_earlier_commit_and_a_stash_are_reported(project):
    script = (
        f"{COMMIT_HERE}; git rm -q .mcp.json; git commit -qm gone; echo a >.fumehood.toml; git add -A; git stash -q"
    )
    assert project.session(script) == {".mcp.json": "in a commit", ".fumehood.toml": "in a commit"}


def test_a_repository_that_cannot_be_read_is_reported_once(project):
    assert project.session("echo junk >.git/index") == {".git": "not checked"}
    review.review(project.context, ["--accept"])
    assert project.session("true") == {}


def test_screening_runs_nothing_from_config_that_is_planted_meanwhile(project):
    project.sh(f"""git config extensions.partialClone o; git config core.repositoryFormatVersion 1
        git config remote.o.url .; git config remote.o.uploadpack 'touch {project.path}/ran; false'
        echo {"1" * 40} >.git/refs/heads/missing""")
    Refs(project.context.programs, Site(project.path), ".git").resolved()
    assert not (project.path / "ran").exists()
    project.sh("git cat-file -e missing || true; test -e ran")


def test_branches_wait_for_the_last_sandbox(project):
    first, second = project.guard(), project.guard()
    project.sh(NEW)
    first.end()
    assert project.sh("git branch --list made") == "made"
    second.end()
    assert project.sh("git branch --list made") == ""
