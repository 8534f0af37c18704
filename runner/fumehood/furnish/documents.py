"""Reads and writes Claude Code's JSON documents."""

import io
import json
from pathlib import Path
from typing import Any

from fumehood.errors import UsageError
from fumehood.untrusted import Tree

LARGEST = 16 << 20
Document = dict[str, Any]


def parse(content: bytes, path: str | Path) -> Document:
    """One of the user's. Passing over a broken one would drop their deny rules unseen."""
    try:
        document = json.loads(content) if content.strip() else {}
        if not isinstance(document, dict):
            raise ValueError("expected an object")
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}", "correct it, or start with --no-import") from None
    return document


def encode(document: Document) -> bytes:
    return json.dumps(document, indent=2).encode() + b"\n"


def read_inside(tree: Tree, name: str) -> Document | None:
    """None if the sandbox has made it into something else."""
    if tree.stat(name) is None:
        return {}
    try:
        with tree.open(name) as file:
            return parse(file.read(LARGEST), name)
    except (OSError, UsageError):
        return None


def write_inside(tree: Tree, name: str, document: Document) -> None:
    tree.write(name, io.BytesIO(encode(document)))
