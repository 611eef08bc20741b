"""A Schema Registry mock on loopback, and records in its wire format."""

import base64
import io
import json
import threading
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro


def record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
REVIEW = record("Review", review_id="long", content=["null", "string"], created_at=MILLIS)
BODY = record("Body", words="string")
KEY = record("Key", review_id="long")
CHAIN = record("Chain", next=["null", "Chain"], text="string")
GUID = uuid.UUID(int=7)
PAGES = {
    "/schemas/ids/1": {"schema": json.dumps(REVIEW)},
    "/schemas/ids/2": {
        "schema": json.dumps(record("Outer", body="Body")),
        "references": [{"name": "Body", "subject": "body", "version": 3}],
    },
    "/subjects/body/versions/3": {"schema": json.dumps(BODY)},
    f"/schemas/guids/{GUID}": {"schema": json.dumps(REVIEW)},
    "/schemas/ids/3": {"schema": '"string"'},
    "/schemas/ids/4": {"schema": json.dumps(KEY)},
    "/schemas/ids/5": {"schema": "{}", "schemaType": "JSON"},
    "/schemas/ids/6": {"schema": "message A {}", "schemaType": "PROTOBUF"},
    "/schemas/ids/7": {"schema": json.dumps(CHAIN)},
    "/schemas/ids/9": {"welcome": "not a registry"},
    "/schemas/ids/8": {"schema": json.dumps(record("Odd", text="Unknown"))},
}
MOMENT = datetime(2027, 1, 2, tzinfo=UTC)


def framed(schema_id, schema=None, value=None):
    out = io.BytesIO()
    if schema:
        fastavro.schemaless_writer(out, schema, value)
    return b"\0" + schema_id.to_bytes(4) + out.getvalue()


VALUE = framed(1, REVIEW, {"review_id": 7, "content": "电池很差", "created_at": MOMENT})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.path = self.path.partition("?")[0]
        self.server.requests.append(self.path)
        if (
            self.headers["Authorization"]
            != "Basic " + base64.b64encode(b"me:" + self.server.password).decode()
        ):
            status, page = 401, {"error_code": 401}
        elif self.server.down or self.path.startswith("/elsewhere"):
            status, page = (503 if self.server.down else 404), {}
        else:
            status = 200 if self.path in PAGES else 404
            page = PAGES.get(self.path, {"error_code": 40403})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(page).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving_registry():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.down = [], False
        server.password = b"p@ss"
        server.url = f"http://me:p%40ss@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
