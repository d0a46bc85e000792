"""Runs a real client against a model that follows a script.

Usage: scripted_model.py SCRIPT LOG PROGRAM [ARGUMENTS], in an empty network namespace.

SCRIPT is a JSON list of the model's answers, in order. An answer is a text, or a list of a tool's
name and its input. LOG gets the body of each request that took an answer, one on a line.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8099


def anthropic_events(answer, number):
    if isinstance(answer, str):
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": answer}
    else:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": answer[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer[1])}

    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    reason = "end_turn" if isinstance(answer, str) else "tool_use"
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_events(answer, number):
    if isinstance(answer, str):
        content = [{"type": "output_text", "text": answer}]
        item = {"type": "message", "role": "assistant", "content": content}
    else:
        call = {"call_id": f"call_{number}", "name": answer[0], "input": answer[1]}
        item = {"type": "custom_tool_call", **call}

    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": {"id": f"item_{number}", **item}},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def gemini_events(answer, _number):
    if isinstance(answer, str):
        part = {"text": answer}
    else:
        part = {"functionCall": {"name": answer[0], "args": answer[1]}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


PROTOCOLS = {
    "/v1/messages": anthropic_events,
    "/v1/responses": openai_events,
    ":streamGenerateContent": gemini_events,
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.split("?")[0]
        events_of = next((events for end, events in PROTOCOLS.items() if path.endswith(end)), None)
        if events_of is None:
            return self.send_error(404)

        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events_of(*self.server.answer(body)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, script, log):
        super().__init__(("127.0.0.1", PORT), Model)
        self.answers = enumerate(script)
        self.log = log

    def answer(self, body):
        # A request that offers no tools is for something on the side, such as a title.
        if not body.get("tools") and "input" not in body:
            return "A title", "aside"
        print(json.dumps(body), file=self.log, flush=True)
        number, answer = next(self.answers, ("past_the_end", "The script has ended."))
        return answer, number


def raise_loopback():
    if [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))]:
        sys.exit("this is not an empty network namespace")
    set_flags, up = 0x8914, 1
    fcntl.ioctl(socket.socket(), set_flags, struct.pack("16sH14x", b"lo", up))


def main():
    raise_loopback()
    with open(sys.argv[1]) as script, open(sys.argv[2], "w") as log:
        server = Server(json.load(script), log)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sys.exit(subprocess.run(sys.argv[3:], timeout=180).returncode)


main()
