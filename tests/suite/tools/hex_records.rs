//! Intel HEX and S-records, as `objcopy` writes them and as people then save them.

use std::fs;

use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::firmware::{CORTEX, flash_image};
use super::lab::{assert_has, column, lab, text, warning};

/// The image is long enough to need records that set a new base.
fn records(format: &str, name: &str) -> String {
    lab().world.write(&format!("ws/{name}.raw"), [flash_image(), vec![0xff; 70_000]].concat());
    lab().run(&format!(
        "objcopy -I binary -O {format} --change-addresses 0x08000000 {name}.raw {name}"
    ));
    fs::read_to_string(lab().world.workspace.join(name)).unwrap()
}

fn import(name: &str, content: impl AsRef<[u8]>) -> Value {
    let path = lab().world.write(&format!("ws/{name}"), content);
    json!({"binary_path": path, "processor": CORTEX, "base_address": "0x08000000"})
}

/// The functions, the reset handler as C, and the size of each block.
fn findings(import: Value) -> Value {
    let md5 = hex::encode(Md5::digest(fs::read(text(&import["binary_path"])).unwrap()));
    let imported = lab().ok("analyze_binary", import);
    assert_eq!((&imported["warnings"], &imported["info"]["md5"]), (&Value::Null, &json!(md5)));
    let program = lab().program(text(&imported["program"]));
    let sizes = column(&imported["info"]["memory_blocks"], "size");
    json!([program.ok("list_functions", json!({}))["functions"], program.c("Reset_Handler"), sizes])
}

#[test]
fn records_give_the_same_functions_as_the_raw_image() {
    let (intel, motorola) = (records("ihex", "same-intel"), records("srec", "same-motorola"));
    let raw = fs::read(lab().world.workspace.join("same-intel.raw")).unwrap();
    let expected = findings(import("same-raw", raw));
    assert_has(text(&expected[1]), "firmware ready");

    // Two files joined with `cat`, the code in the second; and one that PowerShell has rewritten.
    let (first, end) = (intel.lines().take(2), [":00000001FF"]);
    let second = intel.lines().enumerate().filter(|(index, _)| *index != 1).map(|(_, line)| line);
    let joined = Vec::from_iter(first.chain(end).chain(second)).join(" \n");
    let wide = format!("\u{feff}; built today\r\n{}\u{1a}", motorola.to_lowercase());
    let wide = Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes));
    for (name, content) in [
        ("same-intel", intel.as_bytes()),
        ("same-motorola", motorola.as_bytes()),
        ("same-joined", joined.as_bytes()),
        ("same-wide", &wide),
    ] {
        assert_eq!(findings(import(name, content)), expected, "{name}");
    }
}

#[test]
fn a_damaged_record_is_refused_by_its_line() {
    for format in ["ihex", "srec"] {
        let name = format!("damaged-{format}");
        let sound = records(format, &name);
        let refusal = |args| lab().fails("analyze_binary", args, "bad_argument");
        refusal(json!({"binary_path": name})).saying("S-records").saying("`processor`");
        let mut elsewhere = import(&name, &sound);
        elsewhere["base_address"] = json!("0x1000");
        refusal(elsewhere).saying("loads at 08000000");

        for (from, to, fault) in [
            ("00100020", "00100021", "line 2 has a wrong checksum"),
            ("00100020", "001000", "line 2 is not of the length"),
            ("00100020", "0O100020", "line 2 is not a whole record"),
        ] {
            refusal(import(&name, sound.replacen(from, to, 1))).saying(fault);
        }
        let twice = lab().ok("analyze_binary", import(&format!("{name}-twice"), sound.repeat(2)));
        assert_has(warning(&twice, "records_lost").unwrap(), "overlap");
        let cut = Vec::from_iter(sound.lines().take(20)).join("\n");
        let imported = lab().ok("analyze_binary", import(&name, cut));
        assert_has(warning(&imported, "no_end_record").unwrap(), "cut off");
    }
}
