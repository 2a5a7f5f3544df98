//! What a refused agent is told: enough to choose another way, and nothing about the host.

use policy::text::{quoted, visible};
use policy::{Act, Basis, Decision, Earlier, Effect};

use crate::approval::Settled;
use crate::call::Warning;
use crate::catalog::Tool;
use crate::error::{CallError, ErrorKind};

const SKIPPED: &str = "skipped_by_policy";
const GO_ON: &str = "Go on without it, or ask the user.";

pub(crate) fn denied(acts: &[Act], decision: &Decision) -> CallError {
    let cited = decision.deciding(acts).find_map(|(act, r)| Some((act, r, r.enforced.as_ref()?)));
    let Some((act, ruling, rule)) = cited else { return CallError::denied("denied by the policy") };
    let why = rule.why.as_ref().map(|why| format!(" {}", visible(why))).unwrap_or_default();
    let earlier = ruling.reason_for(rule);
    let after = earlier.map(|earlier| format!(", after {earlier}")).unwrap_or_default();
    let instead = if earlier.is_some() { GO_ON } else { alternative(act, acts) };
    let message = format!("denied by {rule}: {}{after}.{why} {instead}", subject(act));
    let (file, line) = rule.place.clone().unzip();
    let error = CallError::denied(message)
        .with("rule", rule.name.as_str())
        .with("file", file)
        .with("line", line)
        .with("effect", act.effect.to_string())
        .with("argument", act.argument.as_deref());
    earlier.and_then(Earlier::call).into_iter().fold(error, |error, id| error.with("after", id))
}

/// Paths are shown as given, since where they lead is the host's business.
fn subject(act: &Act) -> String {
    let argument = act.argument.as_ref().map(|name| format!(" (argument {})", quoted(name)));
    let argument = argument.unwrap_or_default();
    if act.basis == Basis::Source {
        return format!("read of a file that was made from a denied program{argument}");
    }
    let path = act.path.known().filter(|_| act.basis != Basis::Origin).map(|path| &path.given);
    let program = act.program.known().map(|program| format!(" on program {}", quoted(program)));
    let (action, of) = match act.effect {
        Effect::Unknown => ("an unknown action".to_owned(), "on"),
        effect => (effect.to_string(), "of"),
    };
    let object = path.map(|path| format!(" {of} {}", quoted(path))).or(program).unwrap_or_default();
    format!("{action}{object}{argument}")
}

fn alternative(act: &Act, acts: &[Act]) -> &'static str {
    let is_import = |other: &Act| other.effect == Effect::Import && other.argument == act.argument;
    let imports = matches!(act.basis, Basis::Direct | Basis::Origin) && acts.iter().any(is_import);
    match (act.effect, act.argument.as_deref()) {
        (_, _) if act.basis == Basis::Guess => "Leave that path out.",
        (Effect::Delete, Some("force" | "overwrite")) => {
            "Call without that argument to keep what is there, or ask the user to remove it."
        }
        (Effect::Read, _) if imports => "Import it under another `name`, or ask the user.",
        (Effect::Delete, _) => "Leave it in place, or ask the user to remove it.",
        (Effect::Import | Effect::Export, _) if act.path.known().is_some() => {
            "Use another file, or ask the user."
        }
        (Effect::Script, _) => "Use the other tools instead, or ask the user.",
        (Effect::Compute, _) if !act.program.is_absent() => {
            "Read the code instead, or ask the user to allow `compute`, which emulation needs."
        }
        (Effect::Compute, _) => {
            "Call the tools one by one, or ask the user to add `compute` to the `effect` of an \
             `[[allow]]`: each call that code makes is still judged."
        }
        _ => "Go on without it, or ask the user to change the policy.",
    }
}

pub(crate) fn declined(decision: &Decision, answer: &Settled) -> CallError {
    let rule = decision.rule.as_ref();
    let asked_by = rule.map(|rule| format!(" by {rule}")).unwrap_or_default();
    CallError::denied(format!(
        "denied: approval was required{asked_by}, and {} did not give it. Do not ask again unless \
         the user wants that.",
        quoted(&answer.approver)
    ))
    .with("rule", rule.map(|rule| rule.name.as_str()))
}

pub(crate) fn deadlocked(decision: &Decision, why: &str) -> CallError {
    let rule = decision.rule.as_ref();
    let asked_by = rule.map(|rule| format!(" by {rule}")).unwrap_or_default();
    CallError::denied(format!(
        "denied: approval is required{asked_by}, and can never be given: {why}. Ask the user to \
         mend the policy."
    ))
    .with("rule", rule.map(|rule| rule.name.as_str()))
}

/// A listing just lacks the denied programs. Other results say that they are not whole.
pub(crate) fn skipped(tool: &Tool, acts: &[Act], decision: &Decision) -> Option<Warning> {
    let count = decision.skipped_members(acts).len();
    let message =
        format!("{count} of the files or programs were left out, as the policy denies them");
    (count > 0 && !tool.lists_programs && tool.lists_files.is_none())
        .then(|| Warning::new(SKIPPED, message))
}

pub(crate) fn recursive() -> CallError {
    CallError::bad_argument("code cannot run more code; define a function instead")
}

pub(crate) fn would_skip() -> CallError {
    CallError::denied("denied: this would also read files that the policy denies")
}

pub(crate) fn unlogged(cause: CallError) -> CallError {
    CallError { message: format!("refused, as no call runs unrecorded: {cause}"), ..cause }
}

pub(crate) fn panicked() -> CallError {
    CallError::new(
        ErrorKind::Error,
        "the call ran into a bug in ghidra-guard; see the server's stderr",
    )
}
