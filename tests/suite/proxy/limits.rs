//! The bounds on what an upstream sends, from just below and just above.

use super::transports::Listening;
use super::*;
use crate::tools::lab::{rows, text};

#[test]
fn a_message_has_up_to_64_mebibytes() {
    let server = Scripted::new();
    let client = server.proxy(ALLOW_ALL, &[]);
    let answer = |bytes: usize| client.call("run", json!({"do": "padded", "bytes": bytes}));
    answer(64 << 20).ok();
    answer((64 << 20) + 1).fails("upstream_error").saying("over 67108864 bytes");
}

#[test]
fn an_event_from_a_url_has_up_to_64_mebibytes() {
    for transport in ["http", "sse"] {
        let server = Scripted::new();
        let listening = Listening::start(&server, transport, Era::Legacy);
        let guard = server.guard(ALLOW_ALL, &["--url", &listening.1]);
        let client = Client::start(guard, Era::Legacy, None);
        let answer = |bytes: usize| client.call("run", json!({"do": "padded", "bytes": bytes}));
        // The event's own lines count too.
        answer((64 << 20) - 100).ok();
        answer((64 << 20) + 1).fails("upstream_error");
    }
}

#[test]
fn a_result_has_up_to_48_000_characters_with_its_warnings() {
    let server = Scripted::new();
    let client = server.proxy(ALLOW_ALL, &[]);
    let parts = |chars: usize| {
        let result = json!({"content": [{"type": "text", "text": "é".repeat(chars)}]});
        let parts =
            client.call("run", json!({"do": "answer", "result": result})).0["result"]["content"]
                .take();
        Vec::from_iter(rows(&parts).iter().map(|part| text(&part["text"]).chars().count()))
    };
    // 400 are kept free for warnings.
    assert_eq!(parts(47_600), [47_600]);
    let [kept, warning] = parts(47_601)[..] else { panic!("no warning") };
    assert!(kept > 47_000 && kept + warning <= 48_000, "{kept} and {warning}");
}

#[test]
fn an_upstream_may_ask_for_input_ten_times_in_a_call() {
    let server = Scripted::new();
    let guard = server.guard_starting_it(ALLOW_ALL, &[], Era::Stateless);
    let client = Client::start(guard, Era::Legacy, None);
    let asking = |rounds: usize| client.call("run", json!({"do": "rounds", "rounds": rounds}));
    asking(10).ok();
    asking(11).fails("upstream_error").saying("over 10 times");
}

#[test]
fn a_list_has_up_to_64_pages() {
    let server = Scripted::new();
    let client = server.proxy(ALLOW_ALL, &[]);
    for pages in [64, 65] {
        server.world.write("server/pages", pages.to_string());
        let listed = client.request("prompts/list", json!({})).0;
        assert_eq!(listed["result"]["prompts"].as_array().unwrap().len(), 64);
    }
    client.wait_for_stderr("over 64 pages");
}
