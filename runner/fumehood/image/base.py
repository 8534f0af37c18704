"""The first layer: Debian 13, bootstrapped from its signed archive or pulled by digest."""

import hashlib
import io
import json
import tarfile
import tempfile
from datetime import UTC, datetime
from typing import IO

from fumehood.context import Context
from fumehood.errors import BuildError
from fumehood.image.downloads import download_variables
from fumehood.image.log import Log
from fumehood.image.stages import DEBIAN, Stage

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# mmdebstrap writes Debian's own address. A mirror stands in for it only while it runs.
_BORROW = r"""
cp "$1/etc/apt/sources.list" "$1/sources.list"
[ -z "$APT_MIRROR" ] || perl -pi -e 's{https?://[^/]+/debian}{$ENV{APT_MIRROR}}' "$1/etc/apt/sources.list"
[ -z "$SSL_CERT_FILE" ] || echo "Acquire::https::CaInfo \"$SSL_CERT_FILE\";" >"$1/etc/apt/apt.conf.d/build-ca"
"""
_RETURN = r"""
mv "$1/sources.list" "$1/etc/apt/sources.list"
rm -rf "$1/etc/apt/apt.conf.d/build-ca" "$1/etc/resolv.conf" "$1/etc/hostname" "$1"/var/lib/apt/lists/*_*
rm -rf "$1"/usr/share/info/* "$1"/usr/share/locale/*/LC_MESSAGES "$1"/usr/share/man/*/*
find "$1/usr/share/doc" -type f ! -name copyright -delete
"""


def make_base(context: Context, source: str, stage: Stage, log: Log) -> None:
    can_bootstrap = context.programs.find("mmdebstrap") is not None
    if source == "bootstrap" and not can_bootstrap:
        raise BuildError("`base` is bootstrap, but mmdebstrap is not installed", "install it, or pass --base pull")
    if source in ("auto", "bootstrap") and can_bootstrap:
        _bootstrap(context, stage, log)
    else:
        _pull(context, DEBIAN if source in ("auto", "pull") else source, stage, log)


def _bootstrap(context: Context, stage: Stage, log: Log) -> None:
    command = [
        "mmdebstrap",
        "--variant=apt",
        "--format=tar",
        f"--architectures={stage.arch}",
        f"--setup-hook={_BORROW}",
        f"--customize-hook={_RETURN}",
        "trixie",
        "-",
    ]
    # It works under other user ids, which cannot enter a private TMPDIR.
    env = {**download_variables(context), "TMPDIR": "/tmp"}
    with tempfile.TemporaryFile() as layer, tempfile.TemporaryFile() as image:
        log.judge("base", "Bootstrap Debian", context.programs.run(command, stdout=layer, env=env))
        _wrap(layer, stage, image)
        image.seek(0)
        log.judge("base", "Load Debian", context.engine.run("load", stdin=image, check=False))


def _wrap(layer: io.BufferedRandom, stage: Stage, image: IO[bytes]) -> None:
    """Write an image archive of one layer. `docker import` would label it with the host's architecture."""
    layer.seek(0)
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.file_digest(layer, 'sha256').hexdigest()}"]}
    created = datetime.now(UTC).isoformat()
    config = {"architecture": stage.arch, "os": "linux", "created": created, "rootfs": rootfs}
    documents = {
        "config.json": {**config, "config": {"Env": [f"PATH={_PATH}"]}, "history": [{"created": created}]},
        "manifest.json": [{"Config": "config.json", "RepoTags": [stage.ref], "Layers": ["layer.tar"]}],
    }
    members = {name: io.BytesIO(json.dumps(document).encode()) for name, document in documents.items()}
    with tarfile.open(fileobj=image, mode="w") as archive:
        for name, content in {**members, "layer.tar": layer}.items():
            member = tarfile.TarInfo(name)
            member.size = content.seek(0, io.SEEK_END)
            content.seek(0)
            archive.addfile(member, content)


def _pull(context: Context, image: str, stage: Stage, log: Log) -> None:
    engine = context.engine
    log.judge("base", f"Pull {image}", engine.run("pull", f"--platform=linux/{stage.arch}", image, check=False))
    engine.run("tag", image, stage.ref)
    engine.run("rmi", image, check=False)  # Only the name goes. Docker would not let it lead to a second architecture.
