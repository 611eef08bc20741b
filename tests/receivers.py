"""Stand-ins for the services that alerts are sent to, on loopback."""

import email
import email.policy
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Served:
    def __enter__(self):
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Webhook(_Served):
    """Takes Apprise's JSON. `answer` gives the status for a payload, and may take its time."""

    def __init__(self, answer=lambda payload: 200):
        self.answer, self.accepted, self.attempts = answer, [], 0
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                webhook.attempts += 1
                status = webhook.answer(payload)
                if status == 200:
                    webhook.accepted.append(payload)
                self.send_response(status)
                self.send_header("Location", "/moved")
                self.end_headers()

            def do_GET(self):
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    @property
    def url(self):
        return f"json://127.0.0.1:{self.port}/hook/s3cr3t-token"

    @property
    def texts(self):
        return [payload["message"] for payload in self.accepted]


class MailServer(_Served):
    """Speaks as much SMTP as it takes to be handed a mail."""

    def __init__(self):
        mails = self.mails = []

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                self.wfile.write(b"220 ready\r\n")
                for line in self.rfile:
                    if line.upper().startswith(b"DATA"):
                        self.wfile.write(b"354 go on\r\n")
                        data = b"".join(iter(self.rfile.readline, b".\r\n"))
                        mails.append(email.message_from_bytes(data, policy=email.policy.default))
                    self.wfile.write(b"250 ok\r\n")

        self._server = socketserver.TCPServer(("127.0.0.1", 0), Handler)

    @property
    def url(self):
        return f"mailto://127.0.0.1:{self.port}?from=alerts@shop.test&to=team@shop.test"
