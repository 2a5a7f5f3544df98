//! What some clients need that the protocol gives them no way to say.

use guard::catalog::Tool;
use policy::Args;

use super::request::Context;
use crate::tools::Dialect;

#[derive(Clone, Copy)]
pub(super) struct Quirks {
    /// The client would cut a longer result itself, without telling the model what is missing.
    pub(super) most_bytes: usize,
    pub(super) dialect: Dialect,
    /// Arguments that it adds to every call, for its own use.
    added: &'static [&'static str],
}

const NONE: Quirks = Quirks { most_bytes: usize::MAX, dialect: Dialect::Portable, added: &[] };

/// By how the name that a client gives itself starts. Both cut at about 40,000 bytes.
const CLIENTS: [(&str, Quirks); 2] = [
    ("codex", Quirks { most_bytes: 36_000, ..NONE }),
    // It refuses a call that does not fit the schema, so that has to show every form.
    (
        "gemini",
        Quirks { most_bytes: 36_000, dialect: Dialect::Wide, added: &["wait_for_previous"] },
    ),
];

impl Quirks {
    pub(super) fn of(context: &Context) -> Self {
        let name = context.client_info().map(|info| info.name.to_lowercase()).unwrap_or_default();
        CLIENTS.iter().find(|(start, _)| name.starts_with(start)).map_or(NONE, |(_, its)| *its)
    }

    pub(super) fn drop_added(self, tool: &Tool, args: &mut Args) {
        for name in self.added.iter().filter(|name| tool.param(name).is_none()) {
            args.shift_remove(*name);
        }
    }
}
