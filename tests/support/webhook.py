"""A web server on loopback that keeps what is posted to it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.waiting import wait_until

TOKEN = "s3cret-t0ken"


class Webhook:
    """Answers with `status`, and only while `answering` is set. Any GET has `page`."""

    def __init__(self, page=""):
        self.received = []
        self.fetched = []
        self.attempts = 0
        self.status = 200
        self.refuses = None
        """A word that earns a message the status 400."""
        self.answering = threading.Event()
        self.answering.set()
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                hook.attempts += 1
                hook.answering.wait()
                refused = hook.refuses and hook.refuses in body["title"] + body["message"]
                if (status := 400 if refused else hook.status) == 200:
                    hook.received.append(body)
                self.answer(status, self.path)

            def do_GET(self):
                hook.fetched.append(self.path)
                self.answer(hook.status, page)

            def answer(self, status, text):
                self.send_response(status)
                self.send_header("Content-Type", "text/html")
                self.send_header("Content-Length", str(len(text.encode())))
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"json://127.0.0.1:{self.port}/{TOKEN}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def titles(self, at_least=0):
        wait_until(lambda: len(self.received) >= at_least, f"{at_least} notices")
        return [notice["title"].removeprefix("Firedamp: ") for notice in self.received]
