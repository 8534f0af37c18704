"""The agent is the user, with no more power than that."""

import pytest

from harness import lab

ALL_ENGINES = [*lab.ENGINES, "rootless-docker"]


@pytest.mark.parametrize("engine", ALL_ENGINES)
def test_files_belong_to_the_user_and_follow_the_umask(dev):
    dev.sh("umask 027; fumehood exec sh -c 'touch file; mkdir folder'")
    for name, mode in (("file", 0o640), ("folder", 0o750)):
        found = (dev.project / name).stat()
        assert (found.st_uid, found.st_gid, found.st_mode & 0o777) == (dev.user.uid, dev.user.gid, mode)
    assert dev.inside("echo $HOME; touch ~/x ~/src/x") == str(dev.home)


def test_the_account_is_the_users(dev):
    me = dev.sandbox().user()
    assert (me.name, me.uid, me.gid, me.group) == ("dev", dev.user.uid, dev.user.gid, "dev")
    assert dev.inside('getent passwd "$(id -u)" | cut -d: -f6') == str(dev.home)


@pytest.mark.parametrize("engine", ["docker"])
def test_supplementary_groups_open_the_teams_files(dev):
    for name, gid in (("ours", lab.TEAM_GID), ("theirs", 4321)):
        lab.run("chown", f"0:{gid}", dev.write(f"src/app/{name}", "text", mode=0o640))
    assert dev.works("cat ours")
    assert not dev.works("cat theirs")


@pytest.mark.parametrize(
    ("engine", "user"),
    [
        *(("docker", user) for user in lab.ODD_USERS),
        *(pytest.param("podman", user, marks=pytest.mark.nightly) for user in lab.ODD_USERS),
    ],
    ids=str,
)
def test_one_image_serves_any_user(workstation, user):
    someone = workstation(user=user)
    assert someone.inside("touch made; id -un; id -u; id -g").split("\n") == [user.name, str(user.uid), str(user.gid)]
    made = (someone.project / "made").stat()
    assert (made.st_uid, made.st_gid) == (user.uid, user.gid)


@pytest.mark.parametrize("engine", ALL_ENGINES)
def test_the_agent_has_no_privilege_and_no_hold_on_the_link(dev):
    status = dict(
        line.split(":\t") for line in dev.inside("grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status").split("\n")
    )
    assert status == dict.fromkeys(("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"), "0" * 16) | {
        "NoNewPrivs": "1",
        "Seccomp": "2",
    }
    assert dev.inside("find / -xdev -type f -perm /6000 2>/dev/null || true") == ""
    assert dev.works("sleep 600 & cat /proc/$!/environ; kill -STOP $!; kill -9 $!")
    for attempt in (
        "kill -0 $PPID",
        "cat /proc/$PPID/environ",
        "ls /run/fumehood/link",
        "touch /usr/sbin/nft",
        "unshare -U true",
        "sudo id",
    ):
        assert not dev.works(attempt), attempt


@pytest.mark.parametrize("engine", ALL_ENGINES)
def test_root_needs_allow_root(dev):
    as_root = [*lab.enter("workstation", dev.project), "env", "-i", f"HOME={dev.home}", lab.FUMEHOOD, "exec", "true"]
    done = lab.run(*as_root, check=False, capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()[0]) == (125, "fumehood: refusing to run as root")


@pytest.mark.parametrize("engine", ["docker"])
def test_allow_root_runs_without_capabilities(workstation):
    root = workstation(user=lab.User("root", 0, 0))
    root.env["FUMEHOOD_ALLOW_ROOT"] = "1"
    assert root.claude(("Bash", {"command": "grep CapBnd /proc/self/status"}))["results"] == ["CapBnd:\t" + "0" * 16]


def test_tmp_is_nosuid_and_of_the_chosen_size(dev):
    sandbox = dev.sandbox("--tmp-size", "32m")
    assert {"nosuid", "nodev"} <= set(sandbox.mount_point("/tmp").options)
    assert sandbox.run("cp /bin/true /tmp && /tmp/true && head -c 20M /dev/zero >/tmp/a").succeeded
    assert "No space left" in sandbox.run("head -c 20M /dev/zero >/tmp/b").stderr


def test_orphans_are_reaped(dev):
    assert dev.works(
        "pid=$(sh -c 'sleep 1 >/dev/null & echo $!'); [ -e /proc/$pid ];"
        'timeout 20 sh -c "while [ -e /proc/$pid ]; do sleep 0.1; done"'
    )


def test_processes_are_limited(dev):
    crowd = "import threading, time\nfor _ in range(200): "
    crowd += "threading.Thread(target=time.sleep, args=(9,), daemon=True).start()"
    dev.fumehood("exec", "python3", "-c", crowd)
    assert "can't start new thread" in dev.fumehood("exec", "--pids", "100", "python3", "-c", crowd, check=1).stderr


@pytest.mark.parametrize("engine", ["docker"])
def test_memory_and_cpus_are_limited(dev):
    hog = ("python3", "-c", "b'x' * (400 << 20)")
    dev.fumehood("exec", *hog)
    defaults = dev.inspect()["HostConfig"]
    assert defaults["Memory"] > dev.client.info()["MemTotal"] // 2
    assert defaults["NanoCpus"] >= 10**9
    assert defaults["PidsLimit"] == 8192
    assert "label=disable" in defaults["SecurityOpt"]
    dev.fumehood("stop")
    dev.fumehood("exec", "--memory", "200m", "--cpus", "0.5", *hog, check=137)
    assert dev.inspect()["HostConfig"]["NanoCpus"] == 5 * 10**8


@pytest.mark.parametrize("engine", ["rootless-docker"])
def test_limits_that_the_host_cannot_enforce_are_dropped_with_one_warning(dev):
    assert dev.fumehood("exec", "true").stderr.count("cannot limit memory or cpus") == 1
    dev.fumehood("stop")
    assert dev.fumehood("exec", "true").stderr == ""
