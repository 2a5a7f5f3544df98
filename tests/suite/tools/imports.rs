//! Getting files into the project.

use std::fs;

use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::lab::{assert_has, column, eventually, fields, lab, rows, text};
use crate::support::fixture;

fn md5_of(name: &str) -> String {
    hex::encode(Md5::digest(fs::read(fixture(name)).unwrap()))
}

fn is_listed(name: &str) -> bool {
    rows(&lab().programs()).contains(&json!(name))
}

#[test]
fn each_format_is_loaded_and_decompiled() {
    let formats = [
        ("hello-aarch64", "AARCH64:LE:64", "ELF", "add_numbers"),
        ("hello32.exe", "x86:LE:32", "PE", "add_numbers"),
        ("hello-macho", "AARCH64:LE:64", "Mach-O", "_add_numbers"),
    ];
    for (file, language, format, function) in formats {
        let program = lab().shared(file);
        let info = program.ok("get_program_info", json!({}));
        assert_has(text(&info["language_id"]), language);
        assert_has(text(&info["executable_format"]), format);
        assert_eq!(fields(&info, ["md5", "executable_path"]), json!([md5_of(file), fixture(file)]));
        assert_has(&program.c(function), "0x123");
    }
}

#[test]
fn memory_blocks_are_the_sections_of_the_file() {
    let listed = lab().shared("sample").ok("list_memory_blocks", json!({}));
    let rights = |name: &str| {
        let block = rows(&listed["blocks"]).iter().find(|block| block["name"] == name).unwrap();
        fields(block, ["readable", "writable", "executable"])
    };
    assert_eq!(rights(".text"), json!([true, false, true]));
    assert_eq!(rights(".data"), json!([true, true, false]));
}

#[test]
fn a_stripped_binary_is_worked_through_from_a_string() {
    let program = lab().shared("crackme-stripped");
    let message = program.ok("list_strings", json!({"pattern": "granted"}))["strings"][0].take();
    let uses = program.ok("list_xrefs_to", json!({"target": message["address"]}));
    let main = text(&uses["results"][0]["xrefs"][0]["from_function"]);
    assert_eq!(main, format!("FUN_{:08x}", super::lab::symbol("crackme", "main").0));
    assert_has(&program.c(main), "Wrong password.");
}

#[test]
fn a_raw_image_needs_its_processor() {
    let image = lab().copy("cortex-m.bin", "firmware.bin");
    let with = |processor: &str| json!({"binary_path": image, "processor": processor});
    lab()
        .fails("analyze_binary", json!({"binary_path": image}), "bad_argument")
        .saying("processor");
    lab().fails("analyze_binary", with("ARM:XX:32:none"), "bad_argument");
    assert!(!is_listed("firmware.bin"));

    let imported = lab().ok("analyze_binary", with("ARM:LE:32:Cortex"));
    assert_eq!(imported["info"]["language_id"], "ARM:LE:32:Cortex");
    let found =
        lab().program("firmware.bin").ok("search_memory", json!({"text": "firmware ready"}));
    assert_eq!(found["count"], 1);
    assert_eq!(lab().ok("analyze_binary", with("ARM:LE:32:Cortex"))["already_analyzed"], true);
    lab().fails("analyze_binary", with("x86:LE:32:default"), "bad_argument").saying("Cortex");
}

#[test]
fn a_packed_program_keeps_its_annotations_and_is_imported_once() {
    let program = lab().shared("packed.gzf");
    assert_eq!(program.name, "packed");
    assert_has(&program.c("packed_check"), "Annotated before packing.");
    let again = lab().ok("analyze_binary", json!({"binary_path": fixture("packed.gzf")}));
    assert_eq!(fields(&again, ["program", "already_analyzed"]), json!(["packed", true]));
}

#[test]
fn a_name_is_reused_for_the_same_bytes_tagged_for_others_and_replaced_by_force() {
    let (first, second) =
        (lab().copy("impl.dll", "v1/lib.x.dll"), lab().copy("app.exe", "v2/lib.x.dll"));
    let import = |path, force: bool| {
        let result = lab().ok("analyze_binary", json!({"binary_path": path, "force": force}));
        fields(&result, ["program", "already_analyzed"])
    };
    let tagged = format!("lib_{}.x.dll", &md5_of("app.exe")[..8]);
    assert_eq!(import(&first, false), json!(["lib.x.dll", false]));
    assert_eq!(import(&first, false), json!(["lib.x.dll", true]));
    assert_eq!(import(&second, false), json!([tagged, false]));
    assert_eq!(import(&second, false), json!([tagged, true]));

    let program = lab().program("lib.x.dll");
    assert!(program.has_function("vault_open"));
    assert_eq!(import(&second, true), json!(["lib.x.dll", false]));
    assert!(!program.has_function("vault_open"));
    assert_eq!(program.ok("get_program_info", json!({}))["md5"], md5_of("app.exe"));
}

#[test]
fn any_file_name_imports_and_its_program_name_works() {
    let names = [
        ("тест/пример é.bin", "u043fu0440u0438u043cu0435u0440 é.bin"),
        ("odd\\/-import *?'x\\", "-import ___x_"),
    ];
    for (path, name) in names {
        let file = lab().copy("impl.dll", path);
        let program = lab().import(&file);
        assert_eq!(program.name, name);
        assert_has(&program.c("vault_open"), "0x600df00d");
        assert_eq!(
            lab().ok("analyze_binary", json!({"binary_path": file}))["already_analyzed"],
            true
        );
    }
}

#[test]
fn a_file_that_cannot_be_loaded_leaves_nothing_and_the_engine_goes_on() {
    let import = |name: &str, content: &[u8]| {
        let path = lab().world.write(&format!("ws/broken/{name}"), content);
        lab().client.call("analyze_binary", json!({"binary_path": path}))
    };
    import("words", b"hello").fails("bad_argument").saying("5 bytes");
    import("empty", b"").fails("bad_argument");
    assert!(!is_listed("words") && !is_listed("empty"));

    for source in ["crackme", "hello32.exe", "hello-macho", "packed.gzf"] {
        let whole = fs::read(fixture(source)).unwrap();
        let mut corrupt = whole.clone();
        corrupt[24..400].iter_mut().step_by(3).for_each(|byte| *byte = 0xf7);
        for (damage, content) in [("cut", &whole[..200]), ("corrupt", &corrupt[..])] {
            let name = format!("{damage}-{source}");
            let result = import(&name, content).0["result"].take();
            let kind = &result["_meta"]["ghidra-guard/error"]["kind"];
            let program = name.trim_end_matches(".gzf");
            assert_eq!(is_listed(program), kind.is_null(), "{result:#}");
            if kind.is_null() {
                lab().program(program).ok("list_functions", json!({}));
            } else {
                assert!(kind == "bad_argument" || kind == "ghidra_error", "{result:#}");
                assert!(!result.to_string().contains("next call starts"), "{result:#}");
            }
        }
    }
    assert_has(&lab().shared("sample").c("answer"), "0x2a");
}

#[test]
fn a_folder_is_imported_file_by_file() {
    lab().own("impl.dll", "batch/z-known.dll");
    lab().copy("forwarder.dll", "batch/a/twin.dll");
    lab().copy("impl.dll", "batch/b/twin.dll");
    let notes = lab().world.write("ws/batch/notes.txt", "not a binary");
    lab().fails("analyze_binaries", json!({"paths": "batch"}), "bad_argument");
    lab().fails("analyze_binaries", json!({"paths": ["batch/none"]}), "not_found");

    let import = |paths: Value, force: bool| {
        lab().ok("analyze_binaries", json!({"paths": paths, "recursive": true, "force": force}))
    };
    let tagged = format!("twin_{}.dll", &md5_of("impl.dll")[..8]);
    let batch = import(json!(["batch", "batch/z-known.dll"]), false);
    assert_eq!(column(&batch["results"], "program"), json!([tagged, "z-known.dll", "twin.dll"]));
    assert_eq!(fields(&batch, ["imported", "skipped", "jvm_starts"]), json!([2, 1, 0]));
    let failure = fields(&batch["failures"][0], ["program", "error_kind"]);
    assert_eq!(failure, json!([notes, "import_failed"]));

    let forced = import(json!(["batch/a", "batch/b"]), true);
    assert_eq!(fields(&forced, ["imported", "skipped"]), json!([1, 1]));
    assert!(lab().program("twin.dll").has_function("forwarder_version"));
}

#[test]
fn analysis_options_are_checked_applied_and_kept() {
    let path = lab().copy("impl.dll", "with-options.dll");
    let with = |options: Value| json!({"binary_path": path, "analyzer_options": options});
    lab()
        .fails("analyze_binary", with(json!({"Nope": true, "ASCII Strings": "no"})), "bad_argument")
        .saying("unknown analysis option: Nope")
        .saying("ASCII Strings");
    assert!(!is_listed("with-options.dll"));

    let off = json!({"ASCII Strings": false});
    assert_eq!(lab().ok("analyze_binary", with(off.clone()))["options_applied"], off);
    lab().fails("analyze_binary", with(off), "bad_argument").saying("reanalyze");
    let program = lab().program("with-options.dll");
    let option = || {
        let args = json!({"pattern": "^ascii strings", "analyzers_only": true});
        let listed = program.ok("list_analysis_options", args);
        assert_eq!(listed["total"], 1);
        fields(&listed["options"][0], ["type", "value", "is_default"])
    };
    assert_eq!(option(), json!(["boolean", false, false]));

    program.rename("vault_size", "kept_name");
    program.fails("reanalyze", json!({"analyzer_options": {"Nope": 1}}), "bad_argument");
    let again = program.ok("reanalyze", json!({"analyzer_options": {"ASCII Strings": true}}));
    assert_eq!(again["already_analyzed"], false);
    assert_eq!(option(), json!(["boolean", true, true]));
    assert!(program.has_function("kept_name"));
    lab().program("absent").fails("reanalyze", json!({}), "not_found");
}

#[test]
fn namesakes_in_a_batch_keep_their_programs_however_often_it_is_polled() {
    lab().copy("forwarder.dll", "polled/a/rival");
    lab().copy("impl.dll", "polled/a/rival.dll");
    lab().copy("impl.dll", "polled/b/rival");
    lab().copy("forwarder.dll", "polled/c/rival");
    let args = json!({"paths": "polled", "recursive": true, "wait_s": 0});
    let batch = eventually("the batch ends", || {
        let reply = lab().client.call("analyze_binaries", args.clone());
        if reply.is_ok() {
            return Some(reply.ok());
        }
        reply.fails("busy");
        None
    });
    assert_eq!(batch["failures"], json!([]));

    let tagged = format!("rival_{}", &md5_of("impl.dll")[..8]);
    let mut programs = rows(&lab().programs()).to_vec();
    programs.retain(|name| text(name).starts_with("rival"));
    assert_eq!(json!(programs), json!(["rival", tagged, format!("{tagged}.dll")]));
    assert!(lab().program("rival").has_function("forwarder_version"));
    assert!(lab().program(&tagged).has_function("vault_open"));
}
