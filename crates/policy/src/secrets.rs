//! The built-in set `@secrets`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use globset::GlobSet;
use serde::Deserialize;

use crate::HostPath;
use crate::pattern::{Pattern, path_glob};

#[derive(Deserialize)]
struct Written {
    patterns: BTreeMap<String, Vec<String>>,
    doubtful: Vec<String>,
    harmless: Vec<String>,
}

pub(crate) struct Secrets {
    pub(crate) sure: Vec<Pattern>,
    /// Names that do not count for a path that [is cleared](HostPath::is_cleared).
    pub(crate) doubtful: Vec<Pattern>,
    /// Names such as `.env.example`, which one of the others matches by accident.
    pub(crate) harmless: Vec<Pattern>,
    doubtful_names: GlobSet,
}

pub(crate) static SECRETS: LazyLock<Result<Secrets, String>> = LazyLock::new(|| {
    let text = include_str!("../secrets.toml");
    let written: Written = toml::from_str(text).map_err(|error| error.to_string())?;
    let parse = |text: &String| Pattern::parse(text);
    let globs: Result<Vec<_>, _> = written.doubtful.iter().map(|name| path_glob(name)).collect();
    Ok(Secrets {
        sure: written.patterns.values().flatten().map(parse).collect::<Result<_, _>>()?,
        doubtful: written.doubtful.iter().map(parse).collect::<Result<_, _>>()?,
        harmless: written.harmless.iter().map(parse).collect::<Result<_, _>>()?,
        doubtful_names: globs.and_then(GlobSet::new).map_err(|error| error.to_string())?,
    })
});

/// Whether the file's content could decide if it is among `@secrets`.
pub fn has_doubtful_name(path: &HostPath) -> bool {
    let mut names = path.spellings.iter().flat_map(|spelling| spelling.split('/'));
    SECRETS.as_ref().is_ok_and(|secrets| names.any(|name| secrets.doubtful_names.is_match(name)))
}
