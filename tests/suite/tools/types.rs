//! Reading and editing data types.

use serde_json::{Value, json};

use super::lab::{Program, assert_has, column, fields, lab, rows};

fn failure(program: &Program, edit: Value) -> Value {
    program.attempt(edit)["error_kind"].take()
}

#[test]
fn debug_information_gives_the_types_of_the_source() {
    let program = lab().shared("sample-dwarf");
    let listed = program.ok("list_types", json!({"kind": "struct", "category": "/DWARF"}));
    assert_eq!(column(&listed["types"], "name"), json!(["account", "packet"]));
    assert_eq!(column(&listed["types"], "size"), json!([16, 24]));
    assert_eq!(program.ok("list_types", json!({"category": "/dwarf"}))["total"], 0);

    let path = listed["types"][1]["path"].as_str().unwrap();
    let names = json!([path, format!("{path}*[3]"), "colour", "char *", "/nothing", "nothing"]);
    let found = program.ok("get_type", json!({"name": names}))["results"].take();
    let types = column(&found, "type");
    assert_eq!(column(&types[0]["fields"], "offset"), json!([0, 4, 6, 8, 16]));
    assert_eq!(fields(&types[1], ["kind", "size"]), json!(["array", 24]));
    assert_eq!(column(&types[2]["members"], "value"), json!([1, 2, 4]));
    assert_eq!(rows(&column(&found, "error_kind"))[4..], ["not_found", "bad_argument"]);
    assert_has(&program.c("account_balance"), "accounts[index].balance");
}

#[test]
fn an_endless_type_is_refused() {
    let names = [format!("/int{}", "*".repeat(5000)), format!("int{}x", " ".repeat(10_000))];
    let found = lab().shared("sample").ok("get_type", json!({"name": names}))["results"].take();
    assert_eq!(column(&found, "error_kind"), json!(["bad_argument", "bad_argument"]));
}

#[test]
fn a_struct_is_defined_changed_applied_and_deleted() {
    let program = lab().own("sample", "struct-edits");
    let define = json!({"kind": "define_type", "category": "/bank",
                        "c": "struct account { int id; int money; }"});
    let field = |action: &str, mut edit: Value| {
        edit["kind"] = json!("struct_field");
        edit["struct"] = json!("/bank/account");
        edit["action"] = json!(action);
        edit
    };
    program.edit(json!([
        define,
        field("add", json!({"type": "long", "name": "owner"})),
        field("add", json!({"type": "int", "name": "spare"})),
        field("rename", json!({"offset": "0x4", "new_name": "balance"})),
        field("replace", json!({"name": "owner", "type": "char *"})),
        field("comment", json!({"name": "id", "comment": "unique"})),
        field("clear", json!({"name": "spare"})),
    ]));
    let members = program.described("account")["fields"].take();
    assert_eq!(column(&members, "name"), json!(["id", "balance", "owner"]));
    assert_eq!(column(&members, "type"), json!(["int", "int", "char *"]));
    assert_eq!(members[0]["comment"], "unique");
    assert_eq!(failure(&program, define), "bad_argument");
    assert_eq!(failure(&program, field("clear", json!({"name": "spare"}))), "not_found");

    let apply = |address: &str, clear: bool| json!({"kind": "apply_type", "address": address, "type": "account[3]", "clear": clear});
    assert_eq!(failure(&program, apply("banner", false)), "bad_argument");
    program.edit(json!([apply("accounts", true)]));
    assert_has(&program.c("account_balance"), "accounts[param_1].balance");

    let in_bank =
        || program.ok("list_types", json!({"pattern": "^/bank/account$"}))["total"].take();
    assert_eq!(in_bank(), 1);
    program.edit(json!([{"kind": "delete_type", "type": "/bank/account"}]));
    assert_eq!(in_bank(), 0);
}

#[test]
fn enums_grow_and_structs_are_inferred_from_their_use() {
    let program = lab().own("sample", "inferred-types");
    let member = |action: &str, name: &str| json!({"kind": "enum_member", "enum": "colour", "action": action, "name": name, "value": 4});
    program.edit(json!([
        {"kind": "define_type", "c": "enum colour { RED = 1, GREEN = 2 };"},
        member("add", "BLUE"),
        member("remove", "RED"),
        {"kind": "fill_struct", "function": "fill_packet", "variable": "param_1", "name": "packet"},
    ]));
    assert_eq!(column(&program.described("colour")["members"], "name"), json!(["GREEN", "BLUE"]));
    assert_eq!(failure(&program, member("remove", "RED")), "not_found");
    let packet = program.described("packet")["fields"].take();
    assert_eq!(column(&packet, "offset"), json!([0, 4, 6, 8, 16]));
    assert_eq!(column(&packet, "size"), json!([4, 2, 1, 8, 4]));
    assert_has(&program.c("fill_packet"), "packet *param_1");

    let redefine = |on_conflict: &str| json!({"kind": "define_type", "c": "enum colour { BLACK }", "on_conflict": on_conflict});
    program.edit(json!([redefine("rename")]));
    assert_eq!(program.ok("list_types", json!({"pattern": "^/colour"}))["total"], 2);
    program.edit(json!([redefine("replace")]));
    assert_eq!(column(&program.described("/colour")["members"], "name"), json!(["BLACK"]));
}

#[test]
fn each_inferred_field_is_as_wide_as_its_access() {
    let source = "struct record { int a; short b; short c; char d; };
        int sum(struct record *r) { return r->a + r->b + r->c + r->d; }
        struct flags { unsigned a; unsigned short b; unsigned short c; unsigned char d; };
        unsigned mix(struct flags *f) { return (f->a * f->b) ^ (f->c * f->d); }";
    let program = lab().import(&lab().compile("widths.o", source, &["-c", "-O1"]));
    for function in ["sum", "mix"] {
        let name = format!("of_{function}");
        program.edit(json!([
            {"kind": "fill_struct", "function": function, "variable": "param_1", "name": name},
        ]));
        let found = program.described(&name)["fields"].take();
        assert_eq!(column(&found, "offset"), json!([0, 4, 6, 8]), "{function}");
        assert_eq!(column(&found, "size"), json!([4, 2, 2, 1]), "{function}");
    }
}
