//! `policy explain`: each act of a call, each spelling, each rule that matched, and the verdict.

use std::io::{self, Write};
use std::sync::Arc;

use guard::Backend;
use guard::approval::describe_act;
use guard::call::Transport;
use guard::catalog::OWN_SERVER;
use guard::memory::Memory;
use guard::resolve::{Checked, resolve};
use policy::text::{quoted, visible};
use policy::{Act, Basis, Effect, Fact, Ruling, Verdict};
use tokio::sync::watch;

use crate::cli::Failure;
use crate::cli::call::Typed;
use crate::config::settings::Settings;
use crate::project::sharing::Attached;

pub(super) async fn run(
    typed: &Typed,
    server: Option<&str>,
    settings: Arc<Settings>,
) -> Result<(), Failure> {
    let loader = crate::surfaces::assembly::loader(Arc::clone(&settings));
    let loaded = loader.load()?;
    let mut out = io::stdout();
    writeln!(out, "policy: {}", visible(&loaded.files.join(", ")))?;
    let args = typed.args()?;
    let tool = loader.described(server, &typed.tool, &args);
    if tool.effect == Effect::Unknown {
        let hint = if server.is_none() { "; for another server's, give `--server`" } else { "" };
        let name = quoted(&typed.tool);
        writeln!(out, "{name} is no known tool, so it is judged as `unknown`{hint}")?;
    }
    let args = tool.check(args)?;
    let toolbox = Arc::new(Attached::new(
        Arc::clone(&settings),
        watch::channel(loaded.policy.sandbox.clone()).1,
        loaded.files.clone(),
    ));
    let (who, team) = (settings.who.clone(), settings.team_name());
    let call = Arc::new(Checked { policy: loaded.policy, who, team, tool, args });
    // Our project says nothing of another server's programs.
    let inventory = (call.tool.server == OWN_SERVER).then(|| toolbox.clone() as _);
    let mut resolved = resolve(&call, None, &Arc::new(settings.site()), inventory).await;
    let caller = call.caller(Transport::Cli);
    let settled = resolved.settle_doubts(toolbox.as_ref(), &call, &caller).await;
    let (acts, reach) = (resolved.acts, settled.and(resolved.reach));
    toolbox.shut_down().await;

    let memory = Memory::new(settings.audit_dir(), settings.memory_dir());
    let past = memory.past(&call.policy, &call.who, call.team.as_deref(), "").await?;
    let decision = call.decide(&acts, &past);
    for (number, (act, ruling)) in (1..).zip(acts.iter().zip(&decision.rulings)) {
        writeln!(out, "\nact {number}: {}", describe_act(act))?;
        for (label, text) in details(act, ruling) {
            writeln!(out, "  {label:<9} {}", visible(&text))?;
        }
    }
    writeln!(out)?;
    if let Some(rule) = &decision.observed {
        writeln!(out, "observed: {} by {rule}", rule.verdict)?;
    }
    match (reach, &decision.rule) {
        (Err(error), _) if decision.verdict != Verdict::Deny => {
            writeln!(out, "the call would fail as {}: {}", error.kind, visible(&error.message))?;
        }
        (_, Some(rule)) => writeln!(out, "verdict: {} by {rule}", decision.verdict)?,
        (_, None) => writeln!(out, "verdict: {}, as no layer in force objects", decision.verdict)?,
    }
    let rules = &call.policy.approval;
    let panel = rules.panel_for(&decision);
    if decision.verdict == Verdict::Ask && !panel.is_anyone() {
        match rules.deadlock(&panel, Some(&call.who)) {
            Some(why) => writeln!(out, "it can never be approved: {why}")?,
            None => writeln!(out, "it needs a yes from {panel}")?,
        }
    }
    Ok(())
}

fn details(act: &Act, ruling: &Ruling) -> Vec<(&'static str, String)> {
    let mut lines = Vec::from_iter(act.argument.clone().map(|argument| ("argument", argument)));
    let basis = match act.basis {
        Basis::Direct => None,
        Basis::Guess => Some("a word that could be a path"),
        Basis::Folder => Some("a folder that is expanded"),
        Basis::Origin => Some("where the bytes came from"),
        Basis::Source => Some("an origin of the program that the file was made from"),
    };
    lines.extend(basis.map(|basis| ("path is", format!("{basis}; only deny rules see it"))));
    if let Some(path) = act.path.known() {
        lines.push(("given", path.given.clone()));
        lines.extend(path.resolved.clone().map(|resolved| ("resolved", resolved)));
        lines.extend(path.flaw.clone().map(|flaw| ("flaw", flaw)));
        lines.extend(path.spellings.iter().map(|spelling| ("spelling", spelling.clone())));
    }
    if act.content == Fact::Open && act.basis == Basis::Direct {
        lines.push(("content", "not looked at".to_owned()));
    }
    for rule in &ruling.matched {
        lines.push(("matched", format!("{} by {rule}", rule.verdict)));
        lines.extend(ruling.reason_for(rule).map(|earlier| ("after", earlier.to_string())));
    }
    lines.extend(ruling.limits.iter().map(|limit| {
        let mode = if limit.is_observed { ", observed" } else { "" };
        ("limit", format!("`{}` ({}:{}){mode}", limit.name, limit.file, limit.line))
    }));
    let decided = ruling.enforced.as_ref().map(|rule| format!("{} by {rule}", rule.verdict));
    lines.push(("decided", decided.unwrap_or_else(|| "no objection".to_owned())));
    lines.extend(ruling.skipped.then(|| ("skipped", "the call goes on without it".to_owned())));
    lines
}
