//! What each caller turned out to need.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use guard::audit::{DecisionEvent, is_masked};
use guard::catalog;
use guard::catalog::Role;
use guard::resolve::real_path;
use policy::{Act, Args, Basis, Content, Effect, Fact, Policy, Request, Verdict};
use serde_json::Value;

use crate::cli::policy::past::Place;
use crate::reports::Call;
use crate::tools;

/// The default policy's rules that a suggestion keeps, whatever the log shows.
const SECRET_RULES: [&str; 2] = ["secret-paths", "secret-content"];
const TESTS_FOR_A_RULE: usize = 2;

pub(super) struct Needs {
    usual: Arc<Policy>,
    pub(super) calls: u64,
    pub(super) rules: BTreeMap<Kind, Need>,
    /// The secrets that calls reached for.
    pub(super) secrets: BTreeSet<String>,
}

/// A condition on what an act does not have is false, so each shape of act needs its own rule.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Kind {
    pub(super) who: String,
    pub(super) team: Option<String>,
    pub(super) server: String,
    pub(super) effect: Effect,
    has_program: bool,
    has_path: bool,
    has_script: bool,
}

#[derive(Default)]
pub(super) struct Need {
    pub(super) tools: BTreeSet<String>,
    pub(super) programs: BTreeSet<String>,
    /// Below the workspace they start with `./`.
    pub(super) paths: BTreeSet<String>,
    pub(super) contents: BTreeSet<String>,
    /// Each name, with its hash if that is known.
    pub(super) scripts: BTreeSet<(String, Option<String>)>,
    /// By tool.
    pub(super) examples: BTreeMap<String, Example>,
}

pub(super) struct Example {
    pub(super) args: Args,
    pub(super) content: Option<Content>,
    pub(super) sha256: Option<String>,
}

impl Needs {
    pub(super) fn new(usual: Arc<Policy>) -> Self {
        Self { usual, calls: 0, rules: BTreeMap::new(), secrets: BTreeSet::new() }
    }

    pub(super) fn add(&mut self, call: &Call, place: &Place) {
        // A call that failed shows a mistake, not a need.
        let past = &call.decision;
        let (secrets, members) = self.secrets_in(past);
        let is_whole_call_secret = members.contains(&None);
        self.secrets.extend(secrets);
        if !call.went_ahead() || call.outcome.is_some_and(|o| o.is_err()) || is_whole_call_secret {
            return;
        }
        self.calls += 1;
        let is_listing = tools::own_tool(&past.tool).is_some_and(|tool| tool.lists_programs);
        let acts = past.acts.iter().filter(|judged| !judged.skipped).map(|judged| &judged.act);
        let acts = acts.filter(|act| act.part_of.is_none());
        for act in acts.filter(|act| act.basis == Basis::Direct && !members.contains(&act.member)) {
            self.add_act(past, act, place, is_listing);
        }
    }

    /// The paths of the secrets that a call touches, and the members that they belong to.
    fn secrets_in(&self, past: &DecisionEvent) -> (Vec<String>, BTreeSet<Option<usize>>) {
        let DecisionEvent { who, server, tool, aliases, args, .. } = past;
        let acts: Vec<_> = past.acts.iter().map(|judged| judged.act.clone()).collect();
        let request = Request {
            who,
            team: None,
            server,
            tool,
            aliases,
            args: Fact::Known(args),
            past: Fact::Absent,
        };
        let rulings = self.usual.decide(&request, &acts).rulings;
        let secret = acts.iter().zip(&rulings).filter(|(_, ruling)| {
            let mut denials = ruling.matched.iter().filter(|rule| rule.verdict == Verdict::Deny);
            denials.any(|rule| SECRET_RULES.contains(&rule.name.as_str()))
        });
        secret.filter_map(|(act, _)| Some((act.path.known()?.given.clone(), act.member))).unzip()
    }

    fn add_act(&mut self, past: &DecisionEvent, act: &Act, place: &Place, is_listing: bool) {
        // Listing the programs is no reason to be let into each of them.
        let program = act.program.known().filter(|_| !is_listing);
        let path = act.path.known().map(|path| path.resolved.as_deref());
        // An open fact meets any rule that allows, so the act that stands for a folder or for `"*"`
        // needs no rule of its own. Nor can a masked path be given one.
        let is_open = act.path == Fact::Open || (act.program == Fact::Open && !is_listing);
        if is_open && path.is_none() || path == Some(None) {
            return;
        }
        let kind = Kind {
            who: past.who.clone(),
            team: past.team.clone(),
            server: past.server.clone(),
            effect: act.effect,
            has_program: program.is_some() && path.is_none(),
            has_path: path.is_some(),
            has_script: act.script.known().is_some(),
        };
        let program = program.filter(|_| kind.has_program);
        let need = self.rules.entry(kind).or_default();
        need.tools.insert(act.edit.as_ref().map_or(&past.tool, |edit| &edit.tool).clone());
        need.programs.extend(program.cloned());
        need.paths.extend(path.flatten().map(|path| portable(path, place)));
        need.contents.insert(act.content.known().map(Content::to_string).unwrap_or_default());
        need.scripts.extend(act.script.known().map(|s| (s.clone(), act.sha256.known().cloned())));

        if need.examples.len() < TESTS_FOR_A_RULE && !past.args.values().any(is_masked) {
            need.examples.entry(past.tool.clone()).or_insert_with(|| Example {
                args: portable_args(past, place),
                content: act.content.known().copied(),
                sha256: act.sha256.known().filter(|_| !act.script.is_absent()).cloned(),
            });
        }
    }
}

fn portable(path: &str, place: &Place) -> String {
    let mut starts = place.team_files.iter().chain(&place.workspace);
    let below = starts.find_map(|start| Path::new(path).strip_prefix(real_path(start)).ok());
    below.map_or_else(|| path.to_owned(), |below| format!("./{}", below.display()))
}

/// Tests run in a stand-in workspace, so their paths must not name the real one.
fn portable_args(past: &DecisionEvent, place: &Place) -> Args {
    let mut args = past.args.clone();
    let tool = tools::own_tool(&past.tool);
    for (name, value) in &mut args {
        let param = tool.and_then(|tool| tool.param(name));
        if param.is_some_and(|p| {
            matches!(p.role, Role::File | Role::FilesOrFolders | Role::Destination)
        }) {
            guard::json::each_string_mut(value, &mut |path| *path = portable(path, place));
        } else if param
            .is_some_and(|p| matches!(&p.need, catalog::Need::Default(usual) if usual == value))
        {
            *value = Value::Null;
        }
    }
    args.retain(|_, value| !value.is_null());
    args
}
