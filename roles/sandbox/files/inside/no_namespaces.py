"""Prints a seccomp filter that refuses new user namespaces. Docker's own profile does so; podman's does not.

In a namespace of its own the agent could shed its mounts, and then rename the folders that they hold in place.
"""

import errno
import sys

import seccomp  # type: ignore[import-not-found]

CLONE_NEWUSER = 0x10000000

rules = seccomp.SyscallFilter(seccomp.ALLOW)
for other in (
    (seccomp.Arch.X86, seccomp.Arch.X32) if seccomp.system_arch() == seccomp.Arch.X86_64 else (seccomp.Arch.ARM,)
):
    rules.add_arch(other)
for call in ("unshare", "clone"):
    rules.add_rule(seccomp.ERRNO(errno.EPERM), call, seccomp.Arg(0, seccomp.MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER))
# Its flags are out of a filter's sight. This answer makes callers fall back to clone.
rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
rules.export_bpf(sys.stdout)
