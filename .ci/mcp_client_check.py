"""Drives the real server with the official Python client, in both eras of the protocol.

Usage: mcp_client_check.py GHIDRA_GUARD

GHIDRA_GUARD_CACHE has to name a cache in which `ghidra-guard setup` has run.
"""

import asyncio
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from jsonschema import Draft202012Validator
from mcp import Client, MCPError, StdioServerParameters, types

CRACKME = Path(__file__).resolve().parent.parent / "tests/fixtures/bin/crackme"
ERAS = {"legacy": "2025-11-25", "auto": "2026-07-28"}
# Ends a check that hangs. It is no measure of speed.
PATIENCE_S = 600


class Person:
    """Answers the server's questions with `decision`, and remembers them."""

    def __init__(self):
        self.decision = "deny"
        self.questions = []

    async def __call__(self, _context, question):
        self.questions.append(question.message)
        content = {"decision": self.decision}
        Draft202012Validator(question.requested_schema).validate(content)
        return types.ElicitResult(action="accept", content=content)


class Agent:
    """Calls tools, and holds each result to the schema that the server published."""

    def __init__(self, client, tools):
        self.client = client
        self.tools = {tool.name: tool for tool in tools}
        for tool in tools:
            Draft202012Validator.check_schema(tool.input_schema)
            Draft202012Validator.check_schema(tool.output_schema or {})

    async def call(self, tool, **args):
        Draft202012Validator(self.tools[tool].input_schema).validate(args)
        result = await self.client.call_tool(tool, args)
        assert not result.is_error, result
        Draft202012Validator(self.tools[tool].output_schema).validate(result.structured_content)
        text = json.loads(result.content[0].text)
        assert result.structured_content in (text, {"result": text}), result
        return text

    async def fails(self, kind, tool, **args):
        result = await self.client.call_tool(tool, args)
        assert result.is_error, result
        assert result.meta["ghidra-guard/error"]["kind"] == kind, result
        return result.content[0].text


async def check_analysis(agent):
    imported = await agent.call("analyze_binary", binary_path="crackme")
    assert imported["program"] == "crackme", imported
    await agent.call("rename_function", program="crackme", target="check_password", new_name="gate")
    code = await agent.call("decompile_function", program="crackme", function="main")
    assert "gate(" in code["c"], code
    strings = await agent.call("list_strings", program="crackme", pattern="granted")
    assert [hit["value"] for hit in strings["strings"]] == ["Access granted."], strings


async def check_refusals(agent):
    assert "secret-paths" in await agent.fails("denied", "analyze_binary", binary_path=".env")
    assert "deletes" in await agent.fails("denied", "delete_program", program="crackme")
    assert (await agent.call("list_programs"))["programs"] == ["crackme"]
    await agent.fails("invalid_arguments", "list_functions", program="crackme", colour="red")
    try:
        result = await agent.client.call_tool("no_such_tool", {})
    except MCPError as error:
        result = error.code
    assert result == types.INVALID_PARAMS, result


async def check_approval(agent, person):
    script = {"program": "crackme", "script_name": "HelloWorldScript.java"}
    assert not person.questions, person.questions
    await agent.fails("denied", "run_ghidra_script", **script)
    person.decision = "once"
    ran = await agent.call("run_ghidra_script", **script)
    assert "Hello World" in ran["stdout_tail"], ran
    assert ["HelloWorldScript.java" in asked for asked in person.questions] == [True, True]


async def check_era(program, mode, folder):
    workspace = folder / "workspace"
    workspace.mkdir()
    shutil.copy(CRACKME, workspace)
    (workspace / ".env").write_text("TOKEN=made-up\n")
    variables = {
        "HOME": str(folder / "home"),
        "GHIDRA_GUARD_HOME": str(folder / "state"),
        "GHIDRA_GUARD_IDLE_S": "0",
        "GHIDRA_GUARD_CACHE": os.environ["GHIDRA_GUARD_CACHE"],
    }
    server = StdioServerParameters(command=program, args=["serve"], env=variables, cwd=workspace)

    person = Person()
    async with Client(
        server, mode=mode, elicitation_callback=person, read_timeout_seconds=PATIENCE_S
    ) as client:
        assert client.protocol_version == ERAS[mode], client.protocol_version
        assert client.instructions
        agent = Agent(client, (await client.list_tools()).tools)
        await check_analysis(agent)
        await check_refusals(agent)
        await check_approval(agent, person)
    print(f"{ERAS[mode]}: {len(agent.tools)} tools; analysis, refusals and approval work")


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for mode in ERAS:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(check_era(os.path.abspath(sys.argv[1]), mode, Path(folder)))


if __name__ == "__main__":
    main()
