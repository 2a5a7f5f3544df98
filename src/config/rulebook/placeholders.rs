//! Parts of a pattern that look as if they were filled in, which nothing in a policy is.

use policy::Pattern;
use policy::syntax::{Clause, PathItem, PathSet};

/// Other names with a `$` can be those of real files.
const VARIABLES: [&str; 4] = ["$USER", "$LOGNAME", "$HOME", "$PWD"];

/// The first in `clause`, or in a set that it names.
pub(super) fn among(clause: &Clause, sets: &[PathSet]) -> Option<String> {
    match clause {
        Clause::Who(globs)
        | Clause::Team(globs)
        | Clause::Server(globs)
        | Clause::Program(globs)
        | Clause::Script { names: globs, .. } => {
            globs.iter().find_map(|glob| in_braces(glob.glob()))
        }
        Clause::Arg { any_of, .. } => any_of.iter().find_map(|test| in_braces(test.glob()?.glob())),
        Clause::Path(items) | Clause::Origin(items) => {
            patterns(items, sets).into_iter().flatten().find_map(|pattern| {
                let text = pattern.text();
                let variable = text.split('/').find(|name| VARIABLES.contains(name));
                variable.map(str::to_owned).or_else(|| in_braces(&text))
            })
        }
        _ => None,
    }
}

/// The patterns that `items` stand for, with None for each built-in set.
pub(super) fn patterns<'a>(items: &'a [PathItem], sets: &'a [PathSet]) -> Vec<Option<&'a Pattern>> {
    let (mut pending, mut unvisited) = (Vec::from_iter(items), Vec::from_iter(sets));
    let mut found = Vec::new();
    while let Some(item) = pending.pop() {
        match item {
            PathItem::Pattern(pattern) => found.push(Some(pattern)),
            PathItem::Set(name) if sets.iter().all(|set| set.name != name.value) => {
                found.push(None)
            }
            PathItem::Set(name) => {
                let named = unvisited.extract_if(.., |set| set.name == name.value);
                pending.extend(named.flat_map(|set| &set.items));
            }
        }
    }
    found
}

/// A name in braces, which to a glob is a choice of one.
fn in_braces(glob: &str) -> Option<String> {
    glob.match_indices('{').find_map(|(at, _)| {
        let (before, rest) = glob.split_at(at);
        let name = rest.get(1..rest.find('}')?)?;
        let is_name = |c: char| c.is_alphanumeric() || "_-. ".contains(c);
        let is_placeholder =
            !name.is_empty() && name.chars().all(is_name) && !before.ends_with('\\');
        is_placeholder.then(|| format!("{{{name}}}"))
    })
}
