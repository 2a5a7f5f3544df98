//! Which conditions can hold for one act, going by the acts that `guard::resolve` makes of a call.
//!
//! In doubt they can, so that no rule that works is warned of.

use guard::catalog::{Role, Tool};
use policy::Effect;
use policy::syntax::Clause;

/// Every effect that an act of `tool` can have. Writing over a file is a delete, asked for or not,
/// and a program is read by its export, by a script, and by an import that finds it there.
pub(super) fn effects(tool: &Tool) -> Vec<Effect> {
    let replaces = tool.has_role(Role::Destination).then_some(Effect::Delete);
    let reads = matches!(tool.effect, Effect::Export | Effect::Script | Effect::Import);
    tool.effects().into_iter().chain(replaces).chain(reads.then_some(Effect::Read)).collect()
}

/// Whether an act of `tool` can have all that `clauses` test. Only a rule that `denies` sees
/// guessed paths and origins.
pub(super) fn can_meet(tool: &Tool, clauses: &[Clause], denies: bool) -> bool {
    let has = |roles: &[Role]| roles.iter().any(|&role| tool.has_role(role));
    let has_file = has(&[Role::File, Role::FilesOrFolders]);
    let has_program = has(&[Role::Program, Role::Programs, Role::Analyze])
        || tool.lists_programs
        || (has_file && tool.effect == Effect::Import);
    let has_indirect_path =
        has_program || tool.lists_files.is_some() || tool.open_ended || has(&[Role::Guessed]);

    effects(tool).into_iter().any(|effect| {
        let has_content = effect == Effect::Import && (has_file || has(&[Role::UploadContent]));
        let has_path = has_content
            || (has(&[Role::UploadName]) && effect != Effect::Read)
            || (has(&[Role::Destination]) && matches!(effect, Effect::Export | Effect::Delete));
        clauses.iter().all(|clause| match clause {
            Clause::Effect(effects) => effects.contains(&effect),
            Clause::Program(_) => has_program,
            Clause::Path(_) => has_path || (denies && has_indirect_path),
            Clause::Origin(_) => has_program || has_content || (denies && has_indirect_path),
            Clause::Content(_) => has_content,
            Clause::Script { .. } => tool.runs_a_script() || has(&[Role::Code]),
            Clause::Arg { name, .. } => {
                let first = name.value.split('.').next().unwrap_or_default();
                tool.open_ended || tool.param(first).or(tool.param(&name.value)).is_some()
            }
            _ => true,
        })
    })
}
