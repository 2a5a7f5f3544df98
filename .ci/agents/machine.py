"""A user's machine in a temporary folder: a home, a workspace, and a client set up in them."""

import json
import os
import subprocess
from pathlib import Path

from dialects import Json

# Ends a check that hangs. It is no measure of speed.
PATIENCE_S = 300


class Machine:
    def __init__(self, root: Path, program: str, model_url: str) -> None:
        self.root, self.program = root, program
        self.workspace = root / "workspace"
        for folder in ["workspace", "home", "tmp"]:
            (root / folder).mkdir()
        # Nothing else is inherited, so no client finds an account.
        self.env = {
            "PATH": os.environ["PATH"],
            "GHIDRA_GUARD_CACHE": os.environ["GHIDRA_GUARD_CACHE"],
            "GHIDRA_GUARD_HOME": str(root / "state"),
            "HOME": str(root / "home"),
            "TMPDIR": str(root / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/sh",
            # The scripted model refuses to be a proxy, so what is meant for elsewhere ends there.
            "HTTPS_PROXY": model_url,
            "NO_PROXY": "127.0.0.1",
        }

    def write(self, name: str, text: str) -> None:
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def replace(self, name: str, old: str, new: str) -> None:
        text = (self.root / name).read_text()
        assert text.count(old) == 1, text
        self.write(name, text.replace(old, new))

    def run(self, *command: str, env: dict[str, str] | None = None, status: int = 0) -> str:
        """Returns what the command printed. It has to end with `status`."""
        done = subprocess.run(
            command,
            check=False,
            cwd=self.workspace,
            env=env or self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
        )
        assert done.returncode == status, done
        return done.stdout

    def guard(self, *args: str) -> str:
        return self.run(self.program, *args)

    def diagnosis(self, check: str) -> Json:
        """Without a Ghidra `doctor` fails, but is quick."""
        env = self.env | {"GHIDRA_INSTALL_DIR": "absent"}
        report = json.loads(self.run(self.program, "doctor", "--json", env=env, status=1))
        return next(found for found in report["checks"] if found["name"] == check)

    def log(self, event: str) -> list[Json]:
        records = map(json.loads, self.guard("audit", "show", "--json").splitlines())
        return [record for record in records if record["event"] == event]

    def story(self, tool: str) -> list[str]:
        """The first word on each of a tool's lines in the log, as a person reads it."""
        return [
            line.split()[3] for line in self.guard("audit", "show", "--tool", tool).splitlines()
        ]
