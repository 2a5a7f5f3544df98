//! The acts of a call, as far as its arguments tell them.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Checked, Locator, Site, guess, script, upload};
use crate::call::Args;
use crate::catalog::{EditKind, Effect, Role, Tool};
use crate::error::CallError;
use crate::json;
use crate::policy::{Act, Basis, Content, EVERY_PROGRAM, Fact, SingleEdit};

#[derive(Debug)]
pub struct Outline {
    pub(super) steps: Vec<(Act, Pending)>,
    pub(super) script: Option<String>,
    /// The argument that asks for what is in the way to be replaced, if one does.
    pub(super) replace: Option<String>,
}

/// What is still to be found out about an act.
#[derive(Debug)]
pub(super) enum Pending {
    Nothing,
    /// Where its program came from.
    Origin,
    /// Which programs there are.
    EveryProgram,
    File {
        found: Option<(PathBuf, Metadata)>,
        takes_folders: bool,
    },
    Upload(upload::Named),
    /// Whether this `define_type` edit would replace anything. If not, the act is dropped.
    TypeInTheWay {
        edit: Value,
        follows_definition: bool,
    },
}

impl Outline {
    pub(super) fn on_disk(call: &Checked, site: &Site) -> Result<Self, CallError> {
        Self::draw(&call.tool, &call.args, site, &Locator::on_disk(&site.places, &call.policy))
    }

    /// With paths taken by their text, so that the result is the same on any machine.
    pub fn as_written(tool: &Tool, args: &Args, site: &Site) -> Result<Self, CallError> {
        Self::draw(tool, args, site, &Locator::as_written(&site.places))
    }

    /// An act that is denied only if every call of `tool` is.
    pub fn any_call(tool: &Tool) -> Act {
        fn open_if<T>(has: bool) -> Fact<T> {
            if has { Fact::Open } else { Fact::Absent }
        }
        let has = |roles: &[Role]| roles.iter().any(|&role| tool.has_role(role));
        let has_file = has(&[Role::File, Role::FilesOrFolders, Role::UploadContent]);
        let has_program = has(&[Role::Program, Role::Programs]) || tool.lists_programs;
        Act {
            program: open_if(has_file || has_program),
            path: open_if(has_file || has(&[Role::UploadName, Role::Destination])),
            content: open_if(has_file),
            script: open_if(has(&[Role::ScriptName])),
            sha256: Fact::Open,
            ..Act::new(tool.effect)
        }
    }

    /// The acts that the call is sure to have.
    pub fn acts(&self) -> Vec<Act> {
        let sure = self.steps.iter().filter(|(_, p)| !matches!(p, Pending::TypeInTheWay { .. }));
        sure.map(|(act, _)| act.clone()).collect()
    }

    /// The acts if every file has this content and hash, and all that could be replaced exists.
    pub fn assuming(self, content: Content, sha256: Option<&str>) -> Vec<Act> {
        let mut acts = Vec::new();
        for (mut act, pending) in self.steps {
            if act.content == Fact::Open {
                act.content = Fact::Known(content);
            }
            if act.sha256 == Fact::Open {
                act.sha256 = sha256.map(str::to_owned).into();
            }
            if let (Fact::Open, Fact::Known(path)) = (&act.program, &act.path) {
                let name = Path::new(&path.given).file_name();
                act.program = name.map(|name| name.to_string_lossy().into_owned()).into();
            }
            if self.replace.is_some()
                && matches!(pending, Pending::File { .. } | Pending::Upload(_))
            {
                let (argument, program) = (self.replace.clone(), act.program.clone());
                acts.push(Act { argument, program, ..Act::new(Effect::Delete) });
            }
            acts.push(act);
        }
        acts
    }

    fn draw(
        tool: &Tool,
        args: &Args,
        site: &Site,
        locator: &Locator<'_>,
    ) -> Result<Self, CallError> {
        let call = Given { tool, args };
        let script =
            call.strings(Role::ScriptName).next().map(|(_, name)| script::checked_name(name));
        let script = script.transpose()?;
        let mut outline =
            Self { steps: Vec::new(), script, replace: call.switch(Role::Replace, true) };

        let programs = call.programs();
        // Acts on paths and edits belong to the call's program, if it names one.
        let own = Act {
            program: programs.first().map_or(Fact::Absent, |(_, program)| program.clone()),
            script: outline.script.clone().into(),
            sha256: if outline.script.is_some() { Fact::Open } else { Fact::Absent },
            ..Act::new(tool.effect)
        };
        for (argument, program) in programs {
            let pending =
                if program == Fact::Open { Pending::EveryProgram } else { Pending::Origin };
            outline.steps.push((Act { argument, program, ..own.clone() }, pending));
        }
        outline.add_paths(&call, &own, locator);
        if let Some(named) = upload::Named::of(&call, site)? {
            outline.steps.push((named.act(tool.effect, locator), Pending::Upload(named)));
        }
        let has_own_effect = outline.steps.iter().any(|(act, _)| act.effect == tool.effect);
        if !has_own_effect && tool.paths_only.is_empty() {
            outline.steps.insert(0, (own.clone(), Pending::Nothing));
        }
        if let Some(argument) = call.switch(Role::ReadOnly, false) {
            let edit = Act { effect: Effect::Edit, argument: Some(argument), ..own.clone() };
            outline.steps.push((edit, Pending::Origin));
        }
        outline.add_edits(&call, &own);
        outline.add_guesses(&call, &own, locator)?;
        Ok(outline)
    }

    fn add_paths(&mut self, call: &Given<'_>, own: &Act, locator: &Locator<'_>) {
        for role in [Role::File, Role::FilesOrFolders, Role::Destination] {
            for (argument, given) in call.strings(role) {
                let located = locator.locate(given);
                let (argument, path) = (Some(argument.to_owned()), Fact::Known(located.path));
                let mut act = Act { effect: Effect::Export, argument, path, ..own.clone() };
                if role == Role::Destination {
                    if located.found.is_some() {
                        self.steps.push((
                            Act { effect: Effect::Delete, ..act.clone() },
                            Pending::Nothing,
                        ));
                    }
                    self.steps.push((act, Pending::Nothing));
                    continue;
                }
                act =
                    Act { effect: Effect::Import, content: Fact::Open, sha256: Fact::Open, ..act };
                if act.program.is_absent() && call.tool.effect == Effect::Import {
                    act.program = Fact::Open;
                }
                let takes_folders = role == Role::FilesOrFolders;
                if takes_folders && located.found.as_ref().is_some_and(|(_, found)| found.is_dir())
                {
                    // Stands for the members, so that a caller who may import nothing learns nothing.
                    self.steps.push((Act { path: Fact::Open, ..act.clone() }, Pending::Nothing));
                    act.basis = Basis::Folder;
                }
                self.steps.push((act, Pending::File { found: located.found, takes_folders }));
            }
        }
    }

    fn add_edits(&mut self, call: &Given<'_>, own: &Act) {
        let mut follows_definition = false;
        for (argument, edits) in call.values(Role::Edits) {
            for (index, edit) in json::items(edits).iter().enumerate() {
                let field = |name| edit.get(name).and_then(Value::as_str).unwrap_or_default();
                let act = Act { argument: Some(format!("{argument}[{index}]")), ..own.clone() };
                let delete = || Act { effect: Effect::Delete, ..act.clone() };
                if let Some(tool) = EditKind::named(field("kind")).and_then(|kind| kind.single_tool)
                {
                    let fields =
                        edit.as_object().into_iter().flatten().filter(|(key, _)| *key != "kind");
                    let mut args: Args =
                        fields.map(|(key, value)| (key.clone(), value.clone())).collect();
                    args.insert("program".into(), own.program.known().cloned().into());
                    let edit = Some(SingleEdit { tool: tool.to_owned(), args });
                    self.steps.push((Act { edit, ..act }, Pending::Nothing));
                } else if field("kind") == "delete_type" {
                    self.steps.push((delete(), Pending::Nothing));
                } else if field("on_conflict") == "replace" {
                    let pending = Pending::TypeInTheWay { edit: edit.clone(), follows_definition };
                    self.steps.push((delete(), pending));
                }
                follows_definition |= field("kind") == "define_type";
            }
        }
    }

    fn add_guesses(
        &mut self,
        call: &Given<'_>,
        own: &Act,
        locator: &Locator<'_>,
    ) -> Result<(), CallError> {
        let is_guessed = |name: &str| call.tool.param(name).is_none_or(|p| p.role == Role::Guessed);
        let effects =
            if call.tool.paths_only.is_empty() { &[own.effect][..] } else { &call.tool.paths_only };
        for (argument, value) in call.args.iter().filter(|(name, _)| is_guessed(name)) {
            for given in guess::paths(value)? {
                let (argument, path) =
                    (Some(argument.clone()), Fact::Known(locator.locate(&given).path));
                let act = Act { basis: Basis::Guess, argument, path, ..own.clone() };
                self.steps.extend(
                    effects.iter().map(|&effect| (Act { effect, ..act.clone() }, Pending::Nothing)),
                );
            }
        }
        Ok(())
    }
}

/// A call's arguments, by role.
pub(super) struct Given<'a> {
    pub(super) tool: &'a Tool,
    pub(super) args: &'a Args,
}

impl<'a> Given<'a> {
    pub(super) fn values(
        &self,
        role: Role,
    ) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        let args = self.args;
        self.tool
            .with_role(role)
            .filter_map(|param| Some((param.name.as_str(), args.get(&param.name)?)))
    }

    pub(super) fn strings(&self, role: Role) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.values(role).flat_map(|(name, value)| {
            json::items(value).iter().filter_map(move |item| Some((name, item.as_str()?)))
        })
    }

    /// The name of the switch in this role, if it is set to `state`.
    pub(super) fn switch(&self, role: Role, state: bool) -> Option<String> {
        self.values(role).find(|(_, value)| **value == state).map(|(name, _)| name.to_owned())
    }

    /// The programs that are named, each once, with their argument; or one open fact for all.
    fn programs(&self) -> Vec<(Option<String>, Fact<String>)> {
        let several: Vec<_> = self.strings(Role::Programs).collect();
        let means_all = several.iter().all(|(_, name)| *name == EVERY_PROGRAM);
        let param = self.tool.with_role(Role::Programs).next();
        if self.tool.lists_programs || (param.is_some() && means_all) {
            return vec![(param.map(|param| param.name.clone()), Fact::Open)];
        }
        let mut programs = Vec::new();
        for (argument, name) in self.strings(Role::Program).chain(several) {
            let program = Fact::Known(name.to_owned());
            if programs.iter().all(|(_, named)| *named != program) {
                programs.push((Some(argument.to_owned()), program));
            }
        }
        programs
    }
}
