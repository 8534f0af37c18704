"""Each registry through its own client, which knows the address and honours a mirror."""

import asyncio
import base64
import json
import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ansible.module_utils.pin_step import FetchError, File, run


class Published(NamedTuple):
    """A file, and the digest that its publisher gives for it."""

    file: File
    algorithm: str
    digest: str


class Registry:
    def __init__(self, clients: Path) -> None:
        self.clients = clients

    def download(self, files: list[File], folder: Path) -> list[Path]:
        """Save files of one architecture in an empty folder, and return their paths in the same order."""
        raise NotImplementedError

    def resolve(self, wanted: File) -> list[Published]:
        """The newest file that `wanted.version` allows, followed by the files that it needs."""
        raise NotImplementedError


class Url(Registry):
    def download(self, files: list[File], folder: Path) -> list[Path]:
        return [self.save(self.address(file), folder / str(number)) for number, file in enumerate(files)]

    def address(self, file: File) -> str:
        return file.package

    def save(self, url: str, path: Path) -> Path:
        # The address may hold a password, so it stays off the command line.
        options = ("--fail", "--silent", "--show-error", "--location", "--globoff", "--retry", "2")
        run("curl", *options, "--output", path, "--config", "-", input=f"url = {json.dumps(url)}".encode())
        return path


class Npm(Url):
    def _view(self, file: File, *fields: str) -> Any:
        return json.loads(run("npm", "view", "--json", "--", f"{file.package}@{file.version}", *fields) or "[]")

    def address(self, file: File) -> str:
        # `npm pack` would find and save the file too, but then unpacks it, unverified, to list it.
        found = self._view(file, "dist.tarball")
        if not isinstance(found, str):
            raise FetchError(f"npm has no {file}")
        address, mirror = urlsplit(found), urlsplit(os.environ.get("NPM_CONFIG_REGISTRY", ""))
        if (address.scheme, address.hostname, address.port) == (mirror.scheme, mirror.hostname, mirror.port):
            address = address._replace(netloc=mirror.netloc)  # With the mirror's login.
        return address.geturl()

    def resolve(self, wanted: File) -> list[Published]:
        found = self._view(wanted._replace(version=wanted.version or "latest"), "version", "dist.integrity")
        if not found:
            raise FetchError(f"npm has no {wanted}")
        releases = found if isinstance(found, list) else [found]
        newest = max(releases, key=lambda release: [int(part) for part in re.findall(r"\d+", release["version"])])
        algorithm, _, digest = newest["dist.integrity"].partition("-")
        return [Published(wanted._replace(version=newest["version"]), algorithm, base64.b64decode(digest).hex())]


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Pypi(Registry):
    def _pip(self, command: str, arch: str, *words: str | Path) -> bytes:
        machine = {"amd64": "x86_64", "arm64": "aarch64"}[arch]
        glibcs = [*(f"_2_{minor}" for minor in range(41, 16, -1)), "2014"]
        platforms = [f"--platform=manylinux{glibc}_{machine}" for glibc in glibcs]
        return run("pip", command, "--quiet", "--no-cache-dir", "--only-binary=:all:", *platforms, *words)

    def download(self, files: list[File], folder: Path) -> list[Path]:
        wanted = [f"{file.package}=={file.version}" for file in files]
        self._pip("download", files[0].arch, "--no-deps", "--dest", folder, *wanted)
        wheels = {_canonical(path.name.partition("-")[0]): path for path in folder.iterdir()}
        return [wheels[file.package] for file in files]

    def resolve(self, wanted: File) -> list[Published]:
        asked = f"{wanted.package}=={wanted.version}" if wanted.version else wanted.package
        report = self._pip("install", wanted.arch, "--dry-run", "--ignore-installed", "--target=.", "--report=-", asked)
        return [
            Published(
                wanted._replace(package=_canonical(item["metadata"]["name"]), version=item["metadata"]["version"]),
                "sha256",
                item["download_info"]["archive_info"]["hashes"]["sha256"],
            )
            for item in sorted(json.loads(report)["install"], key=lambda item: not item["requested"])
        ]


class Conda(Url):
    def _client(self) -> Any:
        sys.path += map(str, self.clients.glob("rattler/lib/python*/site-packages"))
        import rattler

        return rattler

    def _channel(self) -> Any:
        return self._client().Channel(os.environ.get("CONDA_MIRROR") or "conda-forge")

    def address(self, file: File) -> str:
        return f"{self._channel().base_url}{file.build}"

    def resolve(self, wanted: File) -> list[Published]:
        rattler = self._client()
        system = [
            rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
            for name, version in (("__glibc", "2.41"), ("__unix", "0"), ("__linux", "5"))
        ]
        is_exact = wanted.version[:1].isdigit() and "*" not in wanted.version
        solving = rattler.solve(
            [self._channel()],
            [f"{wanted.package} {'==' * is_exact}{wanted.version or '*'}"],
            platforms=[{"amd64": "linux-64", "arm64": "linux-aarch64"}[wanted.arch], "noarch"],
            virtual_packages=system,
        )
        try:
            records = asyncio.run(solving)
        except Exception as error:  # The client's errors share no narrower class.
            raise FetchError(f"conda-forge has no {wanted}: {error}") from error
        return [
            Published(
                wanted._replace(
                    package=record.name.normalized,
                    version=str(record.version),
                    build=f"{record.subdir}/{record.file_name}",
                ),
                "sha256",
                record.sha256.hex(),
            )
            for record in sorted(records, key=lambda record: record.name.normalized != wanted.package)
        ]


REGISTRIES: dict[str, type[Registry]] = {"url": Url, "npm": Npm, "pypi": Pypi, "conda-forge": Conda}
