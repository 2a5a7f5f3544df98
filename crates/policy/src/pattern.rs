//! Path patterns.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder};

use crate::leaning::Leaning;
use crate::spelling::{fold, normalize};
use crate::{Places, glob_size};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum Anchor {
    Root,
    Home,
    Workspace,
    AnyDepth,
}

/// Matches a path by whole components, and with it everything below that path.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Pattern {
    anchor: Anchor,
    /// The components before the first wildcard.
    literal: PathBuf,
    /// The rest, as a glob.
    wild: String,
}

impl Pattern {
    /// The absolute `path` itself, whatever characters it has.
    pub fn exactly(path: &Path) -> Self {
        Self::below(path, "")
    }

    pub fn below(folder: &Path, glob: &str) -> Self {
        Self { anchor: Anchor::Root, literal: folder.to_owned(), wild: glob.to_owned() }
    }

    /// Whatever has a name that starts with `prefix`, at any depth.
    pub fn prefixed(prefix: &str) -> Self {
        let wild = format!("{}*", globset::escape(prefix));
        Self { anchor: Anchor::AnyDepth, literal: PathBuf::new(), wild }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let mut components = text.split(['/', '\\']).peekable();
        let anchor = match components.peek().copied().unwrap_or_default() {
            _ if text.trim().is_empty() => return Err("a path pattern cannot be empty".into()),
            _ if text.trim() != text => {
                return Err("a path pattern cannot start or end with a space".into());
            }
            _ if matches!(text, "*" | "**") => return Ok(Self::exactly(Path::new("/"))),
            "" => Anchor::Root,
            "~" => Anchor::Home,
            "." | ".." => Anchor::Workspace,
            first if first.starts_with('!') => {
                return Err("`!` does not negate a pattern; use `except`".into());
            }
            first if first.starts_with('{') && !first.contains('}') => {
                return Err("`{a,b}` cannot choose where a pattern starts; write a list".into());
            }
            first if first.starts_with(['~', '$', '%']) || first.ends_with(':') => {
                return Err("a pattern starts with `/`, `~/`, `./` or a name; nothing else is \
                            expanded"
                    .into());
            }
            _ => Anchor::AnyDepth,
        };
        components.next_if(|&first| first == "~");

        let components: Vec<_> = components.filter(|c| !matches!(*c, "" | ".")).collect();
        let is_literal = |component: &&&str| !component.contains(['*', '?', '[', '{']);
        let (literal, wild) = components.split_at(components.iter().take_while(is_literal).count());
        if wild.contains(&"..") || (anchor == Anchor::AnyDepth && literal.contains(&"..")) {
            return Err("`..` cannot follow a wildcard or a bare name".into());
        }
        let pattern = Self { anchor, literal: literal.iter().collect(), wild: wild.join("/") };
        glob_size::check(&pattern.wild)?;
        path_glob(&pattern.wild).map_err(|error| error.kind().to_string())?;
        Ok(pattern)
    }

    /// As it was written, from where it starts.
    pub fn text(&self) -> String {
        self.literal.join(&self.wild).to_string_lossy().into_owned()
    }

    pub fn is_everything(&self) -> bool {
        self.anchor == Anchor::Root && self.wild.is_empty() && self.literal.iter().all(|c| c == "/")
    }

    /// Whether this surely matches all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let is_folder_above = self.wild.is_empty() && other.literal.starts_with(&self.literal);
        self == other || self.is_everything() || (self.anchor == other.anchor && is_folder_above)
    }

    /// The globs that stand for this pattern. To tighten, they are folded like spellings, and the
    /// literal part counts both as written and as resolved.
    pub(super) fn globs(&self, places: &Places, leaning: Leaning) -> Vec<String> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let readings = |start: PathBuf| {
            let written = (leaning == Leaning::Tighten).then(|| normalize(&text(&start)));
            written.into_iter().chain([text(&(places.resolve)(&start))])
        };
        let prefixes = match self.anchor {
            Anchor::AnyDepth => vec![text(&self.literal)],
            _ => self.starts(places, leaning).into_iter().flat_map(readings).collect(),
        };
        let form = |text: &str| if leaning == Leaning::Tighten { fold(text) } else { text.into() };
        let glob = |start: &str, prefix: &str| {
            let parts = [globset::escape(&form(prefix.trim_start_matches('/'))), form(&self.wild)];
            let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
            format!("{start}{}", parts.join("/"))
        };
        let start = if self.anchor == Anchor::AnyDepth { "**/" } else { "/" };
        let linked = self.linked_from_home(places).filter(|_| leaning == Leaning::Tighten);
        let linked = linked.map(|real| glob("/", &text(&real)));
        prefixes.iter().map(|prefix| glob(start, prefix)).chain(linked).collect()
    }

    /// Where a bare name at home leads, if it is a link, as with dotfiles kept in a repository.
    fn linked_from_home(&self, places: &Places) -> Option<PathBuf> {
        let home = places.home.as_ref().filter(|_| self.anchor == Anchor::AnyDepth)?;
        Some((places.resolve)(&home.join(&self.literal)))
            .filter(|real| !real.ends_with(&self.literal))
    }

    /// To a team, `./` is its own folder too. What it means to others still holds.
    fn starts(&self, places: &Places, leaning: Leaning) -> Vec<PathBuf> {
        let bases = match self.anchor {
            Anchor::Root => return vec![Path::new("/").join(&self.literal)],
            Anchor::Home => [places.home.as_ref(), None],
            Anchor::Workspace => {
                // Without a workspace `./` grants nothing, but still denies.
                let stand_in = (leaning == Leaning::Tighten).then_some(&places.working_dir);
                [places.workspace.as_ref().or(stand_in), places.team_files()]
            }
            Anchor::AnyDepth => [None, None],
        };
        bases.into_iter().flatten().map(|base| base.join(&self.literal)).collect()
    }

    /// Where a pattern without wildcards points. A bare name is sought at home and in the workspace.
    pub(super) fn fixed_places(&self, places: &Places) -> Vec<PathBuf> {
        if !self.wild.is_empty() || self.is_everything() {
            return Vec::new();
        }
        match self.anchor {
            Anchor::AnyDepth => [&places.home, &places.workspace]
                .into_iter()
                .flatten()
                .map(|base| base.join(&self.literal))
                .collect(),
            _ => self.starts(places, Leaning::Tighten),
        }
    }
}

pub(super) fn path_glob(glob: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(glob).literal_separator(true).backslash_escape(false).build()
}
