//! An upstream's tool as the guard sees it: its own schema, with our profile's effects and roles.

use std::sync::Arc;

use guard::catalog::{Form, Host, Need, Param, Published, Role, Shape, Tool};
use policy::{Args, Effect};
use serde_json::{Map, Value, json};

use super::Profile;
use crate::proxy::meta;
use crate::tools;

/// Whose tools are being described.
pub struct Describer<'a> {
    pub server: &'a str,
    pub prefix: &'a str,
    pub host: Host,
    pub profile: &'a Profile,
}

impl Describer<'_> {
    pub fn tool(&self, definition: &rmcp::model::Tool) -> Tool {
        let (name, schema) = (definition.name.as_ref(), self.input_schema(definition));
        let properties =
            schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
        let required =
            schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
        let mut tool = self.ours(name, &properties).unwrap_or_else(|| {
            let param = |(argument, property): (&String, &Value)| {
                self.param(name, argument, property, required.contains(&argument.as_str().into()))
            };
            self.theirs(name, properties.iter().map(param).collect())
        });
        tool.description = definition.description.as_deref().unwrap_or_default().to_owned();
        let mut output = definition.output_schema.as_deref().cloned();
        // Our warnings go into the result.
        output.iter_mut().for_each(|schema| _ = schema.remove("additionalProperties"));
        let labels = labels(definition);
        tool.form = Form::Published(Arc::new(Published { input: schema, output, labels }));
        self.placed(tool)
    }

    /// With the profile's defaults in place of the server's.
    fn input_schema(&self, definition: &rmcp::model::Tool) -> Map<String, Value> {
        let mut schema = Map::clone(&definition.input_schema);
        let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
        for (argument, property) in properties.into_iter().flatten() {
            let default = self.profile.default_of(&definition.name, argument);
            if let (Some(default), Value::Object(property)) = (default, property) {
                property.insert("default".into(), default.clone());
            }
        }
        schema
    }

    /// One of our tools, to be answered through the upstream's.
    pub fn translated(&self, name: &str) -> Option<Tool> {
        Some(self.placed(Tool::clone(tools::own_tool(name)?)))
    }

    /// An MCP request other than a tool call, to be judged as one.
    pub fn method(&self, method: &str, effect: Effect, params: Vec<Param>) -> Tool {
        let mut tool = Tool::new(method, effect, "");
        (tool.params, tool.open_ended, tool.form) = (params, true, Form::Method);
        Describer { prefix: "", ..*self }.placed(tool)
    }

    /// Only if it takes no argument that ours lacks, since that could mean anything.
    fn ours(&self, name: &str, properties: &Map<String, Value>) -> Option<Tool> {
        let own = tools::own_tool(name).filter(|_| self.profile.has_our_tools)?;
        let mut tool =
            properties.keys().all(|key| own.param(key).is_some()).then(|| Tool::clone(own))?;
        tool.params.retain(|param| properties.contains_key(&param.name));
        Some(tool)
    }

    fn theirs(&self, name: &str, params: Vec<Param>) -> Tool {
        let effect = self.profile.effect(name).unwrap_or(Effect::Unknown);
        let mut tool = Tool::new(name, effect, "");
        tool.params = params;
        tool.open_ended = effect == Effect::Unknown;
        tool.also = self.profile.also(name).to_vec();
        tool.aliases.extend(self.profile.same_as.get(name).cloned());
        let listing = self.profile.programs.list.as_ref();
        tool.lists_programs =
            listing.is_some_and(|listing| listing.tools.iter().any(|t| t == name));
        tool
    }

    fn param(&self, tool: &str, argument: &str, property: &Value, is_required: bool) -> Param {
        let known = self.profile.effect(tool).and_then(|_| self.profile.role(tool, argument));
        let role = known.unwrap_or(Role::Guessed);
        let mut param = Param::new(argument, shape(property, role), role, "");
        // A null would otherwise go through, and bring back the server's own default.
        if self.profile.default_of(tool, argument).is_some_and(Value::is_string) {
            param.shape = Shape::String;
        }
        param.need = match property.get("default") {
            _ if is_required => Need::Required,
            None | Some(Value::Null) => Need::Optional,
            // That is how some schemas spell "none", and it names no file or program.
            Some(default) if default == "" => Need::Optional,
            Some(default) => Need::Default(default.clone()),
        };
        param
    }

    fn placed(&self, mut tool: Tool) -> Tool {
        if !self.prefix.is_empty() {
            tool.aliases.push(tool.name.clone());
            tool.name.insert_str(0, self.prefix);
        }
        tool.prefix = self.prefix.to_owned();
        tool.server = self.server.to_owned();
        tool.host = self.host;
        tool.program_suffix = self.profile.programs.suffix.as_ref().map(|suffix| suffix.0.clone());
        tool
    }
}

fn labels(definition: &rmcp::model::Tool) -> Value {
    let mut labels = Map::from_iter([
        ("title".to_owned(), json!(definition.title)),
        ("icons".to_owned(), json!(definition.icons)),
        ("_meta".to_owned(), json!(definition.meta)),
        (
            "annotations".to_owned(),
            json!({"title": definition.annotations.as_ref().and_then(|it| it.title.as_ref())}),
        ),
    ]);
    meta::sift(&mut labels);
    labels.into()
}

/// An argument that reaches something gets a firm shape whatever the schema says, so that the
/// upstream cannot read into it what the guard did not.
fn shape(property: &Value, role: Role) -> Shape {
    let choices =
        ["anyOf", "oneOf"].iter().filter_map(|key| property.get(key)?.as_array()).flatten();
    let types = choices
        .chain([property])
        .filter_map(|choice| choice.get("type"))
        .flat_map(guard::json::items);
    let mut types: Vec<_> =
        types.filter_map(Value::as_str).filter(|name| *name != "null").collect();
    types.dedup();
    match (role, types.as_slice()) {
        (Role::Replace | Role::Recursive | Role::ReadOnly, _) => Shape::Boolean,
        (Role::Plain | Role::Guessed, ["boolean"]) => Shape::Boolean,
        (Role::Plain | Role::Guessed, ["integer"]) => Shape::Integer,
        (Role::Plain | Role::Guessed, _) => Shape::Any,
        _ if types.contains(&"array") => Shape::OneOrMoreStrings,
        _ => Shape::String,
    }
}

/// The tool of a shipped profile that has this name and takes these arguments, for a hook, which
/// sees no tool list.
pub fn recognise(server: &str, name: &str, args: &Args) -> Option<Tool> {
    let takes_all = |profile: &Profile| args.keys().all(|key| profile.role(name, key).is_some());
    let profile =
        Profile::shipped().filter(|p| p.effect(name).is_some()).max_by_key(|p| takes_all(p))?;
    let describer = Describer { server, prefix: "", host: Host::Local, profile: &profile };
    let param = |(argument, value): (&String, &Value)| {
        let property = json!({"type": if value.is_array() { "array" } else { "string" }});
        describer.param(name, argument, &property, false)
    };
    Some(describer.placed(describer.theirs(name, args.iter().map(param).collect())))
}
