//! `policy replay`: the log's calls, judged again by the function that judged them then.

use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use guard::audit::{DecisionEvent, is_masked};
use guard::catalog::{Shape, Tool};
use guard::credentials::MASK;
use guard::resolve::{Outline, Site};
use jiff::tz::TimeZone;
use policy::text::{inert_json, visible};
use policy::{Act, Args, Basis, Citation, Decision, Fact, Request, Verdict};
use serde_json::json;

use super::past::{Place, each_call};
use crate::cli::Failure;
use crate::config::rulebook::{Loaded, SHIPPED};
use crate::config::settings::Settings;
use crate::reports::{Call, Filter, Summary};
use crate::tools;

/// The policy as it would have been in one place.
struct Judge {
    loaded: Loaded,
    site: Site,
}

struct Change {
    /// A verdict, or `undetermined`.
    now: String,
    rule: Option<String>,
    note: Option<String>,
}

pub(super) fn run(settings: &Settings, filter: Filter, json: bool) -> Result<(), Failure> {
    // A relative name must not move with the calls' working directories.
    let anchored = |name: &String| match SHIPPED.iter().find(|(shipped, _)| shipped == name) {
        Some(_) => name.clone(),
        None => settings.working_dir.join(name).to_string_lossy().into_owned(),
    };
    let policies = settings.policies.iter().map(anchored).collect();
    let settings = &Settings { policies, ..settings.clone() };
    let judge_at = |place: &Place| {
        let there = Arc::new(place.settings(settings));
        crate::surfaces::assembly::loader(Arc::clone(&there))
            .load()
            .map(|loaded| Judge { loaded, site: there.site() })
    };
    let here = Place::here(settings);
    let mut judges = HashMap::from([(here.clone(), judge_at(&here)?)]);

    let mut out = BufWriter::new(io::stdout().lock());
    let (mut calls, mut changed, mut undetermined) = (0_u64, 0_u64, 0_u64);
    each_call(settings, filter, |call, place| {
        let judge = match judges.entry(place.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(judge_at(place).map_err(|fault| io::Error::other(fault.to_string()))?)
            }
        };
        calls += 1;
        let Some(change) = judge.again(&call.decision) else { return Ok(()) };
        *if change.now == UNDETERMINED { &mut undetermined } else { &mut changed } += 1;
        if json { write_json(call, &change, &mut out) } else { write_text(call, &change, &mut out) }
    })?;
    if !json {
        let same = calls - changed - undetermined;
        writeln!(
            out,
            "calls: {calls} ({changed} changed, {undetermined} undetermined, {same} the same)"
        )?;
    }
    Ok(out.flush()?)
}

const UNDETERMINED: &str = "undetermined";

impl Judge {
    /// None if the verdict would be the same, and so would what is left out.
    fn again(&self, past: &DecisionEvent) -> Option<Change> {
        // No policy lifts these, and only the guard of that time knew which files were its own.
        let is_fixed = past.acts.is_empty() || past.rule.as_deref() == Some(Citation::GUARD_FILES);
        if past.verdict == Verdict::Deny && is_fixed {
            return None;
        }
        let mut acts: Vec<_> = past.acts.iter().map(|judged| judged.act.clone()).collect();
        let is_unopened = past.verdict == Verdict::Deny && acts.iter().any(has_open_facts);
        acts.extend(self.guesses(past));

        // What was masked is left open. It then gets the benefit of every doubt, so a denial stands.
        let mut masked = masked_among(&past.args, past.guessed.arguments.iter());
        let tested = masked_among(&past.args, self.loaded.tested_args.iter());
        let mut args = if tested.is_some() { Fact::Open } else { Fact::Known(&past.args) };
        masked = masked.or(tested);
        for act in &mut acts {
            if act.path.known().is_some_and(|path| path.given.contains(MASK)) {
                act.path = Fact::Open;
                masked = masked.or(act.argument.clone());
            }
            for name in [&mut act.program, &mut act.script] {
                if name.known().is_some_and(|name| name.contains(MASK)) {
                    *name = Fact::Open;
                    masked = masked.or(act.argument.clone()).or(Some("program".into()));
                }
            }
            let tested = self.loaded.tested_args.iter();
            if let Some(name) = act.edit.as_ref().and_then(|edit| masked_among(&edit.args, tested))
            {
                (act.edit, args, masked) = (None, Fact::Open, masked.or(Some(name)));
            }
        }
        let DecisionEvent { who, server, tool, aliases, .. } = past;
        let decision =
            self.loaded.policy.decide(&Request { who, server, tool, aliases, args }, &acts);

        if let Some(name) = masked.filter(|_| decision.verdict != Verdict::Deny) {
            let note = Some(format!("`{name}` is masked in the log"));
            return Some(Change { now: UNDETERMINED.into(), rule: None, note });
        }
        let note = if [past.verdict, past.verdict_of_rules()].contains(&decision.verdict) {
            Some(members_change(past, &decision, &acts)?)
        } else {
            is_unopened.then(|| "at best: it was denied before its files were looked at".to_owned())
        };
        let rule = decision.rule.map(|rule| rule.name.clone());
        Some(Change { now: decision.verdict.to_string(), rule, note })
    }

    /// The guessed paths that the record leaves out, by their text alone.
    fn guesses(&self, past: &DecisionEvent) -> Vec<Act> {
        if past.guessed.is_empty() {
            return Vec::new();
        }
        let mut tool = Tool::unknown(&past.server, &past.tool);
        tool.paths_only = past.guessed.effects.iter().copied().collect();
        // The keys in a table of options were not taken for paths.
        let own = past.aliases.iter().chain([&past.tool]).find_map(|name| tools::own_tool(name));
        let params = own.into_iter().flat_map(|own| &own.params);
        tool.params = params.filter(|param| param.shape == Shape::Options).cloned().collect();
        let mut args = past.args.clone();
        args.retain(|name, _| past.guessed.arguments.contains(name));
        // These same arguments were outlined once before.
        let guesses = Outline::as_written(&tool, &args, &self.site).map(|outline| outline.acts());
        // A guess belongs to the call's program and script.
        let own = past.acts.first().map(|first| &first.act).filter(|act| act.member.is_none());
        let of_the_call = |guess: Act| match own.cloned() {
            Some(Act { program, aliases, script, sha256, .. }) => {
                Act { program, aliases, script, sha256, ..guess }
            }
            None => guess,
        };
        guesses.unwrap_or_default().into_iter().map(of_the_call).collect()
    }
}

fn has_open_facts(act: &Act) -> bool {
    act.basis != Basis::Origin && (act.content == Fact::Open || act.sha256 == Fact::Open)
}

/// The first of the dotted `names` that leads to a masked value.
fn masked_among<'a>(args: &Args, mut names: impl Iterator<Item = &'a String>) -> Option<String> {
    let is_masked_at = |name: &str| match (args.get(name), name.split_once('.')) {
        (Some(value), _) => name.contains(MASK) || is_masked(value),
        (None, Some((first, rest))) => args.get(first).is_some_and(|value| {
            let items = guard::json::items(value).iter();
            items.map(|item| item.get(rest).unwrap_or(item)).any(is_masked)
        }),
        (None, None) => false,
    };
    names.find(|name| is_masked_at(name)).cloned()
}

fn members_change(past: &DecisionEvent, decision: &Decision, acts: &[Act]) -> Option<String> {
    let skipped = past.acts.iter().filter(|judged| judged.skipped);
    let before = skipped.filter_map(|judged| judged.act.member).collect();
    let now = decision.skipped_members(acts);
    (decision.verdict != Verdict::Deny && now != before).then(|| {
        let (more, fewer) = (now.difference(&before).count(), before.difference(&now).count());
        format!("of its files or programs, {more} newly left out and {fewer} newly let in")
    })
}

fn write_text(call: &Call, change: &Change, out: &mut impl Write) -> io::Result<()> {
    let time = TimeZone::system().to_datetime(call.time).strftime("%Y-%m-%d %H:%M:%S");
    let Summary { label, who, tool, detail } = Summary::of_decision(&call.decision);
    let rule =
        change.rule.as_ref().map(|rule| format!(" by {}", visible(rule))).unwrap_or_default();
    let note = change.note.as_ref().map(|note| format!(" ({})", visible(note))).unwrap_or_default();
    writeln!(out, "{:>6} {time}  {who} {tool} {detail}", call.seq)?;
    writeln!(out, "       {label} -> {}{rule}{note}", change.now)
}

fn write_json(call: &Call, change: &Change, out: &mut impl Write) -> io::Result<()> {
    let (past, Change { now, rule, note }) = (&call.decision, change);
    let row = json!({
        "seq": call.seq, "time": call.time, "call": past.call, "who": past.who, "tool": past.tool,
        "args": past.args, "was": past.verdict, "now": now, "rule": rule, "note": note,
    });
    writeln!(out, "{}", inert_json(&row.to_string()))
}
