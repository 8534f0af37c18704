"""Tells the build what Ansible is doing, as one JSON object a line."""

import json
from typing import Any

from ansible.plugins.callback import CallbackBase


def _output(result: Any) -> str:
    parts = [result, *(item for item in result.get("results", ()) if isinstance(item, dict))]
    return "\n".join(str(part[key]) for part in parts for key in ("stdout", "stderr", "msg") if part.get(key))


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "events"

    def _emit(self, **event: Any) -> None:
        self._display.display(json.dumps(event))

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._emit(task=task.get_name())

    def v2_runner_on_ok(self, result: Any) -> None:
        self._emit(output=_output(result.result), answer=result.result.get("answer"))

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._emit(output=_output(result.result), failed=not ignore_errors)

    v2_runner_on_unreachable = v2_runner_on_failed
