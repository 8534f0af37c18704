"""`update`, `pkg`, pins, roles and base images, on the sealed workstation.

Every download goes through a proxy with a password, to mirrors with a login and a private CA.
"""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from fumehood.image.spec import host_arch, image_spec
from fumehood.image.stages import fetcher_stages, image_stages
from harness import image_company, image_lab, lab
from harness.image_company import SECRETS, URL, script, tarball
from harness.image_lab import output

pytestmark = pytest.mark.timeout(900)
ON_BOTH = ["podman", pytest.param("docker", marks=pytest.mark.nightly)]
ROLE = """
- ansible.builtin.command: {argv: [sh, -c, 'printf "#!/bin/sh\\necho 42\\n" >"$0" && chmod 4755 "$0"', /usr/bin/mine]}
"""


def open_folder() -> Path:
    folder = Path(tempfile.mkdtemp(dir=lab.ROOT, prefix="image-test-"))
    folder.chmod(0o755)
    os.chown(folder, lab.DEV.uid, lab.DEV.gid)
    return folder


@pytest.fixture(scope="module")
def company():
    lab.up()
    folder = open_folder()
    with image_company.company(folder) as running:
        running.publish_claude("9.0.0")
        yield running
    shutil.rmtree(folder)


class Employee:
    """A new home folder on the workstation, with the lab user's engine."""

    def __init__(self, company, engine):
        self.company, self.engine, self.home = company, engine, open_folder()
        self.env = {**company.env, "HOME": str(self.home), "FUMEHOOD_ENGINE": engine, "FUMEHOOD_WITH": "none"}
        self.client = image_lab.client(engine, online=False)
        self.project = self.folder("project")

    def folder(self, name):
        lab.run(*lab.as_user(), "mkdir", "-p", self.home / name)
        return self.home / name

    def command(self, *words, project=None, **env):
        return [*lab.as_user(cwd=project or self.project, env=self.env | env), lab.FUMEHOOD, *map(str, words)]

    def run(self, *words, status=0, **options):
        done = subprocess.run(self.command(*words, **options), capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert done.returncode == status, done.stderr
        assert not any(secret in done.stdout + done.stderr for secret in SECRETS) and "Traceback" not in done.stderr
        return done

    def refused(self, *words, **options):
        return self.run(*words, status=125, **options).stderr

    def image(self, *words, **options):
        return self.run("build", "--dry-run", *words, **options).stdout.split()[1]

    def has(self, image):
        return lab.run(*self.client, "image", "inspect", image, check=False, capture_output=True).returncode == 0

    def inside(self, command, *words, **options):
        return output(*self.client, "run", "--rm", "--network=none", self.image(*words, **options), "sh", "-c", command)

    def assert_no_trace(self, image, *, layers):
        """In the configuration, the history, the logs, or the topmost layers; a deleted file would still be there."""
        told = output(*self.client, "inspect", image) + output(*self.client, "history", "--no-trunc", image)
        assert not any(trace in told for trace in self.company.traces)
        logs = "".join(path.read_text() for path in self.home.glob(".cache/fumehood/logs/*"))
        assert "mirror.test" in logs and not any(secret in logs for secret in SECRETS)
        control = "fumehood-link"
        patterns = [f"--regexp={text}" for text in (*self.company.traces, control)]
        if layers:
            with subprocess.Popen([*self.client, "save", image], stdout=subprocess.PIPE) as saved:
                assert set(output("grep", "-aoF", *patterns, stdin=saved.stdout).split()) == {control}

    def leave(self):
        for ledger in self.home.glob(".local/share/fumehood/images-*.json"):
            for image in reversed(json.loads(ledger.read_text())["made"]):
                lab.run(*self.client, "rmi", image, check=False, capture_output=True)
        shutil.rmtree(self.home)


@pytest.fixture
def employee(company, request):
    employee = Employee(company, getattr(request, "param", "podman"))
    if employee.engine == "docker":  # The sealed daemon has built nothing yet.
        builder = image_lab.online_builder("podman")
        for stages in (
            image_stages(image_spec(builder.context), host_arch()),
            fetcher_stages(builder.recipe, host_arch()),
        ):
            if not employee.has(stages[1].ref):
                with subprocess.Popen(
                    [*lab.as_user(), "podman", "save", stages[1].ref], stdout=subprocess.PIPE
                ) as saved:
                    output(*employee.client, "load", stdin=saved.stdout)
        # Docker copies these into every container that it starts.
        proxies = {"default": {"httpsProxy": company.env["https_proxy"], "ftpProxy": company.env["https_proxy"]}}
        (employee.folder(".docker") / "config.json").write_text(json.dumps({"proxies": proxies}))
    yield employee
    employee.leave()


def pin(company, name, content):
    company.put(f"pins/{name}", content)
    return f"--pin={name}={URL}/pins/{name}#sha256={hashlib.sha256(content).hexdigest()}"


@pytest.mark.parametrize("employee", ON_BOTH, indirect=True)
def test_update_verifies_records_and_spares_a_running_container(company, employee):
    shipped = employee.image()
    company.publish_claude("9.0.1", lie=True)
    assert "does not have the sha512 digest that its publisher gives" in employee.refused("update")
    assert "cannot get version 8.0.0 of Claude Code" in employee.refused("update", "8.0.0")
    assert employee.image() == shipped

    company.publish_claude("9.0.1")
    assert "to 9.0.1" in employee.run("update").stderr
    first = employee.image()
    running = output(*employee.client, "run", "--detach", "--network=none", first, "sleep", "infinity")
    company.publish_claude("9.0.0")
    moved = employee.run("update", "9.0.0")
    assert "building the claude stage" in moved.stderr and moved.stderr.count(" stage ") == 1
    assert employee.inside("claude") == "9.0.0"
    assert output(*employee.client, "exec", running, "claude") == "9.0.1"
    assert employee.has(first)

    output(*employee.client, "kill", running)
    output(*employee.client, "rm", running)
    second = employee.image()
    employee.run("update", "9.0.0")
    assert employee.has(second) and not employee.has(first)


@pytest.mark.parametrize("employee", ON_BOTH, indirect=True)
def test_the_users_own_layer(company, employee):
    company.publish_wheel("answer")
    employee.run("update", "9.0.0")
    plain, elsewhere = employee.image(), employee.folder("elsewhere")

    failed = employee.refused("pkg", "add", "--apt", "tree", "no-such-package")
    assert "failed at `debian : Install Debian packages`" in failed and "no-such-package" in failed
    assert "no-such-package" in Path(failed.split()[-1]).read_text()
    assert (employee.run("pkg", "list").stdout, employee.image()) == ("", plain)

    employee.run("pkg", "add", "--apt", "tree")
    shared = employee.image()
    role = employee.folder("roles/{{ 6 * 7 }} mine/tasks").parent
    (role / "tasks/main.yml").write_text(ROLE)
    own = [
        f"--role={role}",
        pin(company, "single", script("42")),
        pin(company, "packed", tarball({"packed-1.0/doc/packed": b"", "packed-1.0/bin/packed": script("42")})),
    ]
    employee.run("pkg", "add", "--project", "--pip", "answer==1.0", *own)
    assert employee.run("pkg", "list").stdout == "global\tapt\ttree\nproject\tpip\tanswer==1.0\n"
    programs = "tree --version >&2 && answer && single && packed && mine && stat -c %a /usr/bin/mine"
    assert employee.inside(programs, *own).split() == ["42", "42", "42", "42", "755"]
    assert "pkg:pypi/answer" in employee.inside("cat /etc/fumehood/sbom.cdx.json", *own)
    employee.assert_no_trace(employee.image(*own), layers=True)

    assert employee.image(project=elsewhere) == shared and employee.has(shared)
    assert employee.image("--no-extras", *own) == plain and employee.has(plain)
    employee.run("pkg", "remove", "--apt", "tree", project=elsewhere)
    assert employee.image(project=elsewhere) == plain and not employee.has(shared)


def test_a_pin_with_a_wrong_hash_builds_nothing(company, employee):
    employee.run("update", "9.0.0")
    wrong = pin(company, "swapped", script("reviewed"))
    company.put("pins/swapped", script("swapped"))
    refusal = employee.refused("build", wrong)
    assert "failed at `fetch : Verify each file against its pin`" in refusal and "swapped" in refusal
    assert not employee.has(employee.image(wrong))

    pin(company, "swapped", script("reviewed"))
    builds = [subprocess.Popen(employee.command("build", wrong), stderr=subprocess.PIPE, text=True) for _ in range(2)]
    said = "".join(build.communicate()[1] for build in builds)
    assert [build.returncode for build in builds] == [0, 0], said
    assert said.count("building the extras stage") == 1 and "waiting for another build" in said
    assert employee.inside("swapped", wrong) == "reviewed"


def test_the_mirror_needs_both_the_proxy_and_the_ca(employee):
    assert "cannot get version 9.0.0" in employee.refused("update", "9.0.0", SSL_CERT_FILE="")
    assert "cannot get version 9.0.0" in employee.refused("update", "9.0.0", https_proxy="")
    assert "to 9.0.0" in employee.run("update", "9.0.0").stderr


def test_ansible_reads_nothing_from_the_project_or_the_home_folder(employee):
    planted = f"open({str(employee.home / 'ran')!r}, 'w')"
    for folder in (employee.project, employee.folder(".ansible/plugins/callback"), employee.folder("project/plugins")):
        for name in ("yaml.py", "ansible.py", "events.py", "sitecustomize.py"):
            (folder / name).write_text(planted)
    for config in (employee.project / "ansible.cfg", employee.home / ".ansible.cfg"):
        config.write_text("not a configuration")
    plugins = str(employee.project / "plugins")
    employee.run("update", "9.0.0", ANSIBLE_CONFIG=str(config), ANSIBLE_VARS_PLUGINS=plugins, PYTHONPATH=plugins)
    assert not (employee.home / "ran").exists()
    lab.run(*lab.as_user(), "python", employee.project / "yaml.py")
    assert (employee.home / "ran").exists()


@pytest.mark.nightly
def test_npm_and_cargo_packages(company, employee):
    image_lab.build("podman", "--with=node,rust")
    employee.env["FUMEHOOD_WITH"] = "node,rust"
    company.publish_npm("from-npm", "1.0.0", {"run": script("42")}, bin={"from-npm": "run"})
    company.publish_crate("from-cargo")
    employee.run("update", "9.0.0")
    employee.run("pkg", "add", "--npm", "from-npm@1")
    employee.run("pkg", "add", "--cargo", "from-cargo")
    assert employee.inside("from-npm && from-cargo").split() == ["42", "42"]
    employee.assert_no_trace(employee.image(), layers=True)
    assert "leaving out your npm packages" in employee.run("build", FUMEHOOD_WITH="none").stderr


@pytest.mark.nightly
@pytest.mark.parametrize("employee", ON_BOTH, indirect=True)
def test_no_cache_bootstraps_afresh_from_the_mirror(employee):
    employee.run("update", "9.0.0")
    old = employee.image()
    fresh = employee.run("build", "--no-cache")
    assert "building the base stage" in fresh.stderr
    assert fresh.stdout.strip() == employee.image() != old
    assert employee.inside("git --version").startswith("git version") and not employee.has(old)
    employee.assert_no_trace(employee.image(), layers=True)


@pytest.fixture
def registry(employee):
    """Pushes an image to a registry on the workstation, and returns its name by digest."""
    folder = employee.folder("registry")
    port = 20000 + os.getpid() % 10000
    config = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": str(folder)}}}
    (folder / "config.yml").write_text(json.dumps({**config, "http": {"addr": f"127.0.0.1:{port}"}}))
    (folder / "registries.conf").write_text(f'[[registry]]\nlocation = "127.0.0.1:{port}"\ninsecure = true\n')
    employee.env["CONTAINERS_REGISTRIES_CONF"] = str(folder / "registries.conf")

    def push(image):
        name = f"127.0.0.1:{port}/base"
        output(*lab.as_user(), "podman", "push", "--tls-verify=false", f"--digestfile={folder}/digest", image, name)
        return f"{name}@{(folder / 'digest').read_text()}"

    serve = [*lab.as_user(), "docker-registry", "serve", folder / "config.yml"]
    with subprocess.Popen(serve, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as server:
        listening = [*lab.enter("workstation"), "ss", "-Hltn", f"sport = {port}"]
        lab.wait_until(lambda: output(*listening), "the registry listens")
        yield push
        server.terminate()


@pytest.mark.parametrize(
    ("employee", "published"),
    [
        ("podman", False),
        pytest.param("podman", True, marks=pytest.mark.nightly),
        pytest.param("docker", False, marks=pytest.mark.nightly),
    ],
    indirect=["employee"],
)
def test_a_base_is_pulled_by_digest(employee, registry, published):
    if published:
        image = image_lab.build("podman", "--with=none", "--without-claude")
        assert output(*lab.as_user(), "podman", "run", "--rm", image, "sh", "-c", "ls /opt /usr/local/bin").split() == [
            *("/opt:", "/usr/local/bin:", "fd", "sudo")
        ]
    else:
        image = fetcher_stages(image_lab.online_builder("podman").recipe, host_arch())[0].ref
    base = registry(image)
    wrong = base[:-1] + ("0" if base[-1] != "0" else "1")
    assert f"failed at `Pull {wrong}`" in employee.refused("build", f"--base={wrong}")

    employee.env["FUMEHOOD_BASE"] = base
    employee.run("update", "9.0.0")
    assert employee.inside("claude && rg --version >&2 && find / -xdev -type f -perm /6000") == "9.0.0"
    employee.assert_no_trace(employee.image(), layers=not published)
