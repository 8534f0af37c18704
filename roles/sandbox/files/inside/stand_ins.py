#!/usr/bin/python3 -I
"""Stands in for xdg-open, xclip and git's gpg, by the name that it is called with.

It has no privilege: it asks the keeper, in one line of JSON. The answer is a line of JSON, then any content.
"""

import base64
import itertools
import json
import os
import socket
import sys

RUNTIME = "/run/fumehood"
PUBLIC_KEY = "/etc/fumehood/host/gpg/key.gpg"


def ask(door: str, *question: str, closed: str) -> None:
    with socket.socket(socket.AF_UNIX) as keeper, keeper.makefile("rb") as answer:
        try:
            keeper.connect(f"{RUNTIME}/{door}")
            keeper.sendall(json.dumps(question).encode() + b"\n")
            status, remark = json.loads(answer.readline())
        except (OSError, ValueError):
            sys.exit(f"fumehood: {closed}")
        sys.stderr.write(remark)
        sys.stdout.buffer.write(answer.read())
        sys.exit(status)


def xdg_open(words: list[str]) -> None:
    if len(words) != 1:
        sys.exit("usage: xdg-open URL")
    ask("browser", words[0], closed="the host's browser is not available. Show the user the address.")


def xclip(words: list[str]) -> None:
    targets = [value for option, value in itertools.pairwise(words) if option in ("-t", "-target")]
    if targets and {"-o", "-out"} & set(words) and os.path.exists(f"{RUNTIME}/clipboard"):
        ask("clipboard", targets[-1], closed="the clipboard is closed")
    if os.path.exists("/usr/bin/xclip"):
        os.execv("/usr/bin/xclip", ["xclip", *words])
    sys.exit("fumehood: only images can be pasted from the host, and only with `fumehood --clipboard`")


def gpg(words: list[str]) -> None:
    if words[-2:-1] == ["-bsau"]:
        content = base64.b64encode(sys.stdin.buffer.read()).decode()
        ask("gpg", words[-1], content, closed="not signed: it is over 128 KiB, or `fumehood --gpg` was not given")
    os.execv("/usr/bin/gpg", ["gpg", "--no-autostart", "--keyring", PUBLIC_KEY, *words])


if __name__ == "__main__":
    {"xdg-open": xdg_open, "xclip": xclip, "fumehood-gpg": gpg}[os.path.basename(sys.argv[0])](sys.argv[1:])
