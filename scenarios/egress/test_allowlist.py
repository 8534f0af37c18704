"""`--network allowlist`, with real clients."""

import json
import os
import signal
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest

from harness import egress_site, lab, servers
from harness.image_company import Company
from harness.workstation import reaches


@pytest.fixture
def dev(dev):
    dev.env["FUMEHOOD_NETWORK"] = "allowlist"
    return dev


def fetched(dev, *requests, flags=(), **options):
    """Which of these curl arguments get the site's greeting."""
    script = "".join(f"curl -sf -m 20 {request}/hello >/dev/null && echo yes || echo no\n" for request in requests)
    answers = dev.inside(script, *flags, **options).split()
    return [request for request, answer in zip(requests, answers, strict=True) if answer == "yes"]


def test_only_named_hosts_are_reached(dev, world):
    dev.env["FUMEHOOD_ALLOW"] = "site.test *.wild.test six.test:443 Bücher.test intranet.test neighbour.test loop.test"
    good = ["https://site.test", "http://SITE.test.", "-p http://site.test", "https://a.wild.test", "https://six.test"]
    good += ["https://xn--bcher-kva.test", "https://api.anthropic.com", "https://claude.ai"]
    bad = ["https://other.test", "http://other.test", "https://wild.test", "http://six.test", f"http://{world.public}"]
    bad += ["https://intranet.test", f"http://loop.test:{servers.API_PORT}", "http://neighbour.test"]
    bad += ["--noproxy '*' https://site.test", f"--noproxy '*' http://{world.public}"]
    bad += [f"{how} -H 'Host: other.test' http://site.test" for how in ("", "-p")]
    bad += ["--connect-to other.test:443:site.test:443 https://other.test"]
    assert fetched(dev, *good, *bad) == good
    assert world.requests(host="other.test") == []
    assert dev.inside("ip -o link show up | cut -d' ' -f2") == "lo:"
    assert not dev.works("getent hosts internet.test")

    said = dev.inside('curl -s http://other.test/; curl -s "$HTTPS_PROXY"')
    assert said.startswith(
        "fumehood: other.test:80 is not on this sandbox's allowlist. Ask the user to run `fumehood al"
    )
    assert (
        f"intranet.test:443 is at a private or host address. Ask the user to run `fumehood allow {world.private}"
        in said
    )
    assert "neighbour.test:80 is at a private or host address" in said
    assert "loop.test:8080 is the host's own loopback" in said
    assert "the TLS handshake does not name site.test" in said

    dev.fumehood("allow", "other.test", world.private, world.public, "six.test", "wild.test")
    assert fetched(dev, *bad[:6]) == bad[:6]


def test_the_user_sees_what_was_blocked_and_can_allow_it(dev):
    assert "no sandbox is running" in dev.refusal("allow", "other.test")
    assert "expected HOST" in dev.refusal("allow", "https://other.test/")
    done = dev.fumehood("exec", "--", "curl", "-sf", "https://other.test/hello", check=None)
    assert done.stderr.splitlines()[-1] == "fumehood: blocked other.test; `fumehood net` says why"
    following = dev.start("fumehood", "net", "--follow")
    assert "blocked  other.test:443" in following.stdout.readline()

    waiting = dev.session(script="read -r; curl -sf https://other.test/hello")
    dev.fumehood("allow", "other.test")
    assert waiting.communicate("\n") == ("hello\n", "")
    assert "allowed  other.test:443" in following.stdout.readline()
    dev.fumehood("allow", "--save", "site.test")
    dev.fumehood("stop")
    allowed, blocked = json.loads(dev.fumehood("net", "--json").stdout)
    assert (allowed["host"], allowed["verdict"], allowed["count"]) == ("other.test:443", "allowed", 1)
    assert allowed["sent"] > 0 < allowed["received"]
    assert (blocked["verdict"], blocked["sent"]) == ("blocked", 0)

    assert fetched(dev, "https://site.test", "https://other.test") == ["https://site.test"]
    dev.fumehood("allow", "--forget", "site.test")
    assert "site.test" not in dev.fumehood("--dry-run").stdout


def test_allow_opens_the_default_firewall_too(dev):
    dev.env["FUMEHOOD_NETWORK"] = "internet"
    assert not dev.works(reaches("nas.test"))
    dev.fumehood("allow", f"nas.test:{servers.ECHO_PORT}")
    assert dev.works(reaches("nas.test"))
    assert not dev.works(reaches("nas.test", servers.SECOND_PORT))


def test_registries_come_from_the_image_and_not_from_the_agent(dev, world):
    dev.inside("pip config set --user global.index-url https://other.test/simple")
    registries = json.loads(dev.fumehood("net", "--allowed", "--json").stdout)
    assert "other.test:443" not in registries
    world.name(world.public, *{place.partition(":")[0] for place in registries})
    stock = Company(world.folder, 0)
    stock.publish_wheel("tiny")
    stock.put("flat/Packages", b"Package: tiny\nVersion: 7\nArchitecture: all\nFilename: tiny.deb\nSize: 1\n")
    script = """
        ! pip download -q --retries 0 -d /tmp tiny || exit 1
        pip config unset --user global.index-url >/dev/null
        pip install -q --user tiny && tiny
        archive=$(apt-get --print-uris update | head -1 | cut -d/ -f3)
        echo "deb [trusted=yes] http://$archive/flat ./" >/tmp/flat.list && mkdir -p /tmp/lists/partial
        o="-o Dir::Etc::SourceList=/tmp/flat.list -o Dir::Etc::SourceParts=- -o Dir::State::Lists=/tmp/lists"
        apt-get -qq $o -o Dir::Cache=/tmp update && apt-cache $o -o Dir::Cache=/tmp show tiny | grep ^Version"""
    assert dev.inside(script).splitlines() == ["42", "Version: 7"]


def test_git_works_over_ssh_with_the_github_preset(dev, world):
    dev.git_project()
    dev.env |= {"SSH_AUTH_SOCK": f"{dev.home}/agent", "FUMEHOOD_SSH": "1"}
    dev.start("ssh-agent", "-D", "-a", dev.home / "agent").stdout.readline()
    dev.sh("ssh-keygen -q -t ed25519 -N '' -f ~/key && ssh-add -q ~/key")
    server = f"""rm -rf host_key* ssh.git; ssh-keygen -q -t ed25519 -N '' -f host_key; git init -q --bare ssh.git
        mkdir -p /run/sshd
        printf '%s\n' "HostKey $PWD/host_key" "AuthorizedKeysFile {dev.home}/key.pub" "StrictModes no" "UsePAM no" \
          "ForceCommand git receive-pack $PWD/ssh.git" >sshd_config"""
    lab.run("sh", "-ec", server, cwd=world.folder)
    push = "GIT_SSH_COMMAND='ssh -o StrictHostKeyChecking=no' git push -q root@{}:x main 2>&1"
    assert "fumehood allow other.test:22" in dev.inside(f"{push.format('other.test')} || true", "--allow=github")
    dev.inside(push.format("github.com"), "--allow=github")
    assert (world.folder / "ssh.git/refs/heads/main").read_text().strip() == dev.sh("git rev-parse main")


def test_it_goes_through_a_companys_proxy(dev, world):
    proxy = f"http://{quote(egress_site.PROXY_LOGIN, safe=':')}@{world.private}:{egress_site.PROXY_PORT}"
    dev.env |= {"HTTPS_PROXY": proxy, "HTTP_PROXY": proxy, "NO_PROXY": ".site.test", "MY_TOKEN": "fake-token"}
    dev.env |= {"FUMEHOOD_ALLOW": "*.far.test site.test intranet.test", "FUMEHOOD_SECRET": "MY_TOKEN=api.far.test"}
    good = [
        "https://a.far.test",
        "http://b.far.test",
        "https://site.test",
        '-H "X-Api-Key: $MY_TOKEN" https://api.far.test',
    ]
    assert fetched(dev, *good, "https://other.test", "https://intranet.test") == good
    assert [seen["path"] for seen in world.requests() if "proxy-authorization" in seen] == [
        *("a.far.test:443", "http://b.far.test/hello", "api.far.test:443")
    ]
    assert world.requests(host="api.far.test")[0]["x-api-key"] == "fake-token"
    assert "fake%20p" not in dev.inside("env")
    wrong = {"HTTP_PROXY": proxy.replace("dev:", "eve:")}
    assert "answered 407" in dev.inside("curl -s http://b.far.test/hello", env=wrong)


def test_a_flood_is_refused_clearly_and_starves_nobody(dev):
    dev.env |= {"FUMEHOOD_ALLOW": "site.test other.test", "ANTHROPIC_API_KEY": "fake-key"}
    dev.write("src/app/flood.py", (Path(__file__).parent / "flood.py").read_text())
    flood = dev.session(script="python3 flood.py")
    for expected in ({"", "503"}, {"200", "503"}):
        answers = json.loads(flood.stdout.readline())
        assert set(answers) == expected
        assert sum(answers.values()) == 2000
        assert answers["503"] >= 2000 - 200
        assert fetched(dev, "https://other.test", "https://api.anthropic.com") == [
            "https://other.test",
            "https://api.anthropic.com",
        ]
        assert psutil.Process(dev.status()[0]["keeper"]).memory_info().rss < 60e6
        print(file=flood.stdin, flush=True)


def test_without_the_keeper_there_is_no_network(dev, world):
    loop = "trap '' HUP; while :; do curl -sf https://site.test/hello; sleep 0.1; done"
    assert dev.session("--allow=site.test", script=loop).stdout.readline() == "hello\n"
    os.kill(dev.status()[0]["keeper"], signal.SIGKILL)
    lab.wait_until(lambda: not dev.containers(), "the container has gone")


def test_root_installs_packages_through_it(dev, world):
    dev.env["FUMEHOOD_ALLOW_PKG"] = "1"
    archive = dev.inside("apt-get --print-uris update | head -1 | cut -d/ -f3")
    world.name(world.public, archive)
    assert "404" in dev.inside("sudo apt-get update || true")  # The stand-in has no archive.
    assert any(seen["path"].endswith("/InRelease") for seen in world.requests(host=archive))
