"""Lays each pin out as it will be under /opt/fumehood, without running anything from it."""

import shutil
import sys
import sysconfig
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ansible.module_utils.pin_step import FetchError, File, Step, perform, run
from installer import install
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile

TAR = ("tar", "--extract", "--no-same-owner", "--no-same-permissions")


def unpack_npm(file: File, archive: Path, tree: Path) -> None:
    run(*TAR, "--use-compress-program=igzip", "--strip-components=1", "--file", archive, "--directory", tree)


def unpack_conda(file: File, archive: Path, tree: Path) -> None:
    if file.build.endswith(".tar.bz2"):
        with tarfile.open(archive) as old_format:
            old_format.extractall(tree, filter="data")
        return
    with zipfile.ZipFile(archive) as outer:
        (inner,) = (name for name in outer.namelist() if name.startswith("pkg-"))
        run(*TAR, "--zstd", "--directory", tree, input=outer.read(inner))


def unpack_wheel(file: File, archive: Path, tree: Path) -> None:
    """Into a virtual environment. The image has the same Python as this container, whatever its architecture."""
    if not (tree / "bin").exists():
        (tree / "bin").mkdir()
        (tree / "bin/python").symlink_to("/usr/bin/python3")
        (tree / "pyvenv.cfg").write_text("home = /usr/bin\ninclude-system-site-packages = false\n")
    scheme = sysconfig.get_paths("venv", vars={"base": str(tree), "platbase": str(tree)})
    interpreter = f"/opt/fumehood/{file.pin}/bin/python"
    destination = SchemeDictionaryDestination({**scheme, "headers": f"{tree}/include"}, interpreter, "posix")
    with zipfile.ZipFile(archive) as wheel:
        (info,) = {name.split("/")[0] for name in wheel.namelist() if name.split("/")[0].endswith(".dist-info")}
        wheel.filename = info.removesuffix(".dist-info") + "-py3-none-any.whl"  # The cache keeps no names.
        install(WheelFile(wheel), destination, {})


def unpack_program(file: File, archive: Path, tree: Path) -> None:
    """A program, or an archive that holds one with the pin's name. `.command` leads to it."""
    name = file.pin.removeprefix("user-")
    with archive.open("rb") as content:
        is_program = content.read(4).startswith((b"\x7fELF", b"#!"))
    if is_program:
        shutil.copyfile(archive, tree / name)
    elif zipfile.is_zipfile(archive):
        shutil.unpack_archive(archive, tree, "zip")
    else:
        run(*TAR, "--file", archive, "--directory", tree)
    programs = [path for path in tree.rglob(name) if path.is_file() and path.resolve().is_relative_to(tree)]
    if not programs:
        raise FetchError(f"the archive of the pin {name} holds no file named {name}")
    program = min(programs, key=lambda path: (path.parent.name != "bin", len(path.parts), path))
    program.chmod(0o755)
    (tree / ".command").symlink_to(program.relative_to(tree))


UNPACKERS = {"npm": unpack_npm, "conda-forge": unpack_conda, "pypi": unpack_wheel, "url": unpack_program}


def unpack(step: Step) -> dict[str, Any]:
    def unpack_pin(name: str) -> bool:
        files = [file for file in step.files if file.pin == name]
        tree = step.folder / name
        receipt, hashes = tree / ".sha256", "".join(f"{file.sha256}\n" for file in files)
        if receipt.exists() and receipt.read_text() == hashes:
            return False
        shutil.rmtree(tree, ignore_errors=True)
        tree.mkdir()
        for file in files:
            UNPACKERS[file.registry](file, step.cache / file.sha256, tree)
        if files[0].registry == "pypi":  # The sandbox's user cannot write bytecode there.
            run(sys.executable, "-m", "compileall", "-qq", "-s", step.folder, "-p", "/opt/fumehood", tree)
        run("chmod", "-R", "a+rX,go-w,ug-s", tree)
        receipt.write_text(hashes)
        return True

    with ThreadPoolExecutor() as pool:
        return {"changed": any(list(pool.map(unpack_pin, {file.pin for file in step.files})))}


if __name__ == "__main__":
    perform(unpack)
