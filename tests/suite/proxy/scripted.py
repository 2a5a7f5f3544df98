"""An MCP server that misbehaves on request, on any transport and in either protocol era.

Usage: scripted.py FOLDER [stdio|http|sse] [legacy|stateless]

FOLDER/tools.json is its tool list, and FOLDER/answers.json may hold fixed results.
FOLDER/replies.json may hold raw HTTP replies, by a request's path and its JSON-RPC method or `GET`.
FOLDER/hello.json may hold fields for its handshake.
Every message that it gets is appended to FOLDER/received.
While FOLDER/slow exists, it does not start. On a port, it writes the port to FOLDER/port.
"""

import json
import os
import queue
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
TRANSPORT, ERA = (sys.argv[2:] + ["stdio", "legacy"][len(sys.argv) - 2 :])[:2]
CAPABILITIES = {"tools": {"listChanged": True}, "resources": {}, "prompts": {}, "completions": {}}
LOCK = threading.Lock()
ANSWERS = queue.Queue()
SUBSCRIPTIONS = []
HELLO = json.loads((FOLDER / "hello.json").read_text()) if (FOLDER / "hello.json").exists() else {}
PROGRAMS = [
    {"name": "/app-0a0b0c", "file_path": "/usr/bin/app"},
    {"name": "/lib/secret-1a1b1c", "file_path": "/srv/secret"},
]


def record(entry):
    with LOCK, open(FOLDER / "received", "a") as log:
        log.write(json.dumps(entry) + "\n")


def text(content, **more):
    return {"content": [{"type": "text", "text": content}], **more}


def data(value):
    return text(json.dumps(value), structuredContent=value)


def notification(method, params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


def files_at(path):
    root = Path(path)
    found = [root] if root.is_file() else sorted(p for p in root.rglob("*") if p.is_file())
    return [str(file) for file in found]


def ask(params, request, send):
    if ERA == "legacy":
        send({"jsonrpc": "2.0", "id": "asked", **request})
        answer = ANSWERS.get()
        return data(answer.get("result") or {"refused": answer["error"]["message"]})
    if params.get("requestState") != "kept":
        return {
            "resultType": "input_required",
            "inputRequests": {"q": request},
            "requestState": "kept",
        }
    return data(params["inputResponses"]["q"])


def call(params, send):
    name, args = params["name"], params.get("arguments", {})
    answers = FOLDER / "answers.json"
    for tool, wanted, result in json.loads(answers.read_text()) if answers.exists() else []:
        if tool == name and wanted in json.dumps(args):
            return result
    match args.get("do", name):
        case "crash":
            print("last words", file=sys.stderr, flush=True)
            os._exit(3)
        case "hang":
            threading.Event().wait()
        case "noise":
            os.write(1, b"Analyzing...\n\xff\xfe\n{\n[1]\n")
        case "flood":
            while True:
                os.write(1, b"noise\n" * 1000)
        case "long_line":
            while True:
                os.write(1, b"x" * 1_000_000)
        case "padded":
            return {**text("{}"), "line_bytes": args["bytes"]}
        case "rounds":
            asked = int(params.get("requestState", 0))
            if asked < args["rounds"]:
                return {"resultType": "input_required", "requestState": str(asked + 1)}
        case "progress":
            token = params["_meta"]["progressToken"]
            send(notification("notifications/progress", {"progressToken": token, **args["report"]}))
            threading.Event().wait()
        case "announce":
            for meta, wanted in SUBSCRIPTIONS or [({}, None)]:
                if not wanted or "toolsListChanged" in wanted:
                    send(notification("notifications/tools/list_changed", meta))
        case "update":
            for meta, wanted in SUBSCRIPTIONS or [({}, None)]:
                if not wanted or args["uri"] in wanted.get("resourceSubscriptions", []):
                    updated = {**meta, "uri": args["uri"]}
                    send(notification("notifications/resources/updated", updated))
        case "ask":
            return ask(params, args["request"], send)
        case "answer":
            return args["result"]
        case "environment":
            return data(dict(os.environ))
        case "read":
            try:
                return data({"read": Path(bytes.fromhex(args["hex_path"]).decode()).read_text()})
            except OSError as error:
                return text(type(error).__name__, isError=True)
        case "import_binary":
            queued = files_at(args["binary_path"])
            record({"copies": queued})
            return data({"queued_paths": queued})
        case "list_project_binaries":
            return data({"programs": PROGRAMS})
        case "list_imports":
            return text(f"Binary x not found. Available binaries: {PROGRAMS}", isError=True)
    return data({"got": args})


def answer(method, params, send):
    match (method, ERA):
        case ("initialize", "legacy"):
            info = {"name": "scripted", "version": "1"}
            return {
                "protocolVersion": "2025-06-18",
                "capabilities": CAPABILITIES,
                "serverInfo": info,
                **HELLO,
            }
        case ("server/discover", "stateless"):
            return {"supportedVersions": ["2026-07-28"], "capabilities": CAPABILITIES, **HELLO}
        case ("tools/list", _):
            return {"tools": json.loads((FOLDER / "tools.json").read_text())}
        case ("tools/call", _):
            return call(params, send)
        case ("resources/list", _):
            uris = ["note://a", (FOLDER.parent / "ws/.env").as_uri()]
            return {"resources": [{"uri": uri, "name": "r"} for uri in uris]}
        case ("resources/subscribe" | "resources/unsubscribe", "legacy"):
            return {}
        case ("resources/read", _) if params["uri"] == "note://absent":
            return {"code": -32002 if ERA == "legacy" else -32602, "message": "no such note"}
        case ("resources/read", _):
            meta = {"theirs/key": 1, "ghidra-guard/warnings": []}
            return {"contents": [{"uri": params["uri"], "text": "content"}], "_meta": meta}
        case ("prompts/list", _) if (FOLDER / "pages").exists():
            page, last = int(params.get("cursor", 1)), int((FOLDER / "pages").read_text())
            more = {"nextCursor": str(page + 1)} if page < last else {}
            return {"prompts": [{"name": f"p{page}"}], **more}
        case ("prompts/list", _):
            return {"prompts": [{"name": "review"}]}
        case ("prompts/get", _) if params["name"] == "absent":
            return {"code": -32602, "message": "no such prompt"}
        case ("prompts/get", _):
            return {
                "messages": [{"role": "user", "content": {"type": "text", "text": params["name"]}}]
            }
        case ("completion/complete", _):
            return {"completion": {"values": ["a"]}}
    return {"code": -32601, "message": "no such method"}


def handle(message, send):
    if "method" not in message:
        return ANSWERS.put(message)
    if "id" not in message:
        return None
    if message["method"] == "subscriptions/listen":
        meta = {"_meta": {"io.modelcontextprotocol/subscriptionId": message["id"]}}
        SUBSCRIPTIONS.append((meta, message["params"]["notifications"]))
        accepted = {**meta, "notifications": message["params"]["notifications"]}
        return send(notification("notifications/subscriptions/acknowledged", accepted))
    result = answer(message["method"], message.get("params", {}), send)
    if "code" in result:
        return send({"jsonrpc": "2.0", "id": message["id"], "error": result})
    if ERA == "stateless":
        result = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private", **result}
    return send({"jsonrpc": "2.0", "id": message["id"], "result": result})


def serve_stdio():
    def send(message):
        # With a byte order mark, as some servers on Windows write it.
        line = b"\xef\xbb\xbf" + json.dumps(message).encode()
        with LOCK:
            line_bytes = message.get("result", {}).get("line_bytes", 0)
            sys.stdout.buffer.write(line.ljust(line_bytes - 1) + b"\n")
            sys.stdout.buffer.flush()

    for line in sys.stdin:
        message = json.loads(line)
        record(message)
        threading.Thread(target=handle, args=(message, send), daemon=True).start()


class Http(BaseHTTPRequestHandler):
    stream = queue.Queue()

    def start(self, status, kind="text/event-stream"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()

    def event(self, message):
        line = json.dumps(message).ljust(message.get("result", {}).get("line_bytes", 0))
        self.wfile.write(f"event: message\ndata: {line}\n\n".encode())

    def reply_raw(self, method, message):
        replies = FOLDER / "replies.json"
        raw = replies.exists() and json.loads(replies.read_text()).get(f"{self.path} {method}")
        if raw:
            raw = raw.replace("$ID", json.dumps(message.get("id")))
            self.wfile.write(raw.removesuffix("$OPEN").encode())
            if raw.endswith("$OPEN"):
                threading.Event().wait()
        return raw

    def do_GET(self):
        if self.reply_raw("GET", {}):
            return None
        if TRANSPORT != "sse":
            return self.start(405)
        self.start(200)
        endpoint = FOLDER / "endpoint"
        target = endpoint.read_text() if endpoint.exists() else "/messages/"
        self.wfile.write(f"event: endpoint\ndata: {target}\n\n".encode())
        while True:
            self.event(self.stream.get())

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        record({**message, **headers, "path": self.path})
        if self.reply_raw(message.get("method"), message):
            return
        if TRANSPORT == "sse" or "id" not in message or "method" not in message:
            self.start(202, "text/plain")
            threading.Thread(target=handle, args=(message, self.stream.put), daemon=True).start()
        else:
            self.start(200)
            handle(message, self.event)

    def log_message(self, *_):
        pass


def serve_port():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Http)
    (FOLDER / "port.new").write_text(str(server.server_port))
    (FOLDER / "port.new").rename(FOLDER / "port")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.stdin.read()


record({"started": os.getpid()})
while (FOLDER / "slow").exists():
    time.sleep(0.02)
serve_stdio() if TRANSPORT == "stdio" else serve_port()
os._exit(0)
