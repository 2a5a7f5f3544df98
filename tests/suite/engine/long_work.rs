//! Work that takes long. A stopped JVM stands for a busy one, so that no test races against it.

use std::thread;

use rustix::process::Signal;
use serde_json::json;

use super::processes::{await_progress, begin, cancel, jvm, signal};
use crate::support::fixture;
use crate::tools::lab::{Server, assert_has, eventually, fields, lab, world_with_project};

#[test]
fn an_analysis_outlives_its_call_and_keeps_only_its_own_program_busy() {
    let world = world_with_project();
    let server = Server::start(&world);
    let (large, sample) = (server.program("large"), server.program("sample"));
    sample.c("leaf");
    let java = jvm(&server);
    let args = json!({"binary_path": fixture("large")});

    signal(java, Signal::STOP);
    let abandoned = begin(&server, "analyze_binary", args.clone());
    await_progress(&server, "");
    await_progress(&server, "still working: ");
    cancel(&server, abandoned);
    assert_eq!(server.client.request("ping", json!({})).0["result"], json!({}));
    let busy = large.fails("list_functions", json!({}), "busy").saying("`analyze_binary`");
    assert_eq!(busy.details["holder"], "local");
    large.fails("rename_function", json!({"target": "top", "new_name": "x"}), "busy");
    large.fails("reanalyze", json!({}), "busy");
    assert_has(&sample.c("leaf"), "counter");
    assert_eq!(server.programs(), json!(["crackme", "sample"]));

    signal(java, Signal::CONT);
    sample.rename("leaf", "twig");
    eventually("the import ends with nobody waiting", || server.programs()[1] == "large");
    eventually("it is free", || {
        server.client.call("get_program_info", json!({"program": "large"})).0["result"]["isError"]
            != true
    });
    assert!(large.has_function("island"));
    assert_eq!(jvm(&server), java);
}

#[test]
fn the_same_call_rejoins_an_analysis() {
    let world = world_with_project();
    let server = Server::start(&world);
    server.program("sample").c("leaf");
    signal(jvm(&server), Signal::STOP);
    let args = json!({"binary_path": fixture("impl.dll")});
    let calls = ["first", "second"].map(|token| {
        let meta = json!({"progressToken": token});
        let params = json!({"name": "analyze_binary", "arguments": args, "_meta": meta});
        let call = server.client.send("tools/call", params);
        while server.client.notification("notifications/progress")["progressToken"] != token {}
        call
    });
    signal(jvm(&server), Signal::CONT);
    let [first, second] = calls.map(|call| server.client.response(call).ok());
    assert_eq!(first["already_analyzed"], false);
    assert_eq!(first, second);
}

#[test]
fn imports_of_different_files_may_arrive_together() {
    thread::scope(|scope| {
        for name in ["together-a.dll", "together-b.dll", "together-c.dll"] {
            scope.spawn(move || assert!(lab().own("impl.dll", name).has_function("vault_open")));
        }
    });
}

#[test]
fn an_interrupted_first_search_loses_no_function_and_holds_nothing_else_up() {
    let large = lab().own("large", "interrupted");
    let search = json!({"program": large.name, "query": "visits|= 5000;", "limit": 0});
    let params =
        json!({"name": "search_code", "arguments": search, "_meta": {"progressToken": "first"}});
    let first = lab().client.send("tools/call", params);
    while lab().client.notification("notifications/progress")["progressToken"] != "first" {}
    large.ok("list_strings", json!({}));
    cancel(lab(), first);

    let resumed = large.ok("search_code", search.clone());
    let fresh =
        large.ok("search_code", json!({"query": search["query"], "limit": 0, "refresh": true}));
    assert_eq!(resumed["returned"], 3);
    let same = ["indexed_functions", "matches", "warnings"];
    assert_eq!(fields(&resumed, same), fields(&fresh, same));
}

#[cfg(target_os = "linux")]
#[test]
fn a_search_for_flows_can_be_cancelled_and_later_ones_reuse_its_work() {
    let world = world_with_project();
    let server = Server::start(&world);
    let (crackme, sample) = (server.program("crackme"), server.program("sample"));
    sample.ok("find_flows", json!({}));
    let java = jvm(&server);

    signal(java, Signal::STOP);
    let first = || begin(&server, "find_flows", json!({"program": "crackme"}));
    let abandoned = super::processes::reaching(java, first);
    sample.ok("find_flows", json!({"sinks": "puts"}));
    cancel(&server, abandoned);

    signal(java, Signal::CONT);
    let found = crackme.ok("find_flows", json!({"sinks": ["strcmp", "strlen"]}));
    assert_eq!(found["flows"][0]["source"], "argv", "{found:#}");
}
