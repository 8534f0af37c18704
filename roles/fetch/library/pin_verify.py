"""Fails unless every file has its pinned hash, whether it was just downloaded or came from the cache."""

from typing import Any

from ansible.module_utils.pin_step import FetchError, Step, hash_of, perform


def verify(step: Step) -> dict[str, Any]:
    found = {file: hash_of(step.cache / file.sha256) for file in step.files}
    wrong = [file for file in step.files if found[file] != file.sha256]
    for file in wrong:
        (step.cache / file.sha256).unlink(missing_ok=True)
    if wrong:
        lines = [f"{file} is pinned to SHA256 {file.sha256}, but the file has {found[file]}" for file in wrong]
        raise FetchError("\n".join([*lines, "Nothing was installed, and the next build downloads it afresh."]))
    return {"changed": False}


if __name__ == "__main__":
    perform(verify)
