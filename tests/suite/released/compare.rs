//! Whether today's interface still has all of an earlier one.

use serde_json::{Map, Value, json};

/// Below this key, a schema describes what the caller gets. Elsewhere, what the caller gives.
const RESULT: &str = "outputSchema";
/// Keywords that refuse arguments which passed without them.
const NARROWING: [&str; 9] = [
    "type",
    "enum",
    "choices",
    "minimum",
    "maximum",
    "pattern",
    "minLength",
    "maxLength",
    "maxItems",
];

#[track_caller]
pub fn assert_keeps(old: &Value, new: &Value) {
    let lost = losses(old, new, "");
    assert!(lost.is_empty(), "users of the release would lose this:\n{}", lost.join("\n"));
}

/// Wording may change. A property of one of these names is an object, and stays.
pub fn without_wording(value: &Value) -> Value {
    let is_wording =
        |key: &str, value: &Value| matches!(key, "description" | "title") && value.is_string();
    match value {
        Value::Object(fields) => (fields.iter().filter(|(key, value)| !is_wording(key, value)))
            .map(|(key, value)| (key, without_wording(value)))
            .collect(),
        Value::Array(items) => items.iter().map(without_wording).collect(),
        other => other.clone(),
    }
}

fn losses(old: &Value, new: &Value, at: &str) -> Vec<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => of_object(old, new, at),
        (Value::Array(old), Value::Array(new)) => (old.iter())
            .filter(|old| !new.iter().any(|new| losses(old, new, at).is_empty()))
            .map(|old| format!("{at} has lost {old}"))
            .collect(),
        _ if old == new => Vec::new(),
        _ => vec![format!("{at} was {old}, and is {new}")],
    }
}

fn of_object(old: &Map<String, Value>, new: &Map<String, Value>, at: &str) -> Vec<String> {
    // The keys of `properties` are names, and no keywords.
    let has_keywords = !at.ends_with("/properties");
    let is_given = has_keywords && !at.contains(RESULT);
    let mut lost = Vec::new();
    for (key, was) in old {
        let at = format!("{at}/{key}");
        match (key.as_str(), new.get(key)) {
            ("required", _) | ("minimum" | "maximum", None) if is_given => {}
            (_, None) => lost.push(format!("{at} is gone")),
            ("minimum", Some(is)) if is_given && is.as_f64() <= was.as_f64() => {}
            ("maximum", Some(is)) if is_given && is.as_f64() >= was.as_f64() => {}
            ("type" | "default", Some(is)) if has_keywords && is != was => {
                lost.push(format!("{at} was {was}, and is {is}"));
            }
            (_, Some(is)) => lost.extend(losses(was, is, &at)),
        }
    }
    if is_given {
        let required = |fields: &Map<String, Value>| {
            fields.get("required").and_then(Value::as_array).cloned().unwrap_or_default()
        };
        let added = required(new).into_iter().filter(|name| !required(old).contains(name));
        lost.extend(added.map(|name| format!("{at} now requires {name}")));
        let narrowed =
            NARROWING.iter().filter(|key| new.contains_key(**key) && !old.contains_key(**key));
        lost.extend(narrowed.map(|key| format!("{at} is now narrowed by `{key}`")));
    }
    lost
}

#[test]
fn the_comparison_finds_each_loss_and_lets_additions_pass() {
    let old = json!({"read": {
        "inputSchema": {"required": ["program"], "properties": {
            "program": {"type": "string"},
            "type": {"type": "string", "enum": ["a", "b"], "default": "a"},
            "limit": {"type": "integer", "maximum": 10},
        }},
        "outputSchema": {"required": ["rows"], "properties": {
            "rows": {"type": ["array"]},
            "description": {"type": "string"},
        }},
        "annotations": {"readOnlyHint": true},
    }});
    let after = |place: &str, value: Option<Value>| {
        let (mut new, (parent, key)) = (old.clone(), place.rsplit_once('/').unwrap());
        let parent = new.pointer_mut(parent).unwrap().as_object_mut().unwrap();
        match value {
            Some(value) => parent.insert(key.to_owned(), value),
            None => parent.remove(key),
        };
        losses(&without_wording(&old), &without_wording(&new), "")
    };
    for (place, value, saying) in [
        ("/read", None, "/read is gone"),
        ("/read/inputSchema/properties/limit", None, "limit is gone"),
        ("/read/inputSchema/properties/limit/type", Some(json!("string")), "was \"integer\""),
        ("/read/inputSchema/properties/limit/maximum", Some(json!(9)), "was 10"),
        ("/read/inputSchema/properties/limit/minimum", Some(json!(1)), "narrowed"),
        ("/read/inputSchema/properties/type/enum", Some(json!(["a"])), "has lost \"b\""),
        ("/read/inputSchema/properties/type/default", Some(json!("b")), "was \"a\""),
        ("/read/inputSchema/properties/type/default", None, "default is gone"),
        ("/read/inputSchema/required", Some(json!(["program", "limit"])), "requires \"limit\""),
        ("/read/outputSchema/properties/description", None, "description is gone"),
        ("/read/outputSchema/properties/rows/type", Some(json!(["array", "null"])), "null"),
        ("/read/outputSchema/required", Some(json!([])), "has lost \"rows\""),
        ("/read/annotations/readOnlyHint", Some(json!(false)), "was true"),
    ] {
        let lost = after(place, value);
        assert!(lost.len() == 1 && lost[0].contains(saying), "{place}: {lost:?}");
    }
    for (place, value) in [
        ("/write", json!({"inputSchema": {"required": ["program"]}})),
        ("/read/description", json!("Other words.")),
        ("/read/inputSchema/properties/pattern", json!({"type": "string"})),
        ("/read/inputSchema/properties/limit/maximum", json!(11)),
        ("/read/inputSchema/properties/type/enum", json!(["c", "b", "a"])),
        ("/read/inputSchema/required", json!([])),
        ("/read/outputSchema/required", json!(["rows", "description"])),
    ] {
        assert_eq!(after(place, Some(value)), [""; 0], "{place}");
    }
}
