"""Settings, trust in a project's own file, and what the user is asked."""

import json

import pexpect

from harness import lab
from harness.workstation import reaches


def test_settings_reach_the_sandbox_with_the_designed_precedence(dev):
    dev.write(
        ".config/fumehood/config.toml",
        'env = ["A=user", "B=user"]\nclaude-arg = ["--model", "usual"]\ntmp-size = "64m"',
    )
    dev.write("src/app/.fumehood.toml", 'tmp-size = "32m"')
    dev.env["FUMEHOOD_ENV"] = "B=variable C=variable"
    assert dev.inside("echo $A $B $C; df -m --output=size /tmp | tail -1", "--env", "C=flag").split() == [
        "user",
        "variable",
        "flag",
        "32",
    ]
    assert dev.claude()["model"] == "usual"
    assert dev.claude(words=["--model", "today"])["model"] == "today"
    shown = json.loads(dev.fumehood("config", "--json").stdout)
    assert shown["settings"]["tmp-size"] == {"value": "32m", "from": [f"{dev.project}/.fumehood.toml"]}
    assert "=user" not in dev.fumehood("config").stdout


def test_a_project_may_tighten_but_needs_trust_to_loosen(dev):
    file = dev.write("src/app/.fumehood.toml", "ro = true")
    assert not dev.works("touch x")
    dev.write(file, "allow-lan = true")
    for flags in ((), ("--yes",)):
        assert "allow-lan = true\n  hint: read it, then run `fumehood trust`" in dev.refusal("exec", *flags, "true")
    dev.fumehood("trust")
    assert dev.works(reaches(lab.ROUTER_V4))
    assert "not trusted" in dev.refusal(
        "exec", "true", cwd=dev.write("src/clone/.fumehood.toml", "allow-lan = true").parent
    )
    dev.write(file, 'allow-lan = true\nmount = ["~/.ssh"]')
    assert f"mount = {dev.home}/.ssh:ro" in dev.refusal("exec", "true")
    dev.fumehood("stop")
    assert dev.containers() == []


def launch(dev, *flags, answers=()):
    terminal = dev.terminal("fumehood", "shell", *flags, "-c", "echo ran-$?")
    shown = ""
    for answer in answers:
        terminal.expect(r"\[[Yy]/[Nn]\] ")
        shown += terminal.before
        terminal.sendline(answer)
    terminal.expect(pexpect.EOF, timeout=30)
    return (shown + terminal.before).replace("\r", "")


def test_the_first_launch_and_any_wider_one_ask(dev):
    refused = launch(dev, answers=["n"])
    assert "project  ~/src/app (read-write)" in refused
    assert "ran-0" not in refused
    assert dev.containers() == []
    assert "ran-0" in launch(dev, answers=[""])
    assert launch(dev) == "fumehood: ~/src/app (read-write), internet\nran-0\n"
    assert "ran-0" in launch(dev, "--ro")
    dev.folder("notes")
    assert "~/notes (read-only)  (new)" in launch(dev, "--mount", "~/notes", answers=["n"])
    assert "ran-0" in launch(dev, "--mount", "~/notes", "--yes")


def test_the_first_launch_offers_evident_grants_once_and_points_out_secrets(dev):
    dev.git_project()
    dev.sh("git remote add origin git@example.test:app.git; git config commit.gpgSign true; touch .env")
    dev.env["SSH_AUTH_SOCK"] = str(dev.home / "agent")
    dev.start("ssh-agent", "-D", "-a", dev.home / "agent").stdout.readline()
    shown = launch(dev, answers=["n", "y", "y"])
    for text in ("Git signs commits here. Grant --gpg", "SSH remote. Grant --ssh", "look like secrets: .env", "ran-0"):
        assert text in shown
    assert "ran-0" in launch(dev)

    def granted():
        return [json.loads(dev.fumehood("config", "--json").stdout)["settings"][key]["value"] for key in ("gpg", "ssh")]

    assert granted() == ["false", "true"]
    dev.fumehood("trust", "--revoke")
    assert granted() == ["false", "false"]


def test_trust_can_be_given_at_the_terminal_but_not_by_yes(dev):
    dev.write("src/app/.fumehood.toml", 'env = ["A=\\u001b[2Jb"]')
    refused = launch(dev, "--yes", answers=[""])
    assert r"env = A=\x1b[2Jb" in refused
    assert "ran-0" not in refused
    assert "ran-0" in launch(dev, "--yes", answers=["y"])


def test_it_looks_like_home(dev):
    dev.write("odd.ti", "odd-term|a terminal that no system knows,\n\tcolors#88, cols#80,\n")
    dev.sh("tic -o ~/.terminfo ~/odd.ti")
    dev.link("etc/localtime", "/usr/share/zoneinfo/Asia/Tokyo")
    dev.etc = dev.home / "etc"
    env = {"TERM": "odd-term", "COLORTERM": "truecolor", "LANG": "de_DE.UTF-8"}
    done = dev.fumehood(
        "exec", "sh", "-c", "tput colors; echo $COLORTERM; date -d 2027-03-01 '+%B %z'; perl -e1", env=env
    )
    assert done.stdout.split() == ["88", "truecolor", "März", "+0900"]
    assert "locale" not in done.stderr


def test_a_proxy_on_the_hosts_loopback_is_used(dev):
    fetch = "curl -s -m 10 http://only-the-proxy-knows.test/page"
    assert "http://only-the-proxy-knows.test/page" in dev.inside(fetch, env={"http_proxy": "http://127.0.0.1:8080"})
    assert not dev.works(fetch)
