"""A webhook and a mail server on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import StreamRequestHandler, ThreadingTCPServer

TOKEN = "s3cr3t-t0ken"


class _Server(ThreadingTCPServer):
    daemon_threads, block_on_close = True, False

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.address}/hook/{TOKEN}"
        self.taken, self.paths, self.status = [], [], 200
        self.may_answer = threading.Event()
        self.may_answer.set()


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status
        self.server.paths.append(self.path)
        self.server.may_answer.wait()
        if status == 200:
            self.server.taken.append(body)
        self.send_response(status)
        if 300 <= status < 400:
            self.send_header("Location", "/login")
        self.end_headers()

    def do_GET(self):
        """A login page."""
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class _Mail(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.taken.append(
                    email.message_from_bytes(data, policy=email.policy.default)
                )
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextmanager
def receiving(mail=False):
    with _Server(_Mail if mail else _Hook) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.may_answer.set()
        server.shutdown()
