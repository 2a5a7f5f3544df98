//! The acts of a call, as far as its arguments tell them.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use policy::{Act, Args, Basis, Content, EVERY_PROGRAM, Effect, Fact, SingleEdit};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::given::Given;
use super::names::{Named, script_of};
use super::{Checked, Locator, Script, Site, clearing, guess};
use crate::catalog::{Host, Removes, Role, Shape, Tool};
use crate::error::CallError;
use crate::{catalog, json};

#[derive(Debug)]
pub struct Outline {
    pub(super) steps: Vec<(Act, Pending)>,
    /// The name of a script that is ours to find.
    pub(super) script: Option<String>,
    /// A script that came in the call.
    pub(super) code: Option<Script>,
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
    Upload(Named),
    /// Whether the edit with this index would replace someone else's type. If not, the act is dropped.
    TypeInTheWay(usize),
}

impl Outline {
    pub fn on_disk(call: &Checked, site: &Site) -> Result<Self, CallError> {
        if call.tool.host == Host::Remote {
            return Self::as_written(&call.tool, &call.args, site);
        }
        let locator = Locator::on_disk(&site.places, &call.policy);
        let mut outline = Self::draw(&call.tool, &call.args, site, &locator)?;
        for (act, pending) in &mut outline.steps {
            if matches!(pending, Pending::File { .. }) {
                *act = clearing::by_a_look(call, act.clone());
            }
        }
        Ok(outline)
    }

    /// With paths taken by their text, so that the result is the same on any machine.
    pub fn as_written(tool: &Tool, args: &Args, site: &Site) -> Result<Self, CallError> {
        Self::draw(tool, args, site, &Locator::as_written(&site.places))
    }

    /// Acts that are denied only if every call of `tool` is.
    pub fn any_call(tool: &Tool) -> Vec<Act> {
        fn open_if<T>(has: bool) -> Fact<T> {
            if has { Fact::Open } else { Fact::Absent }
        }
        let has = |roles: &[Role]| roles.iter().any(|&role| tool.has_role(role));
        let has_file = has(&[Role::File, Role::FilesOrFolders, Role::UploadContent]);
        let has_program = has(&[Role::Program, Role::Programs]) || tool.lists_programs;
        let own = Act {
            program: open_if(has_file || has_program),
            path: open_if(has_file || has(&[Role::UploadName, Role::Destination])),
            content: open_if(has_file),
            script: open_if(tool.runs_a_script() || has(&[Role::Code])),
            sha256: Fact::Open,
            ..Act::new(tool.effect)
        };
        let compute = tool.emulates().then(|| Act { effect: Effect::Compute, ..own.clone() });
        [own].into_iter().chain(compute).collect()
    }

    /// The acts that the call is sure to have.
    pub fn acts(&self) -> Vec<Act> {
        let sure = self.steps.iter().filter(|(_, p)| !matches!(p, Pending::TypeInTheWay(_)));
        sure.map(|(act, _)| act.clone()).collect()
    }

    /// The acts if every file has this content and hash, and all that could be replaced exists.
    pub fn assuming(self, content: Content, sha256: Option<&str>) -> Vec<Act> {
        let mut acts = Vec::new();
        for (mut act, pending) in self.steps {
            if act.content == Fact::Open {
                act.content = Fact::Known(content);
                act = clearing::with(act, content == Content::Executable);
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

    /// `acts`, as if each of their programs had come from these paths.
    pub fn assuming_origins(mut acts: Vec<Act>, origins: &[String], site: &Site) -> Vec<Act> {
        let locator = Locator::as_written(&site.places);
        let on_programs = acts.iter().filter(|act| act.program.known().is_some());
        let on_programs: Vec<_> = on_programs.filter(|act| act.path.is_absent()).cloned().collect();
        for origin in origins {
            let (basis, path) = (Basis::Origin, Fact::Known(locator.locate(origin).path));
            let on_origin =
                |act: &Act| Act { basis, path: path.clone(), content: Fact::Open, ..act.clone() };
            acts.extend(on_programs.iter().map(on_origin));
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
        let name = script_of(&call)?;
        let code = call
            .strings(Role::Code)
            .next()
            .map(|(_, code)| Script::new(Script::INLINE, code.into(), false));
        let (script, sha256) = match (&code, &name) {
            (Some(code), _) => (Some(code.name.clone()), Fact::Known(code.sha256.clone())),
            (None, Some(_)) if tool.host == Host::Own => (name.clone(), Fact::Open),
            // What another server has under that name, we cannot see.
            (None, _) => (name.clone(), Fact::Absent),
        };
        let python = tool.python(args).map(Sha256::digest);
        let sha256 = python.map_or(sha256, |hash| Fact::Known(hex::encode(hash)));
        let replace = call.switch(Role::Replace, true);
        let mut outline = Self {
            steps: Vec::new(),
            script: name.filter(|_| sha256 == Fact::Open),
            code,
            replace,
        };

        let programs =
            call.programs(&Act { script: script.into(), sha256, ..Act::new(tool.effect) });
        // Acts on paths and edits belong to the call's program, if it names one.
        let own = Act {
            argument: None,
            ..programs.first().cloned().unwrap_or_else(|| Act::new(tool.effect))
        };
        for act in programs.into_iter().filter(|act| !act.program.is_absent()) {
            let pending =
                if act.program == Fact::Open { Pending::EveryProgram } else { Pending::Origin };
            outline.steps.push((act, pending));
        }
        outline.add_paths(&call, &own, locator);
        if let Some(named) = Named::of(&call, site)? {
            outline.steps.push((named.act(tool.effect, locator), Pending::Upload(named)));
        }
        let has_own_effect = outline.steps.iter().any(|(act, _)| act.effect == tool.effect);
        if !has_own_effect && tool.paths_only.is_empty() {
            outline.steps.insert(0, (own.clone(), Pending::Nothing));
        }
        let also = tool
            .also
            .iter()
            .filter(|also| also.applies(args))
            .map(|also| (also.effect, also.when.clone()));
        let edits =
            call.switch(Role::ReadOnly, false).map(|argument| (Effect::Edit, Some(argument)));
        let runs_code = (outline.code.is_some() && tool.effect != Effect::Script)
            .then_some((Effect::Script, None));
        for (effect, argument) in also.chain(edits).chain(runs_code) {
            let act = Act { effect, argument, ..own.clone() };
            outline.steps.push(match act.program {
                Fact::Known(_) => (act, Pending::Origin),
                Fact::Open => {
                    (Act { program: Fact::Known(EVERY_PROGRAM.into()), ..act }, Pending::Nothing)
                }
                Fact::Absent => (act, Pending::Nothing),
            });
        }
        outline.add_reads(tool);
        outline.add_edits(&call, &own);
        outline.add_guesses(&call, &own, locator)?;
        Ok(outline)
    }

    /// What is exported, or given to a script, is read. So is what is edited to be like another.
    fn add_reads(&mut self, tool: &Tool) {
        let is_read = |effect| match effect {
            Effect::Edit => tool.params.iter().any(|param| param.is_source),
            effect => matches!(effect, Effect::Export | Effect::Script),
        };
        let mut reads = Vec::new();
        for (act, pending) in &self.steps {
            let read = Act { effect: Effect::Read, part_of: Some(act.effect), ..act.clone() };
            let has = |(other, _): &(Act, _)| {
                other.effect == read.effect && other.program == read.program
            };
            if matches!(pending, Pending::Origin)
                && is_read(act.effect)
                && !self.steps.iter().chain(&reads).any(has)
            {
                reads.push((read, Pending::Origin));
            }
        }
        self.steps.append(&mut reads);
    }

    fn add_paths(&mut self, call: &Given<'_>, own: &Act, locator: &Locator<'_>) {
        for role in [Role::File, Role::FilesOrFolders, Role::Destination] {
            for (argument, given) in call.strings(role) {
                let located = locator.locate(given);
                let (argument, path) = (Some(argument.to_owned()), Fact::Known(located.path));
                let mut act = Act { effect: Effect::Export, argument, path, ..own.clone() };
                if role == Role::Destination {
                    if located.found.is_some() || call.tool.host == Host::Remote {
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
                    let chosen = call.strings(Role::ProgramName).next();
                    act.program =
                        chosen.map_or(Fact::Open, |(_, name)| Fact::Known(name.to_owned()));
                }
                if call.tool.host == Host::Remote {
                    self.add_unseen(act, call);
                    continue;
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

    /// A file on another machine has no content that we could judge, and may replace anything.
    fn add_unseen(&mut self, import: Act, call: &Given<'_>) {
        let name = import.path.known().map(|path| catalog::program_name(&path.given, None));
        let program =
            if import.program == Fact::Open { name.into() } else { import.program.clone() };
        if let Some(argument) = call.switch(Role::Replace, true) {
            let delete = Act {
                argument: Some(argument),
                program: program.clone(),
                ..Act::new(Effect::Delete)
            };
            self.steps.push((delete, Pending::Nothing));
        }
        self.steps.push((
            Act { program, content: Fact::Absent, sha256: Fact::Absent, ..import },
            Pending::Nothing,
        ));
    }

    fn add_edits(&mut self, call: &Given<'_>, own: &Act) {
        for (argument, edits) in call.values(Role::Edits) {
            for (index, edit) in json::items(edits).iter().enumerate() {
                let field = |name| edit.get(name).and_then(Value::as_str).unwrap_or_default();
                let act = Act { argument: Some(format!("{argument}[{index}]")), ..own.clone() };
                let delete = || Act { effect: Effect::Delete, ..act.clone() };
                let param = call.tool.param(argument);
                let Some(kind) = param.and_then(|param| param.edit_kind(field("kind"))) else {
                    continue;
                };
                match kind.removes {
                    Removes::Always => self.steps.push((delete(), Pending::Nothing)),
                    Removes::OnConflict if field("on_conflict") == "replace" => {
                        self.steps.push((delete(), Pending::TypeInTheWay(index)));
                    }
                    Removes::OnConflict | Removes::Nothing => {}
                }
                if let Some(tool) = kind.single_tool {
                    let fields =
                        edit.as_object().into_iter().flatten().filter(|(key, _)| *key != "kind");
                    let mut args: Args =
                        fields.map(|(key, value)| (key.clone(), value.clone())).collect();
                    args.insert("program".into(), own.program.known().cloned().into());
                    let edit = Some(SingleEdit { tool: tool.to_owned(), args });
                    self.steps.push((Act { edit, ..act }, Pending::Nothing));
                }
            }
        }
    }

    fn add_guesses(
        &mut self,
        call: &Given<'_>,
        own: &Act,
        locator: &Locator<'_>,
    ) -> Result<(), CallError> {
        let is_ours = call.tool.host == Host::Own;
        let is_guessed = |name: &str| match call.tool.param(name).map(|param| param.role) {
            None | Some(Role::Guessed) => true,
            Some(role) => role == Role::ScriptName && !is_ours,
        };
        let effects =
            if call.tool.paths_only.is_empty() { &[own.effect][..] } else { &call.tool.paths_only };
        for (argument, value) in call.args.iter().filter(|(name, _)| is_guessed(name)) {
            let is_options = call.tool.param(argument).is_some_and(|p| p.shape == Shape::Options);
            // Our scripts and analyzers do not run where the guard was started.
            let runs_here = is_ours && (is_options || call.tool.runs_a_script());
            let locate = if runs_here { Locator::locate_in_workspace } else { Locator::locate };
            let guesses = if is_options {
                guess::in_options(value)
            } else {
                guess::in_argument(argument, value)
            };
            // An analyzer reads the file, whatever the call's own effect is.
            let reads =
                (is_options && !effects.contains(&Effect::Import)).then_some(&Effect::Import);
            for given in guesses? {
                let (argument, path) =
                    (Some(argument.clone()), Fact::Known(locate(locator, &given).path));
                let act = Act { basis: Basis::Guess, argument, path, ..own.clone() };
                self.steps.extend(
                    effects
                        .iter()
                        .chain(reads)
                        .map(|&effect| (Act { effect, ..act.clone() }, Pending::Nothing)),
                );
            }
        }
        Ok(())
    }
}
