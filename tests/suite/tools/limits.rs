//! The bounds on what tools take and give, from just below and just above.

use serde_json::json;

use super::lab::{Server, assert_has, column, lab, rows, text, warning, world_with_project};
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

#[test]
fn a_users_tool_writes_files_of_up_to_a_gibibyte() {
    let world = world_with_project();
    let body = r#"try (var file = new java.io.RandomAccessFile(getScriptArgs()[0], "rw")) {
                    file.setLength(Long.parseLong(getScriptArgs()[1]));
                  }"#;
    script(&world, "Fills", body);
    let declaration = "version = 1\nname = 'fills'\ndescription = 'd'\nscript = 'Fills.java'\nparam = [\
        {name = 'to', type = 'output_file', description = 'd'},\
        {name = 'bytes', type = 'integer', description = 'd'}]";
    world.write("home/ghidra_scripts/fills.tool.toml", declaration);
    let server = Server::start(&world);
    let (sample, file) = (server.program("sample"), world.workspace.join("filled"));
    sample.fails("fills", json!({"to": file, "bytes": (1 << 30) + 1}), "too_large").saying("1 GiB");
    assert!(!file.exists());
    sample.ok("fills", json!({"to": file, "bytes": 1 << 30}));
    assert_eq!(file.metadata().unwrap().len(), 1 << 30);
}

#[test]
fn a_struct_is_filled_below_64_kibibytes_and_two_calls_deep() {
    // `mov byte [rdi + offset], 1`, a call of the next function, and `ret`: 32 bytes each.
    let function = |offsets: &[u32], calls: bool| {
        let store = |offset: &u32| [&[0xc6, 0x87][..], &offset.to_le_bytes(), &[1]].concat();
        let mut code = Vec::from_iter(offsets.iter().flat_map(store));
        code.resize(26, 0x90);
        code.extend(if calls { [0xe8, 1, 0, 0, 0] } else { [0x90; 5] });
        [code, vec![0xc3]].concat()
    };
    let chain = [(&[0xffff, 0x10000][..], true), (&[1], true), (&[2], true), (&[3], false)];
    let image =
        lab().world.write("ws/chain.bin", chain.map(|(at, calls)| function(at, calls)).concat());
    let args = json!({"binary_path": image, "processor": "x86:LE:64:default", "cspec": "gcc", "base_address": "0x1000"});
    lab().ok("analyze_binary", args);
    let chain = lab().program("chain.bin");
    for at in ["0x1060", "0x1040", "0x1020", "0x1000"] {
        chain.edit(json!([
            {"kind": "create_function", "address": at},
            {"kind": "set_prototype", "target": at, "prototype": "void f(char *p)"},
        ]));
    }
    chain.edit(
        json!([{"kind": "fill_struct", "function": "0x1000", "variable": "p", "name": "wide"}]),
    );
    let wide = &chain.ok("get_type", json!({"name": "wide"}))["results"][0]["type"];
    assert_eq!(column(&wide["fields"], "offset"), json!([1, 2, 0xffff]), "{wide:#}");
}

#[test]
fn a_vector_table_has_up_to_512_entries() {
    let (base, code) = (0x0800_0000_u32, 0x1000);
    let mut words = vec![0; 0x400];
    words[0] = 0x2000_1000;
    for (nth, slot) in (0..).zip([1, 511, 512]) {
        words[slot] = base + code + 4 * nth + 1;
        // `movs r0, #nth` and `bx lr`.
        words.push(0x4770_2000 + nth);
    }
    let image = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
    let image = lab().world.write("ws/vectors.bin", image);
    let args = json!({"binary_path": image, "processor": "ARM:LE:32:Cortex", "base_address": "0x08000000"});
    lab().ok("analyze_binary", args);
    let exports = lab().program("vectors.bin").ok("list_symbols", json!({"kind": "export"}));
    let addresses = column(&exports["symbols"], "address");
    let is_entry = |address: &str| rows(&addresses).contains(&json!(address));
    assert_eq!(["08001000", "08001004", "08001008"].map(is_entry), [true, true, false]);
}
