"""A shared library to analyse, and what is true of it."""

import json
import os
from dataclasses import dataclass

ROWS = [f"row {n:04} of a table that is too long for any one page" for n in range(1200)]
WORDS = ["north gate", "low tide", "paper lantern", "seven bells"]
WORD_BYTES, KEY = 16, 0x5A


@dataclass
class Library:
    """Each `step_N` calls `reserve` with a constant. Each `use_N` decodes one of the words."""

    steps: int

    def amount(self, step: int) -> int:
        is_large = step % (self.steps // 10) == 1
        return 257 + step if is_large else 256 - step % 256

    def steps_over(self, limit: int) -> list[str]:
        return sorted(f"step_{n}" for n in range(self.steps) if self.amount(n) > limit)

    def source(self) -> str:
        padded = b"".join(word.encode().ljust(WORD_BYTES, b"\0") for word in WORDS)
        lines = [
            f"const char *rows[] = {{{', '.join(map(json.dumps, ROWS))}}};",
            f"const char words[] = {{{', '.join(str(byte ^ KEY) for byte in padded)}}};",
            "int reserved;",
            "int guarded(void) { return 0x1234; }",
            "int reserve(int amount) { return reserved += amount; }",
            "void reveal(int n, char *to) {",
            f"  for (int i = 0; i < {WORD_BYTES}; i++)",
            f"    to[i] = words[n * {WORD_BYTES} + i] ^ {KEY};",
            "}",
        ]
        for n in range(len(WORDS)):
            lines.append(f"void use_{n}(char *to) {{ reveal({n}, to); }}")
        for n in range(self.steps):
            lines.append(f"int step_{n}(int x) {{ return reserve({self.amount(n)}) + x * {n}; }}")
        return "\n".join(lines) + "\n"


LIBRARY = Library(int(os.environ.get("LIBRARY_FUNCTIONS", "30")))
