"""A webhook on loopback, as a fixture for the tests of notifications."""

import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, message = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.paths.append(self.path)
        server.is_responsive.wait()
        if is_accepted := len(server.paths) > server.failure_count:
            server.messages.append(message)
        self.send_response_only(200 if is_accepted else 503)
        self.end_headers()


@pytest.fixture
def start_webhook():
    def start(failure_count=0, is_stalled=False):
        """Return a loopback server with its Apprise `url`, all requested `paths` and the accepted `messages`."""
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), WebhookHandler))
        server.url, server.paths, server.messages = f"json://127.0.0.1:{server.server_port}", [], []
        server.failure_count, server.is_responsive = failure_count, threading.Event()
        if not is_stalled:
            server.is_responsive.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        stack.callback(server.is_responsive.set)
        return server

    with ExitStack() as stack:
        yield start
