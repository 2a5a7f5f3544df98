//! C++ classes and virtual calls in stripped programs of both ABIs, and structs at work.

use std::collections::BTreeSet;
use std::sync::Once;

use regex::Regex;
use serde_json::{Value, json};

use super::lab::{Program, Server, assert_has, column, fields, lab, rows, text, warning};
use crate::support::{World, fixture};

fn built_by_gcc() -> Program<'static> {
    static BUILT: Once = Once::new();
    BUILT.call_once(|| {
        lab().world.write("ws/zoo.cpp", include_str!("../../fixtures/src/zoo.cpp"));
        lab().run("g++ -O0 -shared -fPIC -fvisibility=hidden -Wl,-Bsymbolic -s zoo.cpp -o zoo.so");
    });
    lab().import(&lab().world.workspace.join("zoo.so"))
}

fn zoos() -> [Program<'static>; 3] {
    [built_by_gcc(), lab().shared("zoo64.dll"), lab().shared("zoo32.dll")]
}

/// The numbers that the functions at these addresses return.
fn marks(zoo: &Program, addresses: &Value) -> Vec<String> {
    let mark = Regex::new(r"return .*(0x[a-e]\w);").unwrap();
    let of = |address| Some(mark.captures(&zoo.c(text(address)))?[1].to_owned());
    BTreeSet::from_iter(rows(addresses).iter().filter_map(of)).into_iter().collect()
}

fn possible(zoo: &Program, tool: &str, target: &Value) -> Value {
    let found = zoo.ok(tool, json!({"target": target}));
    let xrefs = rows(&found["results"][0]["xrefs"]).iter();
    xrefs.filter(|xref| xref["ref_type"] == "POSSIBLE_CALL").cloned().collect()
}

#[test]
fn classes_have_their_names_bases_and_methods() {
    for zoo in zoos() {
        let listed = zoo.ok("list_classes", json!({"pattern": "^zoo::"}))["classes"].take();
        let shape = |class| fields(class, ["name", "bases", "virtual_bases"]);
        let animal = ["zoo::Animal"];
        let expected = json!([
            ["zoo::Animal", [], []],
            ["zoo::Bug<198>", animal, []],
            ["zoo::Dog", ["zoo::Animal", "zoo::Pet"], []],
            ["zoo::Duck", ["zoo::Flier", "zoo::Swimmer"], []],
            ["zoo::Flier", animal, animal],
            ["zoo::Pet", [], []],
            ["zoo::Swimmer", animal, animal],
        ]);
        assert_eq!(Value::from_iter(rows(&listed).iter().map(shape)), expected, "{}", zoo.name);

        let (animal, dog) = (&listed[0], &listed[2]);
        assert_eq!(column(&animal["methods"], "is_pure"), json!([true, null]), "{}", zoo.name);
        assert_eq!(column(&dog["methods"], "slot"), json!([0, 1]));
        assert_eq!(marks(&zoo, &column(&dog["methods"], "address")), ["0xd0", "0xd1"]);
        let as_pet = column(&dog["other_vtables"][0]["methods"], "address");
        assert_eq!(marks(&zoo, &as_pet), ["0xb0", "0xb1"], "{}", zoo.name);
    }
}

#[test]
fn a_base_may_be_of_another_library_and_a_table_only_for_construction() {
    let class =
        |name| built_by_gcc().ok("list_classes", json!({"pattern": name}))["classes"][0].take();
    assert_eq!(class("Escape")["bases"], json!(["std::exception"]));
    // No swimmer is ever built but as a part of a duck.
    assert_eq!(class("Swimmer")["vtable"], Value::Null);
    assert_eq!(rows(&class("Flier")["other_vtables"]).len(), 1);

    let in_c = lab().shared("sample").ok("list_classes", json!({}));
    assert!(in_c["total"] == 0 && warning(&in_c, "no_rtti").is_some());
}

#[test]
fn a_virtual_call_has_the_targets_that_its_object_allows() {
    for zoo in zoos() {
        let targets = |function| column(&possible(&zoo, "list_xrefs_from", function), "to_address");
        let (hear, call_back) = (json!("hear"), json!("call_back"));
        assert_eq!(marks(&zoo, &targets(&hear)), ["0xa1", "0xb1", "0xd1"], "{}", zoo.name);
        assert_eq!(targets(&call_back), json!([]));

        let callees = zoo.ok("describe_function", json!({"function": "count"}))["callees"].take();
        let described =
            |callee: &Value| zoo.ok("describe_function", json!({"function": callee["address"]}));
        let legs_of =
            rows(&callees).iter().map(described).find(|it| it["virtual_calls"].is_array());
        let call = &legs_of.unwrap()["virtual_calls"][0];
        assert_eq!(fields(call, ["slot", "is_narrowed", "target_count"]), json!([0, true, 2]));
        let methods = column(&call["possible_targets"], "address");
        assert_eq!(marks(&zoo, &methods), ["0xc6", "0xd0"], "{}", zoo.name);
        let callers = possible(&zoo, "list_xrefs_to", &methods[0]);
        assert_eq!(column(&callers, "from_address"), json!([call["address"]]));
    }
}

#[test]
fn paths_and_graphs_follow_a_virtual_call_and_mark_it() {
    for zoo in zoos() {
        let paths = zoo.ok("find_call_paths", json!({"source": "start", "target": "danger"}));
        assert_eq!(paths["path_count"], 1, "{paths:#}");
        assert_eq!(column(&paths["paths"][0], "possible"), json!([null, null, true, null]));

        let callers =
            |most| json!({"function": "danger", "direction": "calling", "max_nodes": most});
        let graph = zoo.ok("gen_callgraph", callers(9));
        assert_eq!(column(&graph["nodes"], "possible"), json!([null, null, true, true]));
        assert_has(text(&graph["mermaid"]), "n1 --> n0\n    n2 -.-> n1\n    n3 --> n2\n");
        assert_eq!(zoo.ok("gen_callgraph", callers(2))["truncated"], true);
    }
}

#[test]
fn possible_targets_follow_a_rename_and_a_patch() {
    let world = World::new().capped_with_ghidra();
    let server = Server::start(&world);
    let zoo = server.import(&fixture("zoo64.dll"));
    let call =
        || zoo.ok("describe_function", json!({"function": "hear"}))["virtual_calls"][0].take();
    let dog = zoo.ok("list_classes", json!({"pattern": "Dog"}))["classes"][0].take();
    let barks = || rows(&column(&call()["possible_targets"], "name")).contains(&json!("bark"));
    assert!(!barks());
    zoo.rename(text(&dog["methods"][1]["address"]), "bark");
    assert!(barks());
    server.await_index();
    let callers = possible(&zoo, "list_xrefs_to", &json!("bark"));
    assert_eq!(column(&callers, "from_function"), json!(["hear"]), "with the stored index");
    let slot = format!("0x{}+8", text(&dog["vtable"]));
    zoo.edit(json!([{"kind": "patch_bytes", "address": slot, "hex": "00".repeat(8)}]));
    assert!(!barks());
}

#[test]
fn a_table_of_structs_is_read_with_its_pointers_named() {
    let zoo = lab().own("zoo32.dll", "read-zoo.dll");
    let c = "struct Visit { char *who; int (*greet)(int); short times[2]; struct Visit *next; };\
             enum Kind { ONE = 1 };\
             union Bits { struct { enum Kind kind : 16; int sign : 2; } parts; char text[2]; float real; };";
    zoo.edit(json!([{"kind": "define_type", "c": c}]));
    let table = json!({"address": "visits", "type": "Visit", "count": 2});
    let visits = zoo.ok("read_data", table)["value"].take();
    assert_eq!(visits[0]["who"]["string"], "vet");
    assert_eq!(visits[0]["greet"]["name"], "danger");
    assert_eq!(column(&visits, "times"), json!([[1, -2], [3, 4]]));
    assert_eq!(fields(&visits[1], ["greet", "next"]), json!([null, null]));

    let bits = zoo.ok("read_data", json!({"address": "visits+8", "type": "Bits"}))["value"].take();
    assert_eq!(bits, json!({"parts": {"kind": "ONE", "sign": -2}, "text": "\u{1}", "real": "NaN"}));

    zoo.edit(
        json!([{"kind": "apply_type", "address": "visits", "type": "Visit[2]", "clear": true}]),
    );
    let typed = zoo.ok("read_data", json!({"address": "visits"}));
    assert_eq!(typed["value"][0]["next"]["name"], "visits+0x10");

    let read = |name: &str, count: u64| json!({"address": "visits", "type": name, "count": count});
    zoo.fails("read_data", read("Visit", 65_537), "bad_argument").saying("at most");
    zoo.fails("read_data", read("Visit", 65_536), "not_found").saying("all the bytes");
    zoo.fails("read_data", read("void", 1), "bad_argument").saying("no fixed size");
    zoo.fails("read_data", json!({"address": "danger"}), "bad_argument").saying("give `type`");
}

#[test]
fn a_fields_uses_are_found_through_untyped_callees_and_in_globals() {
    let source = "struct pair { int a; int b; long c; } kept;\n\
                  int get_b(struct pair *p) { return p->b; }\n\
                  static void add(int *x) { *x += 2; }\n\
                  int work(struct pair *p) { p->a = 1; add(&p->b); return get_b(p); }\n\
                  int other(struct pair *p) { return p->b + 1; }\n\
                  void keep(int x) { kept.b = x; }\n\
                  int outer(struct pair *p) { work(p); return p->b; }";
    // Such a library calls its own functions through thunks, unless they are static.
    let program = lab().import(&lab().compile("pairs", source, &["-O0", "-shared", "-fPIC"]));
    let args = |field: &str| json!({"struct": "pair", "field": field});
    program.edit(json!([{"kind": "define_type", "c": "struct pair { int a; int b; long c; };"}]));
    assert!(warning(&program.ok("list_field_uses", args("b")), "type_unused").is_some());

    program.edit(json!([
        {"kind": "set_prototype", "target": "work", "prototype": "int work(pair *p)"},
        {"kind": "apply_type", "address": "kept", "type": "pair", "clear": true},
    ]));
    let uses = |field, names| {
        let found = program.ok("list_field_uses", args(field));
        Value::from_iter(rows(&found["uses"]).iter().map(|row| fields(row, names)))
    };
    let expected = json!([
        ["get_b", "read"],
        ["add", "read"],
        ["add", "write"],
        ["work", "address"],
        ["keep", "write"],
        ["outer", "read"]
    ]);
    assert_eq!(uses("b", ["function", "access"]), expected);
    assert_eq!(uses("0x4", ["function", "access"]), expected);
    assert_eq!(uses("a", ["access", "code"]), json!([["write", "p->a = 1;"]]));
    assert_eq!(uses("c", ["access", "code"]), json!([]));
    program.fails("list_field_uses", args("d"), "not_found").saying("no field `d`");
    program.fails("list_field_uses", json!({"struct": "int", "field": "a"}), "bad_argument");
    program.fails("list_field_uses", json!({"struct": "a\u{8}b", "field": "a"}), "bad_argument");
}

#[test]
fn a_name_that_would_grow_without_bound_stays_mangled() {
    let source = "template <class A, class B> struct Pair { virtual void f() {} };\n\
                  template <int N> struct Of { typedef typename Of<N - 1>::T Half; typedef Pair<Half, Half> T; };\n\
                  template <> struct Of<0> { typedef int T; };\n\
                  Of<16>::T huge; Of<2>::T small; int main() {}";
    lab().world.write("ws/doubling.cpp", source);
    lab().run("g++ -s doubling.cpp -o doubling");
    let listed =
        lab().import(&lab().world.workspace.join("doubling")).ok("list_classes", json!({}));
    let names = column(&listed["classes"], "name");
    assert!(text(&names[0]).starts_with("4PairIS_IS_") && text(&names[0]).len() < 200, "{names}");
    assert_eq!(names[1], "Pair<Pair<int, int>, Pair<int, int> >");
}

#[test]
fn a_graph_follows_up_to_200_targets_and_a_ring_of_bases_ends() {
    // 201 functions are in the first slot, and 200 in the second.
    let source = "template <int N> struct Wide { virtual int a() { return N; } virtual int b() { return -N; } };\n\
                  struct Narrow { virtual int a() { return 999; } };\n\
                  struct Ring : Narrow {} ring;\n\
                  template <int N> struct All : All<N - 1> { Wide<N> wide; };\n\
                  template <> struct All<0> {};\n\
                  All<200> all;\n\
                  extern \"C\" int first(Wide<1> *it) { return it->a() + 1; }\n\
                  extern \"C\" int second(Wide<1> *it) { return it->b() + 1; }\n\
                  int main() {}";
    lab().world.write("ws/wide.cpp", source);
    lab().run("g++ -O1 -fno-pie -no-pie wide.cpp -o wide");
    let wide = lab().import(&lab().world.workspace.join("wide"));
    let graph = |function| wide.ok("gen_callgraph", json!({"function": function}));
    assert_eq!([&graph("first")["edge_count"], &graph("second")["edge_count"]], [0, 200]);
    assert_has(warning(&graph("first"), "virtual_calls_omitted").unwrap(), "1 of the");
    let call =
        wide.ok("describe_function", json!({"function": "first"}))["virtual_calls"][0].take();
    assert_eq!(fields(&call, ["is_narrowed", "target_count"]), json!([false, 201]));

    let ring = || wide.ok("list_classes", json!({"pattern": "Ring"}))["classes"][0].take();
    let before_vtable =
        json!({"address": format!("0x{}-8", text(&ring()["vtable"])), "type": "ulong"});
    let info = wide.ok("read_data", before_vtable)["value"].as_u64().unwrap();
    let (base, hex) = (format!("{:#x}", info + 16), hex::encode(info.to_le_bytes()));
    wide.edit(json!([{"kind": "patch_bytes", "address": base, "hex": hex}]));
    assert_eq!(ring()["bases"], json!(["Ring"]));
}
