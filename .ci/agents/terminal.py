"""A client's screen and keyboard, through tmux."""

import time

from machine import PATIENCE_S, Machine


class Terminal:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine

    def tmux(self, *args: str) -> str:
        return self.machine.run("tmux", "-S", str(self.machine.root / "tmux"), *args)

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def wait_for(self, text: str) -> str:
        deadline = time.monotonic() + PATIENCE_S
        while text not in (screen := self.screen()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the screen never showed {text!r}")
            time.sleep(0.2)
        return screen

    def press(self, key: str, until: str = "") -> None:
        self.tmux("send-keys", key)
        self.wait_for(until)
