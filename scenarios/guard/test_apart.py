"""Hidden files, the sandbox's own environments, and private copies."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import lab


@pytest.fixture
def dev(workstation):
    made = workstation()
    made.git_project()
    return made


@pytest.mark.parametrize("engine", [*lab.ENGINES, "rootless-docker"])
def test_hidden_files_are_unreadable_until_the_sandbox_stops(dev):
    for name in (".env", "a/b/id.pem", "keys/one"):
        dev.write(f"src/app/{name}", "swordfish")
    hide = ("--hide", ".env", "--hide", "*.pem", "--hide", "/keys")
    assert dev.inside("grep -rl swordfish . | wc -l") == "3"
    assert (
        dev.inside(
            "mv a c || true; chmod 644 .env || true; grep -rs swordfish . || git add -A; git status --short", *hide
        )
        == ""
    )
    assert (dev.project / "a/b/id.pem").read_text() == "swordfish"
    assert "git tracks it" in dev.refusal("exec", "--hide", "fi*", "--", "true")

    session = dev.session(*hide)
    dev.sh("echo more >>.env")
    assert not dev.works("cat .env", *hide)
    dev.sh("echo new >.env.tmp; mv .env.tmp .env")
    assert session.wait(30) == 125
    assert ".env was replaced on the host" in session.stderr.read()
    assert not dev.works("cat .env", *hide)


def test_no_mask_is_placed_while_another_sandbox_could_move_it(dev):
    dev.write("src/app/.env", "swordfish")
    session = dev.session()
    assert "another sandbox is at work" in dev.refusal("exec", "--hide", ".env", "--", "true")
    session.communicate()
    assert not dev.works("cat .env", "--hide", ".env")


def test_the_hosts_environments_are_kept_from_harm(dev):
    dev.write("src/app/node_modules/plain/index.js", "")
    assert dev.inside("ls node_modules") == "plain"
    dev.write("src/app/node_modules/node-gyp-build/index.js", "")
    dev.write("src/app/.venv/pyvenv.cfg", f"home = {dev.folder('python/bin')}\nversion = 3.9.1\n")
    before = dev.sh("find .venv node_modules -ls")
    assert dev.inside("ls -A .venv/ node_modules/ | grep -c '^[a-z.-]*$'; touch node_modules/own .venv/own") == "1"
    dev.fumehood("stop")
    assert dev.inside("ls node_modules; ls .venv") == "own\nown"
    assert dev.sh("find .venv node_modules -ls") == before


def test_copies_run_side_by_side_and_come_back(dev):
    dev.sh("echo uncommitted >>file; echo new >untracked; echo secret >.env; echo built >.gitignore; touch built")
    before = dev.sh("git status --short; git for-each-ref")
    one = dev.session("--copy", "one", "--hide", ".env")
    script = "pwd; ls -A | xargs; git status --short | xargs; "
    script += "echo one >made; git add made; git commit -qm made; echo more >>untracked"
    assert dev.inside(script, "--copy", "one", "--hide", ".env").splitlines() == [
        str(dev.project),
        ".git .gitignore file untracked",
        "M file ?? .gitignore ?? untracked",
    ]
    planting = f"git config core.fsmonitor 'touch {dev.home}/marker'"
    dev.inside(
        f"test ! -e made; echo two >file; echo {{}} >.mcp.json; git init -q n; {planting}; cd n; {planting}",
        "--copy",
        "two",
    )
    assert dev.sh("git status --short; git for-each-ref") == before
    assert "at work" in dev.refusal("copy", "apply", "one")
    one.communicate()

    diff = dev.fumehood("copy", "diff", "one").stdout
    assert "+one" in diff
    assert "+more" in diff
    assert "uncommitted" not in diff
    assert "loses changes to 2 file(s), its commits" in dev.refusal("copy", "drop", "one")
    dev.fumehood("copy", "apply", "one")
    assert dev.sh("cat made untracked .env") == "one\nnew\nmore\nsecret"
    dev.fumehood("copy", "drop", "one")

    dev.sh("echo mine >file")
    assert "nothing was changed" in dev.refusal("copy", "apply", "two")
    assert dev.sh("cat file") == "mine"
    assert ".mcp.json: set aside" in dev.fumehood("copy", "apply", "two", "--branch").stderr
    assert dev.sh("git show fumehood/two:file; git fsck --no-dangling") == "two"
    assert ".mcp.json" not in dev.sh("git ls-tree --name-only fumehood/two; ls -A")
    (left,) = json.loads(dev.fumehood("copy", "list", "--json").stdout)
    assert (left["name"], left["unapplied"]) == ("two", ["the repository in n"])
    assert not (dev.home / "marker").exists()


def test_a_copy_that_fails_leaves_no_container_and_the_next_is_whole(dev):
    dev.sh("mkdir a; touch a/closed gone; chmod 0 a/closed")
    assert f"Permission denied: '{dev.project}/a/closed'" in dev.refusal("exec", "--copy", "c", "true")
    lab.wait_until(lambda: not dev.containers(), "the container has gone")
    dev.sh("chmod 600 a/closed; rm gone")
    with ThreadPoolExecutor(4) as pool:
        seen = pool.map(lambda n: dev.inside("echo * a/*", "--copy", "c", f"--env=N={n % 2}"), range(4))
    assert set(seen) == {"a file a/closed"}


def test_a_copy_of_a_linked_worktree_or_of_a_plain_folder(dev):
    dev.sh("git worktree add -q ../linked; mkdir ../plain; echo one >../plain/file")
    linked, plain = dev.home / "src/linked", dev.home / "src/plain"
    assert (
        dev.inside("echo two >file; git commit -qam two; git branch --show-current", "--copy", "c", cwd=linked)
        == "linked"
    )
    dev.fumehood("copy", "apply", "c", "--branch", "done", cwd=linked)
    assert dev.sh("git log --format=%s done; git log --format=%s linked") == "two\none\none"
    dev.inside("rm file; echo two >other; echo {} >.mcp.json", "--copy", "c", cwd=plain)
    dev.fumehood("copy", "apply", "c", cwd=plain)
    assert dev.sh("ls -A", cwd=plain) == "other"
