import pytest

from fumehood.errors import FumehoodError
from fumehood.guard import cloning, commands
from fumehood.guard.copying import Copy


@pytest.fixture
def copy(project):
    made = Copy(project.context, "one")
    made.make([])
    # Inside, the first objects are mounted where the copy looks for them.
    (made.files / ".git/objects/info/alternates").write_text(f"{made.folder}/objects\n")
    return made


def test_a_large_folder_is_cloned_exactly(project, monkeypatch):
    monkeypatch.setattr(cloning, "_BATCH", 3)
    project.sh("for d in a/{1..5}/{x,y}; do mkdir -p $d; echo $d >$d/f; done; head -c 99999 /dev/urandom >a/big")
    project.sh("chmod +x a/big; ln -s /etc a/link; mkdir a/empty")
    cloning.clone(project.path / "a", project.path / "b")
    listing = "find . ! -type d -printf '%p %m %l\\n' -type f -printf '%p %T@\\n' | sort"
    assert project.sh(f"diff -r --no-dereference a b; cd b; {listing}") == project.sh(f"cd a; {listing}")


def test_a_second_apply_brings_only_what_is_new(project, copy):
    project.sh(f"cd {copy.files}; rm file; mkdir file; printf '\\0a' >file/binary; ln -s x link")
    commands.copy(project.context, ["apply", "one"])
    project.sh(f"echo mine >link2; cd {copy.files}; echo b >b; chmod +x b")
    commands.copy(project.context, ["apply", "one"])
    assert project.sh("test -x b; readlink link; ls -A file; cat link2") == "x\nbinary\nmine"


def test_a_file_of_the_users_is_not_overwritten(project, copy):
    project.sh(f"echo mine >new; cd {copy.files}; echo theirs >new; echo two >file")
    with pytest.raises(FumehoodError, match="nothing was changed"):
        commands.copy(project.context, ["apply", "one"])
    assert project.sh("cat new file") == "mine\none"


def test_a_stash_counts_as_work(project, copy):
    assert copy.unapplied(copy.work()) == []
    project.sh(f"cd {copy.files}; echo two >file; git stash -q")
    assert copy.unapplied(copy.work()) == ["refs/stash"]


def test_a_copy_cannot_draw_on_another_repository(project, copy):
    project.sh("git init -q ../private; cd ../private; echo secret >s; git add s; git commit -qm s")
    project.sh(f"""echo $HOME/private/.git/objects >>{copy.files}/.git/objects/info/alternates
        git -C ../private rev-parse HEAD >{copy.files}/.git/HEAD""")
    with pytest.raises(FumehoodError):
        copy.work()
    project.sh(f"cp -r ../private/.git/objects/?? {copy.files}/.git/objects")
    assert copy.work().head == project.sh("git -C ../private rev-parse HEAD")


def test_a_malformed_commit_is_refused(project, copy):
    project.sh(f"""cd {copy.files}; tree=$(printf '100644 blob %s\\t.git\\n' $(git rev-parse HEAD:file) | git mktree)
        git update-ref HEAD $(git commit-tree -m x $tree)""")
    for _ in range(2):
        with pytest.raises(FumehoodError, match="hasDotgit"):
            commands.copy(project.context, ["apply", "one", "--branch"])
    assert project.sh("git branch --format='%(refname:short)'") == "main"


def test_a_repository_with_no_commit_can_be_copied(project):
    project.sh("rm -rf .git; git init -q")
    made = Copy(project.context, "one")
    made.make([])
    project.sh(f"echo two >{made.files}/file")
    commands.copy(project.context, ["apply", "one", "--branch"])
    assert project.sh("git show fumehood/one:file") == "two"
