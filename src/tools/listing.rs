//! MCP's list of tools, which a model carries through its whole session. It has every tool and
//! argument, but only the words that are needed to choose and call one.

use std::collections::HashSet;

use guard::catalog::{Param, Shape, Tool};
use serde_json::{Map, Value};

use super::schema::{Dialect, Schemas, signature};

/// Arguments whose name, type and default say enough, with the server's instructions.
const PLAIN: &str = "\
    action address analyze analyzers_only binary_path call calling_convention category clear \
    code comment contains content_base64 count cspec depth dry_run edits end enum filename \
    function include_bytes include_external include_thunks inline keep kind limit max max_cpu \
    max_depth max_nodes max_paths min min_length mnemonic name name_contains names new_name \
    no_return offset other overwrite path paths pattern permissions program programs recursive \
    ref_type refresh script_args script_name source stage start start_line struct target text thumb \
    variable volatile who";

pub struct Listing {
    dialect: Dialect,
    /// Each argument that has been described, with its description.
    said: HashSet<(String, Value)>,
}

impl Listing {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, said: HashSet::new() }
    }

    /// The description and input schema of the next tool. Users' and servers' words stay whole.
    pub fn entry(&mut self, tool: &Tool) -> (String, Map<String, Value>) {
        let mut schema = tool.input_schema(self.dialect);
        if !tool.is_built_in() {
            return (tool.description.clone(), schema);
        }
        schema.retain(|key, value| key != "required" || value.get(0).is_some());
        for (param, (name, property)) in
            tool.params.iter().zip(properties(schema.get_mut("properties")))
        {
            // A portable schema does not show that a string may be a list too.
            let hides_a_form = param.shape == Shape::OneOrMoreStrings
                && property.get("type").is_some_and(|t| t == "string");
            if !hides_a_form {
                self.shorten(name, property);
            }
            if param.shape == Shape::Edits {
                self.shorten_edits(param, property);
            }
        }
        (tool.description.split("\n\n").next().unwrap_or_default().to_owned(), schema)
    }

    fn shorten_edits(&mut self, edits: &Param, schema: &mut Value) {
        for (name, property) in properties(schema.pointer_mut("/items/properties")) {
            match property.get_mut("description") {
                Some(usage) if name == "kind" => {
                    *usage =
                        Vec::from_iter(edits.edit_kinds.iter().map(signature)).join(" ").into();
                }
                _ => self.shorten(name, property),
            }
        }
    }

    fn shorten(&mut self, name: &str, property: &mut Value) {
        let Value::Object(property) = property else { return };
        let Some(description) = property.get("description") else { return };
        let is_plain = PLAIN.split(' ').any(|plain| plain == name);
        if is_plain || !self.said.insert((name.to_owned(), description.clone())) {
            property.shift_remove("description");
        }
    }
}

fn properties(object: Option<&mut Value>) -> impl Iterator<Item = (&String, &mut Value)> {
    object.and_then(Value::as_object_mut).into_iter().flatten()
}
