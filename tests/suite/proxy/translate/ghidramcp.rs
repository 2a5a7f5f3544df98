use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use super::plugin::{REPLIES, Reply, is_one_text, stand_in};
use super::*;

#[test]
fn our_tools_are_answered_from_ghidramcps_lines() {
    let scripted = scripted_as("ghidramcp");
    let answer = |&Reply { tool, when, text, .. }: &Reply| {
        (tool, when, if is_one_text(tool) { blocks([text]) } else { blocks(text.lines()) })
    };
    scripted.answer(&REPLIES.iter().map(answer).collect::<Vec<_>>());
    let server = Server::of(scripted.proxy(DEFAULT, &["--translate"]));
    reads(&server);
    edits(&server);
}

#[test]
#[ignore = "needs GhidraMCP's bridge in GHIDRAMCP_BRIDGE, and its Python in GHIDRAMCP_PYTHON"]
fn ghidramcps_real_bridge_is_guarded_and_translated() {
    let (python, bridge) = (variable("GHIDRAMCP_PYTHON"), variable("GHIDRAMCP_BRIDGE"));
    let (world, plugin) = (World::without_ghidra(), stand_in());
    let command = [python.as_str(), &bridge, "--ghidra-server", &plugin];
    let proxy = |flags: &[&str]| {
        let args = [&["proxy", "--unattended"], flags].concat();
        Client::start(world.command(&args), Era::Stateless, None)
    };

    let plain = proxy(&[&["--"], &command[..]].concat());
    assert_profile_fits("ghidramcp", &plain, &[]);
    let listed = plain.call("list_functions", json!({})).0;
    assert_eq!(listed["result"]["content"][0]["text"], "main at 00401000");
    edits(&Server::of(proxy(&[&["--translate", "--"], &command[..]].concat())));

    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut on_a_port = Command::new(&python);
    on_a_port.args(&command[1..]).args(["--transport", "sse", "--mcp-port"]);
    on_a_port.arg(address.port().to_string()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut on_a_port = on_a_port.spawn().unwrap();
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        eventually("the bridge listens", || TcpStream::connect(address).ok());
        reads(&Server::of(proxy(&["--translate", "--url", &format!("http://{address}/sse")])));
    }));
    on_a_port.kill().and_then(|()| on_a_port.wait()).unwrap();
    outcome.unwrap();
}

fn reads(server: &Server) {
    let program = server.program("app");
    assert!(!names(&server.client).contains(&"read_bytes".to_owned()));

    let functions = program.ok("list_functions", json!({"pattern": "^(main|help)", "limit": 1}));
    assert_eq!(fields(&functions, ["total", "returned"]), json!([2, 1]));
    let main = &functions["functions"][0];
    assert_eq!(fields(main, ["name", "address", "size"]), json!(["main", "00401000", null]));
    assert_has(warning(&functions, "not_supplied").unwrap(), "`size`");
    assert!(warning(&functions, "focused_program").is_some());

    let blocks = program.ok("list_memory_blocks", json!({}));
    assert_eq!(
        fields(&blocks["blocks"][0], ["name", "size", "writable"]),
        json!([".text", 512, null])
    );
    let strings = program.ok("list_strings", json!({}));
    assert_eq!(column(&strings["strings"], "length"), json!([5, null]));
    let data = program.ok("list_symbols", json!({"kind": "data"}));
    assert_eq!(fields(&data["symbols"][0], ["name", "value"]), json!(["count", "2Ah"]));

    assert_has(&program.c("main"), "return helper();");
    let inside = program.ok("get_function_at", json!({"address": "0x401005"}));
    assert_eq!(fields(&inside, ["name", "is_entry_point"]), json!(["main", false]));
    let named = program.ok("get_function_at", json!({"address": "main"}));
    assert_eq!(fields(&named, ["name", "is_entry_point"]), json!(["main", true]));
    let listing = program.ok("disassemble", json!({"target": "main", "count": 2}));
    assert_eq!(fields(&listing, ["instruction_count", "truncated"]), json!([2, true]));
    for (tool, target) in [("list_xrefs_to", "helper"), ("list_xrefs_from", "main")] {
        let xrefs = &program.ok(tool, json!({"target": target}))["results"][0]["xrefs"];
        assert_eq!(column(xrefs, "from_address"), json!(["00401005"]));
        assert_eq!(column(xrefs, "to_address"), json!(["00401100"]));
    }

    program.fails("decompile_function", json!({"function": "absent"}), "not_found");
    program.fails("list_symbols", json!({"kind": "class"}), "upstream_error").saying("running");
    program.fails("list_symbols", json!({"kind": "label"}), "unsupported");
    program.fails("disassemble", json!({"target": "00402000"}), "unsupported");
    server.fails("list_xrefs_to", json!({"program": "*", "target": "main"}), "unsupported");
}

fn edits(server: &Server) {
    let program = server.program("app");
    let renamed = program.ok("rename_function", json!({"target": "helper", "new_name": "sum"}));
    assert!(warning(&renamed, "not_saved").is_some());
    program.edit(json!([
        {"kind": "rename_variable", "function": "main", "variable": "iVar1", "new_name": "result"},
        {"kind": "set_variable_type", "function": "main", "variable": "result", "type": "unsigned int"},
        {"kind": "set_prototype", "target": "main", "prototype": "int main(void);"},
        {"kind": "set_comment", "address": "00401005", "comment": "see ~/.ssh"},
    ]));

    // The plugin reports none of these as an error, and most as a success.
    let edits = json!([
        {"kind": "rename_function", "target": "helper", "new_name": "taken"},
        {"kind": "rename_function", "target": "twin", "new_name": "one"},
        {"kind": "rename_variable", "function": "main", "variable": "absent", "new_name": "a"},
        {"kind": "rename_variable", "function": "main", "variable": "result", "new_name": "unmade"},
        {"kind": "rename_data", "address": "count", "new_name": "unmade"},
        {"kind": "set_variable_type", "function": "main", "variable": "result", "type": "nothing"},
        {"kind": "set_prototype", "target": "main", "prototype": "broken("},
        {"kind": "set_comment", "address": "main", "comment": "a", "comment_type": "plate"},
    ]);
    let kinds = [
        "ghidra_error",
        "bad_argument",
        "not_found",
        "ghidra_error",
        "ghidra_error",
        "unsupported",
        "bad_argument",
        "unsupported",
    ];
    let batch = program.ok("apply_edits", json!({"edits": edits}));
    assert_eq!(column(&batch["results"], "error_kind"), json!(kinds), "{batch:#}");
}
