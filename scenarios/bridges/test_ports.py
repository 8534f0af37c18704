"""--forward, --publish and their live commands."""

import json

from harness import lab
from harness.bridges_desk import PROGRAM, copy_program, counts, end, free_port, serve, succeeds

WEBSOCKET = "from websockets.sync.client import connect; import sys\n"
WEBSOCKET += "with connect(sys.argv[1]) as s: s.send('x' * 300_000); print(len(s.recv()))"


def test_a_forwarded_port_is_the_hosts_and_no_other_is(dev):
    granted, other, renumbered = (serve(dev, "counter")[1] for _ in range(3))
    flags = ("--forward", f"{granted},5432:{renumbered}")
    dev.inside(f"{counts(granted)}; {counts(granted, '127.0.0.1')}; {counts(5432)}", *flags)
    assert dev.inside(f"python3 {PROGRAM} crowd {granted} 200", *flags) == "200"
    assert not dev.works(counts(other), *flags)
    assert not dev.works(counts(granted))


def test_a_published_port_is_on_the_hosts_loopback_until_the_last_session_ends(dev):
    copy_program(dev)
    four, six = free_port(dev), free_port(dev)
    script = f"python3 {PROGRAM} counter 127.0.0.1 {four} & python3 {PROGRAM} counter ::1 3000 & cat"
    session = dev.session("--publish", str(four), "--publish", f"{six}:3000", script=script)
    assert {int(session.stdout.readline()) for _ in range(2)} == {four, 3000}
    for port in (four, six):
        dev.sh(f"{counts(port, '127.0.0.1')}; {counts(port, '::1')}")
        assert not succeeds(dev, counts(port, lab.WORKSTATION_V4))
    assert dev.sh(f"python {PROGRAM} crowd {four} 200") == "200"
    end(dev, session)
    assert dev.sh(f"ss -Htln sport = {four} or sport = {six}") == ""


def test_ports_change_while_it_runs_and_a_later_launch_has_none_of_them(dev):
    (_, database), (_, websocket), published = serve(dev, "counter"), serve(dev, "websocket_echo"), free_port(dev)
    assert "no session is running" in dev.refusal("forward", str(database))
    session = dev.session(script=f"python3 {PROGRAM} counter 127.0.0.1 3000 & cat")
    session.stdout.readline()
    assert not dev.works(counts(database))
    dev.fumehood("forward", str(database))
    dev.fumehood("publish", f"{published}:3000")
    assert dev.works(counts(database))
    assert succeeds(dev, counts(published))
    assert json.loads(dev.fumehood("publish", "--json").stdout) == [{"inside": 3000, "host": published}]
    assert f"localhost:{database}" in dev.fumehood("status").stdout

    assert "3000 inside is both" in dev.refusal("forward", f"3000:{database}")
    dev.fumehood("publish", "--remove", f"{published}:3000")
    assert not succeeds(dev, counts(published))
    assert "port 3000 inside the sandbox is in use" in dev.refusal("forward", f"4000:{database}", f"3000:{database}")
    assert not dev.works(counts(4000))
    assert "is not published" in dev.refusal("publish", "--remove", "3000")

    # In through a published port, and out again through a forwarded one.
    dev.fumehood("forward", f"4001:{websocket}")
    dev.fumehood("publish", f"{published}:4002")
    relay = dev.session(
        script="exec 3>&1; mkfifo /tmp/p; nc -nvl 127.0.0.1 4002 </tmp/p 2>&3 | nc 127.0.0.1 4001 >/tmp/p"
    )
    assert "Listening" in relay.stdout.readline()
    assert dev.run("python", "-c", WEBSOCKET, f"ws://localhost:{published}").stdout == "300000\n"
    relay.kill()

    end(dev, session)
    assert not dev.works(counts(database))
    assert len(dev.status()) == 1


def test_a_busy_port_is_a_clear_error_even_if_only_half_of_it_is(dev):
    for address in ("127.0.0.1", "::1"):
        server, busy = serve(dev, "counter", address, free_port(dev))
        assert f"port {busy} on the host is in use" in dev.refusal("exec", "--publish", str(busy), "--", "true")
    server.kill()
    server.wait()
    dev.inside("true", "--publish", str(busy))
