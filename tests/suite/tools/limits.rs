//! The bounds on what tools take and give, from just below and just above.

use serde_json::json;

use super::lab::{Server, assert_has, column, lab, text, warning, world_with_project};
use super::scripts::script;

#[test]
fn up_to_200_instructions_and_4096_bytes_are_read() {
    let large = lab().shared("large");
    let start = large.ok("read_bytes", json!({"address": "long_function", "size": 4096}));
    assert_eq!(start["size"], 4096);
    // The engine works out a sum, and so has the bound to check itself.
    let sums = json!({"address": ["long_function", "long_function"], "size": ["4095+1", "4096+1"]});
    let read = large.ok("read_bytes", sums);
    assert_eq!(column(&read["results"], "error_kind"), json!([null, "bad_argument"]));

    let listed = |count: u32| {
        let args = json!({"target": start["address"], "count": count});
        large.ok("disassemble", args)["instruction_count"].take()
    };
    assert_eq!([199, 200, 201].map(listed), [199, 200, 200]);
}

#[test]
fn a_search_of_memory_gives_up_to_100_000_hits() {
    let image = lab().world.write("ws/erased.bin", vec![0xff; 100_001]);
    lab().ok("analyze_binary", json!({"binary_path": image, "processor": "ARM:LE:32:Cortex"}));
    // There is one more of the single byte than of the pair.
    for hex in ["ff ff", "ff"] {
        let args = json!({"hex": hex, "limit": 100_001});
        let found = lab().program("erased.bin").ok("search_memory", args);
        assert_has(warning(&found, "truncated").unwrap(), "of 100000 rows");
    }
}

#[test]
fn a_scripts_tail_has_up_to_200_lines_of_64_kibibytes_and_32_000_characters() {
    let tail = |name: &str, body: &str| {
        let ran = lab().shared("sample").ok("run_ghidra_script", script(&lab().world, name, body));
        text(&ran["stdout_tail"]).to_owned()
    };
    let lines = tail("Lines", r#"for (int n = 0; n <= 200; n++) System.out.println(n);"#);
    assert_eq!(Vec::from_iter(lines.lines()), Vec::from_iter((1..=200).map(|n| n.to_string())));
    let long = tail("Long", r#"System.out.println("a".repeat(65535) + "bc");"#);
    assert!(long.len() == 32_000 && long.ends_with("ab [line cut]"), "{}", long.len());
}

#[test]
fn a_users_tool_gives_up_to_100_warnings_of_2000_characters() {
    let world = world_with_project();
    let source = r#"public class Warns extends ghidraguard.script.GuardTool {
        protected Object call() {
            warn("long", "a".repeat(1999) + "bc");
            for (int n = 2; n <= 101; n++) warn("w" + n, "short");
            return java.util.Map.of();
        }
    }"#;
    world.write("home/ghidra_scripts/Warns.java", source);
    let declaration = "version = 1\nname = 'warns'\ndescription = 'd'\nscript = 'Warns.java'";
    world.write("home/ghidra_scripts/warns.tool.toml", declaration);
    let result = Server::start(&world).program("sample").ok("warns", json!({}));
    assert!(warning(&result, "long").unwrap().ends_with("ab"));
    assert_eq!(["w100", "w101"].map(|code| warning(&result, code).is_some()), [true, false]);
}
