"""Every pinned file, downloaded afresh and hashed by another program than the one that verifies it."""

import pytest

from fumehood.image.pins import files_of, load_pins
from fumehood.image.playbook import play, role_task
from harness.image_lab import PIN_ARCHES


@pytest.mark.timeout(600)
@pytest.mark.parametrize("arch", PIN_ARCHES)
def test_every_hash_matches_its_download(builder, fetcher, arch):
    pins = load_pins()
    # The conda client is unpacked for this machine, so its other wheel is fetched last.
    names = [name for name, pin in pins.items() if arch in pin["sha256"] and name != "rattler"]
    cache = f"{builder.folder}/empty-cache-{arch}"
    for batch in (names, ["rattler"]):
        variables = builder.fetch_variables(files_of(pins, batch, arch)) | {"fetch_cache": cache}
        play(builder.context, builder.log, "fetch", fetcher, [role_task("fetch")], **variables)

    expected = sorted({file.sha256 for file in files_of(pins, [*names, "rattler"], arch)})
    listing = builder.context.engine.run("exec", f"--workdir={cache}", fetcher, "sha256sum", *expected).stdout
    assert [line.split() for line in listing.splitlines()] == [[sha256, sha256] for sha256 in expected]
