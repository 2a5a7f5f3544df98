//! The bounds on what an upstream sends, from just below and just above.

use super::*;

#[test]
fn a_message_has_up_to_64_mebibytes() {
    let server = Scripted::new();
    let client = server.proxy(ALLOW_ALL, &[]);
    let answer = |bytes: usize| client.call("run", json!({"do": "padded", "bytes": bytes}));
    answer(64 << 20).ok();
    answer((64 << 20) + 1).fails("upstream_error").saying("over 67108864 bytes");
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
