//! Declaring a tool by a struct. The types of its fields are their roles, so the acts of a call
//! follow from its arguments.
//!
//! An `Option` may be left out, and a `bool` is false unless given. Other defaults are written
//! `#[schemars(extend("default" = 20))]`; [`Tool::check`] fills them in. An empty value counts as
//! left out, unless `"x-empty"` names another [`Empty`].

use heck::ToSnakeCase;
use policy::Effect;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, json_schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{EditKind, Empty, Need, Param, Removes, Role, Shape, Tool};
use crate::json::items;

/// The schema for a type of argument. The first `effect` among a tool's arguments is the tool's,
/// unless one is `edit`.
pub fn argument(shape: Shape, role: Role, effect: Option<Effect>) -> Schema {
    json_schema!({"type": "string", "x-shape": shape, "x-role": role, "x-effect": effect})
}

impl Tool {
    /// The tool whose name, description and arguments are those of the struct `T`.
    pub fn of<T: JsonSchema>() -> Self {
        let schema = schema_of::<T>();
        let effects = || properties(&schema).map(|(_, property)| keyword(property, "x-effect"));
        let is_edit = effects().any(|effect| effect == Some(Effect::Edit));
        let effect = if is_edit { Some(Effect::Edit) } else { effects().flatten().next() };
        let name = T::schema_name().to_snake_case();
        let mut tool = Self::new(&name, effect.unwrap_or(Effect::Read), &description(&schema));
        tool.params = params(&schema);
        for (param, effect) in tool.params.iter_mut().zip(effects()) {
            param.is_source =
                is_edit && param.role == Role::Program && effect == Some(Effect::Read);
        }
        tool.is_about_history =
            properties(&schema).any(|(_, property)| keyword(property, "x-history") == Some(true));
        tool
    }
}

impl EditKind {
    /// The kind whose name, description and fields are those of the struct `T`.
    pub fn of<T: JsonSchema>(single_tool: Option<&'static str>, removes: Removes) -> Self {
        let Tool { name, description, params, .. } = Tool::of::<T>();
        Self { name, single_tool, removes, description, fields: params }
    }
}

fn schema_of<T: JsonSchema>() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    T::json_schema(&mut settings.into_generator()).into()
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

fn keyword<T: DeserializeOwned>(schema: &Value, name: &str) -> Option<T> {
    T::deserialize(schema.get(name)?).ok()
}

fn description(schema: &Value) -> String {
    let text = keyword::<String>(schema, "description").unwrap_or_default();
    let paragraphs = text.split("\n\n").map(|paragraph| paragraph.replace('\n', " "));
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

fn params(schema: &Value) -> Vec<Param> {
    let required: Vec<String> = keyword(schema, "required").unwrap_or_default();
    let param = |(name, property): (&String, &Value)| {
        let choices: Vec<Option<String>> = keyword(property, "enum").unwrap_or_default();
        let shape = shape(property);
        // Which options name a file is known only to whatever reads them.
        let usual = if shape == Shape::Options { Role::Guessed } else { Role::Plain };
        let role = keyword(property, "x-role").unwrap_or(usual);
        Param {
            need: match property.get("default") {
                Some(default) => Need::Default(default.clone()),
                None if !required.contains(name) => Need::Optional,
                None if shape == Shape::Boolean => Need::Default(false.into()),
                None => Need::Required,
            },
            choices: choices.into_iter().flatten().collect(),
            choices_are_type: keyword(property, "x-literal") == Some(true),
            min: property.get("minimum").cloned(),
            max: property.get("maximum").cloned(),
            non_empty: ["minLength", "minItems"].iter().any(|key| property.get(key).is_some()),
            empty: keyword(property, "x-empty").unwrap_or(Empty::LeftOut),
            ..Param::new(name, shape, role, &description(property))
        }
    };
    properties(schema).map(param).collect()
}

/// A type that says nothing of itself is a string, so that no other value gets past the check.
fn shape(property: &Value) -> Shape {
    let plain = || match property.get("type").and_then(|types| items(types).first()?.as_str()) {
        Some("boolean") => Shape::Boolean,
        Some("integer") => Shape::Integer,
        Some("number") => Shape::Number,
        Some("array") => Shape::Strings,
        Some("object") => Shape::Options,
        _ => Shape::String,
    };
    keyword(property, "x-shape").unwrap_or_else(plain)
}
