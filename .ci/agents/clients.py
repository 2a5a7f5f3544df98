"""How to run each real client against the scripted model, and against nothing else."""

import json

from dialects import Anthropic, Google, Json, OpenAi
from machine import Machine
from terminal import Terminal

KEY = "made-up-key-for-the-scripted-model"
PROMPT = "Follow the script."


class ClaudeCode:
    name = "claude-code"
    dialect = Anthropic()
    prefix = "mcp__ghidra__"
    chars_added_to_a_tool = 0
    settings = "home/.claude.json"
    has_hook = True
    shows_questions = True
    interactive = ("claude", "--permission-mode=default", "--allowedTools=mcp__ghidra,Bash", PROMPT)
    headless = (*interactive, "--print")

    def configure(self, machine: Machine, url: str) -> dict[str, str]:
        seen = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(machine.workspace): {"hasTrustDialogAccepted": True}},
        }
        machine.write(self.settings, json.dumps(seen))
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            # Puts the whole tool list in front of the model, as the other clients do.
            "ENABLE_TOOL_SEARCH": "false",
        }

    def read_file(self, path: str) -> tuple[str, Json]:
        return "Bash", {"command": f"cat {path}"}

    def disarm_hook(self, machine: Machine) -> None:
        machine.write("workspace/.claude/settings.json", '{"disableAllHooks": true}')

    def choose(self, terminal: Terminal, choice: str) -> None:
        terminal.press("Right", until="❯ ◯ deny")
        if choice == "once":
            terminal.press("Down", until="❯ ◯ once")
        terminal.press("Space", until=f"▸ {choice}")
        terminal.press("Down", until="❯ Accept")
        terminal.press("Enter")


class Codex:
    name = "codex"
    dialect = OpenAi()
    prefix = "mcp__ghidra__"
    chars_added_to_a_tool = 0
    settings = "home/.codex/config.toml"
    has_hook = True
    shows_questions = True
    interactive = ("codex", PROMPT)
    headless = ("codex", "exec", "--skip-git-repo-check", PROMPT)

    def configure(self, machine: Machine, url: str) -> dict[str, str]:
        settings = f"""
            model = "scripted"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            projects."{machine.workspace}".trust_level = "trusted"

            [features]
            apps = false
            daemon_auto_start = false
            daemon_updates = false
            plugins = false

            [model_providers.scripted]
            name = "scripted"
            base_url = "{url}/v1"
            env_key = "SCRIPTED_KEY"
            """
        machine.write(self.settings, settings)
        return {"SCRIPTED_KEY": KEY}

    def read_file(self, path: str) -> tuple[str, Json]:
        return "exec_command", {"cmd": f"cat {path}"}

    def disarm_hook(self, machine: Machine) -> None:
        machine.replace("home/.codex/hooks.json", "--client codex", "--client=codex")

    def choose(self, terminal: Terminal, choice: str) -> None:
        terminal.wait_for("› 1. deny")
        if choice == "once":
            terminal.press("Down", until="› 2. once")
        terminal.press("Enter")


class Gemini:
    name = "gemini"
    dialect = Google()
    prefix = "mcp_ghidra_"
    # It puts `wait_for_previous` into each schema, and is shown every form of an argument.
    chars_added_to_a_tool = 260
    settings = "gemini/.gemini/settings.json"
    has_hook = True
    shows_questions = False
    headless = ("gemini", "--prompt", PROMPT)

    def configure(self, machine: Machine, url: str) -> dict[str, str]:
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"name": "gemini-2.5-pro"},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "telemetry": {"enabled": False},
        }
        machine.write(self.settings, json.dumps(settings))
        trusted = {str(machine.workspace): "TRUST_FOLDER"}
        machine.write("gemini/.gemini/trustedFolders.json", json.dumps(trusted))
        return {
            "GEMINI_CLI_HOME": str(machine.root / "gemini"),
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": KEY,
        }

    def read_file(self, path: str) -> tuple[str, Json]:
        return "read_file", {"file_path": path}

    def disarm_hook(self, machine: Machine) -> None:
        machine.write("workspace/.gemini/settings.json", '{"hooksConfig": {"enabled": false}}')


class Opencode:
    name = "opencode"
    dialect = Anthropic()
    prefix = "ghidra_"
    chars_added_to_a_tool = 0
    settings = "home/.config/opencode/opencode.json"
    has_hook = False
    shows_questions = False
    headless = ("opencode", "run", PROMPT)

    def configure(self, machine: Machine, url: str) -> dict[str, str]:
        settings = {
            "autoupdate": False,
            "share": "disabled",
            "enabled_providers": ["anthropic"],
            "model": "anthropic/scripted",
            "provider": {
                "anthropic": {
                    "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
                    "models": {"scripted": {}},
                }
            },
        }
        machine.write(self.settings, json.dumps(settings))
        switches = ["AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH"]
        return {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches} | {
            # It would fetch the package that plugins are written against.
            "npm_config_offline": "true"
        }


Client = ClaudeCode | Codex | Gemini | Opencode
CLIENTS: dict[str, Client] = {
    client.name: client for client in [Opencode(), Gemini(), Codex(), ClaudeCode()]
}
