//! Opening the host files that a call imports.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};

use policy::text::quoted;
use policy::{Act, Basis, Effect, Fact};
use walkdir::WalkDir;

use super::given::Given;
use super::locate::Located;
use super::{Input, Locator, Lookup, clearing, walk};
use crate::catalog::Role;
use crate::error::{CallError, ErrorKind};

/// In one call. Each stays open until it is imported.
pub(super) const MAX_FILES: usize = 1000;
/// In one folder, counting subfolders and what is skipped.
const MAX_FOLDER_ENTRIES: usize = 20_000;
const MAX_FILE_BYTES: u64 = 4 << 30;

impl Lookup {
    pub(super) fn add_input(
        &mut self,
        act: Act,
        found: Option<(PathBuf, Metadata)>,
        takes_folders: bool,
    ) -> Result<(), CallError> {
        let given = given(&act);
        let call = Given { tool: &self.call.tool, args: &self.call.args };
        match found {
            Some((path, found)) if found.is_file() => self.add_file(act, path, &found),
            Some((path, found)) if found.is_dir() && takes_folders => {
                if let Some(switch) = call.switch(Role::Recursive, false) {
                    let help = format!("set `{switch}` to import every file below it");
                    return Err(CallError::bad_argument(format!("{given} is a directory; {help}")));
                }
                self.add_folder(act, &path)
            }
            Some((_, found)) if found.is_dir() => Err(CallError::not_found(format!(
                "binary not found: {given} is a directory; `analyze_binaries` imports those"
            ))),
            Some(_) => Err(CallError::not_found(format!(
                "binary not found: {given} is a pipe, socket or device, not a regular file"
            ))),
            None => Err(CallError::not_found(format!(
                "binary not found: {given}; relative paths start at {}",
                quoted(self.site.places.start().to_string_lossy())
            ))),
        }
    }

    fn add_folder(&mut self, act: Act, folder: &Path) -> Result<(), CallError> {
        let too_many = format!("{} has over {MAX_FOLDER_ENTRIES} entries", given(&act));
        self.admit(vec![act.clone()]);
        let (call, site) = (self.call.clone(), self.site.clone());
        let locator = Locator::on_disk(&site.places, &call.policy);

        let mut members = Vec::new();
        let mut entries = WalkDir::new(folder).min_depth(1).into_iter();
        for seen in 0.. {
            let Some(entry) = entries.next() else { break };
            if seen == MAX_FOLDER_ENTRIES {
                return Err(CallError::new(
                    ErrorKind::TooLarge,
                    too_many + "; name a smaller folder",
                ));
            }
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().map(|path| locator.locate_path(path).path).into();
                    let member = if error.depth() > 0 { self.next_member() } else { None };
                    let act = Act { path, member, basis: Basis::Direct, ..act.clone() };
                    self.skip_unreadable(act, &error.into())?;
                    continue;
                }
            };
            let Located { path, found } = locator.locate_path(entry.path());
            let member = Act { path: Fact::Known(path), member: self.next_member(), ..act.clone() };
            if !entry.file_type().is_dir() {
                members.push((entry.into_path(), Act { basis: Basis::Direct, ..member }, found));
            } else if self.denies(std::slice::from_ref(&member)) {
                self.admit(vec![member]);
                entries.skip_current_dir();
            }
        }

        members.sort_by(|(a, ..), (b, ..)| a.cmp(b));
        for (_, member, found) in members {
            match found {
                Some((path, found)) if found.is_file() => self.add_file(member, path, &found)?,
                // A link to a folder is not followed, and a pipe or device is not a member.
                Some(_) => {}
                None => _ = self.admit(vec![member]),
            }
        }
        Ok(())
    }

    fn add_file(&mut self, mut act: Act, path: PathBuf, found: &Metadata) -> Result<(), CallError> {
        if act.program == Fact::Open {
            act.program = Fact::Known(self.program_name(&self.namesake(&path)));
        }
        let replaced = self.replaced_program(&act);
        let is_repeat = self.opened.contains(&path);
        let Some((mut act, mut input)) = self.open(act, &replaced, path, found)? else {
            return Ok(());
        };
        let containers = self.enter(&mut act, &mut input)?;
        let name = act.program.known().filter(|_| !is_repeat);
        input.placement = name.and_then(|name| self.place(name, &input, self.replace.is_some()));
        let mut acts = [self.as_placed(act.clone(), &mut input)?, replaced].concat();
        for (act, mut container) in containers {
            container.placement = input.placement.clone();
            acts.extend(self.as_placed(act, &mut container)?);
            input.inherited.append(&mut container.inherited);
        }
        if self.admit(acts) && self.opened.insert(input.path.clone()) {
            if self.opened.len() > MAX_FILES {
                let message = format!("one call imports at most {MAX_FILES} files; name fewer");
                return Err(CallError::new(ErrorKind::TooLarge, message));
            }
            if let (Some(_), Some(path)) = (act.member, act.path.known()) {
                input.listed_as = path.given.clone().into();
            }
            self.plan(&input);
            let program = input.placement.as_ref().map(|placement| placement.name().to_owned());
            let act = Act { program: program.map_or(act.program, Fact::Known), ..act };
            if input.member.is_empty() {
                input.neighbours = self.neighbours(&act, &input.path);
            }
            self.reach.inputs.push(input);
        }
        Ok(())
    }

    pub(super) fn program_name(&self, file: &Path) -> String {
        match &self.inventory {
            Some(inventory) => inventory.program_name(file),
            None => file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        }
    }

    /// The delete that a forced `import` amounts to, if its program is already there.
    pub(super) fn replaced_program(&self, import: &Act) -> Vec<Act> {
        let program = import.program.known().filter(|program| self.may_exist(program));
        let (Some(program), Some(_)) = (program, &self.replace) else { return Vec::new() };
        let (argument, program) = (self.replace.clone(), Fact::Known(program.clone()));
        self.with_origins(Act {
            argument,
            program,
            member: import.member,
            ..Act::new(Effect::Delete)
        })
    }

    /// Judges a file before opening it. Returns its act with what it holds, or None if it is denied.
    fn open(
        &mut self,
        act: Act,
        also: &[Act],
        path: PathBuf,
        found: &Metadata,
    ) -> Result<Option<(Act, Input)>, CallError> {
        let act = clearing::by_a_look(&self.call, act);
        let unopened: Vec<_> = [act.clone()].into_iter().chain(also.iter().cloned()).collect();
        if self.denies(&unopened) {
            self.admit(unopened);
            return Ok(None);
        }
        if found.len() > MAX_FILE_BYTES {
            let message = format!("{} has over {MAX_FILE_BYTES} bytes", given(&act));
            return Err(CallError::new(ErrorKind::TooLarge, message));
        }
        let read = walk::open(&path, found).and_then(|file| Input::read(path, file));
        let (input, content) = match read {
            Ok(read) => read,
            Err(error) => return self.skip_unreadable(act, &error).map(|()| None),
        };
        let act =
            Act { content: Fact::Known(content), sha256: Fact::Known(input.sha256.clone()), ..act };
        // The bytes that will be used count, not those of the earlier look.
        Ok(Some((clearing::with(act, input.clears_its_name), input)))
    }

    /// Only a member can be left out. Anything else that cannot be read refuses the call.
    fn skip_unreadable(&mut self, mut act: Act, cause: &io::Error) -> Result<(), CallError> {
        let flaw = format!("it cannot be read ({})", cause.kind());
        let (Some(_), Fact::Known(path)) = (act.member, &mut act.path) else {
            return Err(CallError::denied(format!("{} cannot be judged: {flaw}", given(&act))));
        };
        path.flaw = Some(flaw);
        self.admit(vec![act]);
        Ok(())
    }

    /// The debug files beside `binary`. Each is optional, so one that cannot be used is left out.
    fn neighbours(&mut self, act: &Act, binary: &Path) -> Vec<Input> {
        let (call, site) = (self.call.clone(), self.site.clone());
        let locator = Locator::on_disk(&site.places, &call.policy);
        let mut names = vec![binary.with_extension("pdb"), binary.with_extension("dbg")];
        names.extend([binary.with_extension("debug"), binary.with_added_extension("debug")]);
        names.dedup();

        let mut neighbours = Vec::new();
        for name in names.into_iter().filter(|name| name != binary) {
            let Located { path, found: Some((real, found)) } = locator.locate_path(&name) else {
                continue;
            };
            let act = Act { path: Fact::Known(path), member: self.next_member(), ..act.clone() };
            if found.is_file()
                && let Ok(Some((act, mut input))) = self.open(act, &[], real, &found)
                && let Ok(inherited) = self.inherit(&act, &mut input)
                && self.admit([vec![act], inherited].concat())
            {
                // Ghidra looks for it under this name, wherever a link led.
                input.path = name;
                neighbours.push(input);
            }
        }
        neighbours
    }
}

fn given(act: &Act) -> String {
    quoted(act.path.known().map_or("", |path| &path.given))
}
