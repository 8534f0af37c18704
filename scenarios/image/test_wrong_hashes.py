"""The real fetch role, against the real registries, with hashes that are one digit off."""

import os

import pytest

from fumehood.errors import BuildError
from fumehood.image.containers import CACHE
from fumehood.image.pins import files_of, load_pins
from harness.image_lab import ARCH, PIN_ARCHES

pytestmark = pytest.mark.timeout(600)
PINS = load_pins()


def mistyped(file):
    """Each worker mistypes its own digit, as they share the cache, where the wrong hash names a file."""
    at, right = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")), file.sha256
    return file._replace(sha256=f"{right[:at]}{int(right[at], 16) ^ 1:x}{right[at + 1 :]}")


@pytest.fixture
def inside(builder, fetcher):
    builder.context.engine.run("exec", fetcher, "rm", "-rf", builder.folder)
    return lambda *argv: builder.context.engine.run("exec", fetcher, *argv, check=False)


def refusal(builder, fetcher, files):
    with pytest.raises(BuildError, match="failed at `fetch : Verify each file against its pin`") as refused:
        builder.fetch(fetcher, files)
    return refused.value.problem


@pytest.mark.parametrize(
    ("name", "arch"), [(name, arch) for arch in PIN_ARCHES for name, pin in PINS.items() if arch in pin["sha256"]]
)
def test_wrong_hash_fails_and_right_hash_passes(builder, fetcher, inside, name, arch):
    files = files_of(PINS, [name], arch)
    assert f"{name} (" in refusal(builder, fetcher, [mistyped(file) for file in files])
    log = builder.log.path.read_text()
    for file in files:
        assert f"{arch}) is pinned to SHA256 {mistyped(file).sha256}, but the file has {file.sha256}" in log
    assert inside("test", "-e", f"{builder.folder}/{name}").returncode == 1

    builder.fetch(fetcher, files)
    assert inside("cat", f"{builder.folder}/{name}/.sha256").stdout.split() == [file.sha256 for file in files]


def test_one_wrong_dependency_stops_the_whole_pin(builder, fetcher, inside):
    *others, last = files_of(PINS, ["poetry"], ARCH)
    assert f"poetry ({last.package} " in refusal(builder, fetcher, [*others, mistyped(last)])
    assert inside("test", "-e", f"{builder.folder}/poetry").returncode == 1


def test_a_file_that_changed_in_the_cache_is_refused_then_replaced(builder, fetcher, inside):
    # The conda client's wheel for the other architecture: no build that runs meanwhile needs it.
    (file,) = files_of(PINS, ["rattler"], "arm64" if builder.context.engine.arch == "amd64" else "amd64")
    assert inside("sh", "-c", f"echo tampered >{CACHE}/{file.sha256}").returncode == 0
    assert "rattler (" in refusal(builder, fetcher, [file])
    assert inside("test", "-e", f"{builder.folder}/rattler").returncode == 1

    builder.fetch(fetcher, [file])
    assert inside("sha256sum", f"{CACHE}/{file.sha256}").stdout.startswith(file.sha256)
