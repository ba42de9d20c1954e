"""The Messages API on loopback, answering from a script. It is the only fake in the suite."""

import json
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

OURS = (
    "You are given one source file",
    "long-term memory of a software project",
    "Answer that you are ready",
    "You advise an engineer",
)


def nothing(request):
    asked = json.dumps(request["system"])
    if "are ready" in asked:
        return json.dumps({"ready": True})
    return json.dumps({"proposals" if "You tidy" in asked else "candidates": []})


def tool(name, /, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def candidates(*found):
    return json.dumps({"candidates": list(found)})


class Stop(NamedTuple):
    """An answer that ends for this reason."""

    reason: str


class Error(NamedTuple):
    status: int
    message: str = "scripted failure"
    retry_after: str = ""


class Api:
    """A turn is text, a tool call, an HTTP status, or a function from the request to one of those.

    A list of tool calls is made at once. A script that has run out says "ok".
    """

    def __init__(self):
        self.url, self.headers = "", []
        self.script, self.requests = [], []  # The client's conversation.
        self.extractions, self.extraction_requests = [], []  # Our extractor's calls.
        # Conversations that run side by side: each has a mark in its first message, and a script.
        self.cast, self.heard = {}, {}

    def next_turn(self, request):
        if any(mark in json.dumps(request.get("system")) for mark in OURS):
            self.extraction_requests.append(request)
            turn = self.extractions.pop(0) if self.extractions else nothing
            turn = turn(request) if callable(turn) else turn
            # Through the client, structured output is a call of its one tool.
            is_call = request.get("tools") and isinstance(turn, str) and turn.startswith("{")
            return tool("StructuredOutput", **json.loads(turn)) if is_call else turn
        opening = json.dumps([request.get("system"), request["messages"][0]], ensure_ascii=False)
        mark = next((mark for mark in self.cast if mark in opening), None)
        (self.heard.setdefault(mark, []) if mark else self.requests).append(request)
        script = self.cast[mark] if mark else self.script
        turn = script.pop(0) if script else "ok"
        return turn(request) if callable(turn) else turn


@contextmanager
def serve():
    api = Api()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            api.headers.append(
                {"path": self.path} | {k.lower(): v for k, v in self.headers.items()}
            )
            if self.path.split("?")[0] != "/v1/messages":
                return self.reply(404, "{}")
            request = json.loads(body)
            turn = api.next_turn(request)
            turn = Error(turn) if isinstance(turn, int) else turn
            if isinstance(turn, Error):
                error = {"type": "error", "error": {"type": "api_error", "message": turn.message}}
                return self.reply(turn.status, json.dumps(error), retry_after=turn.retry_after)
            message = _message(turn, request["model"])
            if not request.get("stream"):
                return self.reply(200, json.dumps(message))
            events = (
                f"event: {k}\ndata: {json.dumps({'type': k, **v})}\n\n" for k, v in _events(message)
            )
            return self.reply(200, "".join(events), "text/event-stream")

        def reply(self, status, text, kind="application/json", retry_after=""):
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("content-type", kind)
                self.send_header("content-length", str(len(text.encode())))
                if retry_after:
                    self.send_header("retry-after", retry_after)
                self.end_headers()
                self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with running(Handler) as api.url:
        yield api


@contextmanager
def running(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _message(turn, model):
    if isinstance(turn, Stop):
        return _message("{", model) | {"stop_reason": turn.reason}
    is_text = isinstance(turn, str)
    calls = [] if is_text else turn if isinstance(turn, list) else [turn]
    blocks = [{**call, "id": f"toolu_{uuid.uuid4().hex}"} for call in calls]
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": turn}] if is_text else blocks,
        "stop_reason": "end_turn" if is_text else "tool_use",
        "stop_sequence": None,
        "usage": {"input_tokens": 1000, "output_tokens": 100},
    }


def _events(message):
    yield "message_start", {"message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield "content_block_start", {"index": index, "content_block": block | empty}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    yield (
        "message_delta",
        {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]},
    )
    yield "message_stop", {}
