import pytest

from fumehood.dirs import ROLES
from fumehood.errors import BuildError
from fumehood.image.pins import CONDA_CLIENT, PINS_FILE, File, files_of, load_pins, repinned
from fumehood.image.settings import TOOLCHAINS
from fumehood.image.stages import pin_names, toolchain_roles
from harness.image_pins import as_yaml, changes, moved

OLD, NEW = "ab" * 32, "cd" * 32


def test_every_pin_is_used_and_holds_no_address():
    roles = ["claude_code", *(role for name in TOOLCHAINS for role in toolchain_roles([name]))]
    assert set(load_pins()) == {*pin_names(roles), CONDA_CLIENT}
    assert "://" not in PINS_FILE.read_text()


def test_the_file_is_as_update_pins_would_write_it():
    pins = load_pins()
    files = {
        name: [file for arch in pin["sha256"] for file in files_of(pins, [name], arch)] for name, pin in pins.items()
    }
    assert as_yaml({name: repinned(pins[name], files[name]) for name in pins}) == PINS_FILE.read_text()


def test_every_role_has_an_argument_spec():
    assert [role.name for role in ROLES.iterdir() if not (role / "meta/argument_specs.yml").exists()] == ["pins.yml"]


@pytest.mark.parametrize("hashes", [{}, {"sha256": None}, {"sha256": {"amd64": ""}}, {"sha256": {"amd64": "../a"}}])
def test_a_version_without_hashes_is_an_error(hashes):
    good = {"registry": "pypi", "package": "a", "version": "1", "sha256": {"amd64": OLD}}
    bad = {"registry": "pypi", "package": "a", "version": "1", **hashes}
    assert files_of({"a": good}, ["a"], "amd64") == [File("a", "pypi", "a", "1", "amd64", "", OLD)]
    for pin in (bad, {**good, "needs": [bad]}):
        with pytest.raises(BuildError, match="the pin a has a version without a valid SHA256"):
            files_of({"a": pin}, ["a"], "amd64")


class Registry:
    """Stands in for a builder whose registry offers one version."""

    def __init__(self, version, sha256, *arches):
        self.offer, self.arches = {"version": version, "sha256": sha256}, arches

    def resolve(self, fetcher, wanted):
        (file,) = wanted
        return ([file._replace(**self.offer)], {}) if file.arch in self.arches else ([], {file.pin: "not there"})


def pinned(version, sha256, *arches):
    return {"a": {"registry": "npm", "package": "a", "version": version, "sha256": dict.fromkeys(arches, sha256)}}


def test_an_update_fills_in_an_architecture_and_never_drops_one():
    one, both = pinned("1", OLD, "amd64"), pinned("1", OLD, "amd64", "arm64")
    assert moved(Registry("1", OLD, "amd64", "arm64"), "", one) == both
    assert moved(Registry("2", NEW, "amd64"), "", one) == pinned("2", NEW, "amd64")
    assert moved(Registry("2", NEW, "amd64"), "", both) == both
    assert changes(one, both) == ["a: 1 (amd64) -> 1 (amd64, arm64)"] and changes(both, both) == []


def test_an_update_stops_when_a_pinned_file_has_changed():
    with pytest.raises(BuildError, match="a 1 for amd64 is no longer the file that was pinned"):
        moved(Registry("1", NEW, "amd64"), "", pinned("1", OLD, "amd64"))
