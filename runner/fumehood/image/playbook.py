"""Runs Ansible on the host against a build container, with none of the user's Ansible configuration."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from fumehood import store
from fumehood.context import Context
from fumehood.dirs import ROLES
from fumehood.image.containers import task_variables
from fumehood.image.log import Log

PLUGINS = Path(__file__).with_name("plugins")


def as_text(data: object) -> str:
    """YAML, marked so that Ansible never takes a string in it for a template."""
    return "--- !unsafe\n" + yaml.safe_dump(json.loads(json.dumps(data)))


def role_task(role: str, tasks_from: str = "main", **variables: Any) -> dict[str, Any]:
    return {"import_role": {"name": role, "tasks_from": tasks_from}, "vars": variables}


def ansible_variables(context: Context, home: Path) -> dict[str, str]:
    """The environment in which Ansible reaches build containers. It keeps its own files in `home`."""
    options, secrets = [], {}
    for name, value in task_variables(context).items():
        # The engine's client reads HOME itself. An address may hold a password, so it stays off the command line.
        if "://" in value or "@" in value:
            secrets[name] = value
        options.append(f"--env={name}" if name in secrets else f"--env={name}={value}")
    (home / "ansible.cfg").touch()
    return {
        **secrets,
        "FUMEHOOD_BUILD_EXEC": json.dumps(
            [context.engine.program, "exec", "--interactive", "--detach-keys=", *options]
        ),
        "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
        "ANSIBLE_CONFIG": str(home / "ansible.cfg"),
        "ANSIBLE_HOME": str(home),
        "ANSIBLE_ROLES_PATH": str(ROLES),
        "ANSIBLE_CONNECTION_PLUGINS": str(PLUGINS / "connection"),
        "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false",
        "ANSIBLE_TRANSPORT": "engine_exec",
        "ANSIBLE_PIPELINING": "true",
        "ANSIBLE_GATHERING": "explicit",
        "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
        "ANSIBLE_REMOTE_TMP": "/tmp/ansible",
        "ANSIBLE_NO_TARGET_SYSLOG": "true",
    }


def play(
    context: Context, log: Log, name: str, container: str, tasks: Sequence[Mapping[str, Any]], **variables: Any
) -> Any:
    """Return the `answer` of the last task that gave one."""
    with tempfile.TemporaryDirectory(dir=store.make_private(context.dirs.cache)) as folder:
        home = Path(folder)
        (home / "play.yml").write_text(as_text([{"hosts": "all", "tasks": tasks}]))
        (home / "variables.yml").write_text(as_text(variables))
        env = {
            **ansible_variables(context, home),
            "ANSIBLE_CALLBACK_PLUGINS": str(PLUGINS / "callback"),
            "ANSIBLE_STDOUT_CALLBACK": "events",
        }
        theirs = [variable for variable in context.env if variable.startswith("ANSIBLE_") and variable not in env]
        command = [
            *("env", *(word for variable in theirs for word in ("-u", variable))),
            *(sys.executable, "-E", "-P", "-Wignore", "-m", "ansible.cli.playbook"),
            f"--inventory={container},",
            "--extra-vars=@variables.yml",
            "play.yml",
        ]
        with context.programs.start(
            command, env=env, cwd=home, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as run:
            try:
                return _follow(run, log, name)
            finally:
                run.terminate()


def _follow(run: "subprocess.Popen[bytes]", log: Log, name: str) -> Any:
    assert run.stdout
    task, answer, failure, said = "Start Ansible", None, None, ""
    for raw in run.stdout:
        line = raw.decode(errors="replace")
        if not line.startswith('{"'):
            said += line
            log.write(name, line)
            continue
        event = json.loads(line)
        task = event.get("task", task)
        answer = event.get("answer") or answer
        log.write(name, f"TASK {task}" if "task" in event else event["output"])
        if event.get("failed"):
            failure = log.failure(task, event["output"])
    if run.wait():
        raise failure or log.failure(task, said)
    return answer
