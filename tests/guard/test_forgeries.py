"""`other` is a branch of the user's, and each forgery makes its `.mcp.json` read "bad"."""

import zlib

import pytest

from fumehood.guard import forgeries
from fumehood.guard.recovery import finish_interrupted

NAMES = """loose() { echo .git/objects/${1:0:2}/${1:2}; }
    good=$(git rev-parse other:.mcp.json); bad=$(echo bad | git hash-object -w --stdin)
"""
FALSE_PACK = """pack=.git/objects/pack/pack-$(echo $bad | git pack-objects -q .git/objects/pack/pack)
    chmod +w $pack.idx; python3 - $pack.idx $good <<'END'
import sys
name, index = bytes.fromhex(sys.argv[2]), open(sys.argv[1], "r+b")
index.seek(8)
index.write(b"".join((first >= name[0]).to_bytes(4, "big") for first in range(256)) + name)
END
"""


@pytest.fixture(autouse=True)
def _other(project, monkeypatch):
    project.sh("git switch -qc other; echo good >.mcp.json; git add -A; git commit -qm good; git switch -q main")
    monkeypatch.setattr("fumehood.guard.git_files._CLOCK_NS", 15_000_000)
    project.sh("sleep 0.05")


def shown(project):
    return project.sh("git cat-file blob other:.mcp.json || true")


@pytest.mark.usefixtures("either_watcher")
@pytest.mark.parametrize(
    "forge",
    [
        "cp -f $(loose $bad) $(loose $good)",
        "ln $(loose $good) x; chmod +w x; cat $(loose $bad) >x; rm x",
        FALSE_PACK,
    ],
)
def test_a_false_object_is_set_aside(project, forge):
    guard = project.guard()
    project.sh(NAMES + forge)
    assert shown(project) == "bad"
    guard.end()
    assert shown(project) != "bad"
    assert [held.path[:13] for held in guard.ledger.held()] == [".git/objects/"]


def test_a_pack_keeps_its_objects_under_their_true_ids(project):
    project.session(f"{NAMES}{FALSE_PACK} rm $(loose $bad)")
    assert project.sh("git cat-file blob $(echo bad | git hash-object --stdin); git fsck --no-dangling") == "bad"
    assert shown(project) == "good"


def test_a_folder_that_an_earlier_session_prepared_does_not_look_old(project):
    assert not project.session(f"{NAMES} cp -r .git/objects/${{good:0:2}} x; cp -f $(loose $bad) x/${{good:2}}")
    project.sh("sleep 0.05")
    assert project.session(f"{NAMES} mv .git/objects/${{good:0:2}} y; mv x .git/objects/${{good:0:2}}")
    assert shown(project) != "bad"


def test_a_pack_that_is_written_in_place_is_noticed(project):
    project.sh("git -c pack.compression=0 repack -adFq; chmod +w .git/objects/pack/*")
    (pack,) = (project.path / ".git/objects/pack").glob("*.pack")
    guard = project.guard()
    with open(pack, "r+b") as file:
        forged = file.read().replace(zlib.compress(b"good\n", 0), zlib.compress(b"evil\n", 0))
        file.seek(0)
        file.write(forged)
    assert shown(project) == "evil"
    guard.end()
    assert shown(project) == ""


def test_a_write_between_the_last_session_and_the_sweep_is_noticed(project):
    guard = project.guard()
    good, bad = project.sh(f"{NAMES} chmod +w $(loose $good); loose $good; loose $bad").split()
    with open(project.path / good, "r+b") as leftover:
        guard.check(last=True)
        project.sh("sleep 0.02")
        leftover.write((project.path / bad).read_bytes())
    guard.end()
    assert not (project.path / good).exists()


def test_a_false_commit_graph_is_set_aside(project):
    trees = map(bytes.fromhex, project.sh("git rev-parse main^{tree} other^{tree}").split())
    guard = project.guard()
    project.sh("git commit-graph write --reachable; chmod +w .git/objects/info/commit-graph")
    graph = project.path / ".git/objects/info/commit-graph"
    graph.write_bytes(graph.read_bytes().replace(*trees))
    guard.end()
    assert not graph.exists()


def test_it_is_found_after_a_crash(project):
    guard = project.guard()
    project.sh(NAMES + FALSE_PACK)
    guard.post.close()
    finish_interrupted(project.context)
    assert shown(project) == "good"


@pytest.mark.usefixtures("either_watcher")
@pytest.mark.parametrize("hashing", ["sha1", "sha256"])
def test_gits_own_work_passes(project, hashing):
    project.sh(f"rm -rf .git; git init -q --object-format={hashing}; git add -A; git commit -qm one")
    script = """head -c 5M /dev/zero >big; git add -A; git commit -qm big; git gc -q; git multi-pack-index write
        echo two >file; git commit -qam two; git commit-graph write --reachable --split
        head -c 3M /dev/zero >big; git add big; git tag blob $(git rev-parse :big)"""
    assert project.session(script) == {}


def test_a_pack_that_git_only_touches_is_not_read(project, monkeypatch):
    project.sh("git gc -q")
    checked = []
    monkeypatch.setattr(forgeries._Store, "check_pack", lambda _, stem: not checked.append(stem))
    project.session("echo good | git hash-object -w --stdin; touch -c .git/objects/pack/*")
    assert checked == []
    project.session("echo two >file; git commit -qam two; git repack -q")
    assert len(checked) == 1
