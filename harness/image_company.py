"""Stocks and starts the mirror of `image_mirror`, and runs fumehood on the sealed workstation behind it."""

import base64
import hashlib
import io
import json
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from fumehood.image.containers import build_container
from fumehood.image.pins import CLAUDE, for_arch, load_pins
from fumehood.image.spec import host_arch
from harness import image_lab, lab
from harness.image_mirror import HOST, MIRROR_LOGIN, PROXY_LOGIN

URL = f"https://{MIRROR_LOGIN}@{HOST}"
SECRETS = [login.partition(":")[2] for login in (MIRROR_LOGIN, PROXY_LOGIN)]

# Copies Debian's signed indexes, and the packages that are installed or named, laid out as in the archive.
_COPY_DEBIAN = r"""
mkdir /tmp/out /tmp/debs && cd /tmp/debs
apt-get -qq -o Acquire::GzipIndexes=false update >&2
for list in /var/lib/apt/lists/*_dists_*; do
  path=$(echo "${list##*/}" | cut -d_ -f2- | tr _ /) && install -D "$list" "/tmp/out/$path"
done
packages="$(dpkg-query --show --showformat='${Package} ') $*"
apt-get -qq --print-uris download $packages >/tmp/addresses
apt-get -qq -o APT::Sandbox::User=root download $packages >&2
while read -r address name _; do
  install -D "$name" "/tmp/out/$(echo "$address" | tr -d "'" | cut -d/ -f4- | sed 's/%2b/+/g; s/%7e/~/g')"
done </tmp/addresses
tar -cC /tmp/out .
"""


def script(text: str) -> bytes:
    return f"#!/bin/sh\necho {text}\n".encode()


def tarball(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


class Company(NamedTuple):
    folder: Path
    proxy_port: int

    @property
    def env(self) -> dict[str, str]:
        mirrors = {"APT": "debian", "NPM": "npm", "PIP": "simple", "CARGO": "crates"}
        return {
            "https_proxy": f"http://{PROXY_LOGIN}@{lab.ROUTER_V4}:{self.proxy_port}",
            "SSL_CERT_FILE": str(self.folder / "ca.pem"),
            **{f"FUMEHOOD_{kind}_MIRROR": f"{URL}/{path}" for kind, path in mirrors.items()},
        }

    @property
    def traces(self) -> list[str]:
        """What must be nowhere in an image."""
        encoded = base64.b64encode(MIRROR_LOGIN.encode()).decode()
        return [*SECRETS, HOST, encoded, (self.folder / "ca.pem").read_text().splitlines()[3]]

    def put(self, path: str, content: bytes) -> str:
        file = self.folder / "files" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        return f"https://{HOST}/{path}"

    def publish_npm(self, name: str, version: str, files: dict[str, bytes], *, lie: bool = False, **fields) -> None:
        manifest = {"name": name, "version": version, **fields}
        files = {**files, "package.json": json.dumps(manifest).encode()}
        archive = tarball({f"package/{path}": content for path, content in files.items()})
        digest = base64.b64encode(hashlib.sha512(archive + b"!" * lie).digest()).decode()
        dist = {"tarball": self.put(f"npm/{name}/-/{version}.tgz", archive), "integrity": f"sha512-{digest}"}
        index = {"name": name, "dist-tags": {"latest": version}, "versions": {version: {**manifest, "dist": dist}}}
        self.put(f"npm/{name}/index.json", json.dumps({**index, "time": {version: "2020-01-01T00:00:00Z"}}).encode())

    def publish_claude(self, version: str, *, lie: bool = False) -> str:
        name = for_arch(load_pins()[CLAUDE]["package"], host_arch())
        self.publish_npm(name, version, {"claude": script(version)}, lie=lie)
        return version

    def publish_wheel(self, name: str) -> None:
        self.put(f"simple/{name}/{name}-1.0-py3-none-any.whl", wheel(name))
        self.put(f"simple/{name}/index.html", f'<a href="{name}-1.0-py3-none-any.whl">wheel</a>'.encode())

    def publish_crate(self, name: str) -> None:
        manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'.encode()
        source = b'fn main() { println!("42") }'
        crate = tarball({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/main.rs": source})
        entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
        self.put("crates/config.json", json.dumps({"dl": f"{URL}/crates/files"}).encode())
        self.put(f"crates/{name[:2]}/{name[2:4]}/{name}", json.dumps(entry).encode())
        self.put(f"crates/files/{name}/1.0.0/download", crate)


def wheel(name: str) -> bytes:
    """With a command of the same name, which prints 42."""
    info = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        "RECORD": "",
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(f"{name}.py", "def main(): print(42)")
        for file, text in info.items():
            archive.writestr(f"{name}-1.0.dist-info/{file}", text)
    return buffer.getvalue()


def _make_certificates(folder: Path) -> None:
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    ca = ["-subj", "/CN=Test CA", "-addext", "keyUsage=keyCertSign"]
    server = ["-subj", f"/CN={HOST}", "-CA", "ca.pem", "-CAkey", "ca.key"]
    server += ["-addext", f"subjectAltName=DNS:{HOST}", "-addext", "basicConstraints=CA:FALSE"]
    for name, options in (("ca", ca), ("server", server)):
        image_lab.output(*new, *options, "-keyout", f"{name}.key", "-out", f"{name}.pem", cwd=folder)


def _copy_debian(files: Path) -> None:
    """Enough for a whole build without toolchains, and `tree`."""
    files.mkdir()
    for image in image_lab.plain_stages()[1:]:
        with build_container(image_lab.online_builder("podman").context, image) as container:
            proxy = [f"--env={name}" for name in ("http_proxy", "no_proxy")]
            copy = [*image_lab.client("podman"), "exec", *proxy, container, "sh", "-ec", _COPY_DEBIAN, "sh", "tree"]
            with subprocess.Popen(copy, stdout=subprocess.PIPE) as copying:
                lab.run("tar", "-xC", files, stdin=copying.stdout)
            assert copying.returncode == 0


@contextmanager
def company(folder: Path) -> Iterator[Company]:
    _make_certificates(folder)
    _copy_debian(folder / "files")
    serve = [*lab.enter("world", lab.CHECKOUT), sys.executable, "-m", "harness.image_mirror", str(folder)]
    with (
        open(folder / "requests.log", "w") as log,
        subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as server,
    ):
        yield Company(folder, int(server.stdout.readline()))
