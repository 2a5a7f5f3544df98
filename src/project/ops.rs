//! How requests about a program are spelled.

use serde_json::Value;

/// The engine runs an op of this name with no way to change the project.
pub fn reading(op: &str) -> String {
    format!("read.{op}")
}

pub fn on_program(name: &str, mut args: Value) -> Value {
    if let Some(args) = args.as_object_mut() {
        args.insert("program".to_owned(), name.into());
    }
    args
}

/// What the answer to a request is kept under.
pub fn question(op: &str, args: &Value) -> String {
    format!("{op} {args}")
}

/// The arguments of them all. A later one wins.
pub fn joined<const N: usize>(parts: [Value; N]) -> Value {
    let fields = |part| if let Value::Object(fields) = part { Some(fields) } else { None };
    parts.into_iter().filter_map(fields).flatten().collect()
}
