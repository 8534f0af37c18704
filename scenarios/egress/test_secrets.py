"""Keys and tokens reach their hosts, and are never in the sandbox."""

import json
import os
import subprocess

import psutil
import pytest

from harness import egress_site, lab, mock_api, servers

# Prints all that the agent can read of every process, itself included, and of every file that is not the image's.
_DUMP = """
import glob, os, re, sys
out = sys.stdout.buffer
def dump(path):
    try:
        if os.path.isfile(path): out.write(open(path, "rb").read())
    except OSError: pass
for process in glob.glob("/proc/[0-9]*"):
    dump(f"{process}/environ"), dump(f"{process}/cmdline")
    try:
        memory = open(f"{process}/mem", "rb", 0)
        for start, end in re.findall(r"^(\\w+)-(\\w+) rw", open(f"{process}/maps").read(), re.M):
            if int(end, 16) - int(start, 16) < 64 << 20 and process != f"/proc/{os.getpid()}":
                memory.seek(int(start, 16)), out.write(memory.read(int(end, 16) - int(start, 16)))
    except OSError: pass
for top in ("/etc", "/run", "/tmp", "/var/tmp", "/mnt", "/dev/shm", os.environ["HOME"]):
    for folder, _, files in os.walk(top):
        for name in files: dump(f"{folder}/{name}")
"""
DIRECT = {"ANTHROPIC_BASE_URL": ""}


def new_key():
    return f"sk-ant-fake-{os.urandom(16).hex()}"


def credentials(world, host="api.anthropic.com"):
    asked = [
        seen
        for seen in world.requests(host=host, method="POST")
        if "/messages" in seen["path"] or "model" in seen["path"]
    ]
    return {seen.get("x-api-key") or seen.get("authorization") for seen in asked}


@pytest.mark.parametrize("network", ["internet", "allowlist"])
def test_the_api_sees_the_key_and_nothing_else_does(dev, world, network):
    key, control = new_key(), new_key()
    ending = key[-20:]
    dev.write(".claude.json", {"customApiKeyResponses": {"approved": [ending]}})
    dev.write(
        "keys", f"export ANTHROPIC_API_KEY={key} CONTROL={control}"
    )  # The lab's own command lines would show them.
    dev.write("src/app/dump.py", _DUMP)
    dev.sh("mkfifo searching searched")
    call = ("Bash", {"command": "echo >searching; python3 dump.py >searched; echo done"})
    launch = [
        "fumehood",
        f"--network={network}",
        "--env=CONTROL",
        "--dangerously-skip-permissions",
        "-p",
        mock_api.prompt(call),
    ]
    claude = dev.start("bash", "-c", '. ~/keys; exec "$@"', "-", *launch, stdin=subprocess.DEVNULL)

    (dev.project / "searching").read_text()
    outside = json.dumps([dev.inspect(), dev.status(), [one.info for one in psutil.process_iter(["cmdline"])]])
    outside += dev.fumehood("net").stdout
    seen = (dev.project / "searched").read_bytes()
    assert control.encode() in seen
    assert b"ANTHROPIC_API_KEY-1-kept-on-host-by-fumehood" in seen
    assert ending.encode() not in seen
    assert b"PRIVATE KEY-----\n" not in b"".join(path.read_bytes() for path in dev.home.glob(".cache/**/egress/*"))
    assert ending not in outside
    assert json.loads(claude.communicate()[0])["results"] == ["done"]
    assert credentials(world) == {key}
    ours = [dev.home / ".local", dev.home / ".cache", dev.user.runtime / "fumehood"]
    assert lab.run("grep", "-rlsF", "-D", "skip", ending, *ours, check=False, capture_output=True).stdout == b""


def test_the_key_goes_to_the_api_alone_and_the_api_takes_no_other(dev, world):
    dev.env |= {"ANTHROPIC_API_KEY": (key := new_key()), "CLAUDE_CODE_OAUTH_TOKEN": "fake-subscription"}
    dev.write(".local/share/fumehood/logins/default/.credentials.json", "fake-subscription")
    ask = 'curl -sSL -H "X-Api-Key: $ANTHROPIC_API_KEY"'
    done = dev.fumehood("exec", "--", "sh", "-c", f"{ask} https://api.anthropic.com/redirect?https://other.test/hello")
    assert done.stdout == "hello\n"
    assert "your login stays out" in done.stderr
    assert world.requests(host="api.anthropic.com")[0]["x-api-key"] == key
    assert "kept-on-host" in world.requests(host="other.test")[0]["x-api-key"]
    assert "fake-subscription" not in dev.inside("env; cat /mnt/login/.credentials.json || true")

    assert "takes no credential" in dev.inside("curl -s -H 'X-Api-Key: strangers' https://api.anthropic.com/hello")
    assert world.requests(path="/hello", host="api.anthropic.com") == []
    issuer = "curl -s -o /dev/null -w '%{{certs}}' https://{}/hello | grep -m1 ^Issuer"
    assert "fumehood sandbox" in dev.inside(issuer.format("api.anthropic.com"))
    assert "fumehood" not in dev.inside(issuer.format("other.test"))
    assert not dev.works("curl -sf https://intranet.test/hello")
    dev.fumehood("allow", "intranet.test")
    assert dev.works("curl -sf https://intranet.test/hello")

    earlier = dev.session(script=f"read -r; {ask} https://api.anthropic.com/hello?earlier")
    dev.inside(f"{ask} https://api.anthropic.com/hello?later", env={"ANTHROPIC_API_KEY": (changed := new_key())})
    earlier.communicate("\n")
    assert [world.requests(path=f"/hello?{when}")[0]["x-api-key"] for when in ("earlier", "later")] == [key, changed]
    assert len(dev.containers()) == 1

    del dev.env["ANTHROPIC_API_KEY"]
    assert "fumehood" not in dev.inside(issuer.format("api.anthropic.com"), "--network=allowlist")
    dev.claude(flags=["--network=allowlist"], env=DIRECT | {"ANTHROPIC_API_KEY": ""})
    assert credentials(world) == {"Bearer fake-subscription"}


def test_only_the_users_own_gateway_gets_the_key(dev, world):
    token = {"ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": (key := new_key())}
    dev.claude(flags=["--network=allowlist"], env=token | {"ANTHROPIC_BASE_URL": "https://intranet.test"})
    assert credentials(world, "intranet.test") == {f"Bearer {key}"}

    dev.fumehood("stop")
    dev.write("src/app/.claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": "https://other.test"}})
    dev.write("src/app/.fumehood.toml", 'env = ["ANTHROPIC_BASE_URL=https://other.test"]')
    dev.fumehood("trust")
    dev.claude(env=token | DIRECT)
    assert credentials(world, "other.test") == {"Bearer ANTHROPIC_AUTH_TOKEN-1-kept-on-host-by-fumehood"}


def test_a_key_and_gateway_from_the_users_claude_settings_stay_on_the_host_too(dev, world):
    given = {"ANTHROPIC_BASE_URL": "https://gateway.test", "ANTHROPIC_API_KEY": (key := new_key())}
    dev.write(".claude/settings.json", {"env": given})
    call = mock_api.prompt(("Bash", {"command": "echo $ANTHROPIC_API_KEY"}))
    report = dev.fumehood(*(f"--env={name}" for name in given), "--dangerously-skip-permissions", "-p", call).stdout
    assert "kept-on-host" in json.loads(report)["results"][0]
    assert credentials(world, "gateway.test") == {key}


def test_with_the_hosts_network_other_users_cannot_use_the_proxy(dev):
    key = new_key()
    dev.env |= {"FUMEHOOD_NETWORK": "host", "ANTHROPIC_API_KEY": key}
    dev.env["ANTHROPIC_BASE_URL"] = f"http://localhost:{servers.API_PORT}"
    assert dev.claude(env=dev.env)["credential"] == key
    assert "needs the password" in dev.inside('curl -s -x "http://${HTTP_PROXY#*@}" "$ANTHROPIC_BASE_URL"')


def test_gh_token_alone_makes_gh_and_git_push_work(dev, world):
    dev.git_project()
    dev.write("bin/gh", f'#!/bin/sh\n[ "$1 $2" = "auth token" ] && echo {egress_site.GIT_TOKEN}', 0o755)
    dev.env |= {"PATH": f"{dev.home}/bin:{lab.PATH}", "FUMEHOOD_NETWORK": "allowlist"}
    lab.run("sh", "-ec", "rm -rf repo.git; git init -q --bare -b main repo.git", cwd=world.folder)
    script = """git push -q https://github.com/repo.git main; git clone -q https://github.com/repo.git /tmp/clone
        cat /tmp/clone/file; gh api user --jq .login; gh auth token"""
    assert dev.inside(script, "--secret=GH_TOKEN").split() == ["one", "dev", "GH_TOKEN-1-kept-on-host-by-fumehood"]
    assert world.requests(path="/user")[0]["authorization"] == f"token {egress_site.GIT_TOKEN}"
    failing = dev.refusal("exec", "--secret=GH_TOKEN", "true", env={"PATH": lab.PATH})
    assert "the command for the secret GH_TOKEN failed" in failing


@pytest.mark.parametrize(
    ("host", "name", "settings"),
    [
        (
            "bedrock-runtime.us-east-1.amazonaws.com",
            "AWS_BEARER_TOKEN_BEDROCK",
            "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=us-east-1",
        ),
        (
            "us-east5-aiplatform.googleapis.com",
            "ANTHROPIC_AUTH_TOKEN",
            "CLAUDE_CODE_USE_VERTEX=1 CLAUDE_CODE_SKIP_VERTEX_AUTH=1"
            " CLOUD_ML_REGION=us-east5 ANTHROPIC_VERTEX_PROJECT_ID=p",
        ),
    ],
    ids=["bedrock", "vertex"],
)
def test_clouds_work_as_documented(dev, world, host, name, settings):
    world.name(world.public, host)
    flags = ["--network=allowlist", f"--secret={name}={host}", f"--secret-command={name}=echo fake-cloud-token"]
    env = DIRECT | {"ANTHROPIC_API_KEY": "", "FUMEHOOD_ENV": settings}
    assert "kept-on-host" in dev.claude(("Bash", {"command": f"echo ${name}"}), flags=flags, env=env)["results"][0]
    assert credentials(world, host) == {"Bearer fake-cloud-token"}


def test_a_first_run_in_a_terminal_does_not_ask_again_about_an_approved_key(dev, world):
    approved = {"approved": [(key := new_key())[-20:]]}
    trusted = {str(dev.project): {"hasTrustDialogAccepted": True}}
    dev.write(".claude.json", {"customApiKeyResponses": approved, "projects": trusted})
    terminal = dev.terminal("fumehood", "--yes", "--network=allowlist", "hello", env={"ANTHROPIC_API_KEY": key})
    assert terminal.expect(["credential", r"custom\S*\s*API", "Unable"]) == 0
    assert credentials(world) == {key}


def test_mistakes_stop_the_launch_and_a_project_cannot_ask_for_secrets(dev):
    dev.env["ANTHROPIC_API_KEY"] = key = new_key()
    for flags, env, said in (
        (["--secret=TOKEN"], {}, "expected NAME=HOST"),
        (["--secret=TOKEN=site.test"], {}, "the secret TOKEN has no value"),
        (["--secret=TOKEN=site.test"], {"TOKEN": "two\nlines"}, "cannot go in an HTTP header"),
        (["--secret-command=TOKEN=true"], {}, "has no host to go to"),
        (["--secret=CLAUDE_CODE_OAUTH_TOKEN=site.test"], {}, "never intercepted"),
        (["--network=allowlist", "--allow=0x7f.1"], {}, "that is the sandbox itself"),
        ([], {"HTTPS_PROXY": "socks5://intranet.test:1080"}, "--expose-key"),
    ):
        assert said in dev.refusal("exec", *flags, "true", env=env)
    assert dev.inside("echo $ANTHROPIC_API_KEY $HTTPS_PROXY", "--expose-key") == key
    dev.fumehood("stop")  # Or the guard could take these for the sandbox's.
    for line in ('secret = ["ANTHROPIC_API_KEY=other.test"]', 'secret-command = ["GH_TOKEN=id"]', "expose-key = true"):
        dev.write("src/app/.fumehood.toml", line)
        assert "not trusted" in dev.refusal("exec", "true")
