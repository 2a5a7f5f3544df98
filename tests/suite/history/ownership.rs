//! Replacing one's own type is an edit. Replacing any other is a delete.

use serde_json::{Value, json};

use super::serve_as;
use crate::tools::lab::{Program, Server, column, world_with_project};

fn replace(c: &str) -> Value {
    json!({"kind": "define_type", "c": c, "on_conflict": "replace"})
}

#[track_caller]
fn is_a_delete(program: &Program, edits: Value) {
    program.fails("apply_edits", json!({"edits": edits}), "denied").saying("`deletes`");
}

#[test]
fn the_default_policy_lets_a_caller_replace_only_its_own_types() {
    let world = world_with_project();
    let [alice, bob] = ["alice", "bob"].map(|who| Server::of(world.serve(&["--as", who])));
    let (hers, his) = (alice.program("sample"), bob.program("sample"));
    hers.edit(json!([
        replace("struct a { int x; }; struct b { int x; }; struct c { int x; }; enum e { ONE };"),
        replace("struct a { long x; }; struct opaque; typedef struct opaque handle;"),
        {"kind": "fill_struct", "function": "fill_packet", "variable": "param_1", "name": "packet"},
    ]));
    his.rename("leaf", "twig");
    hers.edit(json!([
        replace("struct a { char y; }; enum e { TWO };"),
        replace("typedef int handle;")
    ]));
    hers.edit(json!([replace("struct packet { int id; };")]));
    assert_eq!(column(&his.described("a")["fields"], "name"), json!(["y"]));

    let anew = |name: &str| json!([replace(&format!("struct {name} {{ short z; }}"))]);
    is_a_delete(&his, anew("a"));
    let mut loaders = replace("struct Elf64_Sym { n z; }");
    loaders["category"] = json!("/ELF");
    is_a_delete(&hers, json!([replace("typedef int n;"), loaders]));
    let claim = json!({"kind": "define_type", "c": "struct a { int z; }", "on_conflict": "replace", "own_types": ["/a"]});
    is_a_delete(&his, json!([claim]));

    his.edit(json!([{"kind": "struct_field", "struct": "b", "action": "comment", "name": "x", "comment": "his"}]));
    is_a_delete(&hers, anew("b"));
    is_a_delete(&hers, json!([replace("struct a { int z; }; struct b { int z; };")]));
    his.ok("undo", json!({}));
    hers.edit(anew("b"));

    // A new name does not make a type new.
    his.edit(json!([
        {"kind": "define_type", "c": "struct his { int x; }"},
        {"kind": "set_variable_type", "function": "fill_packet", "variable": "param_1", "type": "his *"},
    ]));
    let rename = json!({"kind": "fill_struct", "function": "fill_packet", "variable": "param_1", "name": "taken"});
    is_a_delete(&hers, json!([rename, anew("taken")[0]]));
    hers.edit(json!([rename]));
    is_a_delete(&hers, anew("taken"));

    // This change leaves every field as it was.
    let carol = serve_as(&world, "carol");
    carol
        .program("sample")
        .edit(json!([replace("struct __attribute__((aligned(16))) c { int x; }")]));
    is_a_delete(&hers, anew("c"));
    hers.edit(anew("a"));
}
