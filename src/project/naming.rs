//! Which name an imported file gets.

use std::path::Path;

use guard::error::CallError;
use guard::resolve;
use guard::resolve::{Hashes, Input, Placement};
use policy::text::{prefix, quoted};

/// Ghidra takes 254, and a clash adds to a name.
const MOST_CHARS: usize = 200;

/// What tells one file's bytes from another's.
#[derive(Clone, Copy)]
pub struct Content<'a> {
    md5: &'a str,
    sha256: &'a str,
}

impl<'a> Content<'a> {
    pub fn of(file: &'a Input) -> Self {
        Self { md5: &file.md5, sha256: &file.sha256 }
    }

    pub fn is_in(self, program: &Hashes) -> bool {
        let is_ours = |md5: &Option<String>| md5.as_deref() == Some(self.md5);
        if is_ours(&program.md5) {
            // Files can be made to share an MD5, and malware is.
            program.sha256.as_ref().is_none_or(|sha256| sha256 == self.sha256)
        } else {
            is_ours(&program.source_md5)
        }
    }
}

pub fn program_name(file: &Path, chat_uploads: Option<&Path>) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let in_chat = chat_uploads.and_then(|folder| folder.canonicalize().ok());
    let name = match split_upload_id(&name) {
        Some((_, rest)) if in_chat.as_deref() == file.parent() => rest,
        _ => &name,
    };
    let unpacked = name.rsplit_once('.').filter(|(_, end)| end.eq_ignore_ascii_case("gzf"));
    legal(unpacked.map_or(name, |(stem, _)| stem))
}

/// `name` as Ghidra can store it. Letters that it cannot are spelled out rather than dropped, so
/// that different names stay different.
pub fn legal(name: &str) -> String {
    let mut legal = String::new();
    for c in name.trim().chars() {
        match c {
            '.' if legal.is_empty() => legal.push('_'),
            c if c.is_control() || "/\\'`\"*:<>?|".contains(c) => legal.push('_'),
            '\u{100}'.. => legal += &format!("u{:04x}", u32::from(c)),
            c => legal.push(c),
        }
    }
    if legal.is_empty() { "_".to_owned() } else { prefix(&legal, MOST_CHARS).trim().to_owned() }
}

/// A name that the caller chose is never altered, so one that Ghidra would not take is refused.
pub fn check(name: &str) -> Result<(), CallError> {
    match legal(name) {
        legal if legal == name => Ok(()),
        legal => Err(CallError::bad_argument(format!(
            "a program cannot be named {}; try {}",
            quoted(name),
            quoted(legal)
        ))),
    }
}

/// OpenWebUI stores a file as `<uuid>_<name>`.
pub fn split_upload_id(name: &str) -> Option<(&str, &str)> {
    let (id, rest) = name.split_once('_')?;
    let is_uuid = id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && id.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f' | '-'));
    (is_uuid && !rest.is_empty()).then_some((id, rest))
}

/// Where `content` goes among `programs` without replacing any.
pub fn place(
    name: &str,
    is_chosen: bool,
    content: Content<'_>,
    programs: &[resolve::Program],
) -> Placement {
    let find = |name: &str| programs.iter().find(|program| program.name == name);
    let without_ending = || find(name.rsplit_once('.').filter(|_| !is_chosen)?.0);
    let namesake = find(name).or_else(without_ending);
    let tag = prefix(content.md5, 8);
    let tagged = match name.split_once('.') {
        Some((stem, endings)) => format!("{stem}_{tag}.{endings}"),
        None => format!("{name}_{tag}"),
    };
    // Its namesake may have been deleted since, or have failed to load.
    let earlier = find(&tagged).filter(|_| !is_chosen);
    let same = namesake.into_iter().chain(earlier).find(|program| content.is_in(&program.hashes));
    match (same, namesake) {
        (Some(same), _) => Placement::Present(same.name.clone()),
        (None, None) => Placement::New(name.to_owned()),
        (None, Some(_)) if !is_chosen && earlier.is_none() => Placement::Renamed(tagged),
        (None, Some(_)) => Placement::Taken(name.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_ones_that_ghidra_takes() {
        let name = |file: &str| program_name(Path::new(file), None);
        assert_eq!(name("/x/a.exe.GZF"), "a.exe");
        assert_eq!(name("/x/it's `a`*?\n.bin"), "it_s _a____.bin");
        assert_eq!(name("/x/.hidden"), "_hidden");
        assert_eq!(name("/x/.gzf"), "_");
        assert_eq!(name("/x/é да"), "é u0434u0430");
        assert_eq!(name(&"я".repeat(100)).len(), MOST_CHARS);
    }

    #[test]
    fn files_that_share_only_an_md5_are_different_programs() {
        let md5 = "0123456789abcdef0123456789abcdef";
        let hashes = Hashes {
            md5: Some(md5.into()),
            sha256: Some("one".into()),
            source_md5: Some(md5.into()),
        };
        let programs = [resolve::Program { name: "a.x.y".into(), hashes, ..Default::default() }];
        let placed = |sha256| place("a.x.y", false, Content { md5, sha256 }, &programs);
        assert_eq!(placed("one"), Placement::Present("a.x.y".into()));
        assert_eq!(placed("two"), Placement::Renamed("a_01234567.x.y".into()));

        let alone = programs.map(|it| resolve::Program { name: "a_01234567.x.y".into(), ..it });
        let placed = |sha256| place("a.x.y", false, Content { md5, sha256 }, &alone);
        assert_eq!(placed("one"), Placement::Present("a_01234567.x.y".into()));
        assert_eq!(placed("two"), Placement::New("a.x.y".into()));
    }
}
