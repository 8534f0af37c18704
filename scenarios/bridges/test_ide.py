"""The real Claude Code in a terminal, with an IDE on the host and an image on its clipboard."""

import json
import struct
import zlib

import pexpect
import pytest

from harness import lab, mock_api
from harness.bridges_desk import answers_when_idle, await_idle, serve
from harness.bridges_hosts import IDE_TOKEN
from harness.workstation import API_URL, FAKE_KEY


def interactive_claude(dev, *words):
    state = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [FAKE_KEY[-20:]]}}
    dev.write(".claude.json", state | {"projects": {str(dev.project): {"hasTrustDialogAccepted": True}}})
    env = {"ANTHROPIC_BASE_URL": API_URL, "ANTHROPIC_API_KEY": FAKE_KEY}
    return dev.terminal("fumehood", "--yes", *words, "--permission-mode", "default", env=env)


def watch(terminal, condition, what):
    """The terminal must be read meanwhile, or Claude Code stalls."""
    lab.wait_until(lambda: terminal.expect([pexpect.TIMEOUT], timeout=0.1) or condition(), what, 45)


@pytest.fixture
def ide(dev):
    """It has the whole of ~/src open, and the launch comes from its terminal."""
    files = dev.write("src/app/inside.py", "a\nb\nc\n"), dev.write("src/other/outside.py", "a\nb\nc\n")
    server, port = serve(dev, "ide", *files)
    lock = {"pid": server.pid, "ideName": "Visual Studio Code", "transport": "ws", "authToken": IDE_TOKEN}
    dev.write(f".claude/ide/{port}.lock", lock | {"workspaceFolders": [str(dev.home / "src")]})
    dev.write(".claude/ide/1234.lock", lock | {"workspaceFolders": [str(dev.home / "elsewhere")]})
    dev.env["CLAUDE_CODE_SSE_PORT"] = str(port)
    return server


def test_claude_code_gets_the_selection_diagnostics_and_diffs_of_the_project(dev, ide):
    locks = {path: path.read_text() for path in (dev.home / ".claude/ide").iterdir()}
    terminal = interactive_claude(dev, "--allowedTools", "mcp__ide__getDiagnostics")
    terminal.expect(r"lines\S*\s*\S*selected|inside\.py")
    made = dev.project / "made.txt"
    calls = [("mcp__ide__getDiagnostics", {}), ("Write", {"file_path": str(made), "content": "proposed\n"})]
    terminal.send(f"\x1b[200~{mock_api.prompt(*calls)}\x1b[201~")
    terminal.expect("CALL|Pasted")
    terminal.send("\r")
    watch(terminal, made.exists, "the diff is accepted in the IDE")
    assert made.read_text() == "proposed\ntouched up in the IDE\n"

    def history():
        return "".join(path.read_text() for path in (dev.home / ".local/share/fumehood").rglob("projects/*/*.jsonl"))

    watch(terminal, lambda: "credential" in history(), "the turn is over")
    assert f"file://{dev.project}/inside.py" in history()
    assert f"selected in {dev.project}/inside.py" in history()
    assert "outside.py" not in history()
    assert {path: path.read_text() for path in (dev.home / ".claude/ide").iterdir()} == locks


def test_only_that_ide_is_offered_without_its_token_and_only_to_its_own_launches(dev, ide):
    (lock,) = map(json.loads, dev.inside("cat ~/.claude/ide/*").splitlines())
    assert lock["workspaceFolders"] == [str(dev.project)]
    assert lock["authToken"] != IDE_TOKEN
    headers = ["Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Protocol: mcp"]
    headers += ["Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==", "Host: localhost"]

    def handshake(token):
        return "\r\n".join(["GET / HTTP/1.1", *headers, f"X-Claude-Code-Ide-Authorization: {token}", "", ""])

    knock = "nc -w 5 127.0.0.1 $CLAUDE_CODE_SSE_PORT | { head -1; kill 0; }"
    for token, status in ((lock["authToken"], " 101 "), ("guess", " 401 ")):
        assert status in dev.fumehood("exec", "--", "sh", "-c", knock, input=handshake(token), check=None).stdout
    await_idle(dev)
    offered = 'echo "$CLAUDE_CODE_SSE_PORT"; ls -A ~/.claude/ide'
    assert dev.inside(offered, env={"CLAUDE_CODE_SSE_PORT": ""}) == ""
    assert dev.inside(offered, env={"CLAUDE_CODE_SSE_PORT": "1234"}) == ""
    assert dev.inside(offered, "--no-ide") == ""


def png():
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header, rows = struct.pack(">IIBBBBB", 8, 8, 8, 0, 0, 0, 0), zlib.compress(bytes(9 * 8))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def x11(dev):
    display = dev.start("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-nolisten", "unix")
    dev.env["DISPLAY"] = f":{display.stdout.readline().strip()}"
    return "xclip -selection clipboard -t {kind} <{file} >/dev/null 2>&1", "xclip -selection clipboard -o"


def wayland(dev):
    env = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman", "XDG_RUNTIME_DIR": str(dev.folder("run"))}
    dev.start("sway", "--config", dev.write("sway.conf", "xwayland disable\n"), env=env)
    dev.env["WAYLAND_DISPLAY"] = str(dev.home / "run/wayland-1")
    lab.wait_until((dev.home / "run/wayland-1").exists, "sway is up")
    return "wl-copy --type {kind} <{file} >/dev/null 2>&1", "wl-paste -n"


@pytest.mark.parametrize("desktop", [x11, pytest.param(wayland, marks=pytest.mark.nightly)])
def test_an_image_can_be_pasted_and_text_never(dev, desktop):
    assert "finds no display" in dev.refusal("exec", "--clipboard", "--", "true")
    copy, paste = desktop(dev)
    read = "xclip -selection clipboard -o"
    dev.sh(copy.format(kind="UTF8_STRING", file=dev.write("text", "hunter2")))
    assert dev.sh(paste) == "hunter2"
    for target in ("", "-t TARGETS", "-t UTF8_STRING", "-t text/plain", "-t image/png"):
        assert dev.inside(f"{read} {target} || echo refused", "--clipboard") == "refused"

    dev.sh(copy.format(kind="image/png", file=dev.write("src/app/image.png", png())))
    dev.inside(f"{read} -t image/png | cmp - image.png", "--clipboard")
    assert not answers_when_idle(dev, "clipboard", b'["image/png"]\n')
    terminal = interactive_claude(dev, "--clipboard")
    terminal.expect("shortcuts")
    terminal.sendcontrol("v")
    terminal.expect(r"\[Image")
    assert not dev.works(f"{read} -t image/png")
