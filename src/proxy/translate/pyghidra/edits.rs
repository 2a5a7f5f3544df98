//! Edits. They stay in the upstream's memory until it is told to save, after the call.

use guard::error::{CallError, ErrorKind};
use serde_json::{Value, json};

use super::Program;
use crate::proxy::translate::lookup::Lookup;
use crate::proxy::translate::source::Edit;

impl Program<'_> {
    pub(super) async fn apply(&self, edit: &Edit) -> Result<String, CallError> {
        let lookup = Lookup::for_writing(self);
        match edit {
            Edit::RenameFunction { target, new_name } => {
                let function = lookup.function(target).await?;
                let args = json!({"name_or_address": function.entry()?, "new_name": new_name});
                let now: String = self.ask("rename_function", "/new_name", args).await?;
                Ok(format!("renamed function {} to {now}", function.name))
            }
            Edit::RenameVariable { function, variable, new_name } => {
                let args = json!({"variable_name": variable, "new_name": new_name});
                let now =
                    self.edit_function("rename_variable", "/new_name", function, args).await?;
                Ok(format!("renamed variable {variable} to {now}"))
            }
            Edit::SetVariableType { function, variable, r#type } => {
                let args = json!({"variable_name": variable, "type_name": r#type});
                let now =
                    self.edit_function("set_variable_type", "/new_type", function, args).await?;
                Ok(format!("set the type of {variable} to {now}"))
            }
            Edit::SetPrototype { target, prototype } => {
                let args = json!({"prototype": prototype.trim().trim_end_matches(';')});
                let now = self
                    .edit_function("set_function_prototype", "/new_prototype", target, args)
                    .await?;
                Ok(format!("set the prototype to {now}"))
            }
            Edit::SetComment { address, comment, comment_type } => {
                // The upstream's `decompiler` is the comment of the whole function.
                let slot = if comment_type == "decompiler" { "pre" } else { comment_type };
                let place = lookup.place(address).await?;
                let args =
                    json!({"target": place.address, "comment": comment, "comment_type": slot});
                let at: String = self.ask("set_comment", "/address", args).await?;
                Ok(format!("set the {comment_type} comment at {at}"))
            }
            Edit::RenameData { .. } => Err(self.cx.cannot("rename data")),
            Edit::OfTypes => Err(self.cx.cannot("define, change or apply data types")),
        }
    }

    async fn edit_function(
        &self,
        tool: &str,
        part: &str,
        function: &str,
        mut args: Value,
    ) -> Result<String, CallError> {
        let function = Lookup::for_writing(self).function(function).await?;
        if let Value::Object(args) = &mut args {
            args.insert("function_name_or_address".to_owned(), json!(function.entry()?));
        }
        self.ask(tool, part, args).await.map_err(|error| match error.kind {
            ErrorKind::NotFound => {
                let hint = "pyghidra-mcp knows only stored variables, not those that the decompiler makes up";
                CallError::not_found(format!("{} ({hint})", error.message))
            }
            _ => error,
        })
    }
}
