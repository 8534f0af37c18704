"""The built image, as a sandbox's user finds it: read-only, without capabilities, and here without a network."""

import json

import pytest

from fumehood.image.pins import files_of, load_pins
from fumehood.image.spec import host_arch
from fumehood.image.stages import pin_names, toolchain_roles
from harness import image_lab
from harness.image_lab import ARCH, ENGINE, FULL, output
from harness.image_tools import check_tool, tools_of

pytestmark = pytest.mark.timeout(900 if host_arch() == ARCH else 7200)


@pytest.fixture(scope="module")
def container(full_image):
    options = ["--network=none", "--read-only", "--tmpfs=/tmp:exec,mode=1777", "--security-opt=no-new-privileges"]
    name = output(*image_lab.client(ENGINE), "run", "--detach", *options, full_image, "sleep", "infinity")
    yield name
    output(*image_lab.client(ENGINE), "kill", name)
    output(*image_lab.client(ENGINE), "rm", "--force", name)


@pytest.fixture(scope="module")
def user(container):
    return image_lab.host_of(ENGINE, container)


@pytest.fixture(scope="module")
def root(container):
    return image_lab.host_of(ENGINE, container, user=None)


@pytest.mark.parametrize("name", tools_of(FULL))
def test_tool_is_as_pinned_and_works(user, name):
    check_tool(user, name, ARCH)


def test_image_is_labelled_with_its_architecture_and_inputs(full_image):
    (image,) = json.loads(output(*image_lab.client(ENGINE), "image", "inspect", full_image))
    assert image["Architecture"] == ARCH
    assert full_image.endswith(f":{image['Config']['Labels']['fumehood.inputs']}")


@pytest.mark.parametrize(
    ("leftover", "control"),
    [
        ("-type f -perm /6000", "chmod u+s /tmp/control/file"),
        ("-iname '*ansible*' ! -path '/opt/fumehood/*' ! -path '/usr/share/*'", "touch /tmp/control/AnsiballZ_ansible"),
        ("-name 'ssh_host_*'", "touch /tmp/control/ssh_host_rsa_key"),
        (r"\( -name build-ca -o -name build-ca.pem \)", "touch /tmp/control/build-ca.pem"),
        (r"\( -name '*.deb' -o -name '*_InRelease' -o -name _cacache -o -name .cache \)", "mkdir /tmp/control/.cache"),
    ],
    ids=["setuid files", "Ansible", "host keys", "the build's CA", "download caches"],
)
def test_nothing_is_left_of(root, leftover, control):
    root.check_output(f"rm -rf /tmp/control && mkdir /tmp/control && touch /tmp/control/file && {control}")
    (found,) = root.check_output(f"find / /tmp/control -xdev {leftover}").splitlines()
    assert found.startswith("/tmp/control/")


def test_no_file_has_capabilities(root):
    assert root.check_output("getcap -r /etc /opt /usr /var") == ""


def test_only_debians_certificate_authorities_are_trusted(root):
    trusted = root.check_output("cat /etc/ssl/certs/ca-certificates.crt").splitlines()
    assert set(trusted) == set(root.check_output("awk 1 /usr/share/ca-certificates/mozilla/*").splitlines())


def test_sbom_lists_every_package_and_pin(root):
    sbom = json.loads(root.check_output("cat /etc/fumehood/sbom.cdx.json"))
    assert (sbom["bomFormat"], sbom["specVersion"]) == ("CycloneDX", "1.6")
    debian = {(item["name"], item["version"]) for item in sbom["components"] if item["purl"].startswith("pkg:deb/")}
    installed = root.check_output("dpkg-query --show --showformat='${Package} ${Version}\\n'")
    assert debian == {tuple(line.split()) for line in installed.splitlines()}
    hashed = {(item["name"], item["hashes"][0]["content"]) for item in sbom["components"] if "hashes" in item}
    pinned = files_of(load_pins(), pin_names(["claude_code", *toolchain_roles(FULL)]), ARCH)
    assert hashed == {(file.package, file.sha256) for file in pinned}


def test_npm_runs_install_scripts_only_when_the_user_says_so(user):
    manifest = json.dumps({"name": "a", "version": "1.0.0", "scripts": {"postinstall": "touch ran"}})
    install = 'cd "$(mktemp -d)" && echo %s >package.json && echo %s >.npmrc && npm -s install --offline && ls'
    assert "ran" not in user.check_output(install, manifest, "audit=false").split()
    assert "ran" in user.check_output(install, manifest, "ignore-scripts=false").split()
