"""Runs the scenarios in each client, on a machine of its own.

Usage: agents GHIDRA_GUARD [CLIENT...]
"""

import contextlib
import fcntl
import os
import socket
import struct
import sys
import tempfile
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import scenarios
from agent import Agent, headless, interactive
from clients import CLIENTS, Client
from machine import Machine
from model import Model

Session = Callable[[Client, Machine, Model], contextlib.AbstractContextManager[Agent]]


def raise_loopback() -> None:
    """It is down in a new network namespace."""
    set_flags, is_up = 0x8914, 1
    if sys.platform == "linux" and os.geteuid() == 0:
        with socket.socket() as any_socket, contextlib.suppress(PermissionError):
            fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", is_up))


def play(
    session: Session,
    scenes: list[scenarios.Scenario],
    client: Client,
    machine: Machine,
    model: Model,
) -> bool:
    """Plays the scenes in one session, and returns whether all of them passed."""
    passed = True
    with session(client, machine, model) as agent:
        for scene in scenes:
            try:
                note = scene(agent)
                print(f"ok      {client.name}: {scene.__name__}{f' ({note})' if note else ''}")
            except (AssertionError, KeyError):
                print(f"FAILED  {client.name}: {scene.__name__}\n{traceback.format_exc()}")
                passed = False
    return passed


def check(client: Client, program: str) -> bool:
    with tempfile.TemporaryDirectory() as folder, Model(client.dialect) as model:
        machine = Machine(Path(folder).resolve(), program, model.url)
        machine.env |= client.configure(machine, model.url)
        stage = (client, machine, model)
        try:
            scenarios.set_up(client, machine)
            passed = [play(headless, scenarios.AFTER_SETUP, *stage)]
            if client.shows_questions:
                passed.append(play(interactive, scenarios.IN_A_TERMINAL, *stage))
            if client.has_hook:
                client.disarm_hook(machine)
            machine.replace(client.settings, '"core"', '"all"')
            passed.append(play(headless, scenarios.WITH_ALL_TOOLS, *stage))
            machine.replace(client.settings, '"all"', '"code"')
            passed.append(play(headless, scenarios.WITH_CODE_TOOLS, *stage))
            return all(passed)
        finally:
            machine.guard("stop", "--all")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    program, *names = sys.argv[1:]
    chosen = [CLIENTS[name] for name in names or CLIENTS]
    sys.stdout.reconfigure(line_buffering=True)
    raise_loopback()
    with ThreadPoolExecutor(2) as pool:
        passed = list(pool.map(lambda client: check(client, program), chosen))
    sys.exit(not all(passed))


main()
