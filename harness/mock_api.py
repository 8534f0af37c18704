"""Stands in for the Messages API, so that the real Claude Code makes real tool calls.

A prompt line `CALL {"name": ..., "input": ...}` asks for one tool call; `prompt()` writes such lines. When all have
been made, the answer is a JSON report of what the API saw: the credential, the tools' results and, if the prompt
says REPEAT, the text that it was sent.
"""

import json
import uuid
from http.server import BaseHTTPRequestHandler

MARK = "CALL "


def prompt(*calls: tuple[str, dict]) -> str:
    return "\n".join(["Do these."] + [MARK + json.dumps({"name": name, "input": given}) for name, given in calls])


def _parts(content) -> list[dict]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _text(content) -> str:
    return "\n".join(part.get("text", "") for part in _parts(content))


def _answer(request: dict, credential: str) -> dict:
    said = [
        part for message in request["messages"] if message["role"] != "assistant" for part in _parts(message["content"])
    ]
    heard = _text(said)
    calls = [json.loads(line.removeprefix(MARK)) for line in heard.splitlines() if line.startswith(MARK + "{")]
    results = [_text(part.get("content")) for part in said if part["type"] == "tool_result"]
    if request.get("tools") and len(results) < len(calls):
        return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", **calls[len(results)]}
    report = {"credential": credential, "model": request["model"], "results": results}
    if "REPEAT" in heard:
        report["heard"] = _text(request.get("system")) + heard
    return {"type": "text", "text": json.dumps(report)}


def _events(message: dict) -> list[dict]:
    part = message["content"][0]
    if part["type"] == "tool_use":
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(part["input"])}
    else:
        empty, delta = {"text": ""}, {"type": "text_delta", "text": part["text"]}
    return [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": part | empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]},
        {"type": "message_stop"},
    ]


class Api(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def reply(self, status: int, body: str, kind: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body.encode())

    def do_GET(self) -> None:
        self.reply(404, json.dumps({"type": "error", "error": {"type": "not_found_error", "message": self.path}}))

    do_HEAD = do_GET

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.partition("?")[0].endswith("/v1/messages"):
            self.converse(json.loads(body))
        else:
            self.do_GET()

    def converse(self, request: dict) -> None:
        part = _answer(request, self.headers.get("X-Api-Key") or self.headers.get("Authorization", ""))
        message = {
            "type": "message",
            "id": f"msg_{uuid.uuid4().hex}",
            "role": "assistant",
            "model": request["model"],
            "content": [part],
            "stop_reason": "end_turn" if part["type"] == "text" else "tool_use",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        if request.get("stream"):
            stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(message))
            self.reply(200, stream, "text/event-stream")
        else:
            self.reply(200, json.dumps(message))

    def log_message(self, *args) -> None:
        pass
