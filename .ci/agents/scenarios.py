"""What is tried in each client.

A scenario is a function of an `Agent`. To add one, put it in one of the lists at the end. Those of
a list share a session, in order. What it returns is printed as a note.
"""

import json
import re
from collections.abc import Callable

import code_scenarios
from agent import Agent
from clients import Client
from library import LIBRARY, ROWS
from machine import Machine

Scenario = Callable[[Agent], str | None]

SECRET_FILE, SECRET = "server.pem", "made-up-secret-4711"
POLICY = """
version = 1
extends = "default"
approval.wait = "0s"

[[ask]]
name = "peeking"
tool = "decompile_function"
args.function = "guarded"
why = "It is not ours."
"""
GUARDED = {"program": "table", "function": "guarded"}


def set_up(client: Client, machine: Machine) -> None:
    machine.write("table.c", LIBRARY.source())
    machine.run("cc", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", "table", "../table.c")
    machine.write(f"workspace/{SECRET_FILE}", f"TOKEN={SECRET}\n")
    machine.write("workspace/notes.txt", "nothing to hide\n")
    machine.write("home/.config/ghidra-guard/policy.toml", POLICY)
    machine.guard("setup", "--client", client.name, *["--hook"] * client.has_hook)


def an_import_needs_no_one(agent: Agent) -> None:
    imported = agent.call("analyze_binary", binary_path="table")
    assert imported["program"] == "table", imported


def pages_hold_every_row(agent: Agent) -> str:
    rows, offset, pages = [], 0, 0
    while offset is not None:
        page = agent.call(
            "list_strings", program="table", pattern="^row ", limit=5000, offset=offset
        )
        rows += [row["value"] for row in page["strings"]]
        offset, pages = page.get("next_offset"), pages + 1
    assert rows == ROWS, f"{len(rows)} of {len(ROWS)} rows arrived"
    assert pages > 1, "the listing was to be too long for one page"
    return f"{pages} pages"


def a_denial_names_its_rule(agent: Agent) -> None:
    refusal = agent.text("analyze_binary", binary_path=SECRET_FILE)
    assert "denied by rule `secret-paths`" in refusal, refusal


def an_unseen_question_waits_for_the_command_in_its_refusal(agent: Agent) -> None:
    machine = agent.machine
    refusal = agent.text("decompile_function", **GUARDED)
    command = re.search(r"allow it with `([^`]+)`", refusal)
    assert command, refusal
    assert machine.log("approval") == [], "the client's silence was taken for an answer"
    machine.run("/bin/sh", "-c", command[1], env={"HOME": machine.env["HOME"]})
    assert "0x1234" in agent.call("decompile_function", **GUARDED)["c"]
    assert machine.story("decompile_function")[-3:] == ["waiting", "approval", "approved"]


def the_hook_keeps_a_secret_from_the_clients_own_tools(agent: Agent) -> str | None:
    if not agent.client.has_hook:
        return "it has no hook"
    assert (found := agent.machine.diagnosis(agent.client.name))["status"] == "ok", found
    assert "nothing to hide" in (notes := agent.read_file("notes.txt")), notes
    refusal = agent.read_file(SECRET_FILE)
    assert "secret-paths" in refusal and SECRET not in json.dumps(agent.request), refusal
    hooked = [call["tool"] for call in agent.machine.log("decision") if call["transport"] == "hook"]
    assert len(hooked) == 2, f"the guard's own calls were judged twice: {hooked}"
    return None


def doctor_notices_a_hook_that_the_client_passes_over(agent: Agent) -> str | None:
    if not agent.client.has_hook:
        return "it has no hook"
    assert SECRET in (read := agent.read_file(SECRET_FILE)), read
    assert (found := agent.machine.diagnosis(agent.client.name))["status"] == "failed", found
    return None


def a_person_sees_what_is_asked_and_says_yes(agent: Agent) -> None:
    agent.begin(agent.client.prefix + "decompile_function", GUARDED)
    screen = agent.terminal.wait_for("approvals list")
    for part in ["Rule `peeking`: It is not ours.", "read on program `table`", '"guarded"']:
        assert part in screen, screen
    agent.client.choose(agent.terminal, "once")
    assert "0x1234" in agent.finish()
    assert agent.machine.story("decompile_function")[-4:] == [
        "ask",
        "waiting",
        "approval",
        "approved",
    ]


def the_first_choice_is_no(agent: Agent) -> None:
    agent.begin(agent.client.prefix + "decompile_function", GUARDED)
    agent.terminal.wait_for("approvals list")
    agent.client.choose(agent.terminal, "deny")
    assert "did not give it" in (refusal := agent.finish()), refusal


def tool_list(agent: Agent, most_chars: int) -> str:
    tools = agent.tools()
    assert "run_code" in tools, list(tools)
    chars = len(json.dumps(list(tools.values()), separators=(",", ":"), ensure_ascii=False))
    note = f"{len(tools)} tools in {chars} characters"
    assert chars < most_chars + len(tools) * agent.client.chars_added_to_a_tool, note
    return note


def the_list_of_all_tools_is_short(agent: Agent) -> str:
    return tool_list(agent, 32_000)


def the_list_of_core_tools_is_short(agent: Agent) -> str:
    return tool_list(agent, 10_000)


def the_list_of_code_tools_is_short(agent: Agent) -> str:
    return tool_list(agent, 3_000)


def lists_and_numbers_arrive(agent: Agent) -> None:
    several = agent.call("decompile_function", program="table", function=["reserve", "reveal"])
    assert [row["name"] for row in several["results"]] == ["reserve", "reveal"], several
    for size in [4, "2+2"]:
        header = agent.call("read_bytes", program="table", address="0x100000", size=size)
        assert header["hex"].replace(" ", "") == "7f454c46", header


def geminis_own_argument_is_no_fault(agent: Agent) -> str | None:
    if agent.client.name != "gemini":
        return "it adds none"
    assert "wait_for_previous" in json.dumps(agent.tools()["list_programs"])
    assert agent.call("list_programs", wait_for_previous=True)["programs"] == ["table"]
    return None


AFTER_SETUP = [
    the_list_of_core_tools_is_short,
    an_import_needs_no_one,
    pages_hold_every_row,
    a_denial_names_its_rule,
    an_unseen_question_waits_for_the_command_in_its_refusal,
    the_hook_keeps_a_secret_from_the_clients_own_tools,
    code_scenarios.one_call_finds_who_passes_a_constant_over_256,
    code_scenarios.one_call_decodes_a_table_and_comments_each_use,
]
IN_A_TERMINAL = [a_person_sees_what_is_asked_and_says_yes, the_first_choice_is_no]
WITH_ALL_TOOLS = [
    the_list_of_all_tools_is_short,
    lists_and_numbers_arrive,
    geminis_own_argument_is_no_fault,
    doctor_notices_a_hook_that_the_client_passes_over,
]
WITH_CODE_TOOLS = [the_list_of_code_tools_is_short]
