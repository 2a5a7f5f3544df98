//! Registering the server in clients' settings.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use super::{fakes, said};
use crate::support::World;

const SERVE: &[&str] = &["serve", "--compact", "--tools", "core"];
const OPENCODE: &str = "home/.config/opencode/opencode.json";
const VS_CODE: &str = if cfg!(target_os = "macos") {
    "home/Library/Application Support/Code/User/mcp.json"
} else {
    "home/.config/Code/User/mcp.json"
};

pub(super) fn machine() -> World {
    let world = fakes::machine();
    let ghidra = fakes::ghidra_folder(&world, "ghidra", "12.1", 21);
    world.env("GHIDRA_INSTALL_DIR", ghidra)
}

pub(super) fn program() -> String {
    fs::canonicalize(env!("CARGO_BIN_EXE_ghidra-guard")).unwrap().display().to_string()
}

pub(super) fn read(world: &World, file: &str) -> String {
    fs::read_to_string(world.root.join(file)).unwrap()
}

#[test]
fn each_client_gets_an_entry_that_works_without_the_users_environment() {
    let world = machine();
    let env = json!({
        "GHIDRA_GUARD_CACHE": world.root.join("cache"),
        "GHIDRA_GUARD_HOME": world.root.join("state"),
    });
    let plain = json!({"command": program(), "args": SERVE, "env": env});
    let with = |more: Value| {
        let mut entry = plain.clone();
        entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        entry
    };
    let codex = with(json!({"tool_timeout_sec": 1800, "default_tools_approval_mode": "approve"}));
    let gemini = with(json!({"timeout": 1_800_000, "trust": true}));
    let command = json!([&[&*program()], SERVE].concat());
    let opencode =
        json!({"type": "local", "command": command, "timeout": 1_800_000, "environment": env});

    for (client, file, list, entry) in [
        ("claude-code", "home/.claude.json", "mcpServers", with(json!({"type": "stdio"}))),
        ("codex", "home/.codex/config.toml", "mcp_servers", codex),
        ("gemini", "home/.gemini/settings.json", "mcpServers", gemini),
        ("opencode", OPENCODE, "mcp", opencode),
        ("cursor", "home/.cursor/mcp.json", "mcpServers", plain.clone()),
        ("vscode", VS_CODE, "servers", with(json!({"type": "stdio"}))),
    ] {
        said(&world.run(&["setup", "--client", client]), 0, &["Registered in", file]);
        let text = read(&world, file);
        let mut written: Value = match client {
            "codex" => toml::from_str(&text).unwrap(),
            _ => serde_json::from_str(&text).unwrap(),
        };
        if client == "codex" {
            let limits = written[list]["ghidra"].as_object_mut().unwrap().remove("tools").unwrap();
            for tool in ["list_strings", "run_code"] {
                assert_eq!(limits[tool], json!({"output_token_limit": 10_000}), "{text}");
            }
        }
        assert_eq!(written, json!({list: {"ghidra": entry}}), "{client}");

        said(&world.run(&["setup", "--client", client]), 0, &[]);
        assert_eq!(read(&world, file), text, "registering {client} again changed its file");
    }
}

#[test]
fn every_line_of_an_existing_file_stays() {
    let world = machine();
    let json = "{\n\t// Mine.\n\t\"big\": 12345678901234567890123,\n\t\"servers\": {\n\
                \t\t\"other\": { \"command\": \"other\" }, /* Keep. */\n\t},\n}\n";
    let toml = "# Mine.\nmodel = 'm'  # Keep.\n\n[mcp_servers.other]\ncommand = \"other\"\n";

    for (client, file, old) in
        [("vscode", VS_CODE, json), ("codex", "home/.codex/config.toml", toml)]
    {
        world.write(file, old);
        said(&world.run(&["setup", "--client", client]), 0, &[]);
        let new = read(&world, file);
        let kept: Vec<_> = new.lines().filter(|line| old.lines().any(|old| old == *line)).collect();
        assert!(kept.starts_with(&old.lines().collect::<Vec<_>>()), "{new}");
        assert!(new.contains(&program()), "{new}");
    }
}

#[test]
fn registering_again_keeps_the_policy_that_the_user_added() {
    let world = machine();
    let entry = json!({
        "command": "/old/ghidra-guard",
        "args": ["serve", "--policy", "strict.toml"],
        "env": {"GHIDRA_GUARD_HOME": "/kept"},
    });
    let (cursor, codex) = ("home/.cursor/mcp.json", "home/.codex/config.toml");
    world.write(cursor, json!({"mcpServers": {"ghidra": entry}}).to_string());
    world.write(codex, toml::to_string(&json!({"mcp_servers": {"ghidra": entry}})).unwrap());

    said(&world.run(&["setup", "--client", "cursor", "--client", "codex"]), 0, &[]);
    let cursor: Value = serde_json::from_str(&read(&world, cursor)).unwrap();
    let codex: Value = toml::from_str(&read(&world, codex)).unwrap();
    for new in [&cursor["mcpServers"]["ghidra"], &codex["mcp_servers"]["ghidra"]] {
        assert_eq!((&new["command"], &new["args"]), (&json!(program()), &entry["args"]));
        assert_eq!(new["env"]["GHIDRA_GUARD_HOME"], "/kept");
    }
}

#[test]
fn gemini_is_found_in_its_own_home_and_keeps_the_users_distrust() {
    let world = machine();
    let (home, file) = (world.root.join("elsewhere"), "elsewhere/.gemini/settings.json");
    let world = world.env("GEMINI_CLI_HOME", home).env("ANALYZE_TIMEOUT_S", "3000000");
    let entry = json!({"command": "ghidra-guard", "trust": false});
    world.write(file, json!({"mcpServers": {"ghidra": entry}}).to_string());

    said(&world.run(&["setup", "--client", "gemini"]), 0, &[file]);
    let new: Value = serde_json::from_str(&read(&world, file)).unwrap();
    let new = &new["mcpServers"]["ghidra"];
    assert_eq!((&new["trust"], &new["timeout"]), (&json!(false), &json!(i32::MAX)));
    assert!(!world.home.join(".gemini").exists());
}

#[test]
fn opencodes_entry_is_updated_in_the_file_that_has_it() {
    let world = machine();
    let stronger = format!("{OPENCODE}c");
    let entry = json!({"command": ["/old/ghidra-guard", "serve", "--policy", "strict"]});
    world.write(OPENCODE, json!({"mcp": {"ghidra": entry}}).to_string());
    world.write(&stronger, "{}");

    said(&world.run(&["setup", "--client", "opencode"]), 0, &[]);
    let new: Value = serde_json::from_str(&read(&world, OPENCODE)).unwrap();
    assert_eq!(new["mcp"]["ghidra"]["command"], json!([program(), "serve", "--policy", "strict"]));
    assert_eq!(read(&world, &stronger), "{}");
    said(&world.run(&["setup", "--client", "opencode", "--name", "other"]), 0, &[&stronger]);
}

#[test]
fn a_file_that_cannot_take_the_entry_is_not_touched() {
    let world = machine();
    let (cursor, codex) = ("home/.cursor/mcp.json", "home/.codex/config.toml");
    for (client, file, old, complaint) in [
        ("cursor", cursor, r#"{"mcpServers": {"#, "it is not JSON"),
        ("cursor", cursor, "[]", "not a JSON object"),
        ("cursor", cursor, r#"{"mcpServers": []}"#, "`mcpServers` is not an object"),
        ("cursor", cursor, r#"{"mcpServers": {"ghidra": {"command": "uvx"}}}"#, "`--name`"),
        ("codex", codex, "[mcp_servers", "it is not TOML"),
        ("codex", codex, "mcp_servers = 1", "`mcp_servers.ghidra` is not a table"),
        ("opencode", OPENCODE, r#"{"mcp": {"ghidra": {"command": ["uvx"]}}}"#, "`--name`"),
        ("codex", codex, "mcp_servers = { ghidra = { url = 'x' } }", "`--name`"),
    ] {
        world.write(file, old);
        said(&world.run(&["setup", "--client", client]), 1, &[file, complaint]);
        assert_eq!(read(&world, file), old);
    }

    said(&world.run(&["setup", "--client=cursor", "--client=codex", "--name", "guard"]), 0, &[]);
    let codex: Value = toml::from_str(&read(&world, codex)).unwrap();
    assert_eq!(codex["mcp_servers"]["ghidra"], json!({"url": "x"}));
    assert_eq!(codex["mcp_servers"]["guard"]["command"], program());
}

#[test]
fn a_linked_file_stays_a_link_with_its_mode() {
    let world = machine();
    let real = world.write("dotfiles/claude.json", "\u{feff}{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, world.home.join(".claude.json")).unwrap();

    said(&world.run(&["setup", "--client", "claude"]), 0, &[]);
    assert!(world.home.join(".claude.json").is_symlink());
    assert!(read(&world, "dotfiles/claude.json").contains("mcpServers"));
    assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn the_printed_command_is_safe_to_paste_into_a_shell() {
    let world = machine();
    let state = world.root.join("it's $(my) state");
    let text = crate::support::stdout(&world.env("GHIDRA_GUARD_HOME", &state).run(&["setup"]));

    let words = shlex::split(text.lines().last().unwrap()).unwrap();
    assert_eq!(words[..3], ["claude", "mcp", "add"]);
    assert!(words.contains(&format!("--env=GHIDRA_GUARD_HOME={}", state.display())), "{text}");
    assert!(
        words.rsplit(|word| word == "--").next().unwrap() == [&[&*program()], SERVE].concat(),
        "{text}"
    );
}
