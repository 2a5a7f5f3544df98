"""Drives `serve --http` with the Python MCP client, MCP's conformance suite and schemathesis.

Usage: http_checks.py GHIDRA_GUARD

`http-checks` installs these and runs this.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import mcp_client_check as stdio
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

# The others need the suite's own sample tools, or a feature that the server does not claim.
SCENARIOS = {
    "2025-11-25": [
        "server-initialize",
        "server-session-lifecycle",
        "ping",
        "tools-list",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ],
    "2026-07-28": [
        "server-stateless",
        "tools-list",
        "http-header-validation",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ],
}

# It lists prompts and resources too, which only the proxy claims.
PROXY_SCENARIOS = {"2026-07-28": ["server-stateless", "caching"]}

# Made-up arguments must reach nothing but the workspace, and must leave the program in place.
FUZZING_POLICY = """
version = 1
default = "allow"

[[deny]]
name = "outside"
path = "*"
except = { path = "@workspace" }

[[deny]]
name = "harmful"
effect = ["script", "network", "delete", "unknown"]

[[deny]]
name = "slow"
tool = "reanalyze"
"""

# Otherwise almost every call would end at the lookup of its program.
FUZZING_HOOKS = """
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict) and isinstance(case.body.get("program"), str):
        if len(case.body["program"]) % 4 != 3:
            case.body["program"] = "crackme"
"""


@contextmanager
def serving(program, folder, subcommand, *flags):
    """Yields the URL of a new server, and a token for it."""
    workspace = folder / "workspace"
    workspace.mkdir(parents=True)
    shutil.copy(stdio.CRACKME, workspace)
    (workspace / ".env").write_text("TOKEN=made-up\n")
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder / "home"),
        "GHIDRA_GUARD_HOME": str(folder / "state"),
        "GHIDRA_GUARD_CACHE": os.environ["GHIDRA_GUARD_CACHE"],
    }
    there = {"env": variables, "cwd": workspace, "text": True}
    token = subprocess.check_output([program, "token", "add", "checks"], **there).strip()
    command = [program, subcommand, "--http", "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, **there) as server:
        try:
            url = next(line for line in server.stderr if "listening on" in line).split()[-1]
            threading.Thread(target=sys.stderr.writelines, args=[server.stderr]).start()
            yield url, token
        finally:
            server.terminate()
            server.wait()
    assert server.returncode == 0, server.returncode
    subprocess.run([program, "audit", "verify"], check=True, **there)


async def check_client(url, token, mode):
    person = stdio.Person()
    headers = {"Authorization": f"Bearer {token}"}
    async with httpx2.AsyncClient(headers=headers, timeout=stdio.PATIENCE_S) as http:
        transport = streamable_http_client(f"{url}/mcp", http_client=http)
        async with Client(transport, mode=mode, elicitation_callback=person) as client:
            assert client.protocol_version == stdio.ERAS[mode], client.protocol_version
            agent = stdio.Agent(client, (await client.list_tools()).tools)
            await stdio.check_analysis(agent)
            await stdio.check_refusals(agent)
            await stdio.check_approval(agent, person)
            # For the next era's turn.
            back = {"target": "gate", "new_name": "check_password"}
            await agent.call("rename_function", program="crackme", **back)
    print(f"{stdio.ERAS[mode]}: analysis, refusals and approval work over HTTP")


def failures(scenario, results):
    """Some checks call the suite's own sample tools, and can tell nothing about this server."""
    checks = json.loads(next(results.glob("**/checks.json")).read_text())
    passed = [check for check in checks if check["status"] == "SUCCESS"]
    failed = [check for check in checks if check["status"] == "FAILURE"]
    real = [c for c in failed if not c.get("errorMessage", "").startswith("Not testable")]
    print(f"{scenario}: {len(passed)} passed, {len(failed) - len(real)} not testable")
    assert passed, scenario
    return real


async def check_conformance(url, token, folder, by_version):
    """The suite cannot send a token, so a relay adds that header and changes nothing else."""
    request_line = b" /mcp HTTP/1.1\r\n"
    with_token = request_line + f"Authorization: Bearer {token}\r\n".encode()

    async def copy(source, sink):
        try:
            while data := await source.read(1 << 16):
                sink.write(data.replace(request_line, with_token))
        except ConnectionError:
            pass
        finally:
            sink.close()

    async def relay(from_suite, to_suite):
        from_guard, to_guard = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        await asyncio.gather(copy(from_suite, to_guard), copy(from_guard, to_suite))

    listener = await asyncio.start_server(relay, "127.0.0.1", 0)
    relayed = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/mcp"
    failed = []
    for version, scenarios in by_version.items():
        for scenario in scenarios:
            chosen = ["--url", relayed, "--spec-version", version, "--scenario", scenario]
            results = folder / f"{version}-{scenario}"
            suite = await asyncio.create_subprocess_exec(
                "conformance", "server", *chosen, "-o", results, cwd=folder, stdout=subprocess.PIPE
            )
            await suite.communicate()
            failed += failures(f"{version} {scenario}", results)
    listener.close()
    assert not failed, failed


def check_openapi(url, token, folder):
    headers = {"Authorization": f"Bearer {token}"}
    httpx2.post(
        f"{url}/analyze_binary",
        json={"binary_path": "crackme"},
        headers=headers,
        timeout=stdio.PATIENCE_S,
    ).raise_for_status()
    (folder / "hooks.py").write_text(FUZZING_HOOKS)
    checks = [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_schema_conformance",
        "unsupported_method",
    ]
    subprocess.run(
        ["schemathesis", "run", f"{url}/openapi.json"]
        + ["--header", f"Authorization: Bearer {token}", "--checks", ",".join(checks)]
        + ["--phases", "coverage,fuzzing", "--max-examples", "15", "--seed", "1"]
        + ["--no-shrink", "--suppress-health-check", "all", "--warnings", "off"],
        env=os.environ | {"SCHEMATHESIS_HOOKS": str(folder / "hooks.py")},
        cwd=folder,
        check=True,
    )


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    program = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with serving(program, folder / "mcp", "serve") as (url, token):
            asyncio.run(check_conformance(url, token, folder / "mcp", SCENARIOS))
            for mode in stdio.ERAS:
                asyncio.run(check_client(url, token, mode))
        with serving(program, folder / "proxy", "proxy", "--", program, "serve") as (url, token):
            asyncio.run(check_conformance(url, token, folder / "proxy", PROXY_SCENARIOS))
        policy = folder / "fuzzing.toml"
        policy.write_text(FUZZING_POLICY)
        with serving(program, folder / "openapi", "serve", "--policy", policy) as (url, token):
            check_openapi(url, token, folder)


if __name__ == "__main__":
    main()
