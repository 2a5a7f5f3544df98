//! The policy, applied in an agent's pre-tool hook: in full to its Ghidra calls, and with the path
//! denials alone to its other tools.

mod arguments;
mod event;
mod held;
mod reach;
mod shell;

use std::sync::Arc;

pub use event::{PROBE, ToolUse};
use guard::Visit;
use guard::approval::Nobody;
use guard::call::{Call, Caller, Transport, Work};
use guard::error::{CallError, ErrorKind};
use serde_json::{Value, json};

use super::assembly;
use crate::config::rulebook::Rulebook;
use crate::config::settings::Settings;

#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum)]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    #[value(alias = "gemini")]
    GeminiCli,
}

/// What to print. An allowed call gets no answer, so that the client's own permissions still apply.
pub async fn answer(
    client: Client,
    used: ToolUse,
    ghidra_servers: &[String],
    settings: &Settings,
    rulebook: Rulebook,
) -> Result<Option<Value>, CallError> {
    if used.is_probe() {
        return Ok(Some(reply(client, "deny", PROBE)));
    }
    let (mut tool, mut args, folder) = used.into_call(ghidra_servers);
    // Relative paths start where the agent is, but the workspace stays where it was.
    let working_dir = folder.map_or(settings.working_dir.clone(), |f| settings.working_dir.join(f));
    let settings = &Settings { working_dir, unattended: true, ..settings.clone() };
    let guard = assembly::guard(settings, rulebook);
    if !tool.paths_only.is_empty() {
        reach::spell_out(&mut tool, &mut args, settings, guard.policy().await)?;
    }

    let label =
        clap::ValueEnum::to_possible_value(&client).map(|value| value.get_name().to_owned());
    let caller = Caller { client: label, ..Caller::new(&settings.who, Transport::Hook) };

    let visit = Visit { caller, asker: Arc::new(Nobody), work: Work::default() };
    let Err(refusal) = guard.vet(&Arc::new(tool), Call::new(args), visit).await else {
        return Ok(None);
    };

    // Only Claude Code can be relied on to ask its user. Codex takes `ask` for a failure, and Gemini
    // CLI passes over it for a server or tool that it trusts: both then run the call. For them the
    // question waits in the queue.
    let rules = guard.policy().await.approval.clone();
    let question = match refusal.details.get("id").and_then(Value::as_str) {
        Some(id) if refusal.kind == ErrorKind::ApprovalRequired => guard.queue.get(id)?,
        _ => None,
    };
    if client == Client::ClaudeCode
        && rules.via_elicitation
        && rules.self_approval
        && let Some(question) = &question
        // The client does not say who answered, so that answer could be neither counted nor logged.
        && question.scope.panel.is_anyone()
    {
        guard.queue.remove(&question.id)?;
        return Ok(Some(reply(client, "ask", &question.text)));
    }
    let mut denial = reply(client, "deny", &format!("ghidra-guard: {refusal}"));
    if client == Client::GeminiCli
        && let Some(question) = question
        && let Some(command) = refusal.details.get("command").and_then(Value::as_str)
        && let Some(fields) = denial.as_object_mut()
    {
        let for_the_user = format!("{}\nTo allow it, run: {command}", question.text.trim_end());
        fields.insert("systemMessage".into(), for_the_user.into());
    }
    Ok(Some(denial))
}

fn reply(client: Client, decision: &str, reason: &str) -> Value {
    match client {
        Client::GeminiCli => json!({"decision": decision, "reason": reason}),
        Client::ClaudeCode | Client::Codex => json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        }}),
    }
}
