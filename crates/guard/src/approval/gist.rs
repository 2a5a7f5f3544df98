//! A question in three lines. Claude Code shows no more, and cuts each at the edge of the terminal,
//! so each starts with what matters most.

use std::path::Path;

use policy::Act;
use policy::text::{prefix, quoted, visible};

use super::Wording;
use crate::catalog::Need;

const MAX_LINE_CHARS: usize = 300;

impl Wording<'_> {
    pub(super) fn gist(&self) -> String {
        let lines = [self.who_and_why(), self.what(), self.how()];
        lines.map(|line| shortened(&line)).join("\n")
    }

    fn who_and_why(&self) -> String {
        let rule = self.decision.rule.as_ref().map(|rule| {
            let why = rule.why.as_ref().map(|why| format!(": {}", visible(why)));
            format!(" Rule {}{}", quoted(&rule.name), why.as_deref().unwrap_or("."))
        });
        format!("{}.{}", self.request(), rule.unwrap_or_default())
    }

    fn what(&self) -> String {
        let acts: Vec<_> = self.decision.deciding(self.acts).map(|(act, _)| brief(act)).collect();
        match acts.as_slice() {
            [only] => format!("Approve: {only}"),
            _ => format!("Approve {} things: {}", acts.len(), acts.join("; ")),
        }
    }

    /// The arguments that the line above does not show, and that differ from their defaults.
    fn how(&self) -> String {
        let is_shown = |name: &String| {
            self.decision.deciding(self.acts).any(|(act, _)| {
                let names_it = act.path.known().is_some() || act.script.known().is_some();
                names_it && act.argument.as_ref() == Some(name)
            })
        };
        let telling = self.call.args.iter().filter(|(name, value)| {
            let need = self.call.tool.param(name).map(|param| &param.need);
            !is_shown(name) && !matches!(need, Some(Need::Default(usual)) if usual == *value)
        });
        let mut args: Vec<_> = telling.map(|(name, value)| self.argument(name, value)).collect();
        // A long value must not push the others out of sight.
        args.sort_by_key(String::len);
        let args = if args.is_empty() { "no other arguments".to_owned() } else { args.join(", ") };
        let confinement = self.confinement().map(|sentence| sentence + " ");
        format!("{}With {args}", confinement.unwrap_or_default())
    }
}

/// A file's name comes before its folder, which may be long.
fn brief(act: &Act) -> String {
    let mut words = vec![act.effect.to_string()];
    words.extend(act.edit.as_ref().map(|edit| format!("as `{}`", edit.tool)));
    words.extend(act.script.known().map(quoted));
    words.extend(act.path.known().map(|path| {
        let path = Path::new(path.resolved.as_ref().unwrap_or(&path.given));
        let shown = |part: &Path| quoted(part.to_string_lossy());
        match (path.file_name(), path.parent().filter(|folder| *folder != Path::new(""))) {
            (Some(name), Some(folder)) => format!("{} in {}", shown(name.as_ref()), shown(folder)),
            _ => shown(path),
        }
    }));
    words.extend(act.program.known().map(|program| format!("on program {}", quoted(program))));
    words.join(" ")
}

fn shortened(line: &str) -> String {
    let shown = prefix(line, MAX_LINE_CHARS);
    format!("{shown}{}", if shown.len() < line.len() { "…" } else { "" })
}
