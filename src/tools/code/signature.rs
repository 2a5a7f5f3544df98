//! A tool as a Python function. It goes by the tool's schema, which another server's tools have too.

use guard::catalog::{EditKind, Need, Tool};
use guard::json::items;
use serde_json::{Map, Value};

use crate::tools::schema::{Dialect, Schemas};

/// Values for examples, by the argument's name.
const SAMPLES: [(&str, &str); 26] = [
    ("address", r#""0x401000""#),
    ("binary_path", r#""samples/fw.bin""#),
    ("code", r#""1 + 1""#),
    ("comment", r#""checks the key""#),
    ("edits", r#"[{"kind": "rename_function", "target": "FUN_00401000", "new_name": "parse"}]"#),
    ("content_base64", r#""f0VMRg==""#),
    ("field", r#""length""#),
    ("struct", r#""header""#),
    ("filename", r#""fw.bin""#),
    ("function", r#""main""#),
    ("name", r#""header""#),
    ("new_name", r#""parse""#),
    ("other", r#""fw-2""#),
    ("path", r#""fw.gzf""#),
    ("paths", r#"["samples"]"#),
    ("script_name", r#""Survey.java""#),
    ("source", r#""main""#),
    ("program", r#""fw""#),
    ("prototype", r#""int parse(char *line)""#),
    ("query", r#""strcpy""#),
    ("target", r#""parse""#),
    ("text", r#""password""#),
    ("type", r#""char *""#),
    ("value", "0xedb88320"),
    ("variable", r#""param_1""#),
    ("mnemonic", r#""call""#),
];

/// Optional arguments whose tool needs them, or another in their place.
const ONE_OF_SEVERAL: [&str; 3] = ["mnemonic", "script_name", "text"];

/// Other servers have names such as `get-sum`.
pub fn python_name(tool: &Tool) -> String {
    tool.name.replace(|c: char| !c.is_alphanumeric(), "_")
}

pub(super) struct Function {
    name: String,
    arguments: Vec<Argument>,
}

struct Argument {
    name: String,
    is_required: bool,
    schema: Value,
}

impl Function {
    pub(super) fn of(tool: &Tool) -> Self {
        let mut schema = tool.input_schema(Dialect::Exact);
        let required = schema.remove("required").unwrap_or_default();
        let properties = schema.remove("properties").map(serde_json::from_value::<Map<_, _>>);
        let argument = |(name, schema): (String, Value)| Argument {
            is_required: items(&required).iter().any(|required| *required == name),
            name,
            schema,
        };
        let arguments = properties.and_then(Result::ok).into_iter().flatten().map(argument);
        Self { name: python_name(tool), arguments: arguments.collect() }
    }

    pub(super) fn signature(&self) -> String {
        self.call(|argument| {
            Some(match (argument.is_required, argument.schema.get("default")) {
                (true, _) => argument.name.clone(),
                (_, default) => format!("{}={}", argument.name, literal(default)),
            })
        })
    }

    pub(super) fn example(&self) -> String {
        self.call(|argument| {
            let is_shown = argument.is_required || ONE_OF_SEVERAL.contains(&&*argument.name);
            is_shown.then(|| format!("{}={}", argument.name, argument.sample()))
        })
    }

    pub(super) fn arguments(&self) -> Vec<String> {
        let line = |Argument { name, schema, .. }: &Argument| {
            let meaning = schema.get("description").and_then(Value::as_str).unwrap_or_default();
            format!("{name} ({}) {meaning}", type_name(schema)).trim_end().to_owned()
        };
        self.arguments.iter().map(line).collect()
    }

    fn call(&self, part: impl Fn(&Argument) -> Option<String>) -> String {
        let parts: Vec<_> = self.arguments.iter().filter_map(part).collect();
        format!("{}({})", self.name, parts.join(", "))
    }
}

impl Argument {
    fn sample(&self) -> String {
        let known = SAMPLES.iter().find(|(name, _)| *name == self.name);
        match (self.schema.pointer("/enum/0"), known) {
            (choice @ Some(_), _) => literal(choice),
            (_, Some((_, sample))) => (*sample).to_owned(),
            _ => "...".to_owned(),
        }
    }
}

pub(super) fn edit_kind(kind: &EditKind) -> String {
    let fields = kind.fields.iter().map(|field| {
        let mark = if field.need == Need::Required { "" } else { "?" };
        let choices = Some(field.choices.join("|")).filter(|choices| !choices.is_empty());
        format!(", {}{mark}{}", field.name, choices.map(|c| format!("={c}")).unwrap_or_default())
    });
    format!("{{kind={}{}}} {}", kind.name, fields.collect::<String>(), kind.description)
}

fn literal(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => "None".to_owned(),
        Some(Value::Bool(truth)) => if *truth { "True" } else { "False" }.to_owned(),
        Some(other) => other.to_string(),
    }
}

fn type_name(schema: &Value) -> String {
    let either = |names: Vec<String>| names.join(" | ");
    if let Some(choices) = schema.get("enum") {
        return either(items(choices).iter().map(Some).map(literal).collect());
    } else if let Some(forms) = schema.get("anyOf") {
        return either(items(forms).iter().map(type_name).collect());
    }
    let name = |name: &Value| match (name.as_str().unwrap_or_default(), schema.get("items")) {
        ("array", Some(item)) => format!("list[{}]", type_name(item)),
        ("array", None) => "list".to_owned(),
        ("boolean", _) => "bool".to_owned(),
        ("integer", _) => "int".to_owned(),
        ("null", _) => "None".to_owned(),
        ("number", _) => "float".to_owned(),
        ("object", _) => "dict".to_owned(),
        _ => "str".to_owned(),
    };
    schema
        .get("type")
        .map_or("any".to_owned(), |types| either(items(types).iter().map(name).collect()))
}
