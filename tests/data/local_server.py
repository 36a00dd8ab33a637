"""A web server on loopback for tests, with the faults that real ones have."""

import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_off: bool = False
    """Promise the whole body, send half of it and hang up."""
    silent: bool = False
    """Say nothing until the client gives up."""


@contextmanager
def serve(answer):
    """Yield the address of a server whose replies are `answer(path, headers)`."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True
        timeout = 30

        def handle(self):
            with suppress(OSError):
                super().handle()

        def do_GET(self):
            reply = answer(self.path, self.headers)
            self.close_connection = reply.silent or reply.cut_off
            if reply.silent:
                self.rfile.read(1)
                return
            self.send_response(reply.status)
            for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut_off else reply.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
