//! A `patched` export is the imported file, with the patches and nothing else.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::lab::{Program, assert_has, lab, text, warning};
use crate::support::fixture;

fn destination(program: &Program) -> Value {
    json!({"path": format!("{}.patched", program.name), "format": "patched", "overwrite": true})
}

/// The bytes that differ from those of `file`, and the result.
fn exported(program: &Program, file: &Path) -> (Vec<u8>, Value) {
    let result = program.ok("export_program", destination(program));
    let written = lab().world.workspace.join(text(&destination(program)["path"]));
    let (old, new) = (fs::read(file).unwrap(), fs::read(written).unwrap());
    assert_eq!(old.len(), new.len());
    (old.iter().zip(new).filter(|(old, new)| *old != new).map(|(_, new)| new).collect(), result)
}

fn patch(program: &Program, address: &str, hex: &str) {
    program.edit(json!([{"kind": "patch_bytes", "address": address, "hex": hex}]));
}

#[test]
fn without_patches_every_format_comes_out_as_it_went_in() {
    for name in ["sample", "hello32.exe", "app.exe", "hello-macho", "hello-aarch64"] {
        let (changed, result) = exported(&lab().shared(name), &fixture(name));
        assert_eq!((changed, &result["warnings"]), (vec![], &Value::Null), "{name}");
    }
}

#[test]
fn a_pe32_keeps_a_patch_and_warns_of_one_on_a_relocation() {
    let (program, file) = (lab().own("hello32.exe", "patched.exe"), fixture("hello32.exe"));
    patch(&program, "main", "c3");
    let (changed, result) = exported(&program, &file);
    assert_eq!((changed, &result["warnings"]), (vec![0xc3], &Value::Null));

    // The operand of the `push` of the text's address.
    patch(&program, "greet+6", "a1a2a3a4");
    let (changed, result) = exported(&program, &file);
    assert_eq!(changed, [0xa1, 0xa2, 0xa3, 0xa4, 0xc3]);
    assert_has(warning(&result, "patch_on_relocation").unwrap(), "is in the file");
}

#[test]
fn a_patch_that_the_loader_would_overwrite_is_refused() {
    let source = "static int x = 1; struct { int *moved; long plain; } pair = { &x, 0 };";
    let file = lab().compile("relocated.so", source, &["-shared", "-fPIC", "-nostdlib"]);
    let program = lab().import(&file);
    patch(&program, "pair+8", "b1b2");
    assert_eq!(exported(&program, &file).0, [0xb1, 0xb2]);

    patch(&program, "pair+7", "c1");
    let refusal = program.fails("export_program", destination(&program), "bad_argument");
    refusal.saying("lies on a relocation of 8 bytes");
    program.ok("undo", json!({}));
    assert_eq!(exported(&program, &file).0, [0xb1, 0xb2]);
}
