"""A session of a real client, in which the check plays the model."""

import itertools
import json
import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from clients import Client
from dialects import Json, Offer, ToolCall
from machine import PATIENCE_S, Machine
from model import Model
from terminal import Terminal


def json_in(text: str) -> Json:
    """It has to be whole. Clients put words of their own around it."""
    try:
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except ValueError:
        raise AssertionError(f"no whole JSON in {len(text)} characters: {text[:2000]}") from None


class Agent:
    """Calls tools as the model would, and returns the text that the client then shows the model."""

    def __init__(self, client: Client, machine: Machine, model: Model) -> None:
        self.client, self.machine, self.model = client, machine, model
        self.terminal = Terminal(machine)
        self.numbers = itertools.count(1)
        self.request = self.next_request()
        # Claude Code in a terminal does not hold back the first prompt until its servers are up.
        if not self.tools() and "WaitForMcpServers" in self.offered():
            self.begin("WaitForMcpServers", {})
            self.finish()

    def next_request(self) -> Json:
        request = self.model.requests.get(timeout=PATIENCE_S)
        if request is None:
            raise EOFError(f"{self.client.name} ended before the script did")
        return request

    def offered(self) -> dict[str, Offer]:
        """Each tool in front of the model, as its namespace and definition, by its full name."""
        tools = self.client.dialect.tools(self.request)
        return {"__".join(filter(None, [space, t["name"]])): (space, t) for space, t in tools}

    def tools(self) -> dict[str, Json]:
        """The definitions of the guard's tools, by the guard's names for them."""
        prefix = self.client.prefix
        ours = {name: tool for name, (_, tool) in self.offered().items() if name.startswith(prefix)}
        return {name.removeprefix(prefix): tool for name, tool in ours.items()}

    def begin(self, name: str, args: Json) -> None:
        """Starts a call of any tool of the client. `finish` waits for its result."""
        assert name in self.offered(), f"no {name} among {list(self.offered())}"
        namespace, tool = self.offered()[name]
        self.pending = ToolCall(f"call_{next(self.numbers):04}", tool["name"], args, namespace)
        self.model.replies.put(self.pending)

    def finish(self) -> str:
        self.request = self.next_request()
        result = self.client.dialect.result(self.request, self.pending)
        assert result is not None, f"the model got no result of {self.pending}"
        return result

    def text(self, tool: str, **args: object) -> str:
        self.begin(self.client.prefix + tool, args)
        return self.finish()

    def call(self, tool: str, **args: object) -> Json:
        """The result as JSON."""
        result = json_in(self.text(tool, **args))
        # Some clients show the structured form, in which a result with two shapes is wrapped.
        return result["result"] if list(result) == ["result"] else result

    def read_file(self, path: str) -> str:
        """Reads with the client's own tool, which only a hook can stop."""
        self.begin(*self.client.read_file(path))
        return self.finish()


@contextmanager
def headless(client: Client, machine: Machine, model: Model) -> Iterator[Agent]:
    output = machine.root / "client.log"
    with output.open("w") as log:
        process = subprocess.Popen(
            client.headless,
            cwd=machine.workspace,
            env=machine.env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    watcher = threading.Thread(target=lambda: (process.wait(), model.requests.put(None)))
    watcher.start()
    try:
        yield Agent(client, machine, model)
        model.replies.put(None)
        assert model.requests.get(timeout=PATIENCE_S) is None, "the client asked for more"
        assert process.returncode == 0, f"the client ended with {process.returncode}"
    except BaseException:
        print(output.read_text()[-4000:])
        raise
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        watcher.join()


@contextmanager
def interactive(client: Client, machine: Machine, model: Model) -> Iterator[Agent]:
    terminal = Terminal(machine)
    terminal.tmux("new-session", "-d", "-x", "100", "-y", "50", *client.interactive)
    try:
        yield Agent(client, machine, model)
        model.replies.put(None)
        terminal.wait_for("Done.")
    except BaseException:
        print(terminal.screen())
        raise
    finally:
        terminal.tmux("kill-server")
