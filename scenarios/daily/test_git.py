"""Git works inside with no set-up, and shows no more than the project."""

import pytest

COMMIT = "echo $RANDOM > change; git add change; git commit -qm inside; git log -1 --format='%an <%ae>'"


@pytest.fixture(autouse=True)
def _repository(dev):
    dev.git_project()


def test_identity_and_preferences_are_what_the_hosts_git_resolves(dev):
    dev.write("work.gitconfig", "[user]\nemail = dev@work.test\n")
    dev.write(".config/git/ignore", "*.swp\n")
    dev.sh("""git config --global includeIf.gitdir:~/src/.path ~/work.gitconfig; git config --global pull.rebase true
        git config --global credential.helper '!echo password=hush'; git config --global http.extraHeader 'X: hush'
        git config --global url.https://hush@example.test/.insteadOf https://example.test/; touch a.swp""")
    assert dev.inside(COMMIT) == "Dev <dev@work.test>"
    assert dev.inside("git config pull.rebase; git status --short") == "true"
    assert "hush" not in dev.inside("git config --list")
    dev.sh("git config user.name Local")
    assert dev.inside(COMMIT) == "Local <dev@work.test>"
    dev.fumehood("stop")
    assert not dev.works("git config user.email", "--no-git-config")


def test_the_repositorys_own_config_cannot_name_a_host_file(dev):
    secret = dev.write(".ssh/key", "hush")
    dev.sh(f"git config core.excludesFile {secret}")
    assert not dev.works("grep -r hush /etc/fumehood/host")
    dev.sh(f"git config --global core.excludesFile {secret}")
    assert dev.works("grep -r hush /etc/fumehood/host")


def test_a_linked_worktree_commits_and_harms_no_other(dev):
    dev.sh("git worktree add -q ../feature; git worktree add -q ../third")
    feature = dev.home / "src/feature"
    assert dev.inside(COMMIT, cwd=feature) == "Dev <dev@example.test>"
    assert dev.sh("git log -1 --format=%s feature") == "inside"
    for unseen in ("../app/file", "../third/file"):
        assert not dev.works(f"cat {unseen}", cwd=feature)
    dev.sh("touch -d 2001-01-01 .git/worktrees/*/*")
    for folder in (feature, dev.project):
        dev.inside("git worktree prune; git -C . worktree prune --expire=now; git gc -q --prune=now", cwd=folder)
    assert dev.sh("git -C ../third status --short --branch") == "## third"


def test_a_worktree_inside_a_bare_repository_does_not_see_its_siblings(dev):
    dev.sh("git clone -q --bare . ../bare.git; cd ../bare.git; git worktree add -q one; git worktree add -q two")
    one = dev.home / "src/bare.git/one"
    assert dev.inside(COMMIT, cwd=one) == "Dev <dev@example.test>"
    assert dev.inside("ls -A ../two; cat file", cwd=one) == "one"


def test_a_submodule_commits(dev):
    dev.sh("git clone -q . ../library; git -c protocol.file.allow=always submodule -q add ../library lib")
    assert dev.inside(COMMIT, cwd=dev.project / "lib") == "Dev <dev@example.test>"
    assert not dev.works("cat ../file", cwd=dev.project / "lib")


def test_a_git_file_that_points_elsewhere_mounts_nothing(dev):
    dev.sh("git worktree add -q ../feature")
    for number, target in enumerate((".git", ".git/worktrees/feature")):
        project = dev.write(f"src/forged{number}/.git", f"gitdir: {dev.project / target}\n").parent
        done = dev.fumehood("exec", "ls", dev.project / ".git", cwd=project, check=2)
        assert "does not name this project back" in done.stderr


@pytest.mark.parametrize("answer", ["y", "n"])
def test_in_a_subfolder_it_offers_the_root_and_remembers(dev, answer):
    folder = dev.folder("src/app/docs")
    terminal = dev.terminal("fumehood", "exec", "sh", "-c", "echo ran-$?", cwd=folder)
    for question, reply in (("part of the repository ~/src/app", answer), ("Start it?", "y")):
        terminal.expect_exact(question)
        terminal.sendline(reply)
    terminal.expect_exact("ran-0")
    assert dev.inside("pwd", cwd=folder) == str(folder)
    assert dev.works("git log", cwd=folder) == (answer == "y")
