//! Finding out what an outline leaves open, without ever touching what the policy denies.

use std::collections::HashSet;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use policy::text::quoted;
use policy::{Act, Basis, EVERY_PROGRAM, Effect, Fact, Verdict};

use super::given::Given;
use super::outline::Pending;
use super::reach::Reached;
use super::resolved::{Doubt, stopped_at_denial};
use super::{
    Checked, Hashes, Identity, Input, Inventory, Outline, Placement, Program, Reach, Resolved,
    Script, Site,
};
use crate::catalog::{Host, Role};
use crate::error::CallError;

pub(super) struct Lookup {
    pub(super) call: Arc<Checked>,
    pub(super) site: Arc<Site>,
    pub(super) inventory: Option<Arc<dyn Inventory>>,
    /// Sorted by name. Fetched only for a call that needs them.
    programs: Vec<Program>,
    /// The same, with those that the call's earlier files will add.
    planned: Option<Vec<Program>>,
    /// The argument that asks for what is in the way to be replaced, if one does.
    pub(super) replace: Option<String>,
    pub(super) reach: Reach,
    /// The names of the programs in `reach`.
    reached: HashSet<String>,
    pub(super) opened: HashSet<PathBuf>,
    acts: Vec<Act>,
    members: usize,
    is_denied: bool,
}

impl Lookup {
    pub(super) fn new(
        call: &Arc<Checked>,
        site: &Arc<Site>,
        inventory: Option<Arc<dyn Inventory>>,
    ) -> Self {
        Self {
            call: Arc::clone(call),
            site: Arc::clone(site),
            inventory,
            programs: Vec::new(),
            planned: None,
            replace: None,
            reach: Reach::default(),
            reached: HashSet::new(),
            opened: HashSet::new(),
            acts: Vec::new(),
            members: 0,
            is_denied: false,
        }
    }

    pub(super) async fn complete(
        mut self,
        outline: Outline,
        body: Option<&File>,
    ) -> Result<Resolved, CallError> {
        let Outline { mut steps, script, code, replace } = outline;
        self.reach.script = code;
        self.reach.paths = steps
            .iter()
            .filter_map(|(act, _)| {
                let path = act.path.known().filter(|_| act.basis != Basis::Guess)?;
                Some((path.given.clone(), path.resolved.clone()?))
            })
            .collect();
        if let Some(name) = script {
            let sha256 = self.find_script(&name).await?;
            for (act, _) in steps.iter_mut().filter(|(act, _)| !act.script.is_absent()) {
                act.sha256 = sha256.clone().into();
            }
        }
        let imports_here =
            self.call.tool.host == Host::Own && self.call.tool.effect == Effect::Import;
        let is_about_programs = |(act, pending): &(Act, Pending)| match pending {
            Pending::Origin | Pending::EveryProgram => true,
            Pending::File { .. } | Pending::Upload(_) => imports_here && !act.program.is_absent(),
            Pending::Nothing | Pending::TypeInTheWay(_) => false,
        };
        if let Some(inventory) = &self.inventory
            && !self.is_denied
            && (replace.is_some() || steps.iter().any(is_about_programs))
        {
            self.programs = inventory.programs().await?;
        }
        self.replace = replace;
        let (mut doubts, mut guesses) = (Vec::new(), Vec::new());
        for (act, pending) in steps {
            match pending {
                _ if self.is_denied => break,
                Pending::Nothing if act.basis == Basis::Guess => guesses.push(act),
                Pending::Nothing => self.acts.push(act),
                Pending::Origin => {
                    if self.call.tool.is_about_history {
                        self.look_up_history(&act).await?;
                    }
                    self.add_program(act);
                }
                Pending::EveryProgram => self.add_every_program(act),
                Pending::File { found, takes_folders } => {
                    self = self
                        .blocking(move |this| this.add_input(act, found, takes_folders))
                        .await?;
                }
                Pending::Upload(named) => {
                    let body = body.map(File::try_clone).transpose();
                    let body = body.map_err(|error| CallError::failed("read the upload", error))?;
                    self = self.blocking(move |this| this.add_upload(act, named, body)).await?;
                }
                Pending::TypeInTheWay(index) if self.inventory.is_some() => {
                    doubts.push(Doubt { delete: act, index });
                }
                Pending::TypeInTheWay(_) => _ = self.admit(vec![act]),
            }
        }
        let listing = self.call.tool.lists_files;
        if !self.is_denied && (listing.is_some() || !guesses.is_empty()) {
            self = self
                .blocking(move |this| {
                    guesses.into_iter().try_for_each(|guess| this.add_guess(guess))?;
                    listing.map_or(Ok(()), |of| this.add_listing(of))
                })
                .await?;
        }
        let reach = if self.is_denied { Err(stopped_at_denial()) } else { Ok(self.reach) };
        Ok(Resolved { acts: self.acts, doubts, reach })
    }

    async fn blocking(
        mut self,
        step: impl FnOnce(&mut Self) -> Result<(), CallError> + Send + 'static,
    ) -> Result<Self, CallError> {
        let done = tokio::task::spawn_blocking(move || step(&mut self).map(|()| self)).await;
        done.map_err(|error| CallError::failed("read the call's files", error))?
    }

    /// Whether one of `acts` is denied, be it a member's or the call's own.
    pub(super) fn denies(&self, acts: &[Act]) -> bool {
        self.call.foresee(acts).rulings.iter().any(|ruling| ruling.verdict() == Verdict::Deny)
    }

    /// Adds the acts on one file or program to the call, and says whether it may be reached.
    pub(super) fn admit(&mut self, acts: Vec<Act>) -> bool {
        let is_denied = self.denies(&acts);
        self.is_denied |= is_denied && acts.iter().any(|act| act.member.is_none());
        self.reach.has_skipped |= is_denied;
        self.acts.extend(acts);
        !is_denied
    }

    pub(super) fn next_member(&mut self) -> Option<usize> {
        self.members += 1;
        Some(self.members)
    }

    /// An upstream can have several programs of one name.
    pub(super) fn named(&self, name: &str) -> impl Iterator<Item = &Program> {
        let first = self.programs.partition_point(|program| program.name.as_str() < name);
        self.programs.iter().skip(first).take_while(move |program| program.name == name)
    }

    /// How another server names what it imports is not known, so there anything may exist.
    pub(super) fn may_exist(&self, program: &str) -> bool {
        self.call.tool.host != Host::Own || self.named(program).next().is_some()
    }

    /// From here on, the name in `act` stands for its history.
    async fn look_up_history(&mut self, act: &Act) -> Result<(), CallError> {
        let Some((inventory, name)) = self.inventory.as_ref().zip(act.program.known()) else {
            return Ok(());
        };
        if let Some(identity) = inventory.history(name).await? {
            self.programs = vec![Program { name: name.clone(), identity, ..Program::default() }];
        }
        Ok(())
    }

    fn add_guess(&mut self, guess: Act) -> Result<(), CallError> {
        let behind = self.behind_guess(&guess)?;
        self.acts.extend([guess].into_iter().chain(behind));
        Ok(())
    }

    fn add_program(&mut self, act: Act) {
        let name = act.program.known().cloned().unwrap_or_default();
        if self.admit(self.with_origins(act)) {
            self.reach_program(name);
        }
    }

    pub(super) fn reach_program(&mut self, name: String) {
        if self.reached.insert(name.clone()) {
            let identity = self.named(&name).next().map(|program| program.identity.clone());
            self.reach.programs.push(Reached { name, identity, effects: Default::default() });
        }
    }

    /// Where our engine will put `file`, whose plain name is `name`. It is judged under that name.
    pub(super) fn place(&mut self, name: &str, file: &Input, is_forced: bool) -> Option<Placement> {
        let Checked { tool, args, .. } = &*self.call;
        let is_ours = tool.host == Host::Own && tool.effect == Effect::Import;
        let inventory = self.inventory.as_ref().filter(|_| is_ours)?;
        // `force` replaces what the project held before, never an earlier file of this call.
        if is_forced && !self.reached.contains(name) {
            return Some(Placement::New(name.to_owned()));
        }
        let is_chosen = Given { tool, args }.strings(Role::ProgramName).next().is_some();
        Some(inventory.place(
            name,
            is_chosen,
            file,
            self.planned.as_ref().unwrap_or(&self.programs),
        ))
    }

    /// For a file whose acts were admitted.
    pub(super) fn plan(&mut self, file: &Input) {
        let Some(placement) = &file.placement else { return };
        self.reach_program(placement.name().to_owned());
        if let Placement::New(name) | Placement::Renamed(name) = placement {
            let (md5, sha256) = (Some(file.md5.clone()), Some(file.sha256.clone()));
            let hashes = Hashes { source_md5: md5.clone(), md5, sha256 };
            let planned = self.planned.get_or_insert_with(|| self.programs.clone());
            planned.retain(|program| program.name != *name);
            planned.push(Program { name: name.clone(), identity: Identity::default(), hashes });
        }
    }

    /// The acts of importing a file that has been placed. An answer about a program that is there
    /// already is a read of that program.
    pub(super) fn as_placed(&self, import: Act, file: &mut Input) -> Result<Vec<Act>, CallError> {
        let placed = file.placement.as_ref().map(|it| Fact::Known(it.name().to_owned()));
        let import = Act { program: placed.unwrap_or(import.program), ..import };
        let inherited = self.inherit(&import, file)?;
        let Some(Placement::Present(_)) = file.placement else {
            return Ok([vec![import], inherited].concat());
        };
        let (path, content, sha256) = Default::default();
        let read = Act { effect: Effect::Read, path, content, sha256, ..import.clone() };
        Ok([self.with_origins(import), self.with_origins(read), inherited].concat())
    }

    fn add_every_program(&mut self, act: Act) {
        if self.inventory.is_none() && !self.call.tool.lists_programs {
            self.admit(vec![Act { program: Fact::Known(EVERY_PROGRAM.to_owned()), ..act }]);
            return;
        }
        self.acts.push(act.clone());
        for name in self.programs.iter().map(|program| program.name.clone()).collect::<Vec<_>>() {
            let member = self.next_member();
            self.add_program(Act { program: Fact::Known(name), member, ..act.clone() });
        }
    }

    /// Returns the script's hash. None if it is denied.
    async fn find_script(&mut self, name: &str) -> Result<Option<String>, CallError> {
        self.reach.script = match (self.read_own_script(name)?, &self.inventory) {
            (None, Some(inventory)) if !self.is_denied => {
                let source = inventory.bundled_script(name).await?;
                Some(Script::new(name, source.ok_or_else(|| not_found(name, &self.site))?, true))
            }
            (own, _) => own,
        };
        Ok(self.reach.script.as_ref().map(|script| script.sha256.clone()))
    }
}

fn not_found(name: &str, site: &Site) -> CallError {
    let folder = site.scripts_dir.as_ref().map(|folder| quoted(folder.to_string_lossy()));
    let folder = folder.unwrap_or_else(|| "`--scripts`".to_owned());
    CallError::not_found(format!("no script {} in {folder} or among Ghidra's own", quoted(name)))
}
