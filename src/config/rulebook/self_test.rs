//! A policy's own `[[test]]`s, run on the calls as written so that no file can fail them.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use guard::audit::{DecisionEvent, Event};
use guard::call::Transport;
use guard::catalog::{OWN_SERVER, Tool};
use guard::error::CallError;
use guard::memory::Marks;
use guard::resolve::{Checked, Outline, Site};
use jiff::Timestamp;
use policy::syntax::{Document, Fault, Test, TestCall};
use policy::{Act, Args, Content, Decision, Fence, Layer, Places, Policy, Verdict};

use crate::config::settings::Settings;

#[derive(Clone, Debug)]
pub struct TestReport {
    /// The test's place and name.
    pub title: String,
    pub failure: Option<Fault>,
}

/// Another server's tool, from the server's name, its own name and a call's arguments.
pub(super) type Recognise = fn(&str, &str, &Args) -> Option<Tool>;

/// What became of a test's call.
pub(super) type Outcome = Result<(Vec<Act>, Decision), CallError>;

/// Each layer is tested alone, and in a stand-in workspace, so that its tests mean the same
/// wherever the guard is started.
pub(super) fn run(
    document: &Document,
    settings: &Settings,
    tools: &[Arc<Tool>],
    recognise: Recognise,
) -> Result<Vec<TestReport>, Fault> {
    if document.tests.is_empty() {
        return Ok(Vec::new());
    }
    let workspace = Path::new("/workspace");
    let upload_dir = workspace.join("projects/samples");
    let places = Places {
        home: Some(settings.user_home.clone().unwrap_or("/home/user".into())),
        working_dir: workspace.into(),
        workspace: Some(workspace.into()),
        upload_folders: vec![upload_dir.clone()],
        fence: Fence::default(),
        resolve: |path| policy::normalize(&path.to_string_lossy()).into(),
    };
    let policy = Arc::new(Policy::new(vec![Layer::compile(document, &places)?], String::new()));
    let site = Site { places, upload_dir, ..settings.site() };

    let outlined = |call: &TestCall| {
        let checked = checked(call, &policy, tools, recognise)?;
        let outline = Outline::as_written(&checked.tool, &checked.args, &site)?;
        let acts = outline.assuming(call.content.unwrap_or(Content::Other), call.sha256.as_deref());
        Ok::<_, CallError>((checked, Outline::assuming_origins(acts, &call.origins, &site)))
    };
    let outcome = |test: &Test| -> Outcome {
        let mut story = Story::default();
        for (earlier, ago) in &test.before {
            let (call, acts) = outlined(earlier).map_err(in_before)?;
            story.add(&call, &acts, *ago);
        }
        let (call, acts) = outlined(&test.call)?;
        let decision = story.decide(&call, &acts, Duration::ZERO);
        Ok((acts, decision))
    };
    Ok(document.tests.iter().map(|test| report(test, &outcome(test))).collect())
}

/// The calls in a test's `before`. One that is asked about counts as approved.
#[derive(Default)]
pub(super) struct Story {
    marks: Marks,
    calls: usize,
}

impl Story {
    pub(super) fn add(&mut self, call: &Checked, acts: &[Act], ago: Duration) {
        self.calls += 1;
        let (id, caller) = (self.calls.to_string(), call.caller(Transport::Cli));
        let decision = self.decide(call, acts, ago);
        let event = DecisionEvent::new(&id, &caller, call, acts, &decision, Some("yes"));
        self.marks.note(&call.policy, time(ago), &Event::Decision(Box::new(event)));
    }

    pub(super) fn decide(&self, call: &Checked, acts: &[Act], ago: Duration) -> Decision {
        call.decide(
            acts,
            &self.marks.past(&call.policy, &call.who, call.team.as_deref(), "", time(ago)),
        )
    }
}

fn time(ago: Duration) -> Timestamp {
    Timestamp::UNIX_EPOCH.checked_sub(ago).unwrap_or(Timestamp::MIN)
}

/// No test expects this kind, so a fault in `before` cannot pass for the call's own.
pub(super) fn in_before(error: CallError) -> CallError {
    CallError::failed("make a call in `before`", error)
}

pub(super) fn checked(
    test: &TestCall,
    policy: &Arc<Policy>,
    tools: &[Arc<Tool>],
    recognise: Recognise,
) -> Result<Checked, CallError> {
    let tool = described(test.server.as_deref(), &test.tool, &test.args, tools, recognise);
    let (args, who) = (tool.check(test.args.clone())?, test.who.clone().unwrap_or("local".into()));
    Ok(Checked { policy: Arc::clone(policy), who, team: test.team.clone(), tool, args })
}

/// One of `tools`, or else the tool of a shipped profile if a server is named, or else an unknown one.
pub(super) fn described(
    server: Option<&str>,
    name: &str,
    args: &Args,
    tools: &[Arc<Tool>],
    recognise: Recognise,
) -> Arc<Tool> {
    let known = tools.iter().find(|t| t.name == name && server.is_none_or(|s| s == t.server));
    let foreign = || {
        let profiled = server.and_then(|server| recognise(server, name, args));
        profiled.unwrap_or_else(|| Tool::unknown(server.unwrap_or(OWN_SERVER), name))
    };
    known.cloned().unwrap_or_else(|| Arc::new(foreign()))
}

pub(super) fn report(test: &Test, outcome: &Outcome) -> TestReport {
    let name = test.name.as_deref().unwrap_or(&test.call.tool);
    let failure = mismatch(test, outcome).map(|(wanted, found)| {
        test.spot
            .fault(format!("the test `{name}` expects {wanted}"))
            .help(format!("it got {found}"))
    });
    TestReport { title: format!("{}:{}: {name}", test.spot.file(), test.spot.line()), failure }
}

/// What was wanted and what was found instead, if they differ.
fn mismatch(test: &Test, outcome: &Outcome) -> Option<(String, String)> {
    let expected = format!("`{}`", test.expect);
    let (acts, decision) = match outcome {
        Ok(decided) => decided,
        Err(error) if error.kind.to_string() == test.expect => return None,
        Err(error) => return Some((expected, format!("`{}`: {error}", error.kind))),
    };
    let by = decision.rule.as_ref().map(|rule| format!(" from {rule}")).unwrap_or_default();
    let found = format!("`{}`{by}", decision.verdict);
    if decision.verdict.to_string() != test.expect {
        return Some((expected, found));
    }

    // Several rules can agree, and the test may name any of them.
    let mut agreeing =
        decision.deciding(acts).flat_map(|(_, r)| r.matched.iter().chain(&r.enforced));
    if let Some(name) = &test.rule
        && !agreeing.any(|rule| rule.name == *name && rule.verdict == decision.verdict)
    {
        return Some((format!("rule `{name}`"), found));
    }
    let observed = decision.observed.as_ref().map_or(Verdict::Allow, |rule| rule.verdict);
    if let Some(wanted) = test.observed.filter(|wanted| *wanted != observed) {
        return Some((format!("`{wanted}` to be observed"), format!("`{observed}`")));
    }
    let skipped = decision.skipped_members(acts).len();
    let wanted = test.skipped.filter(|wanted| *wanted != skipped)?;
    Some((format!("{wanted} skipped"), skipped.to_string()))
}
