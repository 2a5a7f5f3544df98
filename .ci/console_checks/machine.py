"""Guards to look at, and agents that call them."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
import urllib.error
import urllib.request
from contextlib import ExitStack
from pathlib import Path

CRACKME = Path(__file__).resolve().parents[2] / "tests/fixtures/bin/crackme"
SCRIPT = """\
import ghidra.app.script.GhidraScript;

public class Survey extends GhidraScript {
    public void run() {
        for (var function : currentProgram.getFunctionManager().getFunctions(true))
            println(function.getName() + " " + function.getBody().getNumAddresses());
    }
}
"""
ASK_UPLOADS = "[[ask]]\nname = 'uploads'\ntool = 'upload_binary'\n"


class Machine(ExitStack):
    """A home folder, a workspace and the guard's state, all temporary."""

    def __init__(self, guard, rules=None, has_ghidra=False):
        super().__init__()
        self.guard, self.root = guard, Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.write("ghidra_scripts/Survey.java", SCRIPT)
        (self.root / "ws").mkdir()
        shutil.copy(CRACKME, self.root / "ws")
        if rules:
            policy = f"version = 1\nextends = 'default'\n{rules}"
            self.write(".config/ghidra-guard/policy.toml", policy)
        ghidra = ["JAVA_HOME", "GHIDRA_INSTALL_DIR", "GHIDRA_GUARD_CACHE"] if has_ghidra else []
        self.env = {name: os.environ[name] for name in ["PATH", *ghidra] if name in os.environ}
        self.env |= {"HOME": str(self.root), "GHIDRA_GUARD_HOME": str(self.root / "state")}
        self.env |= {"TZ": "UTC", "GHMCP_API_KEY": "made-up-key-for-this-check"}
        self.log = self.root / "state/audit/000000000001.jsonl"

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def run(self, *args):
        place = {"cwd": self.root / "ws", "env": self.env, "stderr": subprocess.PIPE}
        return subprocess.check_output([self.guard, *args], text=True, **place)

    def start(self, *args, stderr=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
        place = {"cwd": self.root / "ws", "env": self.env}
        process = subprocess.Popen([self.guard, *args], text=True, **pipes, **place)
        self.enter_context(process)
        self.callback(process.terminate)
        return process

    def records(self, event):
        records = map(json.loads, self.log.read_text().splitlines())
        return [record for record in records if record["event"] == event]


class Agent:
    """An MCP client that cannot show questions."""

    def __init__(self, machine, name):
        self.server = machine.start("serve", "--unattended", "--as", name)
        client = {"name": "mcp-client", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)

    def request(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(message), file=self.server.stdin, flush=True)
        return next(m["result"] for m in map(json.loads, self.server.stdout) if "id" in m)

    def call(self, tool, fails=None, **args):
        result = self.request("tools/call", name=tool, arguments=args)
        error = result.get("_meta", {}).get("ghidra-guard/error", {})
        assert error.get("kind") == fails, result


class Server(Machine):
    """A machine without Ghidra that runs `serve --http`."""

    def __init__(self, guard, rules=ASK_UPLOADS):
        super().__init__(guard, rules)
        flags = ["--http", "--port", "0", "--unattended"]
        self.process = self.start("serve", *flags, stderr=subprocess.PIPE)
        self.url = next(line for line in self.process.stderr if "listening on" in line).split()[-1]
        threading.Thread(target=self.process.stderr.read, daemon=True).start()

    def token(self, *args):
        return self.run("token", "add", *args).strip()

    def link(self, approver, *flags):
        return f"{self.url}/console#{self.token(approver, '--approver', *flags)}"

    def caller(self, name, *flags):
        return Caller(self.url, self.token(name, *flags))


class Caller:
    """A client of the plain routes."""

    def __init__(self, url, token):
        self.url, self.headers = url, {"Authorization": f"Bearer {token}"}
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, tool, fails=None, **args):
        body = json.dumps(args).encode()
        try:
            self.opener.open(urllib.request.Request(f"{self.url}/api/{tool}", body, self.headers))
            error = {}
        except urllib.error.HTTPError as refusal:
            error = json.load(refusal)["error"]
        assert error.get("kind") == fails, error
        return error.get("details", {}).get("id")

    def upload(self, filename, fails="approval_required"):
        """Returns the id of its question."""
        return self.call("upload_binary", fails, filename=filename, content_base64="AAEC")
