//! What is done differently for a client, by the name that it gives itself.

use super::*;

const CODEX: &str = "codex-mcp-client";
const GEMINI: &str = "gemini-cli-mcp-client";

#[test]
fn a_page_is_cut_before_the_client_would_cut_it() {
    let world = world_with("");
    let chat = world.root.join("chat");
    let world = world.env("OPENWEBUI_UPLOADS_DIR", chat);
    (0..200).for_each(|n| _ = world.write(&format!("chat/{n:0100}"), "a"));
    for era in ERAS {
        for (name, sizes) in
            [(CODEX, 34_000..36_001), (GEMINI, 34_000..36_001), ("other", 46_000..48_001)]
        {
            let client = Client::named(name, world.command(&["serve"]), era, None);
            let page = client.call("list_chat_uploads", json!({"limit": 0})).ok();
            assert!(sizes.contains(&page.to_string().len()), "{name}: {}", page.to_string().len());
            assert_eq!(page["next_offset"], page["uploads"].as_array().unwrap().len());
            let rest = json!({"limit": 0, "offset": page["next_offset"]});
            let rest = client.call("list_chat_uploads", rest).ok();
            assert_eq!(rest["returned"], 200 - page["returned"].as_u64().unwrap());
            assert_eq!(rest.get("next_offset"), None);
        }
    }
}

#[test]
fn gemini_is_shown_every_form_and_may_add_its_own_argument() {
    let world = world_with("");
    let call = json!({"program": "p", "function": ["a", "b"], "wait_for_previous": true});
    for (name, is_gemini) in [(GEMINI, true), (CODEX, false)] {
        let client = Client::named(name, world.command(&["serve"]), Era::Legacy, None);
        let cfg = client.tools().into_iter().find(|tool| tool["name"] == "get_cfg").unwrap();
        assert_eq!(jsonschema::is_valid(&cfg["inputSchema"], &call), is_gemini);
        let waiting = client.call("list_uploads", json!({"wait_for_previous": true}));
        assert_eq!(waiting.is_ok(), is_gemini);
        client.call("list_uploads", json!({"wait": true})).fails("invalid_arguments");
    }
}
