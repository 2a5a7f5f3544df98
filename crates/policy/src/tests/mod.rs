//! Properties of every policy. `cases/` has the examples.

mod fuzz;
mod plain;
mod properties;
mod strategies;

use std::path::Path;
use std::time::Duration;

use super::*;
use crate::Effect;
use crate::syntax::{Document, Source};

const HOME: &str = "/home/me";
const WORKSPACE: &str = "/home/me/ws";

fn places() -> Places {
    Places {
        home: Some(HOME.into()),
        working_dir: WORKSPACE.into(),
        workspace: Some(WORKSPACE.into()),
        upload_folders: Vec::new(),
        fence: Default::default(),
        resolve: |path| normalize(&path.to_string_lossy()).into(),
    }
}

fn policy(layers: &[String]) -> Policy {
    let layer = |text: &String| {
        let source = Source { name: "test.toml".into(), text: format!("version = 1\n{text}") };
        Layer::compile(&Document::read(source, &[]).unwrap(), &places()).unwrap()
    };
    Policy::new(layers.iter().map(layer).collect(), String::new())
}

fn host_path(path: &str) -> HostPath {
    let (resolved, spellings) = (Some(normalize(path)), spellings([path]));
    HostPath { given: path.into(), resolved, spellings, flaw: None, is_cleared: false }
}

fn verdict(policy: &Policy, act: Act) -> Verdict {
    decision(policy, &[act]).verdict
}

fn decision(policy: &Policy, acts: &[Act]) -> Decision {
    let request = Request {
        who: "me",
        team: None,
        server: "s",
        tool: "t",
        aliases: &[],
        args: Fact::Absent,
        past: Fact::Absent,
    };
    policy.decide(&request, acts)
}

#[test]
fn a_layer_narrows_every_table() {
    let base = "approval = { wait = '2m' }\noutput.max_chars = 90000\n\
                sandbox = { read = ['/a', '/b/c'], write = '/w' }\n\
                upstream.relay = ['roots', 'sampling']";
    let layer = "approval = { wait = '3m', via = 'queue', self = false }\n\
                 output = { max_chars = 70000, redact = true }\n\
                 sandbox = { read = ['/a/x', '/b', '/d'], required = true }\n\
                 upstream.relay = ['roots', 'elicitation']";
    let both = policy(&[base.into(), layer.into()]);
    let wait = Duration::from_mins(2);
    let approval = ApprovalRules {
        via_elicitation: false,
        via_queue: true,
        self_approval: false,
        self_in_quorum: false,
        panel: Panel::default(),
        wait,
    };
    assert_eq!(both.approval, approval);
    assert_eq!(both.output, OutputRules { max_chars: 70_000, redact: true });
    assert_eq!(both.sandbox.extra.read, [Path::new("/a/x"), Path::new("/b/c")]);
    assert_eq!(both.sandbox.extra.write, [Path::new("/w")]);
    assert!(both.sandbox.required);
    assert_eq!(both.relay, ["roots"]);
}

#[test]
fn every_rule_and_layer_in_force_tightens_the_panel() {
    let needs = |layers: &[&str]| {
        let policy = policy(&Vec::from_iter(layers.iter().map(|layer| (*layer).to_owned())));
        let acts = [Effect::Read, Effect::Edit].map(Act::new);
        policy.approval.panel_for(&decision(&policy, &acts)).to_string()
    };
    let edits = "[[ask]]\neffect = 'edit'\napprovers = 'sec-*'\n";
    let reads = "[[ask]]\neffect = 'read'\nquorum = 2\n";
    let both = "2 different approvers named `sec-*`";
    assert_eq!(needs(&[&format!("{edits}{reads}")]), both);
    assert_eq!(needs(&[edits, reads, "approval.quorum = 1"]), both);
    assert_eq!(needs(&["approval.quorum = 2", edits]), both);
    assert_eq!(
        needs(&[edits, "approval.approvers = ['*-eu', 'ann']"]),
        "an approver named `*-eu` or `ann`, and also `sec-*`"
    );
    for idle in [&format!("mode = 'observe'\n{reads}"), "ask = { effect = 'script', quorum = 2 }"] {
        assert_eq!(needs(&[edits, idle]), "an approver named `sec-*`");
    }
}

#[test]
fn the_caller_is_one_of_a_quorum_only_if_the_base_says_so() {
    let counts = |quorum: usize, layers: [&str; 2]| {
        let panel = Panel::new(None, Some(quorum));
        policy(&layers.map(str::to_owned)).approval.counts_caller(&panel)
    };
    let (yes, no) = ("approval.self = true", "approval.self = false");
    assert!(counts(1, ["", ""]) && counts(2, [yes, ""]));
    assert!(!counts(2, ["", ""]) && !counts(2, ["", yes]) && !counts(2, [yes, no]));
}

#[test]
fn only_the_base_can_widen_a_table() {
    let layer = "approval.wait = '9m'\noutput.max_chars = 90000\nsandbox.write = '/w'\n\
                 upstream.relay = 'roots'";
    let (alone, both) = (policy(&[String::new()]), policy(&[String::new(), layer.into()]));
    assert_eq!((both.approval, both.output), (alone.approval, alone.output));
    assert_eq!((both.sandbox, both.relay), (alone.sandbox, alone.relay));
}

#[test]
fn a_program_is_met_by_its_aliases() {
    let policy = policy(&["deny.program = '/app-*'".into()]);
    let act = Act { program: Fact::Known("app".into()), ..Act::new(Effect::Read) };
    assert_eq!(verdict(&policy, act.clone()), Verdict::Allow);
    assert_eq!(verdict(&policy, Act { aliases: vec!["/app-1f".into()], ..act }), Verdict::Deny);
}
