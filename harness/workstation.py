"""A user at the lab's workstation, with a home folder and a project of their own."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import docker
import pexpect
import testinfra.host
from testinfra.backend.base import BaseBackend

from harness import lab, mock_api, servers

FAKE_KEY = "sk-ant-fake-0123456789abcdefghijklmnopqrstuvwxyz"
# The link then takes the engine's stdin and stdout, as it does where the engine is in a virtual machine.
NO_SHORTCUT = "--engine-arg=--env=FUMEHOOD_SHORTCUT=0"
API_URL = f"http://internet.test:{servers.API_PORT}"


@cache
def plain_image(engine: str, user: lab.User = lab.DEV) -> str:
    """The image with no toolchains: all that most scenarios need."""
    return lab.image(engine, "--with=none", user=user)


class _ThroughFumehood(BaseBackend):
    NAME = "fumehood"

    def __init__(self, workstation, options):
        super().__init__("sandbox")
        self._workstation, self._options = workstation, options

    def run(self, command, *args, **kwargs):
        command = self.get_command(command, *args)
        done = self._workstation.fumehood("exec", *self._options, "--", "sh", "-c", command, check=None, text=False)
        assert done.returncode != 125, done.stderr.decode()
        return self.result(done.returncode, self.encode(command), done.stdout, done.stderr)


class Workstation:
    def __init__(self, engine: str, user: lab.User = lab.DEV, project: str = "src/app"):
        self.engine, self.user = engine, user
        self.image = plain_image(engine, user)
        (lab.ROOT / "homes").mkdir(exist_ok=True)
        self.home = Path(tempfile.mkdtemp(prefix="h", dir=lab.ROOT / "homes"))
        os.chown(self.home, user.uid, user.gid)
        self.project = self.folder(project)
        self.env = {
            "HOME": str(self.home),
            "FUMEHOOD_ENGINE": engine.removeprefix("rootless-"),
            "FUMEHOOD_WITH": "none",
            "FUMEHOOD_NO_AUTOBUILD": "1",
        }
        self.etc: Path | None = None  # Files that this user sees on top of the workstation's /etc.
        self._started = []

    # Files, made as the user's. Relative paths start at the home folder.

    def folder(self, path) -> Path:
        path = self.home / path
        if not path.is_dir():
            self.folder(path.parent)
            path.mkdir()
            os.chown(path, self.user.uid, self.user.gid)
        return path

    def write(self, path, content, mode=0o644) -> Path:
        path = self.folder((self.home / path).parent) / Path(path).name
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        os.chown(path, self.user.uid, self.user.gid)
        return path

    def link(self, path, target) -> Path:
        path = self.folder((self.home / path).parent) / Path(path).name
        path.symlink_to(target)
        os.lchown(path, self.user.uid, self.user.gid)
        return path

    # Programs on the host.

    def command(self, *argv, cwd=None, env=None) -> list[str]:
        prefix = lab.as_user(self.user, engine=self.engine, cwd=cwd or self.project, env=self.env | (env or {}))
        if self.etc:
            overlay = f'mount -t overlay overlay -o lowerdir={self.etc}:/etc /etc && exec "$@"'
            at = prefix.index("setpriv")
            prefix[at:at] = ["unshare", "--mount", "sh", "-c", overlay, "sh"]
        return [*prefix, *(word if isinstance(word, bytes) else str(word) for word in argv)]

    def run(self, *argv, check=0, cwd=None, env=None, **options) -> subprocess.CompletedProcess:
        """`check` is the exit status to insist on; None for any."""
        options = {"capture_output": True, "text": True, "timeout": 120} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(self.command(*argv, cwd=cwd, env=env), **options)
        assert check in (None, done.returncode), f"{argv} ended with {done.returncode}:\n{done.stdout}\n{done.stderr}"
        return done

    def sh(self, script, **options) -> str:
        return self.run("bash", "-ec", script, **options).stdout.strip()

    def start(self, *argv, cwd=None, env=None, **options) -> subprocess.Popen:
        """A program that is ended with the test."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self._started.append(subprocess.Popen(self.command(*argv, cwd=cwd, env=env), **pipes | options))
        return self._started[-1]

    def terminal(self, *argv, cwd=None, env=None) -> pexpect.spawn:
        program, *words = self.command(*argv, cwd=cwd, env=env)
        options = {"encoding": "utf-8", "codec_errors": "replace", "timeout": 60, "dimensions": (40, 160)}
        self._started.append(pexpect.spawn(program, words, **options))
        return self._started[-1]

    def git_project(self) -> None:
        self.write(".gitconfig", "[user]\nname = Dev\nemail = dev@example.test\n[init]\ndefaultBranch = main\n")
        self.sh("git init -q && echo one > file && git add file && git commit -qm one")

    # fumehood.

    def fumehood(self, *words, **options) -> subprocess.CompletedProcess:
        return self.run("fumehood", *words, **options)

    def refusal(self, *words, **options) -> str:
        """What fumehood says when it refuses."""
        done = self.fumehood(*words, check=125, **options)
        assert done.stdout == ""
        assert "Traceback" not in done.stderr
        return done.stderr

    def inside(self, script, *flags, **options) -> str:
        """Run a shell script in the sandbox, and insist that it succeeds."""
        return self.fumehood("exec", *flags, "--", "bash", "-ec", script, **options).stdout.strip()

    def works(self, script, *flags, **options) -> bool:
        done = self.fumehood("exec", *flags, "--", "bash", "-ec", script, check=None, **options)
        assert done.returncode != 125, done.stderr
        return done.returncode == 0

    def sandbox(self, *flags) -> testinfra.host.Host:
        host = testinfra.host.Host(_ThroughFumehood(self, flags))
        host.backend.set_host(host)
        return host

    def session(self, *flags, script="cat", **options) -> subprocess.Popen:
        """A session that has started, and by default lasts until its stdin is closed."""
        process = self.start("fumehood", "exec", *flags, "--", "bash", "-c", f"echo up; {script}", **options)
        assert process.stdout.readline() == "up\n", process.stderr.read()
        return process

    def claude(self, *calls, flags=(), words=(), prompt="", env=None, **options) -> dict:
        """Have the real Claude Code make these (tool, input) calls, and return the mock API's report."""
        env = {"ANTHROPIC_BASE_URL": API_URL, "ANTHROPIC_API_KEY": FAKE_KEY} | (env or {})
        asked = ["--dangerously-skip-permissions", *words, "-p", f"{prompt}\n{mock_api.prompt(*calls)}"]
        return json.loads(self.fumehood(*flags, *asked, env=env, **options).stdout)

    def status(self, **options) -> list[dict]:
        return json.loads(self.fumehood("status", "--json", **options).stdout)

    # The engine, asked through its API and not through fumehood.

    @property
    def client(self) -> docker.DockerClient:
        return _client(self.engine)

    def _ours(self, items, labels_of):
        return [item for item in items if labels_of(item).get("fumehood.project", "").startswith(f"{self.home}/")]

    def containers(self) -> list:
        found = self._ours(_listed(lambda: self.client.api.containers(all=True)), lambda item: item["Labels"] or {})
        return [self.client.containers.prepare_model(item) for item in found]

    def inspect(self) -> dict:
        (container,) = self.containers()
        return self.client.api.inspect_container(container.id)

    def volumes(self) -> list:
        return self._ours(_listed(self.client.volumes.list), lambda volume: volume.attrs["Labels"] or {})

    def _remove_containers(self) -> list:
        """Returns those that were still there."""
        for container in (left := self.containers()):
            try:
                container.remove(force=True)
            except docker.errors.APIError as error:  # It may be on its way in, or out.
                print(f"{container.short_id} is {container.status}: {error}")
        return left

    def close(self) -> None:
        for process in self._started:
            if isinstance(process, pexpect.spawn):
                process.close(force=True)
            else:
                process.kill()
                process.wait()
        (self.home / ".config/fumehood/config.toml").unlink(missing_ok=True)
        self.fumehood("stop", "--all", cwd="/")
        if self.user == lab.DEV or self.engine != "podman":
            lab.wait_until(lambda: not self._remove_containers(), "the containers have gone", 90)
            for volume in self.volumes():
                volume.remove(force=True)
        shutil.rmtree(self.home, ignore_errors=True)  # A keeper whose start failed may still be clearing up in it.


def _listed(ask) -> list:
    """Podman's listing fails if anything goes while it is at it."""
    for _ in range(10):
        with suppress(docker.errors.APIError):
            return ask()
    return ask()


@cache
def _client(engine: str) -> docker.DockerClient:
    return docker.DockerClient(f"unix://{lab.SOCKETS[engine]}", version="1.41")


def reaches(address: str, port: int = servers.ECHO_PORT) -> str:
    """A script that succeeds if the lab's echo answers there over TCP."""
    return f'[ "$(echo hi | nc -N -w 3 {shlex.quote(address)} {port})" = hi ]'
