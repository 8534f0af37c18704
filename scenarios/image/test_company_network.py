"""`update`, `pkg`, pins, roles and base images, on the sealed workstation.

Every download goes through a proxy with a password, to mirrors with a login and a private CA.
"""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import image_lab, lab
from harness.image_company import URL, script, tarball
from harness.image_employee import Employee
from harness.image_lab import output

pytestmark = pytest.mark.timeout(900)
ON_BOTH = ["podman", pytest.param("docker", marks=pytest.mark.nightly)]
ROLE = """
- ansible.builtin.command: {argv: [sh, -c, 'printf "#!/bin/sh\\necho 42\\n" >"$0" && chmod 4755 "$0"', /usr/bin/mine]}
"""


@pytest.fixture
def employee(company, request):
    employee = Employee(company, getattr(request, "param", "podman"))
    yield employee
    employee.close()


def pin(company, name, content):
    company.put(f"pins/{name}", content)
    return f"--pin={name}={URL}/pins/{name}#sha256={hashlib.sha256(content).hexdigest()}"


@pytest.mark.nightly
@pytest.mark.parametrize("employee", lab.ENGINES, indirect=True)
def test_what_an_interrupted_build_left_goes_with_the_next_and_another_users_stays(company, employee):
    owner = employee.run("python", "-c", "from fumehood.context import Context; print(Context.here().dirs.owner)")
    ours, theirs = (f"fumehood-build-{who}-{os.urandom(6).hex()}" for who in (owner.stdout.strip(), "0" * 8))
    employee.fumehood("update", company.publish_claude("9.5.0"))
    for name in (ours, theirs):
        employee.ask("create", f"--name={name}", employee.image)
    try:
        listed = employee.fumehood("clean", "--list").stdout
        assert ours in listed and theirs not in listed
        employee.fumehood("update", company.publish_claude("9.5.1"))
        left = employee.ask("ps", "--all", "--format={{.Names}}")
        assert theirs in left and ours not in left
    finally:
        for name in (ours, theirs):  # Given both, podman removes neither if one has gone.
            employee.ask("rm", "--force", name, check=None)


@pytest.mark.parametrize("employee", ON_BOTH, indirect=True)
def test_update_verifies_records_and_spares_a_running_sandbox(company, employee):
    shipped = employee.current()
    company.publish_claude("9.0.1", lie=True)
    assert "does not have the sha512 digest that its publisher gives" in employee.refusal("update")
    assert "cannot get version 8.0.0 of Claude Code" in employee.refusal("update", "8.0.0")
    assert employee.current() == shipped

    company.publish_claude("9.0.1")
    assert "to 9.0.1" in employee.fumehood("update").stderr
    first = employee.current()
    running = employee.session(script="read; claude")
    company.publish_claude("9.0.0")
    moved = employee.fumehood("update", "9.0.0")
    assert "building the claude stage" in moved.stderr and moved.stderr.count(" stage ") == 1
    assert employee.inside("claude") == "9.0.0"
    assert running.communicate("\n")[0] == "9.0.1\n"
    assert employee.has(first)

    employee.fumehood("stop", "--all")
    second = employee.current()
    employee.fumehood("update", "9.0.0")
    assert employee.has(second) and not employee.has(first)


@pytest.mark.parametrize("employee", ON_BOTH, indirect=True)
def test_the_users_own_layer(company, employee):
    company.publish_wheel("answer")
    employee.fumehood("update", "9.0.0")
    plain, elsewhere = employee.current(), employee.folder("elsewhere")

    failed = employee.refusal("pkg", "add", "--apt", "tree", "no-such-package")
    assert "failed at `debian : Install Debian packages`" in failed and "no-such-package" in failed
    assert "no-such-package" in Path(failed.split()[-1]).read_text()
    assert (employee.fumehood("pkg", "list").stdout, employee.current()) == ("", plain)

    employee.fumehood("pkg", "add", "--apt", "tree")
    shared = employee.current()
    role = employee.folder("roles/{{ 6 * 7 }} mine/tasks").parent
    (role / "tasks/main.yml").write_text(ROLE)
    own = [
        f"--role={role}",
        pin(company, "single", script("42")),
        pin(company, "packed", tarball({"packed-1.0/doc/packed": b"", "packed-1.0/bin/packed": script("42")})),
    ]
    employee.fumehood("pkg", "add", "--project", "--pip", "answer==1.0", *own)
    assert employee.fumehood("pkg", "list").stdout == "global\tapt\ttree\nproject\tpip\tanswer==1.0\n"
    programs = "tree --version >&2 && answer && single && packed && mine && stat -c %a /usr/bin/mine"
    assert employee.inside(programs, *own).split() == ["42", "42", "42", "42", "755"]
    assert "pkg:pypi/answer" in employee.inside("cat /etc/fumehood/sbom.cdx.json", *own)
    employee.assert_no_trace(employee.current(*own))

    assert employee.current(cwd=elsewhere) == shared and employee.has(shared)
    assert employee.current("--no-extras", *own) == plain and employee.has(plain)
    employee.fumehood("pkg", "remove", "--apt", "tree", cwd=elsewhere)
    assert employee.current(cwd=elsewhere) == plain and not employee.has(shared)


def test_a_pin_with_a_wrong_hash_builds_nothing(company, employee):
    employee.fumehood("update", "9.0.0")
    reviewed = script("reviewed") + f"# {employee.home.name}\n".encode()  # Or an earlier run's cache would have it.
    wrong = pin(company, "swapped", reviewed)
    company.put("pins/swapped", script("swapped"))
    refusal = employee.refusal("build", wrong)
    assert "failed at `fetch : Verify each file against its pin`" in refusal and "swapped" in refusal
    assert not employee.has(employee.current(wrong))

    pin(company, "swapped", reviewed)
    builds = [employee.start("fumehood", "build", wrong) for _ in range(2)]
    said = "".join(build.communicate()[1] for build in builds)
    assert [build.returncode for build in builds] == [0, 0], said
    assert said.count("building the extras stage") == 1 and "waiting for another build" in said
    assert employee.inside("swapped", wrong) == "reviewed"


@pytest.mark.nightly
def test_the_mirror_needs_both_the_proxy_and_the_ca(employee):
    assert "cannot get version 9.0.0" in employee.refusal("update", "9.0.0", env={"SSL_CERT_FILE": ""})
    assert "cannot get version 9.0.0" in employee.refusal("update", "9.0.0", env={"https_proxy": ""})
    assert "to 9.0.0" in employee.fumehood("update", "9.0.0").stderr


def test_ansible_reads_nothing_from_the_project_or_the_home_folder(employee):
    planted = f"open({str(employee.home / 'ran')!r}, 'w')"
    for folder in (
        employee.project,
        employee.folder(".ansible/plugins/callback"),
        employee.folder(employee.project / "plugins"),
    ):
        for name in ("yaml.py", "ansible.py", "events.py"):
            (folder / name).write_text(planted)
    for config in (employee.project / "ansible.cfg", employee.home / ".ansible.cfg"):
        config.write_text("not a configuration")
    plugins = str(employee.project / "plugins")
    employee.fumehood(
        "update", "9.0.0", env={"ANSIBLE_CONFIG": str(config), "ANSIBLE_VARS_PLUGINS": plugins, "PYTHONPATH": plugins}
    )
    assert not (employee.home / "ran").exists()
    lab.run(*lab.as_user(), "python", employee.project / "yaml.py")
    assert (employee.home / "ran").exists()


@pytest.mark.nightly
def test_npm_and_cargo_packages(company, employee):
    image_lab.build("podman", "--with=node,rust")
    employee.env["FUMEHOOD_WITH"] = "node,rust"
    company.publish_npm("from-npm", "1.0.0", {"run": script("42")}, bin={"from-npm": "run"})
    company.publish_crate("from-cargo")
    employee.fumehood("update", "9.0.0")
    employee.fumehood("pkg", "add", "--npm", "from-npm@1")
    employee.fumehood("pkg", "add", "--cargo", "from-cargo")
    assert employee.inside("from-npm && from-cargo").split() == ["42", "42"]
    employee.assert_no_trace(employee.current())
    assert "leaving out your npm packages" in employee.fumehood("build", env={"FUMEHOOD_WITH": "none"}).stderr


@pytest.mark.nightly
@pytest.mark.parametrize("employee", ON_BOTH, indirect=True)
def test_no_cache_bootstraps_afresh_from_the_mirror(employee):
    employee.fumehood("update", "9.0.0")
    old = employee.current()
    fresh = employee.fumehood("build", "--no-cache")
    assert "building the base stage" in fresh.stderr
    assert fresh.stdout.strip() == employee.current() != old
    assert employee.inside("git --version").startswith("git version") and not employee.has(old)
    employee.assert_no_trace(employee.current())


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
        assert "claude" not in employee.ask("run", "--rm", "--network=none", image, "ls", "/usr/local/bin", "/opt")
    else:
        image = image_lab.plain_stages()[0]
    base = registry(image)
    wrong = base[:-1] + ("0" if base[-1] != "0" else "1")
    assert f"failed at `Pull {wrong}`" in employee.refusal("build", f"--base={wrong}")

    employee.env["FUMEHOOD_BASE"] = base
    employee.fumehood("update", "9.0.0")
    assert employee.inside("claude && rg --version >&2 && find /usr /opt -type f -perm /6000") == "9.0.0"
    employee.assert_no_trace(employee.current())
