"""The image on the host's clipboard."""

import subprocess
import sys
import threading
from contextlib import suppress

from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.keeper.door import Counter
from fumehood.keeper.service import Joining

LARGEST_IMAGE = 20 << 20
_TYPE = "image/png"
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_APPLE_START, _APPLE_END = "«data PNGf".encode(), "»\n".encode()
_PATIENCE_SECONDS = 10


def _reader(context: Context) -> list[str]:
    if sys.platform == "darwin":
        return ["osascript", "-e", "the clipboard as «class PNGf»"]
    readers = {
        "WAYLAND_DISPLAY": ["wl-paste", "--no-newline", "--type", _TYPE],
        "DISPLAY": ["xclip", "-selection", "clipboard", "-out", "-target", _TYPE],
    }
    usable = [argv for variable, argv in readers.items() if context.env.get(variable)]
    if not usable:
        raise UsageError("--clipboard finds no display", "start fumehood from your desktop, or drop --clipboard")
    if installed := [argv for argv in usable if context.programs.find(argv[0])]:
        return installed[0]
    raise UsageError(f"--clipboard needs {usable[0][0]}", "install wl-clipboard for Wayland, or xclip for X11")


def image_in(printed: bytes) -> bytes:
    """Some programs give their text whatever type is asked for, so only the content is believed."""
    if printed.startswith(_APPLE_START):
        with suppress(ValueError):
            printed = bytes.fromhex(printed.removeprefix(_APPLE_START).removesuffix(_APPLE_END).decode())
    if len(printed) > LARGEST_IMAGE:
        raise UsageError(f"what is on the clipboard is over {LARGEST_IMAGE >> 20} MiB")
    if not printed.startswith(_SIGNATURE):
        raise UsageError("there is no PNG image on the clipboard")
    return printed


class Clipboard(Counter):
    name = "clipboard"
    most_at_once = 4

    def join(self, session: Joining) -> None:
        _reader(session.context)
        super().join(session)

    def _image(self) -> bytes:
        argv = _reader(self.context)
        with self.context.programs.start(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as reader:
            assert reader.stdout
            deadline = threading.Timer(_PATIENCE_SECONDS, reader.kill)
            deadline.start()
            printed = reader.stdout.read(2 * LARGEST_IMAGE + 64)  # macOS prints it in hex.
            deadline.cancel()
            reader.kill()
        return image_in(printed)

    def reply(self, question: list[str]) -> tuple[str, bytes]:
        if question[0] not in ("TARGETS", _TYPE):
            raise UsageError(f"only {_TYPE} can be pasted from the host")
        image = self._image()
        return "", image if question[0] == _TYPE else f"{_TYPE}\n".encode()
