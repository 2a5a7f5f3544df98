//! `[approval]`, `[output]`, `[sandbox]` and `[upstream]`: what travels with a decision.

use std::path::PathBuf;
use std::time::Duration;

use crate::{Decision, Panel, Places, sandbox};

/// The tables of one layer. `None` is a key that it does not state.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    pub via_elicitation: Option<bool>,
    pub via_queue: Option<bool>,
    pub self_approval: Option<bool>,
    pub approvers: Option<Vec<String>>,
    pub quorum: Option<usize>,
    pub wait: Option<Duration>,
    pub max_chars: Option<usize>,
    pub redact: Option<bool>,
    pub sandbox_read: Option<Vec<PathBuf>>,
    pub sandbox_write: Option<Vec<PathBuf>>,
    pub sandbox_required: Option<bool>,
    pub relay: Option<Vec<&'static str>>,
}

impl Tables {
    pub(super) fn inheriting(self, parent: Self) -> Self {
        Self {
            via_elicitation: self.via_elicitation.or(parent.via_elicitation),
            via_queue: self.via_queue.or(parent.via_queue),
            self_approval: self.self_approval.or(parent.self_approval),
            approvers: self.approvers.or(parent.approvers),
            quorum: self.quorum.or(parent.quorum),
            wait: self.wait.or(parent.wait),
            max_chars: self.max_chars.or(parent.max_chars),
            redact: self.redact.or(parent.redact),
            sandbox_read: self.sandbox_read.or(parent.sandbox_read),
            sandbox_write: self.sandbox_write.or(parent.sandbox_write),
            sandbox_required: self.sandbox_required.or(parent.sandbox_required),
            relay: self.relay.or(parent.relay),
        }
    }

    /// With the sandbox's folders absolute and resolved.
    pub(super) fn placed(mut self, places: &Places) -> Self {
        if let Some(folders) = &mut self.sandbox_read {
            *folders = folders.iter().filter_map(|folder| places.locate(folder)).collect();
        }
        if let Some(folders) = &mut self.sandbox_write {
            *folders = folders.iter().filter_map(|folder| places.locate_writable(folder)).collect();
        }
        self
    }
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ApprovalRules {
    /// Whether the caller's own client, or its terminal, may answer.
    pub via_elicitation: bool,
    pub via_queue: bool,
    /// Whether the approver may be the caller.
    pub self_approval: bool,
    /// Whether the base says so outright, which it takes for the caller to be one of several.
    pub self_in_quorum: bool,
    /// What every question needs. The rules that ask it can demand more.
    pub panel: Panel,
    pub wait: Duration,
}

impl ApprovalRules {
    pub(super) fn strictest(layers: &[&Tables]) -> Self {
        let none_forbids =
            |key: fn(&Tables) -> Option<bool>| layers.iter().all(|t| key(t) != Some(false));
        let mut panel = Panel::default();
        layers.iter().for_each(|t| panel.tighten(&Panel::new(t.approvers.clone(), t.quorum)));
        Self {
            via_elicitation: none_forbids(|tables| tables.via_elicitation),
            via_queue: none_forbids(|tables| tables.via_queue),
            self_approval: none_forbids(|tables| tables.self_approval),
            self_in_quorum: layers.first().is_some_and(|base| base.self_approval == Some(true)),
            panel,
            wait: least(layers, |tables| tables.wait, Duration::from_secs(25)),
        }
    }

    /// Who has to approve the call of which this is the `decision`.
    pub fn panel_for(&self, decision: &Decision) -> Panel {
        let mut panel = self.panel.clone();
        let standing = decision.rulings.iter().filter(|ruling| !ruling.skipped);
        standing.for_each(|ruling| panel.tighten(&ruling.panel));
        panel
    }

    /// Whether the caller's own yes counts. Their approver's token may have another name, so by
    /// default it does not where several have to agree.
    pub fn counts_caller(&self, panel: &Panel) -> bool {
        self.self_approval && (panel.quorum() == 1 || self.self_in_quorum)
    }

    /// Why `panel` can never say yes, to this `caller` or to any, if that is certain.
    pub fn deadlock(&self, panel: &Panel, caller: Option<&str>) -> Option<String> {
        if panel.is_anyone() {
            return None;
        }
        let caller_suffices = self.via_elicitation
            && self.self_approval
            && panel.quorum() == 1
            && caller.is_none_or(|caller| panel.admits(caller));
        let but = match panel.most_members(caller.filter(|_| !self.counts_caller(panel))) {
            Some(0) => "no one who may answer has such a name".to_owned(),
            Some(most) if most < panel.quorum() => format!("only {most} may answer"),
            _ if self.via_queue || caller_suffices => return None,
            _ => "`approval.via` leaves out the queue, where they would answer".to_owned(),
        };
        Some(format!("it needs a yes from {panel}, but {but}"))
    }
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct OutputRules {
    pub max_chars: usize,
    pub redact: bool,
}

impl OutputRules {
    pub(super) fn strictest(layers: &[&Tables]) -> Self {
        Self {
            max_chars: least(layers, |tables| tables.max_chars, 48_000),
            redact: layers.iter().any(|tables| tables.redact == Some(true)),
        }
    }
}

/// Only the base can raise a bound above its `usual` value.
fn least<T: Copy + Ord>(layers: &[&Tables], key: fn(&Tables) -> Option<T>, usual: T) -> T {
    let base = layers.first().and_then(|base| key(base)).unwrap_or(usual);
    layers.iter().filter_map(|tables| key(tables)).fold(base, T::min)
}

pub(super) fn strictest_sandbox(layers: &[&Tables]) -> sandbox::Rules {
    let common = |key: fn(&Tables) -> &Option<Vec<PathBuf>>| {
        let base = layers.first().and_then(|base| key(base).clone()).unwrap_or_default();
        layers.iter().skip(1).filter_map(|tables| key(tables).as_deref()).fold(base, intersect)
    };
    sandbox::Rules {
        extra: sandbox::Access {
            read: common(|tables| &tables.sandbox_read),
            write: common(|tables| &tables.sandbox_write),
        },
        required: layers.iter().any(|tables| tables.sandbox_required == Some(true)),
    }
}

/// Only the base can grant a relay.
pub(super) fn common_relay(layers: &[&Tables]) -> Vec<&'static str> {
    let mut relay = layers.first().and_then(|base| base.relay.clone()).unwrap_or_default();
    relay.retain(|kind| layers.iter().flat_map(|t| &t.relay).all(|kinds| kinds.contains(kind)));
    relay
}

fn intersect(these: Vec<PathBuf>, those: &[PathBuf]) -> Vec<PathBuf> {
    let pairs = these.iter().flat_map(|this| those.iter().map(move |that| (this, that)));
    let inner = pairs.filter_map(|(this, that)| {
        if this.starts_with(that) { Some(this) } else { that.starts_with(this).then_some(that) }
    });
    inner.cloned().collect()
}
