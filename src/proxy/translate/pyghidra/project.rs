//! The upstream's programs, and the names that we offer them by.

use std::collections::HashMap;

use guard::Delete;
use guard::catalog::args::OneOr;
use guard::error::{CallError, ErrorKind};
use policy::text::quoted;
use serde::Deserialize;
use serde_json::{Value, json};

use super::program::{Program, ask};
use crate::proxy::translate::context::{Context, Named, only};
use crate::tools::programs::delete::{DeleteProgram, DeleteResult};

#[derive(Deserialize)]
pub struct Listed {
    pub name: String,
    pub analysis_complete: bool,
}

pub struct Project<'a> {
    cx: &'a Context<'a>,
    pub listed: Vec<Listed>,
}

impl<'a> Project<'a> {
    pub async fn of(cx: &'a Context<'a>) -> Result<Self, CallError> {
        Ok(Self { cx, listed: ask(cx, "list_project_binaries", "/programs", json!({})).await? })
    }

    /// `/foo-abc123` is offered as `foo`, unless that could mean another program too.
    pub fn program(&self, listed: &Listed) -> Program<'a> {
        let plain = |name: &str| self.cx.session.program_name(name);
        let short = plain(&listed.name);
        let namesakes = self
            .listed
            .iter()
            .filter(|other| other.name.contains(&short) && plain(&other.name) == short);
        let name = if namesakes.count() == 1 && plain(&short) == short {
            short
        } else {
            listed.name.clone()
        };
        Program {
            cx: self.cx,
            name,
            binary_name: listed.name.clone(),
            just_decompiled: None.into(),
        }
    }

    fn permitted(&self) -> impl Iterator<Item = &Listed> {
        let Context { permit, session, .. } = self.cx;
        self.listed
            .iter()
            .filter(|listed| permit.reach().has_program(&session.program_name(&listed.name)))
    }

    fn find(&self, name: &str) -> Result<&Listed, CallError> {
        let is_meant = |listed: &&Listed| {
            listed.name.ends_with(&format!("/{name}"))
                || self.cx.session.program_name(&listed.name) == name
        };
        if let Some(exact) = self.permitted().find(|listed| listed.name == name) {
            return Ok(exact);
        }
        match self.permitted().filter(is_meant).collect::<Vec<_>>().as_slice() {
            [only] => Ok(only),
            [] => Err(CallError::not_found(format!(
                "no program named {}; `list_programs` shows the names",
                quoted(name)
            ))),
            several => {
                let names: Vec<_> = several.iter().map(|listed| quoted(&listed.name)).collect();
                Err(CallError::bad_argument(format!(
                    "{} is ambiguous; give one of {}",
                    quoted(name),
                    names.join(", ")
                )))
            }
        }
    }

    fn ready(&self, listed: &Listed) -> Named<Program<'a>> {
        let program = self.program(listed);
        if listed.analysis_complete {
            return (program.name.clone(), Ok(program));
        }
        let message = format!(
            "{} is being analysed; `analyze_binary` on its file waits for that",
            quoted(&program.name)
        );
        (program.name, Err(CallError::new(ErrorKind::Busy, message)))
    }
}

impl<'a> Program<'a> {
    pub async fn all_named(cx: &'a Context<'a>) -> Result<Vec<Named<Self>>, CallError> {
        #[derive(Deserialize)]
        struct Args {
            #[serde(alias = "programs")]
            program: Option<OneOr<String>>,
        }

        let (Args { program }, project) = (cx.args()?, Project::of(cx).await?);
        let is_every = |names: &OneOr<String>| matches!(names, OneOr::One(name) if name == "*");
        let mut all: Vec<Named<Self>> = Vec::new();
        if let Some(names) = program.filter(|names| !is_every(names)) {
            for name in names.as_slice() {
                let named = project.find(name).map_or_else(
                    |error| (name.clone(), Err(error)),
                    |listed| project.ready(listed),
                );
                if all.iter().all(|(earlier, _)| *earlier != named.0) {
                    all.push(named);
                }
            }
            return Ok(all);
        }
        all.extend(project.permitted().map(|listed| project.ready(listed)));
        all.sort_by(|a, b| a.0.cmp(&b.0));
        if all.is_empty() {
            return Err(CallError::bad_argument(
                "the project has no programs; import one with `analyze_binary`",
            ));
        }
        Ok(all)
    }

    pub(super) async fn named(cx: &'a Context<'a>) -> Result<Self, CallError> {
        only(Self::all_named(cx).await?)
    }

    pub(super) async fn info(&self) -> Result<Value, CallError> {
        let facts: HashMap<String, Value> =
            self.ask("list_project_binary_metadata", "", json!({})).await?;
        let fact = |name: &str| facts.get(name).and_then(Value::as_str);
        let number = |name: &str| fact(name).and_then(|text| text.parse::<u64>().ok());
        self.cx.lacks(&["image_base", "memory_blocks"]);
        Ok(json!({
            "name": fact("Program Name"),
            "executable_path": fact("Executable Location"),
            "executable_format": fact("Executable Format"),
            "md5": fact("Executable MD5"),
            "sha256": fact("Executable SHA256"),
            // The language's version follows its id.
            "language_id": fact("Language ID").and_then(|text| text.split(" (").next()),
            "compiler_spec_id": fact("Compiler ID"),
            "image_base": null,
            "function_count": number("# of Functions"),
            "symbol_count": number("# of Symbols"),
            "memory_blocks": null,
        }))
    }
}

pub async fn list_programs(cx: &Context<'_>) -> Result<Value, CallError> {
    let project = Project::of(cx).await?;
    let mut programs: Vec<_> =
        project.permitted().map(|listed| project.program(listed).name).collect();
    programs.sort();
    cx.lacks(&["project", "project_location"]);
    Ok(json!({"project": null, "project_location": null, "programs": programs}))
}

pub async fn get_program_info(cx: &Context<'_>) -> Result<Value, CallError> {
    Program::named(cx).await?.info().await
}

pub async fn delete_program(cx: &Context<'_>) -> Result<Value, CallError> {
    let DeleteProgram { program } = cx.args()?;
    cx.permit.grant::<Delete>(&cx.session.program_name(program.name()))?;
    let project = Project::of(cx).await?;
    // Also one whose analysis was cut short, and will never be complete.
    let program = project.program(project.find(program.name())?);
    let detail = program.ask("delete_project_binary", "/result", json!({})).await?;
    cx.falls_short("keeps a packed copy of a deleted program in its `gzfs` folder");
    Ok(json!(DeleteResult { program: program.name, deleted: true, deleted_project: false, detail }))
}
