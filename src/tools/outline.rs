//! The shape of a result in one line.

use serde_json::{Map, Value};

/// A result's field names, with those of its rows.
pub(super) fn outline(schema: &Map<String, Value>) -> String {
    match schema.get("anyOf").and_then(Value::as_array) {
        Some(shapes) => {
            shapes.iter().filter_map(Value::as_object).map(outline).collect::<Vec<_>>().join(" or ")
        }
        None => format!("`{}`", nested(&schema.clone().into())),
    }
}

fn nested(schema: &Value) -> String {
    if let Some(items) = schema.get("items") {
        return format!("[{}]", nested(items));
    }
    let Some(properties) = schema.get("properties").and_then(Value::as_object) else {
        return String::new();
    };
    let fields = properties.iter().filter(|(name, _)| *name != "warnings");
    let fields: Vec<_> = fields.map(|(name, field)| format!("{name}{}", nested(field))).collect();
    format!("{{{}}}", fields.join(", "))
}
