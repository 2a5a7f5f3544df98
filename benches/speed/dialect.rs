//! The same questions in each server's own words.

use std::path::PathBuf;

use serde_json::{Value, json};

pub enum Dialect {
    Ours,
    /// With the command that starts it.
    Pyghidra(PathBuf),
}

#[derive(Clone, Copy)]
pub enum Question<'a> {
    Decompile(&'a str),
    Functions(&'a str),
    Imports(&'a str),
    Strings(&'a str),
    ReferencesTo(&'a str),
    Bytes(&'a str),
    Disassemble(&'a str),
    Literal(&'a str),
    Semantic(&'a str),
    Rename(&'a str, &'a str),
    RenameVariable(&'a str, &'a str, &'a str),
    Comment(&'a str, &'a str),
    Prototype(&'a str, &'a str),
}

const PAGE: usize = 100;
const HITS: usize = 5;

impl Dialect {
    /// The tool, its arguments, and where a real answer has text.
    pub fn put(&self, question: Question, program: &str) -> (&'static str, Value, &'static str) {
        let ((tool, mut args, evidence), key) = match self {
            Self::Ours => (ours(question), "program"),
            Self::Pyghidra(_) => (pyghidra(question), "binary_name"),
        };
        args[key] = json!(program);
        (tool, args, evidence)
    }
}

#[rustfmt::skip]
fn ours(question: Question) -> (&'static str, Value, &'static str) {
    use Question::*;
    match question {
        Decompile(at) => ("decompile_function", json!({"function": at}), "/result/c"),
        Functions(like) => ("list_functions", json!({"pattern": like, "limit": PAGE}), "/functions/0/name"),
        Imports(like) => ("list_symbols", json!({"kind": "import", "pattern": like, "limit": PAGE}), "/symbols/0/name"),
        Strings(like) => ("list_strings", json!({"pattern": like, "limit": PAGE}), "/strings/0/value"),
        ReferencesTo(at) => ("list_xrefs_to", json!({"target": at}), "/results/0/target"),
        Bytes(at) => ("read_bytes", json!({"address": at, "size": 64}), "/result/hex"),
        Disassemble(at) => ("disassemble", json!({"target": at, "count": 20}), "/listing"),
        Literal(text) => ("search_code", json!({"query": text, "mode": "literal", "limit": HITS}), "/matches/0/line"),
        Semantic(text) => ("search_code", json!({"query": text, "mode": "semantic", "limit": HITS}), "/matches/0/function"),
        Rename(at, name) => ("rename_function", json!({"target": at, "new_name": name}), "/detail"),
        RenameVariable(at, old, name) => ("rename_variable", json!({"function": at, "variable": old, "new_name": name}), "/detail"),
        Comment(at, text) => ("set_comment", json!({"address": at, "comment": text, "comment_type": "plate"}), "/detail"),
        Prototype(at, text) => ("set_function_prototype", json!({"target": at, "prototype": text}), "/detail"),
    }
}

#[rustfmt::skip]
fn pyghidra(question: Question) -> (&'static str, Value, &'static str) {
    use Question::*;
    let search = |text, mode| json!({"query": text, "search_mode": mode, "limit": HITS, "include_full_code": false});
    match question {
        Decompile(at) => ("decompile_function", json!({"name_or_address": at}), "/result/0/signature"),
        Functions(like) => ("search_symbols_by_name", json!({"query": like, "functions_only": true, "limit": PAGE}), "/symbols/0/name"),
        Imports(like) => ("list_imports", json!({"query": like, "limit": PAGE}), "/imports/0/name"),
        Strings(like) => ("search_strings", json!({"query": like, "limit": PAGE}), "/strings/0/value"),
        ReferencesTo(at) => ("list_xrefs", json!({"name_or_address": at}), "/result/0/target"),
        Bytes(at) => ("read_bytes", json!({"address": at, "size": 64}), "/data"),
        Disassemble(at) => ("disassemble", json!({"address": at, "count": 20}), "/listing"),
        Literal(text) => ("search_code", search(text, "literal"), "/results/0/function_name"),
        Semantic(text) => ("search_code", search(text, "semantic"), "/results/0/function_name"),
        Rename(at, name) => ("rename_function", json!({"name_or_address": at, "new_name": name}), "/new_name"),
        RenameVariable(at, old, name) => ("rename_variable", json!({"function_name_or_address": at, "variable_name": old, "new_name": name}), "/new_name"),
        Comment(at, text) => ("set_comment", json!({"target": at, "comment": text, "comment_type": "plate"}), "/comment"),
        Prototype(at, text) => ("set_function_prototype", json!({"function_name_or_address": at, "prototype": text}), "/new_prototype"),
    }
}
