//! Edits. Where the plugin would do something else than was asked, or claims a success that it did
//! not check, the program is looked at before or after.

use guard::error::{CallError, ErrorKind};
use policy::text::quoted;
use serde_json::{Value, json};

use super::{Program, failure};
use crate::proxy::translate::lookup::Lookup;
use crate::proxy::translate::source::{Edit, Source, Symbol};

/// No variable has a space in its name, so retyping this one changes nothing.
const NO_VARIABLE: &str = "no such variable";

impl Program<'_> {
    pub(super) async fn apply(&self, edit: &Edit) -> Result<String, CallError> {
        let lookup = Lookup::for_writing(self);
        match edit {
            Edit::RenameFunction { target, new_name } => {
                let function = lookup.function(target).await?;
                let args = json!({"function_address": function.entry()?, "new_name": new_name});
                self.expect("rename_function_by_address", args, "Function renamed successfully")
                    .await?;
                Ok(format!("renamed function {} to {new_name}", function.name))
            }
            Edit::RenameVariable { function, variable, new_name } => {
                self.rename_variable(&lookup.function(function).await?, variable, new_name).await
            }
            Edit::RenameData { address, new_name } => self.rename_data(address, new_name).await,
            Edit::SetPrototype { target, prototype } => {
                self.set_prototype(&lookup.function(target).await?, prototype).await
            }
            Edit::SetVariableType { function, variable, r#type } => {
                self.set_variable_type(&lookup.function(function).await?, variable, r#type).await
            }
            Edit::SetComment { address, comment, comment_type } => {
                let tool = match comment_type.as_str() {
                    "decompiler" | "pre" => "set_decompiler_comment",
                    "eol" => "set_disassembly_comment",
                    other => {
                        return Err(self
                            .cx
                            .cannot(format!("set a `{other}` comment; use `pre` or `eol`")));
                    }
                };
                let address = lookup.place(address).await?.address;
                self.expect(
                    tool,
                    json!({"address": address, "comment": comment}),
                    "Comment set successfully",
                )
                .await?;
                Ok(format!("set the {comment_type} comment at {address}"))
            }
            Edit::OfTypes => Err(self.cx.cannot("define, change or apply data types")),
        }
    }

    async fn expect(&self, tool: &str, args: Value, success: &str) -> Result<(), CallError> {
        let text = self.text(tool, args).await?;
        if text.lines().next() == Some(success) { Ok(()) } else { Err(failure(&text)) }
    }

    async fn rename_variable(
        &self,
        function: &Symbol,
        variable: &str,
        new_name: &str,
    ) -> Result<String, CallError> {
        let first =
            self.functions(false).await?.into_iter().find(|other| other.name == function.name);
        if first.is_none_or(|first| first.address != function.address) {
            let name = quoted(&function.name);
            return Err(self.cx.cannot(format!(
                "reach the variables of any but the first {name}; rename the function first"
            )));
        }
        let args =
            json!({"function_name": function.name, "old_name": variable, "new_name": new_name});
        self.expect("rename_variable", args, "Variable renamed").await?;
        // The decompiler prints `_` for what C does not allow in a name, so only that is compared.
        let is_c = |c: char| c.is_alphanumeric() || c == '_';
        let printed: String = new_name.chars().map(|c| if is_c(c) { c } else { '_' }).collect();
        let c = self.c(function).await?;
        if !c.contains(new_name) && !c.split(|c| !is_c(c)).any(|word| word == printed) {
            return Err(refused(new_name));
        }
        Ok(format!("renamed variable {variable} to {new_name}"))
    }

    async fn rename_data(&self, target: &str, new_name: &str) -> Result<String, CallError> {
        let address = Lookup::for_writing(self).place(target).await?.address;
        let label = |all: Vec<Symbol>| {
            all.into_iter()
                .find(|data| data.address.as_ref().is_some_and(|at| at.is(&address)))
                .map(|data| data.name)
        };
        let before = label(self.data().await?);
        let before = before
            .ok_or_else(|| self.cx.cannot(format!("name `{address}`, where no data is defined")))?;
        self.expect(
            "rename_data",
            json!({"address": address, "new_name": new_name}),
            "Rename data attempted",
        )
        .await?;
        // Any change counts, since the plugin does not show a name that is not ASCII as it is.
        if label(self.data().await?).is_none_or(|after| after == before && after != new_name) {
            return Err(refused(new_name));
        }
        Ok(format!("named {address} {new_name}"))
    }

    async fn set_prototype(&self, function: &Symbol, prototype: &str) -> Result<String, CallError> {
        const LOSS: &str = "overwrites the function's plate comment when it is given a prototype";
        let prototype = prototype.trim().trim_end_matches(';');
        let args = json!({"function_address": function.entry()?, "prototype": prototype});
        let outcome = self
            .expect("set_function_prototype", args, "Function prototype set successfully")
            .await;
        outcome.map_err(|error| match error.kind {
            ErrorKind::GhidraError => {
                CallError::bad_argument(format!("{error}; even so it {LOSS}"))
            }
            _ => error,
        })?;
        self.cx.falls_short(LOSS);
        Ok(format!("set the prototype to {prototype}"))
    }

    async fn set_variable_type(
        &self,
        function: &Symbol,
        variable: &str,
        wanted: &str,
    ) -> Result<String, CallError> {
        let retype = async |variable: &str, name: &str| {
            let args = json!({"function_address": function.entry()?, "variable_name": variable, "new_type": name});
            let text = self.text("set_local_variable_type", args).await?;
            if text.starts_with("Setting variable type") { Ok(text) } else { Err(failure(&text)) }
        };
        // The plugin takes `int` for a type that it does not find, but it says what it found.
        for (name, sign) in spellings(wanted) {
            if !retype(NO_VARIABLE, &name).await?.lines().any(|line| line.starts_with(sign)) {
                continue;
            }
            if retype(variable, &name).await?.ends_with("\nResult: Variable type set successfully")
            {
                return Ok(format!("set the type of {variable} to {wanted}"));
            }
            let (variable, function) = (quoted(variable), quoted(&function.name));
            let message = format!(
                "GhidraMCP could not retype {variable}; check that {function} has it, and that the type fits"
            );
            return Err(CallError::new(ErrorKind::GhidraError, message));
        }
        Err(self.cx.cannot(format!(
            "find the type {}; it takes a type that the program has, or a pointer to one",
            quoted(wanted)
        )))
    }
}

/// What the plugin might know a C type as, each with how it says so.
fn spellings(wanted: &str) -> Vec<(String, &'static str)> {
    let words = wanted.replace('*', " * ").split_whitespace().collect::<Vec<_>>().join(" ");
    let name = words.replace("unsigned ", "u").replace("long long", "longlong");
    let pointer =
        name.strip_suffix(" *").map(|base| (format!("P{base}"), "Found base type for pointer: "));
    [(name, "Found type: ")].into_iter().chain(pointer).collect()
}

fn refused(name: &str) -> CallError {
    CallError::new(ErrorKind::GhidraError, format!("Ghidra did not take the name {}", quoted(name)))
}
