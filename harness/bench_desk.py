"""What the benchmarks share: a user at work, and a way to time that user's commands."""

import json
import re
from contextlib import closing, contextmanager
from pathlib import Path

from harness import stopwatch
from harness.workstation import FAKE_KEY, Workstation, plain_image

TRUE = ["fumehood", "exec", "true"]
STOP = ["fumehood", "stop"]
_FILL = """
import pathlib, subprocess, sys
files, real = int(sys.argv[1]), sys.argv[2] == "True"
source = b"".join(path.read_bytes() for path in sorted(pathlib.Path(subprocess.__file__).parent.glob("*.py")))
git = subprocess.Popen(["git", "fast-import", "--quiet", "--force"], stdin=subprocess.PIPE)
git.stdin.write(b"commit refs/heads/main\\ncommitter D <d@example.test> 0 +0000\\ndata 0\\n")
for n in range(files):
    text = source[(at := n * 7919 % len(source)) : at + 500 + n * 31 % 7000] if real else b"x\\n"
    git.stdin.write(b"M 100644 inline d%d/e%d/f%d\\ndata %d\\n%s\\n" % (n // 2000, n // 20, n, len(text), text))
git.stdin.close()
sys.exit(git.wait())
"""


def times(dev, rounds, **commands) -> dict[str, float]:
    """Each command's median, in milliseconds. One is its words, or the arguments of `stopwatch.once`."""
    script = dev.write("stopwatch.py", Path(stopwatch.__file__).read_text())
    commands = {name: command if isinstance(command, dict) else {"argv": command} for name, command in commands.items()}
    return json.loads(dev.run("python", script, rounds, input=json.dumps(commands), timeout=1800).stdout)


@contextmanager
def desk(engine):
    """A user with a git project and an API key, and an idle bare container on each engine to compare with."""
    with closing(Workstation(engine)) as dev:
        dev.env |= {"FUMEHOOD_YES": "1", "ANTHROPIC_API_KEY": FAKE_KEY}
        dev.git_project()
        dev.exec = {name: [name, "exec", "-it", dev.home.name] for name in {"docker", engine}}
        for name in dev.exec:
            dev.run(name, "run", "-d", "--rm", "--name", dev.home.name, "--entrypoint=sleep", plain_image(name), "inf")
        try:
            yield dev
        finally:
            for name in dev.exec:
                dev.run(name, "kill", dev.home.name)


def fill_repository(dev, files: int, folder=None, *, real: bool = False) -> None:
    """Each file is the same two bytes; or, if `real`, about 4 kB of Python's own source."""
    dev.run("python3", "-c", _FILL, files, real, cwd=folder, timeout=600)
    dev.sh("git reset -q --hard; sleep 1; git status", cwd=folder, timeout=600)


def fill_setup(dev, files: int, megabytes: int) -> None:
    """Files under ~/.claude, and this project's history there."""
    for number in range(files):
        dev.write(f".claude/skills/skill{number // 10}/{number}.md", "A skill.\n" * 50)
    history = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(dev.project))}"
    line = json.dumps({"cwd": str(dev.project), "text": "x" * 1000}) + "\n"
    for number in range(megabytes // 5):
        dev.write(f"{history}/{number}.jsonl", line * 5000)
