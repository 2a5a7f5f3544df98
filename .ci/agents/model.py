"""A model server on loopback whose every move is made by the check."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from dialects import Dialect, Json, ToolCall


class Model(ThreadingHTTPServer):
    """Puts each request that offers tools on `requests`, and waits for its reply on `replies`."""

    def __init__(self, dialect: Dialect) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.dialect = dialect
        self.url = f"http://127.0.0.1:{self.server_port}"
        # None is the end: of the client on `requests`, and of the script on `replies`.
        self.requests: queue.Queue[Json | None] = queue.Queue()
        self.replies: queue.Queue[ToolCall | None] = queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply_to(self, request: Json) -> ToolCall | None:
        # A request without tools is the client's own business, such as a title for the session.
        if not self.dialect.tools(request):
            return None
        self.requests.put(request)
        return self.replies.get()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        if not urlsplit(self.path).path.endswith(self.server.dialect.path):
            return self.send_error(404)
        call = self.server.reply_to(json.loads(body))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in self.server.dialect.events(call):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass
