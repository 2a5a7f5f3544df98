//! What a model is shown, and how it learns of the rest.

use serde_json::{Value, json};

use super::run;
use crate::guard::{POLICY, extending_default, list_uploads, world_with};
use crate::support::Client;
use crate::tools::lab::{assert_has, column, fields, rows, text};

/// What clients put before a model, with room for the server's instructions.
fn size(client: &Client) -> usize {
    let shown = |tool: &Value| json!({"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"]});
    client.tools().iter().map(shown).collect::<Value>().to_string().len() + 1200
}

#[test]
fn fewer_tools_are_listed_and_all_can_be_called() {
    let world = world_with("");
    for (which, count, most) in [("core", 15, 10_000), ("code", 2, 3000)] {
        let client = world.serve(&["--tools", which]);
        assert_eq!(client.tools().len(), count);
        assert!(size(&client) < most, "{which}: {}", size(&client));
        list_uploads(&client).ok();
    }
}

#[test]
fn a_caller_who_is_denied_code_is_listed_every_tool() {
    let world = world_with("");
    let (client, all) = (world.serve(&["--tools", "code"]), world.serve(&[]).tools().len());
    assert_eq!(client.tools().len(), 2);
    world.write(POLICY, extending_default("[[deny]]\nname = 'no-code'\neffect = 'compute'"));
    client.notification("notifications/tools/list_changed");
    assert_eq!(client.tools().len(), all);
}

#[test]
fn tools_are_described_by_name_by_words_or_all_in_brief() {
    let world = world_with("");
    let client = world.serve(&[]);
    let describe = |args| client.call("describe_tools", args);
    let named = describe(json!({"names": ["read_bytes", "apply_edits"]})).ok()["tools"].take();
    assert_eq!(
        fields(&named[0], ["signature", "example"]),
        json!([
            "read_bytes(program, address, size=32)",
            r#"read_bytes(program="fw", address="0x401000")"#
        ])
    );
    assert_has(text(&named[0]["arguments"][1]), "address (str | list[str]) An address or label");
    assert_has(text(&named[0]["returns"]), "hex, ascii}");
    assert_has(&named[1]["edit_kinds"].to_string(), "{kind=rename_function, target, new_name");

    let found = describe(json!({"query": "control flow graph of a function"})).ok();
    assert_has(&column(&found["tools"], "example").to_string(), "get_cfg(");
    let all = describe(json!({})).ok()["tools"].take();
    assert_eq!(rows(&all).len(), client.tools().len());
    assert!(rows(&all).iter().all(|tool| tool.get("arguments").is_none()));
    describe(json!({"names": "read_byte"})).fails("not_found").saying("`read_bytes`");
    describe(json!({"query": "zzzz"})).fails("not_found").saying("omit it");
}

#[test]
fn every_example_is_a_call_that_its_tool_takes() {
    let policy = "version = 1\ndefault = 'deny'\n[[allow]]\nname = 'a'\ntool = ['run_code', 'describe_tools']";
    let world = world_with("");
    world.write(POLICY, policy);
    let client = world.serve(&[]);
    let mut names = column(&json!(client.tools()), "name");
    names.as_array_mut().unwrap().retain(|name| name != "run_code" && name != "describe_tools");
    let code = format!("[tool['example'] for tool in describe_tools(names={names})['tools']]");
    for example in rows(&run(&client, &code).ok()["result"]) {
        run(&client, text(example)).fails("denied");
    }
}
