"""Signs in at oidc-provider: the Python MCP client as a caller, and the console in Chromium.

Usage: check.py GHIDRA_GUARD PROVIDER_SCRIPT

`sign-in-check` installs the provider and runs this. Nothing here needs Ghidra.
"""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from playwright.async_api import async_playwright, expect

# Ends a check that hangs. It is no measure of speed.
PATIENCE_S = 60
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA"]
CONFIG = """
version = 1
policy = "policy.toml"

[oidc]
issuer = "{issuer}"
audience = "{url}/mcp"
scopes = ["ghidra"]
team_claim = "team"
approver_claim = "approves"
client_id = "console"
client_secret_file = "console-secret"
"""
POLICY = """
version = 1
extends = "default"

[[ask]]
name = "uploads"
tool = "upload_binary"
"""
UPLOAD = {"filename": "notes.bin", "content_base64": "AAEC"}


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return [str(listener.getsockname()[1]) for listener in (a, b)]


@contextmanager
def running(command, until, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            said = []
            while not said or until not in said[-1]:
                said.append(process.stdout.readline())
                assert said[-1], "".join(said)
            threading.Thread(target=process.stdout.readlines, daemon=True).start()
            yield process
        finally:
            process.terminate()
            process.wait()


async def give_name(page, name):
    await page.get_by_label("Name").fill(name)
    await page.get_by_label("Name").press("Enter")


async def open_console(browser, url, name):
    page = await browser.new_page()
    await page.goto(f"{url}/console")
    await page.get_by_role("link", name="Sign in with your organisation").click()
    await give_name(page, name)
    return page


async def check_in_chromium(url):
    async with async_playwright() as playwright:
        chromium = shutil.which("chromium") or sys.exit("this needs chromium")
        browser = await playwright.chromium.launch(executable_path=chromium, args=QUIET)
        await check_people(browser, url)


async def check_people(browser, url):
    """Alice's agent knows only the server's URL. Its question goes to the approver of her team."""
    visits = []

    async def visit(address):
        page = await browser.new_page()
        await page.goto(address)
        await give_name(page, "alice")

    async def open_url(address):
        visits.append(asyncio.create_task(visit(address)))

    auth = BrowserAuth("check", open_url=open_url)
    async with (
        httpx2.AsyncClient(auth=auth, timeout=PATIENCE_S) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as agent,
    ):
        assert not (await agent.call_tool("list_uploads", {})).is_error
        assert (await agent.call_tool("upload_binary", UPLOAD)).is_error
        await check_console(browser, url)
        assert not (await agent.call_tool("upload_binary", UPLOAD)).is_error
    assert len(await asyncio.gather(*visits)) == 1
    print("the MCP client and the console sign in")


async def check_console(browser, url):
    alice = await open_console(browser, url, "alice")
    await expect(alice.get_by_text("does not make them an approver")).to_be_visible()

    dave = await open_console(browser, url, "dave")
    await expect(dave.get_by_text("oidc:dave").first).to_be_visible()
    token = await dave.evaluate("sessionStorage.token")
    assert questions(url, token).json() == []
    await dave.get_by_role("button", name="Sign out").click()
    await expect(dave.get_by_role("link", name="Sign in with your organisation")).to_be_visible()
    assert questions(url, token).status_code == 401

    carol = await open_console(browser, url, "carol")
    async with carol.expect_response(lambda response: response.request.method == "POST"):
        await carol.get_by_role("button", name="Allow once").click()
    assert "#" not in carol.url and "code=" not in carol.url, carol.url


def questions(url, token):
    return httpx2.get(f"{url}/console/api/questions", headers={"Authorization": f"Bearer {token}"})


def token_for(issuer, resource):
    form = {"grant_type": "client_credentials", "scope": "ghidra", "resource": resource}
    answer = httpx2.post(f"{issuer}/token", data=form, auth=("robot", "made-up"))
    assert answer.is_success, answer.text
    return answer.json()["access_token"]


def status(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx2.post(f"{url}/api/list_uploads", headers=headers, timeout=PATIENCE_S).status_code


def check_algorithms(issuer, url):
    for algorithm in ALGORITHMS:
        token = token_for(issuer, f"{url}/mcp?alg={algorithm}")
        assert status(url, token) == 200, algorithm
    assert status(url, token_for(issuer, f"{url}/another")) == 401
    print(f"tokens pass when signed with {', '.join(ALGORITHMS)}")


def check_log(records):
    def of(event, *fields):
        return {tuple(r.get(field) for field in fields) for r in records if r["event"] == event}

    callers = {(who, "red", "127.0.0.1") for who in ["oidc:alice", "oidc:robot"]}
    assert of("decision", "who", "team", "peer") == callers, records
    assert of("approval", "who", "approver") == {("oidc:alice", "oidc:carol")}, records
    assert of("sign_in", "who") == {("oidc:carol",), ("oidc:dave",)}, records


def main(guard, provider_script):
    expect.set_options(timeout=PATIENCE_S * 1000)
    ports = free_ports()
    issuer, url = (f"http://127.0.0.1:{port}" for port in ports)
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        config = home / ".config/ghidra-guard"
        config.mkdir(parents=True)
        (config / "config.toml").write_text(CONFIG.format(issuer=issuer, url=url))
        (config / "policy.toml").write_text(POLICY)
        (config / "console-secret").write_text("made up: for the console\n")
        there = {"cwd": home, "env": {"HOME": str(home), "PATH": os.environ["PATH"]}}
        provider = ["node", provider_script, ports[0], url]
        server = [guard, "serve", "--http", "--port", ports[1], "--unattended"]

        with running(provider, "ready"):
            stack.enter_context(running(server, "listening on", **there))
            asyncio.run(check_in_chromium(url))
            check_algorithms(issuer, url)
            old = token_for(issuer, f"{url}/mcp")
        assert status(url, old) == 200
        with running(provider, "ready"):
            new = token_for(issuer, f"{url}/mcp")
        assert status(url, new) == 503
        with running(provider, "ready"):
            assert status(url, token_for(issuer, f"{url}/mcp")) == 200
            assert status(url, old) == 401
        print("an outage and new keys get the right answers")

        log = subprocess.check_output([guard, "audit", "show", "--json"], **there)
        check_log([json.loads(line) for line in log.splitlines()])


if __name__ == "__main__":
    main(*sys.argv[1:])
