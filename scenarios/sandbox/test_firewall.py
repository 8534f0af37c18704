"""The internet, but not the host or the LAN. Every address here is the lab's own."""

import json
import os
from contextlib import contextmanager

import pytest

from harness import lab, servers
from harness.workstation import reaches

# For each address, how TCP, UDP and ICMP fare: "ok", "rejected" (at once) or "silent".
PROBE = f"""
import json, socket, sys
def fate(address, kind, protocol, message):
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind, protocol) as probe:
            probe.settimeout(0.5 if protocol == 58 else 5)
            probe.connect((address, {servers.ECHO_PORT}))
            probe.send(message)
            return "ok" if probe.recv(99) else "silent"
    except TimeoutError:
        return "silent"
    except OSError:
        return "rejected"
def fates(address):
    ping = (58, bytes([128] + [0] * 7)) if ":" in address else (1, bytes([8] + [0] * 7))
    ways = ((socket.SOCK_STREAM, 0, b"hi"), (socket.SOCK_DGRAM, 0, b"hi"), (socket.SOCK_DGRAM, *ping))
    return [fate(address, *way) for way in ways]
print(json.dumps({{address: fates(address) for address in sys.argv[1:]}}))
"""
INTERNET = (lab.INTERNET_V4, lab.INTERNET_V6)
LAN = (lab.ROUTER_V4, lab.ROUTER_V6, lab.PUBLIC_NEIGHBOUR, *lab.FAR_PRIVATE)
HOST = (lab.WORKSTATION_V4, lab.WORKSTATION_V6, lab.PUBLIC_WORKSTATION)


def fates(dev, addresses, *flags):
    return json.loads(dev.fumehood("exec", *flags, "python3", "-c", PROBE, *addresses).stdout)


def assert_open(dev, addresses, *flags):
    for address, (tcp, udp, ping) in fates(dev, addresses, *flags).items():
        assert (address, tcp, udp) == (address, "ok", "ok")
        assert ping == "ok" or (ping, ":" in address, dev.engine) == ("silent", True, "podman")  # slirp drops these.


def test_the_internet_works_and_the_lan_and_host_are_rejected(dev):
    assert_open(dev, INTERNET)
    assert dev.works(reaches("internet.test"))
    own = dev.inside("hostname -I").split()  # pasta gives the sandbox the host's addresses, where it finds itself.
    closed = {address: ["rejected", "rejected", "ok" if address in own else "rejected"] for address in LAN + HOST}
    assert fates(dev, LAN + HOST) == closed
    assert_open(dev, [address for address in LAN + HOST if address not in own], "--allow-lan")


@pytest.mark.parametrize("engine", ["rootless-docker"])
def test_the_same_on_rootless_docker(dev):
    assert dev.works(reaches("internet.test"))
    for address in (lab.ROUTER_V4, lab.PUBLIC_NEIGHBOUR, lab.PUBLIC_WORKSTATION):
        assert not dev.works(reaches(address))
        assert dev.works(reaches(address), "--allow-lan")
    assert dev.works(reaches("host.docker.internal"), "--allow-lan")


def test_the_hosts_aliases_work_only_with_allow_lan(dev):
    for name in ("host.docker.internal", "host.containers.internal"):
        assert not dev.works(reaches(name))
        assert dev.works(reaches(name), "--allow-lan")
    gateway = dev.inside("ip -j -4 route show default | jq -r '.[0].gateway'")
    assert fates(dev, [gateway, "127.0.0.1"]) == {
        gateway: ["rejected"] * 3,
        "127.0.0.1": ["rejected", "rejected", "ok"],
    }


def test_multicast_cannot_be_sent(dev):
    send = "import socket, sys; socket.socket(type=socket.SOCK_DGRAM).sendto(b'hi', ('239.77.0.1', 7000))"
    assert "not permitted" in dev.fumehood("exec", "python3", "-c", send, check=1).stderr
    dev.fumehood("exec", "--allow-lan", "python3", "-c", send)


def test_allow_opens_one_machine_or_one_port(dev):
    flags = ("--allow", f"nas.test:{servers.ECHO_PORT}", "--allow", "fd77::5")
    assert dev.works(f"{reaches('nas.test')}; {reaches('fd77::5', servers.SECOND_PORT)}", *flags)
    assert not dev.works(reaches("nas.test", servers.SECOND_PORT), *flags)
    assert not dev.works(reaches("10.77.0.5"), *flags)
    assert "does not resolve" in dev.refusal("exec", "--allow", "nowhere.test", "true")


@pytest.mark.parametrize("engine", ["docker"])  # Rootless podman gives each sandbox a network of its own.
def test_other_sandboxes_are_out_of_reach(dev):
    server = dev.session(script="hostname -I | cut -d' ' -f1; python3 -m http.server 8000")
    fetch = f"curl -fsS -m 5 --retry-connrefused --retry 2 http://{server.stdout.readline().strip()}:8000"
    assert dev.works(fetch.replace("retry 2", "retry 8"))
    other = dev.folder("src/other")
    assert not dev.works(fetch.replace("retry 2", "retry 0"), cwd=other)
    assert not dev.works(fetch.replace("retry 2", "retry 0"), "--allow-lan", cwd=other)


def test_nothing_inside_can_change_it(dev):
    for attempt in ("nft flush ruleset", "/usr/libexec/fumehood/firewall lan", "unshare -Ur nft flush ruleset"):
        assert not dev.works(attempt), attempt
    assert dev.fumehood("shell", "--root", "-c", "id -u; nft flush ruleset", check=1).stdout == "0\n"
    assert not dev.works(reaches(lab.ROUTER_V4))
    assert dev.works(reaches(lab.INTERNET_V4))


def test_nothing_runs_if_it_cannot_be_installed(dev):
    broken = dev.write("nft", "#!/bin/sh\necho 'Error: this kernel has no nf_tables' >&2; exit 1\n", mode=0o755)
    said = dev.refusal("exec", f"--engine-arg=--volume={broken}:/usr/sbin/nft:ro", "touch", "ran")
    assert "the sandbox did not start" in said
    assert "no nf_tables" in said
    assert not (dev.project / "ran").exists()
    assert dev.containers() == []


@contextmanager
def address_on(side, address):
    lab.add_address(side, address)
    try:
        yield
    finally:
        lab.run(*lab.enter(side), "ip", "address", "delete", address, "dev", "lan0")


def test_it_follows_the_host_to_another_network(dev):
    subnet = 8 * (2 * (os.getpid() % 15) + lab.ENGINES.index(dev.engine))
    neighbour, own = f"192.0.2.{subnet + 1}", f"192.0.2.{subnet + 2}"
    dev.session()
    with address_on("world", f"{neighbour}/29"):
        assert dev.works(reaches(neighbour))
        with address_on("workstation", f"{own}/29"):
            lab.wait_until(lambda: not dev.works(reaches(neighbour)), "the new LAN is rejected")
            assert not dev.works(reaches(own))
            assert dev.works(reaches("internet.test"))
        lab.wait_until(lambda: dev.works(reaches(neighbour)), "the old LAN is the internet again")
