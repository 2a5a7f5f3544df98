//! One logged call, judged again from the facts in its record.

use guard::audit::{DecisionEvent, JudgedAct, is_masked};
use guard::catalog::{Shape, Tool};
use guard::credentials::MASK;
use guard::resolve::{Outline, Site};
use policy::{Act, Args, Basis, Citation, Decision, Fact, Past, Request, Verdict};

use crate::config::rulebook::Loaded;
use crate::tools;

pub(super) const UNDETERMINED: &str = "undetermined";

/// The policy as it would have been in one place.
pub(super) struct Judge {
    pub(super) loaded: Loaded,
    pub(super) site: Site,
}

pub(super) struct Change {
    /// A verdict, or `undetermined`.
    pub(super) now: String,
    pub(super) rule: Option<String>,
    pub(super) note: Option<String>,
}

struct Rejudged {
    acts: Vec<Act>,
    decision: Decision,
    /// An argument that the policy tests, and the log has masked.
    masked: Option<String>,
}

impl Judge {
    /// None if the verdict would be the same, and so would what is left out.
    pub(super) fn again(&self, past: &DecisionEvent, before: &Past) -> Option<Change> {
        let Rejudged { acts, decision, masked } = self.rejudge(past, before)?;
        if let Some(name) = masked.filter(|_| decision.verdict != Verdict::Deny) {
            let note = Some(format!("`{name}` is masked in the log"));
            return Some(Change { now: UNDETERMINED.into(), rule: None, note });
        }
        let is_unopened =
            past.verdict == Verdict::Deny && past.acts.iter().any(|it| has_open_facts(&it.act));
        let note = if [past.verdict, past.verdict_of_rules()].contains(&decision.verdict) {
            Some(members_change(past, &decision, &acts)?)
        } else if is_unopened {
            Some("at best: it was denied before its files were looked at".to_owned())
        } else {
            decision.reason().map(|earlier| format!("after {earlier}"))
        };
        let rule = decision.rule.map(|rule| rule.name.clone());
        Some(Change { now: decision.verdict.to_string(), rule, note })
    }

    /// Makes `record` say what would have been let through. A new question is taken to get a yes
    /// only if the call did go ahead.
    pub(super) fn rewrite(&self, record: &mut DecisionEvent, before: &Past) {
        let Some(Rejudged { acts, decision, .. }) = self.rejudge(record, before) else { return };
        let was_up_to_the_rules = record.verdict == record.verdict_of_rules();
        if decision.verdict == Verdict::Deny
            || (decision.verdict == Verdict::Allow && was_up_to_the_rules)
        {
            record.verdict = decision.verdict;
        }
        let judged = acts.into_iter().zip(&decision.rulings).map(|(act, ruling)| JudgedAct {
            act,
            verdict: ruling.verdict(),
            rules: Vec::new(),
            skipped: ruling.skipped,
        });
        record.acts = judged.collect();
    }

    fn rejudge(&self, past: &DecisionEvent, before: &Past) -> Option<Rejudged> {
        // No policy lifts these, and only the guard of that time knew which files were its own.
        let is_built_in =
            matches!(past.rule.as_deref(), Some(Citation::GUARD_FILES | Citation::TEAM_FOLDER));
        let is_fixed = past.acts.is_empty() || is_built_in;
        if past.verdict == Verdict::Deny && is_fixed {
            return None;
        }
        let mut acts: Vec<_> = past.acts.iter().map(|judged| judged.act.clone()).collect();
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
        let request = Request {
            who,
            team: past.team.as_deref(),
            server,
            tool,
            aliases,
            args,
            past: Fact::Known(before),
        };
        Some(Rejudged { decision: self.loaded.policy.decide(&request, &acts), acts, masked })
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
    !act.basis.is_ancestry()
        && act.basis != Basis::Guess
        && (act.content == Fact::Open || act.sha256 == Fact::Open)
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
