//! Fields in optimised code. Expected values are the comments in `fields.c`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use regex::Regex;
use serde_json::{Value, json};

use super::lab::{Program, lab, rows, text, warning};

const SOURCE: &str = include_str!("../../fixtures/src/fields.c");
const GLOBALS: [(&str, &str); 3] = [("one", "item"), ("items", "item[8]"), ("twins", "twin[4]")];

/// For each function, what is said of it, in the notation of the comments.
type Said = BTreeMap<String, BTreeSet<String>>;

/// The two groups of each match in the source.
fn in_source(pattern: &str) -> Vec<[&'static str; 2]> {
    let pattern = Regex::new(pattern).unwrap();
    pattern.captures_iter(SOURCE).map(|found| found.extract::<2>().1).collect()
}

fn ask_about_every_field(program: &Program) -> Said {
    let structs = in_source(r"(?m)^(struct (\w+) \{.*)");
    let mut edits =
        Vec::from_iter(structs.iter().map(|[c, _]| json!({"kind": "define_type", "c": c})));
    for (global, name) in GLOBALS {
        edits.push(json!({"kind": "apply_type", "address": global, "type": name, "clear": true}));
    }
    for [prototype, name] in in_source(r"(?m)^APART (\w+ (\w+)\(.*?\))") {
        edits.push(json!({"kind": "set_prototype", "target": name, "prototype": prototype}));
    }
    program.edit(Value::from(edits));

    let address = Regex::new(r"\b[0-9a-f]{8}\b").unwrap();
    let mut said = Said::new();
    for [_, name] in structs {
        let described = program.described(name);
        for field in rows(&described["fields"]).iter().map(|field| text(&field["name"])) {
            let found = program.ok("list_field_uses", json!({"struct": name, "field": field}));
            for row in rows(&found["uses"]) {
                let entry = said.entry(text(&row["function"]).to_owned()).or_default();
                entry.insert(format!("{} {name}.{field}", &text(&row["access"])[..1]));
            }
            for unclear in address.find_iter(warning(&found, "search_incomplete").unwrap_or("")) {
                let at = format!("0x{}", unclear.as_str());
                let around = program.ok("get_function_at", json!({"address": at}));
                said.entry(text(&around["name"]).to_owned()).or_default().insert("?".to_owned());
            }
        }
    }
    said
}

fn answers() -> &'static [(&'static str, Said); 2] {
    static ANSWERS: OnceLock<[(&str, Said); 2]> = OnceLock::new();
    ANSWERS.get_or_init(|| {
        let x86 = lab().own("fields-x86_64", "typed-fields-x86_64");
        let arm = lab().own("fields-aarch64", "typed-fields-aarch64");
        [("x86-64", ask_about_every_field(&x86)), ("AArch64", ask_about_every_field(&arm))]
    })
}

/// Compares all that is said of the functions whose names start with `kind`.
#[track_caller]
fn check(kind: &str) {
    let functions = in_source(&format!(r"(?m)^//(.*)\n[A-Z]+ \w+ ({kind}_\w+)"));
    assert!(!functions.is_empty());
    let word = Regex::new(r"\w \S+|\?").unwrap();
    for [comment, function] in functions {
        let expected =
            BTreeSet::from_iter(word.find_iter(comment).map(|it| it.as_str().to_owned()));
        for (processor, said) in answers() {
            let found = said.get(function).cloned().unwrap_or_default();
            assert_eq!(found, expected, "{function} on {processor}");
        }
    }
}

#[test]
fn a_global_is_found_from_the_address_of_its_neighbour() {
    check("global");
}

#[test]
fn an_index_may_be_scaled_by_shifts_and_have_its_constant_folded() {
    check("index");
}

#[test]
fn the_pointer_of_a_loop_may_start_at_any_field() {
    check("loop");
}

#[test]
fn a_wide_access_is_of_the_fields_whose_bytes_matter() {
    check("wide");
}

#[test]
fn a_pointer_may_be_to_either_of_two_fields() {
    check("choice");
}

#[test]
fn a_pointer_is_followed_into_and_past_calls_that_do_not_show_it() {
    check("call");
}

#[test]
fn an_access_that_tells_no_field_is_warned_of_and_not_listed() {
    check("unclear");
}
