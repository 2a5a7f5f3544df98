//! Answers beside the truth.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Value, json};

use super::calls;
use super::subject::{Subject, address, hex, rows};

pub const HEADING: &str = "\
| Program | Build | Classes | Vtables | Calls | Targets listed | Targets reached | Uses found | Uses confirmed | Values |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|";

#[derive(Default)]
pub struct Share {
    right: usize,
    all: usize,
}

impl Share {
    pub fn count(&mut self, is_right: bool, what: impl fmt::Display) {
        (self.right, self.all) = (self.right + usize::from(is_right), self.all + 1);
        if !is_right {
            eprintln!("  missed: {what}");
        }
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.right, self.all)
    }
}

pub fn of(subject: &Subject) -> String {
    let (classes, vtables) = classes(subject);
    let calls = calls::score(subject);
    let (found, confirmed) = field_uses(subject);
    format!("{classes} | {vtables} | {calls} | {found} | {confirmed} | {}", values(subject))
}

/// A class is right if it is listed, and has exactly the bases that the compiler says it has.
fn classes(subject: &Subject) -> (Share, Share) {
    let mut listed = BTreeMap::new();
    loop {
        let page = subject.ask("list_classes", json!({"offset": listed.len(), "limit": 10}));
        let named = |class: &Value| (class["name"].as_str().unwrap().to_owned(), class.clone());
        listed.extend(rows(&page["classes"]).iter().map(named));
        if page["next_offset"].is_null() {
            break;
        }
    }
    let (mut classes, mut vtables) = (Share::default(), Share::default());
    for class in subject.facts("class").filter(|class| !class.name.starts_with("std::")) {
        let bases = subject.facts("base").filter(|base| base.name == class.name);
        let bases = BTreeSet::from_iter(bases.map(|base| base.text.as_str()));
        let is_right = listed.contains_key(&class.name) && ancestors(&listed, &class.name) == bases;
        classes.count(is_right, &class.name);
    }
    for vtable in subject.facts("vtable") {
        let class = listed.get(&vtable.name).unwrap_or(&Value::Null);
        let tables = rows(&class["other_vtables"]).iter().chain([class]);
        let mut starts = tables.map(|table| &table["vtable"]).filter(|start| start.is_string());
        let is_right = starts.any(|start| address(start) == subject.place(vtable.a));
        vtables.count(is_right, format_args!("a vtable of {}", vtable.name));
    }
    (classes, vtables)
}

fn ancestors<'a>(listed: &'a BTreeMap<String, Value>, name: &str) -> BTreeSet<&'a str> {
    let bases = listed.get(name).map_or(&[][..], |class| rows(&class["bases"]));
    let bases = bases.iter().map(|base| base.as_str().unwrap());
    bases.flat_map(|base| ancestors(listed, base).into_iter().chain([base])).collect()
}

/// Only the probed functions get a prototype. A use in a function that one calls counts as its own.
fn field_uses(subject: &Subject) -> (Share, Share) {
    let edit = |edit: Value| subject.ask("apply_edits", json!({"edits": [edit]}));
    for declared in subject.facts("type") {
        edit(json!({"kind": "define_type", "c": declared.text}));
    }
    for global in subject.facts("global") {
        let (at, name) = (hex(subject.place(global.a)), format!("{}[{}]", global.name, global.b));
        let name = if global.b == 1 { &global.name } else { &name };
        edit(json!({"kind": "apply_type", "address": at, "type": name, "clear": true}));
    }
    let mut users = Vec::new();
    for user in subject.facts("user") {
        let (at, prototype) =
            (hex(subject.code(user.a)), format!("int user{}({} *p)", user.a, user.name));
        if subject.function_around(subject.code(user.a)).is_none() {
            edit(json!({"kind": "create_function", "address": hex(subject.place(user.a))}));
        }
        edit(json!({"kind": "set_prototype", "target": at, "prototype": prototype}));
        let graph = subject.ask("gen_callgraph", json!({"function": at}));
        users.push((
            user,
            Vec::from_iter(rows(&graph["nodes"]).iter().map(|node| node["name"].clone())),
        ));
    }
    let (mut found, mut confirmed) = (Share::default(), Share::default());
    for field in subject.facts("field") {
        let args = json!({"struct": field.name, "field": field.text, "limit": 0});
        let answer = subject.ask("list_field_uses", args);
        for (user, reached) in users.iter().filter(|(user, _)| user.name == field.name) {
            for access in ["read", "write"] {
                let mut uses = rows(&answer["uses"]).iter();
                let is_listed =
                    uses.any(|it| it["access"] == access && reached.contains(&it["function"]));
                let is_real =
                    subject.facts(access).any(|it| it.a == user.a && it.text == field.text);
                let what = format!(
                    "{access} of {}.{} in {:x}",
                    field.name,
                    field.text,
                    subject.code(user.a)
                );
                if is_real {
                    found.count(is_listed, &what);
                }
                if is_listed {
                    confirmed.count(is_real, format_args!("running shows no {what}"));
                }
            }
        }
    }
    (found, confirmed)
}

fn values(subject: &Subject) -> Share {
    let mut values = Share::default();
    let Some(table) = subject.facts("table").next() else { return values };
    let args =
        json!({"address": hex(subject.place(table.a)), "type": table.name, "count": table.b});
    let read = subject.ask("read_data", args);
    for fact in ["number", "text", "pointer"].into_iter().flat_map(|kind| subject.facts(kind)) {
        let value = read.pointer(&format!("/value/{}{}", fact.a, fact.name));
        let is_right = value.is_some_and(|value| match fact.kind.as_str() {
            // The program prints a number as wide as a pointer, without its sign.
            "number" => value.as_i64().is_some_and(|it| it as u32 == fact.b as u32),
            "text" => *value == fact.text,
            _ => address(value) == subject.place(fact.b),
        });
        values.count(is_right, format_args!("{} of row {}: {value:?}", fact.name, fact.a));
    }
    values
}
