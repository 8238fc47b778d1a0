"""A small OpenAI-compatible server on loopback, which can be told to misbehave."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from mosaic.testing import ANALYSIS

REPLY = "That sounds hard. What happened next?"


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.fault = None  # an HTTP status, "hang" or "cut"
        self.error = None  # the body that goes with the status
        self.error_headers = {}
        self.analysis = ANALYSIS
        self.reply = REPLY
        self.finish = "stop"
        self.usage_in_each_chunk = False
        self.before_answer = lambda body: None  # it may wait, or give a fault
        self.listed = {}  # what `/models` says of the model, besides its id
        self.listings = 0
        self.requests = []
        self.keys = []
        self.heads = []  # the address and headers of each request
        self.closing = threading.Event()

    @property
    def prompt(self):
        """The text of the last request."""
        return "\n".join(message["content"] for message in self.requests[-1]["messages"])

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.listings += 1
        self.server.heads.append((self.path, self.headers))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        models = [{"id": "other", "max_model_len": 999}, {"id": "test-model", **self.server.listed}]
        self.wfile.write(json.dumps({"object": "list", "data": models}).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.keys.append(self.headers["Authorization"])
        self.server.heads.append((self.path, self.headers))
        fault = self.server.before_answer(body) or self.server.fault
        if fault == "hang":
            self.server.closing.wait(30)
            return
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("Content-Type", "text/event-stream")
        for name, value in self.server.error_headers.items() if fault else ():
            self.send_header(name, value)
        self.end_headers()
        if isinstance(fault, int):
            self.wfile.write(json.dumps({"error": self.server.error}).encode())
            return
        analysing = "JSON" in body["messages"][0]["content"]
        text = self.server.analysis if analysing else self.server.reply
        usage = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
        counted = {"usage": usage} if self.server.usage_in_each_chunk else {}
        self.event({"role": "assistant"})
        if isinstance(text, dict):
            self.event(text)
            text = ""
        for start in range(0, 10 if fault == "cut" else len(text), 5):
            self.event({"content": text[start : start + 5]}, **counted)
        if fault != "cut":
            self.event({}, "stop" if analysing else self.server.finish, usage=usage)
            self.wfile.write(b"data: [DONE]\n\n")

    def event(self, delta, finish=None, **more):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        self.wfile.write(
            f"data: {json.dumps({'id': 'c', 'choices': [choice], **more})}\n\n".encode()
        )

    def log_message(self, *_):
        pass
