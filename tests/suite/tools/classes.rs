//! Functions join classes by their names and by the type of `this`.

use serde_json::{Value, json};

use super::lab::{Program, assert_has, fields, lab, text};

fn place(program: &Program, function: &str) -> Value {
    fields(&program.ok("decompile_function", json!({"function": function})), ["namespace", "name"])
}

#[test]
fn typing_this_moves_a_method_into_the_structs_class() {
    let program = lab().own("classes", "typed-this");
    let retype = |to: &str| json!({"kind": "set_variable_type", "function": "A::read", "variable": "this", "type": to});
    program.edit(json!([{"kind": "define_type", "c": "struct Meter { int level; }"}]));
    assert_has(text(&program.attempt(retype("int"))["error"]), "must point to a struct");

    program.edit(json!([retype("Meter *")]));
    assert_has(&program.c("Meter::read"), "this->level");
    program.ok("undo", json!({}));
    assert_has(&program.c("A::read"), "(A *this)");

    let prototype = "int __thiscall read(Meter *this)";
    program.ok("set_function_prototype", json!({"target": "B::read", "prototype": prototype}));
    assert_has(&program.c("Meter::read"), "(Meter *this)");

    program.edit(json!([
        {"kind": "fill_struct", "function": "A::read", "variable": "this", "name": "Gauge"},
    ]));
    assert_has(&program.c("Gauge::read"), "this->field");
}

#[test]
fn a_qualified_name_moves_what_it_renames() {
    let program = lab().own("classes", "qualified-names");
    program.rename("A::read", "ui::Dial::turn");
    assert_eq!(place(&program, "turn"), json!(["ui::Dial", "turn"]));
    assert_has(&program.c("ui::Dial::turn"), "(Dial *this)");
    program.rename("turn", "spin");
    assert_eq!(place(&program, "spin"), json!(["ui::Dial", "spin"]));
    for _ in 0..2 {
        program.ok("undo", json!({}));
    }
    assert_has(&program.c("A::read"), "(A *this)");

    program.rename("nested", "B::pick<std::byte>");
    assert_eq!(place(&program, "B::pick<std::byte>"), json!(["B", "pick<std::byte>"]));
    program.rename("B::pick<std::byte>", "::free_again");
    assert_eq!(place(&program, "free_again"), json!([null, "free_again"]));
    let args = json!({"target": "main", "new_name": "B::"});
    program.fails("rename_function", args, "bad_argument").saying("no name after");

    program.ok("rename_data", json!({"address": "main+1", "new_name": "B::inside"}));
    let labels = program.ok("list_symbols", json!({"kind": "label", "pattern": "inside"}));
    assert_eq!(fields(&labels["symbols"][0], ["namespace", "name"]), json!(["B", "inside"]));
}
