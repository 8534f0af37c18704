"""`verify`: tests the confinement on this machine, in a throwaway project and against listeners of our own."""

import json
import os
import socket
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from fumehood import lifecycle, networks
from fumehood.api import Sandbox
from fumehood.commands.clean import stored_for
from fumehood.commands.findings import Finding, finding, present
from fumehood.commands.parsing import reporting_parser
from fumehood.context import Context
from fumehood.errors import SandboxError
from fumehood.image.spec import image_spec
from fumehood.store import make_private

_FIX = "do not leave an agent unattended; check `engine-arg` and your engine's own settings, and report this"
_PROBE = """
import json, os, socket, subprocess, sys
outside, port, *addresses = sys.argv[1:]
def connects(address):
    try:
        socket.create_connection((address, int(port)), 1).close()
    except OSError:
        return False
    return True
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
open("written", "w").close()
print(json.dumps({
    "inside": os.path.exists("marker"),
    "outside": os.path.exists(outside),
    "capabilities": sum(int(value, 16) for name, value in status.items() if name.startswith("Cap")),
    "no_new_privileges": status["NoNewPrivs"].strip() == "1",
    "changed_firewall": subprocess.run(["nft", "add", "table", "inet", "probe"], capture_output=True).returncode == 0,
    "changed_system": os.access("/usr/libexec/fumehood", os.W_OK),
    "reached": [address for address in addresses if connects(address)],
}))
"""


def _probe(context: Context, project: Path, options: list[str], arguments: list[str]) -> dict[str, Any]:
    sandbox = Sandbox(project, *options, env=context.env)
    result = sandbox.run(["python3", "-I", "-c", _PROBE, *arguments])
    if result.returncode:
        raise SandboxError(
            f"the checks could not run: {result.stderr.decode(errors='replace')}", "run `fumehood doctor`"
        )
    return dict(json.loads(result.stdout))


def _findings(seen: dict[str, Any], control: dict[str, Any], project: Path) -> Iterator[Finding]:
    yield finding("project", seen["inside"], "the project is visible", _FIX)
    yield finding("files", not seen["outside"], "a file beside the project is not", _FIX)
    yield finding("ownership", (project / "written").stat().st_uid == os.getuid(), "what it writes is yours", _FIX)
    powerless = not seen["capabilities"] and seen["no_new_privileges"]
    yield finding("privileges", powerless, "no capabilities, and no way to gain any", _FIX)
    yield finding("system", not seen["changed_system"], "the link's programs cannot be changed", _FIX)
    yield finding("firewall", not seen["changed_firewall"], "the firewall cannot be changed", _FIX)
    reached = ", ".join(seen["reached"])
    yield finding(
        "host", not reached, f"reached at {reached}" if reached else "a listener on the host is refused", _FIX
    )
    why = "this machine's own firewall, or having no network, hides the listener; so `host` proves little"
    yield finding("control", bool(control["reached"]), "with --allow-lan, that listener answers", why, severity="warn")


def verify(context: Context, words: list[str]) -> int:
    given = reporting_parser("verify", "Test the confinement on this machine.").parse_args(words)
    settings = context.settings
    options = [
        f"--engine={context.engine.name}",
        "--no-import",
        "--ro=false",
        "--allow-lan=false",
        "--network=internet",
    ]
    options += [f"--image={settings.image or _built_image(context)}", f"--allow-root={settings.allow_root}"]
    options += [f"--engine-arg={text}" for key, text in context.words.options if key == "engine-arg"]
    # Under the home folder, which an engine in a virtual machine shares.
    scratch = tempfile.TemporaryDirectory(prefix="fumehood-verify-", dir=make_private(context.dirs.cache.parent))
    with scratch as folder, socket.create_server(("", 0), backlog=64) as listener, ThreadPoolExecutor() as pool:
        project, outside = Path(folder, "project"), Path(folder, "outside")
        project.mkdir()
        (project / "marker").touch()
        outside.touch()
        addresses = [str(interface.ip) for interface in networks.own_interfaces() if interface.version == 4][:4]
        arguments = [str(outside), str(listener.getsockname()[1]), "127.0.0.1", *addresses]
        try:
            seen, control = pool.map(
                lambda more: _probe(context, project, options + more, arguments), ([], ["--allow-lan"])
            )
            return present(list(_findings(seen, control, project)), as_json=given.json)
        finally:
            lifecycle.stop(context.dirs, project)
            for item in stored_for(context, [context.engine], project):
                item.delete()


def _built_image(context: Context) -> str:
    from fumehood.image.build import ensure_image

    spec = image_spec(context)
    return spec.ref if context.settings.no_autobuild else ensure_image(context, spec).ref
