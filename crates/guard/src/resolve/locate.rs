//! From a path as a caller wrote it to every way of reading it. Nothing is opened.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use policy::text::prefix;
use policy::{HostPath, Places, Policy, normalize, spellings};
use url::Url;
use walkdir::WalkDir;

use super::walk::{Walk, walk};

const MAX_PATH_CHARS: usize = 4096;
/// How far each of the policy's fixed places is searched for the other names of a hard link.
const MAX_LINK_SEARCH: usize = 2000;

#[derive(Clone, Debug)]
pub(super) struct Located {
    pub(super) path: HostPath,
    /// What is there, if anything is.
    pub(super) found: Option<(PathBuf, Metadata)>,
}

pub(super) struct Locator<'a> {
    places: &'a Places,
    /// None to go by the text alone.
    disk: Option<&'a Policy>,
    linked: OnceCell<HashMap<(u64, u64), Vec<PathBuf>>>,
}

impl<'a> Locator<'a> {
    pub(super) fn on_disk(places: &'a Places, policy: &'a Policy) -> Self {
        Self { places, disk: Some(policy), linked: OnceCell::new() }
    }

    pub(super) fn as_written(places: &'a Places) -> Self {
        Self { places, disk: None, linked: OnceCell::new() }
    }

    pub(super) fn locate(&self, given: &str) -> Located {
        self.locate_from(self.places.start(), given)
    }

    pub(super) fn locate_in_workspace(&self, given: &str) -> Located {
        let workspace = self.places.team_files().or(self.places.workspace.as_ref());
        self.locate_from(workspace.unwrap_or(&self.places.working_dir), given)
    }

    fn locate_from(&self, folder: &Path, given: &str) -> Located {
        let literal = folder.join(given);
        match self.expand(given) {
            Ok(expanded) => self.follow(given, expanded.as_deref().unwrap_or(&literal), &literal),
            Err(flaw) => located(given, &[&literal], Err(flaw.to_owned())),
        }
    }

    /// For a path of our own making, which need not be UTF-8.
    pub(super) fn locate_path(&self, absolute: &Path) -> Located {
        self.follow(&absolute.to_string_lossy(), absolute, absolute)
    }

    /// What `given` stands for, if that is not itself.
    fn expand(&self, given: &str) -> Result<Option<PathBuf>, &'static str> {
        if given.contains('\0') {
            return Err("it holds a NUL");
        }
        if prefix(given, 5).eq_ignore_ascii_case("file:") {
            let path = Url::parse(given).ok().and_then(|url| url.to_file_path().ok());
            return path.map(Some).ok_or("it is not the URL of a file on this machine");
        }
        if let [drive, b':', rest @ ..] = given.as_bytes()
            && drive.is_ascii_alphabetic()
            && !matches!(rest, [b'/' | b'\\', ..])
        {
            return Err("a drive letter without a folder is ambiguous");
        }
        match given.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
                let home = self.places.home.as_ref().ok_or("there is no home folder for `~`")?;
                Ok(Some(home.join(rest.trim_start_matches(['/', '\\']))))
            }
            _ => Ok(None),
        }
    }

    fn follow(&self, given: &str, path: &Path, literal: &Path) -> Located {
        let plain = PathBuf::from(normalize(&path.to_string_lossy()));
        let Some(policy) = self.disk else {
            return located(given, &[path, literal], Ok((plain, None)));
        };
        let fence = &self.places.fence;
        let is_long = |path: &Path| path.as_os_str().len() > MAX_PATH_CHARS;
        if is_long(path) {
            // A script that tidies the text first could still open it.
            let tidied = (!is_long(&plain)).then(|| walk(&plain, fence).end.ok()).flatten();
            let readings = [path, tidied.as_ref().map_or(path, |(end, _)| end)];
            return located(given, &readings, Err("it is too long".into()));
        }

        let Walk { hops, end } = walk(path, fence);
        let mut readings = vec![path, literal];
        readings.extend(hops.iter().map(PathBuf::as_path));
        if let Ok((_, Some(found))) = &end
            && found.is_file()
            && found.nlink() > 1
        {
            let linked = self.linked.get_or_init(|| self.linked_files(policy));
            readings.extend(
                linked.get(&(found.dev(), found.ino())).into_iter().flatten().map(PathBuf::as_path),
            );
        }
        located(given, &readings, end)
    }

    /// The files in the policy's fixed places that have a second name.
    fn linked_files(&self, policy: &Policy) -> HashMap<(u64, u64), Vec<PathBuf>> {
        let is_uploads = |path: &Path| self.places.upload_folders.iter().any(|up| up == path);
        let is_virtual = |place: &Path| ["/proc", "/sys"].iter().any(|top| place.starts_with(top));
        let entries = policy.fixed_places().filter(|place| !is_virtual(place)).flat_map(|place| {
            let entries = WalkDir::new(place).same_file_system(true).into_iter();
            // The place itself comes first.
            entries.filter_entry(|entry| !is_uploads(entry.path())).take(1 + MAX_LINK_SEARCH)
        });
        let linked = entries.flatten().filter_map(|entry| {
            let file = entry.path().metadata().ok().filter(|f| f.is_file() && f.nlink() > 1)?;
            let is_own_name = entry.depth() == 0 || !entry.path_is_symlink();
            is_own_name.then(|| ((file.dev(), file.ino()), entry.into_path()))
        });
        let mut names: HashMap<_, Vec<_>> = HashMap::new();
        linked.for_each(|(file, name)| names.entry(file).or_default().push(name));
        names
    }
}

fn located(
    given: &str,
    readings: &[&Path],
    end: Result<(PathBuf, Option<Metadata>), String>,
) -> Located {
    let resolved = end.as_ref().ok().map(|(path, _)| path.as_path());
    let mut texts: Vec<_> = readings.iter().chain(&resolved).map(|p| p.to_string_lossy()).collect();
    texts.dedup();
    let mut spellings = spellings(texts.iter().map(AsRef::as_ref));
    for spelling in &mut spellings {
        spelling.truncate(prefix(spelling, MAX_PATH_CHARS).len());
    }
    let path = HostPath {
        given: prefix(given, MAX_PATH_CHARS).to_owned(),
        resolved: resolved.map(|path| path.to_string_lossy().into_owned()),
        spellings,
        flaw: end.as_ref().err().cloned(),
        is_cleared: false,
    };
    Located { path, found: end.ok().and_then(|(path, found)| Some((path, found?))) }
}
