"""Runs the tests in a fresh Debian 13 root: podman 5 with pasta, docker 26, and a newer Python, git and ssh."""

import os
import shutil
from pathlib import Path

from harness import lab

ROOT = Path("/var/tmp/fumehood-debian13")
_CA = "/etc/machine-ca.pem"
# Rootless engines refuse a chroot. With a process namespace of its own, all that it starts ends with it.
_ENTER = """
mount --bind . . && cd "$PWD"
mount -t proc proc proc && mount --rbind /sys sys && mount --rbind /dev dev && mount -t tmpfs none run
pivot_root . mnt && umount --lazy /mnt && cd /checkout
./bootstrap "$@"
exit $?
"""


def _make_root() -> None:
    if not (ROOT / "made").exists():
        shutil.rmtree(ROOT, ignore_errors=True)
        lab.run("mmdebstrap", "--quiet", "--variant=apt", "--include=python3,git,ca-certificates,mount", "trixie", ROOT)
        (ROOT / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")  # The lab starts the daemons.
        (ROOT / "usr/sbin/policy-rc.d").chmod(0o755)
        (ROOT / "made").touch()
    for name in ("etc/resolv.conf", "etc/hosts"):
        shutil.copyfile(f"/{name}", ROOT / name)


def run(*task: str) -> bool:
    """Whether `./bootstrap TASK` succeeds there, on a copy of this checkout. Its reports come back."""
    _make_root()
    copy, left_out = ROOT / "checkout", shutil.ignore_patterns(".venv", ".*_cache", "__pycache__", "reports")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(lab.CHECKOUT, copy, symlinks=True, ignore=left_out)
    env = {name: value for name, value in os.environ.items() if name in ("http_proxy", "https_proxy", "no_proxy")}
    env |= {"HOME": "/root", "PATH": "/usr/sbin:/usr/bin", "LANG": "C.UTF-8"}
    if bundle := os.environ.get("SSL_CERT_FILE"):
        shutil.copyfile(bundle, ROOT / _CA.lstrip("/"))
        env |= {"SSL_CERT_FILE": _CA, "PIP_CERT": _CA}
    apart = ["unshare", "--mount", "--pid", "--kill-child"]
    done = lab.run(*apart, "sh", "-ec", _ENTER, "sh", *task, cwd=ROOT, env=env, check=False)
    if (copy / "reports").exists():
        shutil.copytree(copy / "reports", lab.CHECKOUT / "reports/debian13", dirs_exist_ok=True)
    return done.returncode == 0
