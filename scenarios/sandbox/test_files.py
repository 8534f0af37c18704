"""The sandbox sees the project, what the user granted, and nothing else."""

import pytest

from harness import lab


def test_the_project_is_the_only_host_folder(dev):
    dev.write("src/app/mine", "visible")
    hidden = [dev.write(name, "secret") for name in (".ssh/id_ed25519", "src/other/file", ".claude/.credentials.json")]
    dev.link("src/app/escape", hidden[0])
    sandbox = dev.sandbox()
    assert sandbox.check_output("pwd") == str(dev.project)
    assert sandbox.file("mine").content_string == "visible"
    for path in (*hidden, "escape", "/var/run/docker.sock"):
        assert not sandbox.file(str(path)).exists
    sources = {mount["Source"] for mount in dev.inspect()["Mounts"] if mount["Type"] == "bind"}
    assert {source for source in sources if "/fumehood/" not in source} == {str(dev.project)}


def test_the_hosts_variables_stay_out(dev):
    env = {"AWS_SECRET_ACCESS_KEY": "s", "MINE": "m", "https_proxy": ""}
    assert dev.inside("echo ${AWS_SECRET_ACCESS_KEY-none} ${MINE-none}", env=env) == "none none"
    assert dev.inside('echo "$MINE $GIVEN"', "--env", "MINE", "--env", "GIVEN=a 'b' $c", env=env) == "m a 'b' $c"


@pytest.mark.parametrize("name", ["a b:c,d=e", 'it\'s "so" %h $x\\', "two\nlines ", "grüße/中文"])
def test_awkward_project_paths(workstation, name):
    dev = workstation(project=f"{name}/{name}")
    assert dev.fumehood("exec", "sh", "-c", "touch made; pwd").stdout == f"{dev.project}\n"
    assert (dev.project / "made").exists()
    assert [one["project"] for one in dev.status()] == [str(dev.project)]


def test_a_project_reached_through_a_link_is_at_its_real_path(dev):
    link = dev.link("shortcut", dev.project)
    assert dev.inside("pwd", cwd=link) == dev.inside("pwd", "-C", "~/shortcut", cwd="/") == str(dev.project)
    assert len(dev.containers()) == 1


def test_ro_cannot_write_and_leaves_no_trap(dev):
    assert not dev.works("touch file", "--ro")
    dev.inside("touch ~/trap ~/.claude/trap", "--ro")
    assert dev.works("touch file; [ ! -e ~/trap ]; [ ! -e ~/.claude/trap ]")
    assert dev.works("[ -e file ]; [ -e ~/trap ]; [ ! -w . ]", "--ro")


@pytest.mark.parametrize("engine", ["podman"])
def test_unfit_projects_are_refused(dev):
    dev.folder(".local/share")
    reasons = {
        "/": "is the whole file system",
        dev.home: "is your home folder",
        dev.home.parent: "holds your home folder",
        dev.home / ".local": "holds fumehood's own state",
        dev.folder(".claude"): "would let the sandbox change your Claude Code set-up",
        "/usr/lib": "is a folder that the sandbox's own system needs",
    }
    for folder, reason in reasons.items():
        assert f"{folder} {reason}" in dev.refusal("exec", "true", cwd=folder)
    assert "is not a folder" in dev.refusal("-C", "missing")


def test_nothing_planted_in_a_project_is_run(dev):
    dev.git_project()
    other = dev.folder("src/other")
    dev.inside("true", cwd=other)
    for project in (dev.project, other):
        for name in ("git", "ssh", "podman", "docker", "sh", "slirp4netns", "runc", "conmon"):
            dev.write(project / "bin" / name, f"#!/bin/sh\necho {name} >> {dev.home}/ran\n", mode=0o755)
        for name in ("fumehood/__init__.py", "json.py", "re.py", "psutil.py", "termios.py", "subprocess.py"):
            dev.write(project / name, f"open('{dev.home}/ran', 'a').write('{name}')")
    dev.link(".local/bin/git", dev.project / "bin/git")
    path = f"bin:{dev.project}/bin:{other}/bin:{dev.home}/.local/bin:{lab.PATH}"
    planted = {"PATH": path, "PYTHONPATH": f".:{other}"}
    for _ in ("cold", "warm"):
        assert dev.inside("git config user.name", env=planted) == "Dev"
    assert not (dev.home / "ran").exists()
    dev.run("git", env=planted)
    dev.run("/usr/bin/python3", "-c", "import json", env=planted)
    assert (dev.home / "ran").read_text() == "git\njson.py"


def test_fumehood_installed_in_the_project_is_read_only(dev):
    venv = dev.project / "tools/venv"
    dev.sh(f"/usr/bin/python3 -m venv --without-pip {venv}")
    dev.sh(f"cp -a {lab.VENV}/lib/*/site-packages/{{fumehood,psutil}} {venv}/lib/*/site-packages")
    for script, allowed in {"touch tools/x": True, "touch tools/venv/x": False, "mv tools elsewhere": False}.items():
        dev.run(venv / "bin/python", "-m", "fumehood", "exec", "sh", "-c", script, check=int(not allowed))


def test_the_agent_cannot_redirect_a_later_sandboxs_mounts(workstation):
    dev = workstation(project=".config/deep/app")
    for folder in (".config", ".config/deep", ".claude"):
        assert not dev.works(f"mv ~/{folder} ~/{folder}-moved")
    dev.inside("echo kept > ~/.config/note; ln -s /usr/libexec/fumehood ~/data")
    dev.write("data/init", "not the init")
    dev.fumehood("stop")
    assert dev.inside("cat ~/.config/note ~/data/init", "--mount", "~/data") == "kept\nnot the init"


def test_mounts_are_read_only_unless_said(dev):
    dev.write("notes/a", "A")
    dev.write("src/lib/b", "B")
    dev.write("one:file", "C")
    flags = ("--mount", "~/notes", "--mount", "../lib:rw", "--mount", "~/one:file:/mnt/c")
    assert dev.inside("cat ~/notes/a ../lib/b /mnt/c; touch ../lib/new", *flags) == "ABC"
    assert (dev.home / "src/lib/new").exists()
    assert not dev.works("touch ~/notes/new", *flags)
    assert not dev.works("cat ~/notes/a")
    dev.fumehood("stop")
    assert dev.works("mkdir ~/notes")


@pytest.mark.parametrize("engine", ["podman"])
def test_unsafe_mounts_are_refused(dev):
    dev.link("src/app/data", dev.folder(".ssh"))
    dev.folder(".claude")
    problems = {
        "~/missing": "does not exist",
        "~": "is your home folder",
        "./data": "a sandbox could have made the link",
        "~/.claude:rw": "change your Claude Code set-up",
        "~/.ssh:/usr/bin": "the sandbox's own system is there",
        "~/src": "it overlaps",
        "/dev/null:/mnt/x": "neither a file nor a folder",
    }
    for mount, problem in problems.items():
        assert problem in dev.refusal("exec", "--mount", mount, "true")
    assert not (dev.home / "missing").exists()


def test_home_and_config_belong_to_one_project_and_the_login_to_all(dev):
    other = dev.folder("src/other")
    dev.inside("touch ~/home ~/.claude/config $CLAUDE_SECURESTORAGE_CONFIG_DIR/login")
    dev.fumehood("stop")
    seen = (
        "for f in ~/home ~/.claude/config $CLAUDE_SECURESTORAGE_CONFIG_DIR/login; do [ ! -e $f ] || basename $f; done"
    )
    assert dev.inside(seen).split() == ["home", "config", "login"]
    assert dev.inside(seen, cwd=other).split() == ["login"]
    assert dev.inside(seen, "--login", "work", cwd=other).split() == []
    assert (dev.home / ".local/share/fumehood/logins/default").stat().st_mode & 0o777 == 0o700


def test_caches_and_config_are_shared_only_on_request(dev):
    other, flags = dev.folder("src/other"), ("--shared-cache", "--share-config", "all")
    dev.inside('mkdir -p "$(pip cache dir)"; touch "$(pip cache dir)/wheel" ~/.claude/mine', *flags)
    for seen in ('[ -e "$(pip cache dir)/wheel" ]', "[ -e ~/.claude/mine ]"):
        assert dev.works(seen, *flags, cwd=other)
        assert not dev.works(seen, cwd=other)
    assert not (dev.home / ".cache/pip").exists()
