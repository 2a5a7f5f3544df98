//! JSON Schemas for a tool's arguments and result.

use guard::catalog::{EditKind, Form, Host, Need, Param, Role, Shape, Spares, Tool};
use guard::json::items;
use guard::output::{NEXT_OFFSET, is_page};
use schemars::transform::{RecursiveTransform, Transform, transform_subschemas};
use schemars::{Schema, json_schema};
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Dialect {
    /// One type for each property, since several MCP clients drop a tool that has `anyOf`. An
    /// argument with two forms shows the commoner one, and still takes both.
    Portable,
    /// Every form that is taken.
    Wide,
    /// Every form, and whether other arguments are taken.
    Exact,
}

pub trait Schemas {
    fn input_schema(&self, dialect: Dialect) -> Map<String, Value>;

    /// The schema of the result itself.
    fn result_schema(&self) -> Map<String, Value>;

    /// The schema of MCP's `structuredContent`.
    fn output_schema(&self, is_compact: bool) -> Map<String, Value>;

    /// MCP wants an object at the top of a schema, so a result of two shapes goes under `result`.
    fn wraps_result(&self) -> bool;
}

impl Schemas for Tool {
    fn input_schema(&self, dialect: Dialect) -> Map<String, Value> {
        if let Form::Published(published) = &self.form {
            return published.input.clone();
        }
        let properties = self.params.iter().map(|p| (p.name.clone(), property(p, dialect).into()));
        let required = self.params.iter().filter(|param| param.need == Need::Required);
        let mut schema = object(properties.collect(), required.map(|param| param.name.as_str()));
        if dialect == Dialect::Exact {
            schema.insert("additionalProperties".into(), self.open_ended.into());
        }
        schema
    }

    fn result_schema(&self) -> Map<String, Value> {
        if let Form::Published(published) = &self.form {
            return published.output.clone().unwrap_or_default();
        }
        if let Some(scripted) = &self.scripted {
            let mut schema = scripted.output.clone();
            // Our warnings go into the result.
            schema.remove("additionalProperties");
            return schema;
        }
        let Some(returns) = &self.returns else { return Map::new() };
        match shapes(returns) {
            None => result(returns.as_value(), self),
            Some(shapes) => {
                let shapes: Value = shapes.iter().map(|shape| result(shape, self)).collect();
                fields(json!({"type": "object", "anyOf": shapes}))
            }
        }
    }

    fn wraps_result(&self) -> bool {
        matches!(self.form, Form::Ours)
            && self.returns.as_ref().is_some_and(|r| shapes(r).is_some())
    }

    fn output_schema(&self, is_compact: bool) -> Map<String, Value> {
        let mut schema = Schema::from(self.result_schema());
        if is_compact && self.can_be_compact() {
            RecursiveTransform(|part: &mut Schema| compact(part, self.spares))
                .transform(&mut schema);
        }
        let schema = fields(schema.into());
        if self.wraps_result() {
            object(fields(json!({"result": schema})), ["result"])
        } else {
            schema
        }
    }
}

fn shapes(result: &Schema) -> Option<&Vec<Value>> {
    result.get("anyOf")?.as_array()
}

fn fields(object: Value) -> Map<String, Value> {
    if let Value::Object(fields) = object { fields } else { Map::new() }
}

fn object<'a>(
    properties: Map<String, Value>,
    required: impl IntoIterator<Item = &'a str>,
) -> Map<String, Value> {
    let required: Value = required.into_iter().collect();
    fields(json!({"type": "object", "properties": properties, "required": required}))
}

fn property(param: &Param, dialect: Dialect) -> Map<String, Value> {
    let string = || json!({"type": "string"});
    let bounded = |kind: &str| {
        // A client that checks the bounds would refuse what is meant to be clamped.
        let bounds = [("minimum", &param.min), ("maximum", &param.max)]
            .into_iter()
            .filter(|_| !param.clamps);
        let bounds = bounds.filter_map(|(key, bound)| Some((key, bound.clone()?)));
        [("type", Value::from(kind))].into_iter().chain(bounds).collect::<Value>()
    };
    let integer = || bounded("integer");
    let list = |items: Value| json!({"type": "array", "items": items});
    let either = |commoner: Value, other: Value| match dialect {
        Dialect::Portable => commoner,
        Dialect::Wide | Dialect::Exact => json!({"anyOf": [commoner, other]}),
    };
    let mostly_many = param.role == Role::FilesOrFolders || param.need == Need::Optional;

    let mut schema = fields(match param.shape {
        Shape::String => string(),
        Shape::Integer => integer(),
        Shape::Number => bounded("number"),
        Shape::Boolean => json!({"type": "boolean"}),
        Shape::OneOrMoreStrings if mostly_many => either(list(string()), string()),
        Shape::OneOrMoreStrings => either(string(), list(string())),
        Shape::Sizes => {
            either(integer(), json!({"anyOf": [string(), list(either(integer(), string()))]}))
        }
        Shape::Strings => list(string()),
        Shape::IntegerOrString => either(string(), integer()),
        Shape::Values => {
            let parts =
                json!({"number": string(), "string": string(), "hex": string(), "size": integer()});
            list(either(json!({"type": "object", "properties": parts}), json!({"type": "number"})))
        }
        Shape::Any => json!({}),
        Shape::Options => json!({"type": "object"}),
        Shape::Edits => list(edit(param.edit_kinds, dialect).into()),
    });
    schema.insert("description".into(), param.description.as_str().into());
    if !param.choices.is_empty() {
        schema.insert("enum".into(), param.choices.clone().into());
    }
    if let Need::Default(default) = &param.need {
        schema.insert("default".into(), default.clone());
    }
    schema
}

/// Such as `fill_struct(function, variable, name?)`.
pub(super) fn signature(kind: &EditKind) -> String {
    let fields = kind.fields.iter().map(|field| {
        let mark = if field.need == Need::Required { "" } else { "?" };
        format!("{}{mark}", field.name)
    });
    format!("{}({})", kind.name, fields.collect::<Vec<_>>().join(", "))
}

/// One flat object with the fields of every kind; `kind` says which belong together.
fn edit(kinds: &[EditKind], dialect: Dialect) -> Map<String, Value> {
    let usage = kinds.iter().map(|kind| format!("{}: {}", signature(kind), kind.description));
    let mut properties = fields(json!({"kind": {
        "type": "string",
        "description": usage.collect::<Vec<_>>().join("\n"),
        "enum": kinds.iter().map(|kind| kind.name.as_str()).collect::<Value>(),
    }}));
    for field in kinds.iter().flat_map(|kind| &kind.fields) {
        let merged =
            properties.entry(&field.name).or_insert_with(|| property(field, dialect).into());
        if field.name == "name"
            && let Some(description) = merged.get_mut("description")
        {
            *description = "The name of what the edit is about, or makes.".into();
        }
        if let Some(Value::Array(choices)) = merged.get_mut("enum") {
            let new = field.choices.iter().map(|choice| Value::from(choice.as_str()));
            choices.extend(new.filter(|choice| !choices.contains(choice)).collect::<Vec<_>>());
        }
    }
    object(properties, ["kind"])
}

fn result(shape: &Value, tool: &Tool) -> Map<String, Value> {
    let mut schema = Schema::from(fields(shape.clone()));
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let text = json_schema!({"type": "string"});
        let warning = object(fields(json!({"code": text, "message": text})), ["code", "message"]);
        properties.insert("warnings".into(), json!({"type": "array", "items": warning}));
    }
    RecursiveTransform(simplify).transform(&mut schema);
    if tool.host != Host::Own {
        transform_subschemas(&mut RecursiveTransform(allow_null), &mut schema);
    }
    if tool.is_paged() {
        RecursiveTransform(add_next_offset).transform(&mut schema);
    }
    fields(schema.into())
}

/// The guard gives it to each page but the last.
fn add_next_offset(schema: &mut Schema) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties")
        && is_page(properties)
    {
        properties.insert(NEXT_OFFSET.into(), json!({"type": "integer"}));
    }
}

/// A field that could be null may be missing instead, and one that is spared always is.
fn compact(schema: &mut Schema, spares: Spares) {
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    properties.retain(|name, _| !spares.is_field(name));
    let mut always = Vec::new();
    for (name, property) in properties {
        match property.get_mut("type") {
            Some(types) if items(types).contains(&"null".into()) => {
                let others: Vec<_> =
                    items(types).iter().filter(|t| *t != "null").cloned().collect();
                *types = if let [only] = others.as_slice() { only.clone() } else { others.into() };
            }
            Some(_) => always.push(Value::from(name.as_str())),
            None => {}
        }
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| always.contains(name));
    }
}

/// What a translated upstream cannot supply is null.
fn allow_null(schema: &mut Schema) {
    if let Some(only @ Value::String(_)) = schema.get_mut("type") {
        *only = json!([only, "null"]);
    }
}

/// Removes what clients choke on or gain nothing from.
fn simplify(schema: &mut Schema) {
    if schema.as_bool() == Some(true) {
        schema.insert("type".into(), json!(["boolean", "number", "string", "null"]));
    }
    for noise in ["format", "minimum", "title", "description", "default", "additionalProperties"] {
        schema.remove(noise);
    }
}
