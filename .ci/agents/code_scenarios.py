"""Jobs that span a program, each done in one call of `run_code`."""

from agent import Agent, json_in
from library import KEY, LIBRARY, WORD_BYTES, WORDS

MOST_ANSWER_CHARS = 2_000

WHO_RESERVES_MUCH = r"""
import re
uses = list_xrefs_to(program="table", target="reserve", limit=0)["results"][0]["xrefs"]
callers = sorted({use["from_function"] for use in uses if use["from_function"]})
def amounts(name):
    c = decompile_function(program="table", function=name)["c"]
    return [int(n, 0) for n in re.findall(r"reserve\((0x[0-9a-f]+|\d+)\)", c)]
[name for name in callers if any(amount > 256 for amount in amounts(name))]
"""

DECODE_AND_COMMENT = rf"""
import re
table = read_bytes(program="table", address="words", size={WORD_BYTES * len(WORDS)})["hex"]
plain = bytes(byte ^ {KEY} for byte in bytes.fromhex(table))
words = [word for word in plain.decode().split("\0") if word]
commented = {{}}
for use in list_xrefs_to(program="table", target="reveal")["results"][0]["xrefs"]:
    if use["from_function"]:
        c = decompile_function(program="table", function=use["from_function"])["c"]
        word = words[int(re.search(r"reveal\((\d+),", c).group(1))]
        set_comment(program="table", address=use["from_address"], comment=word)
        commented[use["from_function"]] = word
commented
"""


def run(agent: Agent, code: str, expected: object) -> str:
    text = agent.text("run_code", code=code)
    answer = json_in(text)
    assert answer.get("result") == expected, text
    assert len(text) < MOST_ANSWER_CHARS, text
    return f"{answer['calls']} inner calls, {len(text)} characters"


def one_call_finds_who_passes_a_constant_over_256(agent: Agent) -> str:
    return run(agent, WHO_RESERVES_MUCH, LIBRARY.steps_over(256))


def one_call_decodes_a_table_and_comments_each_use(agent: Agent) -> str:
    expected = {f"use_{n}": word for n, word in enumerate(WORDS)}
    note = run(agent, DECODE_AND_COMMENT, expected)
    for name, word in expected.items():
        c = agent.call("decompile_function", program="table", function=name)["c"]
        assert f"/* {word} */" in c, c
    return note
