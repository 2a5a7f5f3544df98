use serde_json::{Value, json};

use super::*;

pub(crate) const SOUND: &str = r#"version = 1
name = "find_keys"
description = "Finds keys."
script = "Keys.java"

[[param]]
name = "limit"
type = "integer"
description = "How many."
minimum = 1
maximum = 9
clamp = true
default = 5

[[param]]
name = "share"
type = "number"
description = "How sure."
maximum = 1
optional = true

[[param]]
name = "kind"
type = "string"
description = "Which."
choices = ["aes", "rc4"]

[output]
type = "object"
"#;

pub(crate) fn read(text: &str) -> Result<Tool, Fault> {
    let source = Source { name: "keys.tool.toml".into(), text: text.into() };
    source.read(|root| declaration::read(root, &["Keys.java".into()], |name| name == "undo"))
}

#[test]
fn arguments_are_checked_clamped_and_filled_in() {
    let tool = read(SOUND).unwrap();
    let check = |args: Value| tool.check(args.as_object().unwrap().clone()).map(Value::Object);
    let checked = check(json!({"program": "p", "kind": "aes", "limit": "70", "share": "0.5"}));
    assert_eq!(checked.unwrap(), json!({"program": "p", "limit": 9, "share": 0.5, "kind": "aes"}));
    assert_eq!(check(json!({"program": "p", "kind": "rc4"})).unwrap()["limit"], 5);
    let refused = check(json!({"program": "p", "kind": "des", "share": 1.5})).unwrap_err().message;
    assert_eq!(refused, "`share` must be at most 1.0\n`kind` must be one of aes, rc4, not `des`");
}

#[test]
fn a_bad_declaration_is_refused_at_its_place() {
    for (sound, bad, line, saying) in [
        ("version = 1", "version = 2", 1, "only version 1"),
        ("find_keys", "undo", 2, "is taken"),
        ("find_keys", "Find keys", 2, "small letters"),
        ("Keys.java", "Key.java", 4, "did you mean `Keys.java`"),
        ("Keys.java", "../Keys.java", 4, "unknown script"),
        ("\"limit\"", "\"program\"", 7, "already takes"),
        ("\"integer\"", "\"integr\"", 8, "did you mean `integer`"),
        ("\"integer\"", "\"string\"", 10, "only for the types"),
        ("maximum = 9", "maximum = 0", 11, "at least 1"),
        ("clamp =", "clmp =", 12, "did you mean `clamp`"),
        ("default = 5", "default = 50", 13, "at most 9"),
        ("\"object\"", "\"thing\"", 28, "not a JSON Schema"),
        ("\"object\"", "\"array\"", 28, "a result is an object"),
    ] {
        let fault = read(&SOUND.replace(sound, bad)).unwrap_err().to_string();
        assert!(fault.contains(saying) && fault.contains(&format!(".toml:{line}:")), "{fault}");
    }
}

#[test]
fn a_name_has_up_to_forty_characters() {
    let named = |chars| read(&SOUND.replace("find_keys", &"a".repeat(chars)));
    named(40).unwrap();
    assert!(named(41).unwrap_err().message.contains("up to 40"));
}
