import mmap
import os

import pytest

from fumehood.guard import review, watch
from fumehood.guard.recovery import finish_interrupted

pytestmark = pytest.mark.usefixtures("either_watcher")
ASIDE = "set aside"


@pytest.mark.parametrize(
    ("before", "script", "path"),
    [
        ("", "mkdir -p x/y; echo {} >x/y/settings.json; mv x/y .claude", ".claude/settings.json"),
        ("", "mkdir .CLAUDE; echo {} >.CLAUDE/Settings.json", ".CLAUDE/Settings.json"),
        ("", "mkfifo .mcp.json", ".mcp.json"),
        ("", "head -c 9000000 /dev/zero >.mcp.json", ".mcp.json"),
        ("", "mkfifo .git/refs/heads/x", ".git/refs/heads/x"),
        ("", "echo ../../other >.git/objects/info/alternates", ".git/objects/info/alternates"),
        ("", "ln -s /tmp .git/rebase-merge", ".git/rebase-merge"),
        ("", "mkdir .git/rebase-merge; echo a/b >.git/rebase-merge/strategy", ".git/rebase-merge/strategy"),
        ("", "mkdir sub; echo 'gitdir: /tmp/x' >sub/.git", "sub/.git"),
        ("", "mkdir sub; echo 'gitdir: ../a/b' >sub/.git; ln -s /tmp a", "a"),
        (
            "",
            "git init -q node_modules/x; echo x >node_modules/x/.git/hooks/h",
            "node_modules/x/.git/hooks/h",
        ),
        ("", "mkdir -p .claude/commands; echo 'See !`id`' >.claude/commands/a.md", ".claude/commands/a.md"),
        ("git config --global core.hooksPath h", "mkdir h; echo x >h/pre-commit", "h/pre-commit"),
        ("git config core.hooksPath .husky/_", "mkdir .husky; echo x >.husky/pre-commit", ".husky/pre-commit"),
        ("git config core.hooksPath .", "echo x >pre-commit; echo x >other", "pre-commit"),
        ("git config filter.x.clean 'python3 -u tools/f.py'", "mkdir tools; echo x >tools/f.py", "tools/f.py"),
        (
            "echo '# pre-commit.com' >.git/hooks/pre-commit",
            "echo x >.pre-commit-config.yaml",
            ".pre-commit-config.yaml",
        ),
        ("", "mkdir -p .git/logs/refs/a/b; ln -s ~/.bashrc .git/logs/refs/a/b/c", ".git/logs/refs/a/b/c"),
        ("", "cd .git/hooks; mkdir objects refs worktrees; echo x >pre-commit", ".git/hooks/pre-commit"),
        ("mkdir real; ln -s real .claude", "echo {} >real/settings.json", "real/settings.json"),
    ],
)
def test_is_set_aside(project, before, script, path):
    project.sh(before)
    assert project.session(script) == {path: ASIDE}
    assert not os.path.lexists(project.path / path)


@pytest.mark.parametrize(
    ("before", "script"),
    [
        ("", "git clone -q . clone; git -C clone config user.name Me; git init -q --bare b.git; rm -r b.git"),
        ("", "mkdir -p node_modules/x/.claude; echo {} >node_modules/x/.claude/settings.local.json"),
        (
            "",
            "mkdir -p .claude/agents; printf -- '---\\ndescription: React hooks\\n---\\nText' >.claude/agents/a.md",
        ),
        ("", "mkdir -p src/{hooks,objects,refs}; echo x >src/hooks/use.js; echo x >src/config"),
        ("", "git worktree add -q .git/w; mkdir .git/w/bin; ln -s ../file .git/w/bin/file; ln -s file link"),
        ("", "git sparse-checkout set a; git worktree add -q w; git remote add o git@example.test:a/b.git"),
        (
            "echo 'lint src/a.js >log/out; cat .git/MERGE_MSG' >.git/hooks/h",
            "mkdir src log; echo x | tee src/a.js log/out .git/MERGE_MSG",
        ),
        (
            "for n in 1 2 3; do echo $n >.mcp.json; git add -A; git commit -qm $n; done; git gc -q",
            "git checkout -q HEAD~2",
        ),
    ],
)
def test_passes(project, before, script):
    project.sh(before)
    assert project.session(script) == {}


def test_a_forged_object_is_not_the_hosts(project):
    project.sh("echo good >.mcp.json; git add -A; git commit -qm good")
    forge = """loose() { echo .git/objects/${1:0:2}/${1:2}; }; old=$(git rev-parse HEAD^{tree})
        echo bad >.mcp.json; git add -A; cp -f $(loose $(git write-tree)) $(loose $old)"""
    assert project.session(forge)[".mcp.json"] == ASIDE
    assert project.sh("cat .mcp.json") == "good"


def test_a_file_waits_for_a_git_operation_and_config_does_not(project):
    guard = project.guard()
    project.sh("mkdir .git/rebase-merge; echo {} >.mcp.json; git config core.pager x")
    guard.check()
    assert [held.path for held in guard.ledger.held()] == [".git/config"]
    project.sh("rmdir .git/rebase-merge")
    guard.check()
    assert not (project.path / ".mcp.json").exists()


def test_what_an_editor_writes_late_is_kept(project):
    project.sh("echo old >.mcp.json")
    guard = project.guard()
    with open(project.path / ".mcp.json", "w") as editor:
        print("first", file=editor, flush=True)
        guard.check()
        print("second", file=editor)
    guard.end()
    assert project.sh("cat .mcp.json") == "old"
    review.review(project.context, ["--accept"])
    assert project.sh("cat .mcp.json") == "first\nsecond"


def test_accepting_over_a_newer_edit_keeps_that_too(project):
    project.session("echo agent >.mcp.json")
    project.sh("echo user >.mcp.json")
    review.review(project.context, ["--accept"])
    assert project.sh("cat .mcp.json") == "agent"
    review.review(project.context, ["--accept"])
    assert project.sh("cat .mcp.json") == "user"


def test_a_write_through_a_mapping_is_found(project):
    project.sh("echo good >.mcp.json")
    guard = project.guard()
    with open(project.path / ".mcp.json", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[:4] = b"evil"
        guard.look_again()
        guard.check()
    assert project.sh("cat .mcp.json") == "good"


def test_a_second_guard_does_not_take_a_planted_file_for_the_users(project):
    project.guard()
    project.sh("echo {} >.mcp.json")
    project.guard()
    assert not (project.path / ".mcp.json").exists()


def test_the_next_command_finishes_after_a_crash_and_only_then(project):
    guard = project.guard()
    project.sh("echo {} >.mcp.json")
    finish_interrupted(project.context)
    assert (project.path / ".mcp.json").exists()
    guard.post.close()
    finish_interrupted(project.context)
    assert not (project.path / ".mcp.json").exists()
    project.sh("echo mine >.mcp.json")
    finish_interrupted(project.context)
    assert project.sh("cat .mcp.json") == "mine"


def test_it_polls_when_the_watches_run_out(project, monkeypatch):
    def refuse(*_):
        raise watch.ExhaustedError

    guard = project.guard()
    monkeypatch.setattr(watch.Inotify, "_add", refuse)
    project.sh("mkdir a; echo {} >a/.mcp.json")
    guard.check()
    assert not (project.path / "a/.mcp.json").exists()
