"""Writes the seccomp filters that the init loads, beside this file. Runs when the image is built."""

import errno
import os
from pathlib import Path

import seccomp  # type: ignore[import-not-found]

CLONE_NEWUSER = 0x10000000
OTHER_ARCHITECTURES = {
    "x86_64": (seccomp.Arch.X86, seccomp.Arch.X32),
    "aarch64": (seccomp.Arch.ARM,),
}


def write(name: str, *refusals: tuple[object, ...]) -> None:
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for other in OTHER_ARCHITECTURES[os.uname().machine]:
        rules.add_arch(other)
    for error, *call in refusals:
        rules.add_rule(seccomp.ERRNO(error), *call)
    with open(Path(__file__).with_name(f"{name}.bpf"), "wb") as file:
        rules.export_bpf(file)


# In a user namespace the agent could shed its mounts, and then rename the folders that they hold in place. Docker's own
# profile refuses one; podman's does not. No filter can see clone3's flags, and ENOSYS makes callers fall back to clone.
new_user = seccomp.Arg(0, seccomp.MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER)
write("no_namespaces", (errno.EPERM, "unshare", new_user), (errno.EPERM, "clone", new_user), (errno.ENOSYS, "clone3"))
# sshd clears its groups if it can, and those that a rootless engine left in place could never be named again.
write("keep_groups", (errno.EPERM, "setgroups", seccomp.Arg(0, seccomp.EQ, 0)))
