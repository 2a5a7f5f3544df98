//! Turning calls into steps.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use guard::audit::{DecisionEvent, Event, JudgedAct, Record};
use guard::call::Transport;
use guard::catalog::OWN_SERVER;
use guard::error::ErrorKind;
use policy::{Act, Basis, Effect};

use super::programs::{Name, Programs};
use super::step::{ASKED, Actor, Step, Thing};
use crate::reports::Call;
use crate::reports::facts::path;
use crate::tools;

#[derive(Default)]
pub(super) struct Steps {
    pub(super) all: Vec<Step>,
    pub(super) programs: Programs,
    /// The steps that further like calls are counted into, until bytes move from or to their thing.
    runs: HashMap<Thing, HashMap<(Actor, &'static str), usize>>,
}

/// The acts of one call that went ahead, or those that did not.
struct Part<'a> {
    call: &'a Call,
    acts: Vec<&'a Act>,
    actor: Actor,
    has_moved: bool,
}

impl Steps {
    pub(super) fn add(&mut self, call: &Call, approver: Option<&str>) {
        let DecisionEvent { who, team, peer, transport, tool, acts, .. } = &*call.decision;
        if tools::own_tool(tool).is_some_and(|tool| tool.lists_programs) {
            return;
        }
        for is_skipped in [false, true] {
            let went_ahead = call.went_ahead() && !is_skipped;
            let (result, has_moved) = match call.outcome {
                _ if !is_skipped && call.was_left_to_the_client() => (ASKED.to_owned(), true),
                _ if !went_ahead && (is_skipped || call.was_refused()) => ("refused".into(), false),
                None => ("unfinished".into(), went_ahead),
                Some(Ok(())) => ("ok".into(), true),
                // An analysis goes on when its call has ended.
                Some(Err(kind @ (ErrorKind::Timeout | ErrorKind::Cancelled))) => {
                    (kind.to_string(), went_ahead)
                }
                Some(Err(kind)) => (kind.to_string(), !call.written.is_empty()),
            };
            let (who, team, transport) = (who.clone(), team.clone(), transport.to_string());
            let approver = approver.filter(|_| went_ahead).map(str::to_owned);
            let actor = Actor { who, team, peer: *peer, transport, approver, result };
            let is_part = |judged: &&JudgedAct| judged.skipped == is_skipped;
            let acts = Vec::from_iter(acts.iter().filter(is_part).map(|judged| &judged.act));
            if !acts.is_empty() {
                self.add_part(&Part { call, acts, actor, has_moved });
            }
        }
    }

    /// Takes in a record that is not about a call's way.
    pub(super) fn note(&mut self, Record { seq, time, event }: &Record) {
        match event {
            Event::Restore { restored, .. } => {
                restored.iter().for_each(|call| self.programs.take_back(call));
            }
            Event::Purge { who, team, program, error, .. } => {
                let (who, team, program) = (who.clone(), team.clone(), program.clone());
                let name = Name { team: team.clone(), server: OWN_SERVER.to_owned(), program };
                let (transport, result) = (
                    Transport::Cli.to_string(),
                    if error.is_some() { "error" } else { "ok" }.into(),
                );
                let purged = self.programs.find(&name, BTreeSet::new());
                self.push(Step {
                    seq: *seq,
                    call: None,
                    time: *time,
                    last_time: *time,
                    calls: 1,
                    actor: Actor { who, team, peer: None, transport, approver: None, result },
                    action: "purge",
                    tools: ["purge".to_owned()].into(),
                    from: vec![purged],
                    to: Vec::new(),
                    has_moved: false,
                });
            }
            _ => {}
        }
    }

    fn add_part(&mut self, part: &Part<'_>) {
        let deleted = part.deleted_files();
        if !deleted.is_empty() {
            self.push(part.step("delete", deleted, Vec::new()));
        }
        let mut by_program = BTreeMap::<_, Vec<_>>::new();
        for &act in &part.acts {
            let is_source = act.basis == Basis::Source;
            by_program.entry((is_source, act.program.known())).or_default().push(act);
        }
        let (mut used, mut edited) = (Vec::new(), Vec::new());
        for ((is_source, program), acts) in by_program {
            let server = if is_source { OWN_SERVER } else { &part.call.decision.server };
            let name = program.map(|program| Name {
                team: part.actor.team.clone(),
                server: server.to_owned(),
                program: program.clone(),
            });
            match name {
                // The call has read a file that was made from this program. An import has its hash.
                Some(name) if is_source && !part.has(Effect::Import) => {
                    used.push(self.programs.find(&name, origins(&acts, |_| true)));
                }
                _ if is_source => {}
                name => {
                    used.extend(acts.iter().filter(|act| is_read(act)).filter_map(|act| file(act)));
                    if let Some(program) = self.add_imports(part, name, &acts) {
                        let is_edited = part.is_for_real() && has(&acts, Effect::Edit);
                        if is_edited { &mut edited } else { &mut used }.push(program);
                    }
                }
            }
        }
        self.add_uses(part, used, edited);
    }

    /// Adds what `acts` import and delete. Returns their program if they do more with it.
    fn add_imports(&mut self, part: &Part<'_>, name: Option<Name>, acts: &[&Act]) -> Option<Thing> {
        let is_import = |act: &&&Act| act.effect == Effect::Import && act.basis == Basis::Direct;
        let imports = Vec::from_iter(acts.iter().filter(is_import));
        let is_used = [Effect::Edit, Effect::Script, Effect::Export].iter().any(|&e| has(acts, e));
        let is_deleted = has(acts, Effect::Delete) && !is_used;
        let program = name.map(|name| {
            if is_deleted {
                let old = self.programs.find(&name, origins(acts, |of| of == Effect::Delete));
                if part.has_moved {
                    self.programs.delete(&part.call.decision.call, name.clone(), &old);
                }
                self.count(part, "delete", old);
            }
            let mut origins = origins(acts, |of| of != Effect::Delete);
            match imports.first().filter(|_| part.has_moved && !is_used) {
                Some(first) => {
                    origins.extend(imports.iter().filter_map(|act| path(act)));
                    self.programs.import(&name, first.sha256.known().cloned(), origins)
                }
                None => self.programs.find(&name, origins),
            }
        });
        let files = Vec::from_iter(imports.iter().filter_map(|act| file(act)));
        let is_only_read = files.is_empty() && !is_deleted;
        if !files.is_empty() {
            self.push(part.step("import", files, Vec::from_iter(program.clone())));
        }
        program.filter(|_| is_used || is_only_read)
    }

    fn add_uses(&mut self, part: &Part<'_>, mut used: Vec<Thing>, edited: Vec<Thing>) {
        let action = if part.has(Effect::Script) {
            "script"
        } else if part.has(Effect::Export) {
            "export"
        } else if !used.is_empty() && !edited.is_empty() {
            "transfer"
        } else {
            used.dedup();
            used.into_iter().for_each(|thing| self.count(part, "read", thing));
            return edited.into_iter().for_each(|thing| self.count(part, "edit", thing));
        };
        if action != "transfer" {
            used.extend(edited.iter().cloned());
        }
        self.push(part.step(action, used, [edited, part.written()].concat()));
    }

    fn count(&mut self, part: &Part<'_>, action: &'static str, thing: Thing) {
        let runs = self.runs.entry(thing.clone()).or_default();
        let at = *runs.entry((part.actor.clone(), action)).or_insert(self.all.len());
        let Some(run) = self.all.get_mut(at) else {
            return self.all.push(part.step(action, vec![thing], Vec::new()));
        };
        run.calls += 1;
        run.last_time = run.last_time.max(part.call.time);
        run.tools.insert(part.call.decision.tool.clone());
    }

    fn push(&mut self, step: Step) {
        for thing in step.from.iter().chain(&step.to) {
            self.runs.remove(thing);
            // A read of a file has no hash.
            if let Thing::File { path, .. } = thing {
                self.runs.remove(&Thing::File { path: path.clone(), sha256: None });
            }
        }
        self.all.push(step);
    }
}

impl Part<'_> {
    fn step(&self, action: &'static str, from: Vec<Thing>, to: Vec<Thing>) -> Step {
        let Call { seq, time, decision, .. } = self.call;
        Step {
            seq: *seq,
            call: Some(decision.call.clone()),
            time: *time,
            last_time: *time,
            calls: 1,
            actor: self.actor.clone(),
            action,
            tools: [decision.tool.clone()].into(),
            from,
            to,
            has_moved: self.has_moved,
        }
    }

    fn has(&self, effect: Effect) -> bool {
        self.acts.iter().any(|act| act.effect == effect && act.basis == Basis::Direct)
    }

    fn is_for_real(&self) -> bool {
        self.call.decision.args.get("dry_run").is_none_or(|is_dry| *is_dry != true)
    }

    /// None that an import or an export replaces, as that is a step already.
    fn deleted_files(&self) -> Vec<Thing> {
        if self.acts.iter().any(|act| act.effect != Effect::Delete) {
            return Vec::new();
        }
        let direct = self.acts.iter().filter(|act| act.basis == Basis::Direct);
        direct.filter_map(|act| file(act)).collect()
    }

    /// What its outcome lists, or else where it meant to write.
    fn written(&self) -> Vec<Thing> {
        let listed = self.call.written.iter().filter(|_| self.has_moved);
        let listed = Vec::from_iter(listed.map(|written| Thing::File {
            path: written.path.clone(),
            sha256: Some(written.sha256.clone()),
        }));
        let is_meant = |act: &&&Act| act.effect == Effect::Export && act.basis == Basis::Direct;
        let meant = self.acts.iter().filter(is_meant).filter_map(|act| file(act));
        if listed.is_empty() { meant.collect() } else { listed }
    }
}

/// Whether one of `acts` does this to its program, and not to a file.
fn has(acts: &[&Act], effect: Effect) -> bool {
    acts.iter().any(|act| act.effect == effect && act.path.is_absent())
}

/// Whether it reads a file without importing it, as a script or a client's own tool may.
fn is_read(act: &Act) -> bool {
    match act.effect {
        Effect::Export | Effect::Delete => false,
        Effect::Import => act.basis == Basis::Guess,
        _ => matches!(act.basis, Basis::Direct | Basis::Guess),
    }
}

fn file(act: &Act) -> Option<Thing> {
    // Any other act's hash is that of its script.
    let is_of_file = act.effect == Effect::Import && act.basis == Basis::Direct;
    Some(Thing::File {
        path: path(act)?,
        sha256: act.sha256.known().filter(|_| is_of_file).cloned(),
    })
}

fn origins(acts: &[&Act], is_wanted: impl Fn(Effect) -> bool) -> BTreeSet<String> {
    let ancestry = acts.iter().filter(|act| act.basis.is_ancestry() && is_wanted(act.effect));
    ancestry.filter_map(|act| path(act)).collect()
}
