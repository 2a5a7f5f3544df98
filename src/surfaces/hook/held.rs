//! What goes with a folder that is removed or moved.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use guard::resolve::real_path;
use policy::Policy;

/// Of the project's folder. Its own files are among the policy's places in any case.
const MAX_ENTRIES: usize = 1000;

/// The existing files in `folders` that may be the guard's own.
pub(super) fn candidates(folders: &[PathBuf], policy: &Policy, project: &Path) -> Vec<String> {
    // By identity, so that case, `..` and a link's trailing slash mean what they do to the system.
    let folders: HashSet<_> = folders.iter().filter_map(|folder| identity(folder)).collect();
    if folders.is_empty() {
        return Vec::new();
    }
    let entries = project.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES);
    let places = policy.fixed_places().cloned().chain(entries.map(|entry| entry.path()));
    let is_held = |place: &PathBuf| {
        let real = real_path(place);
        let mut above = place.ancestors().chain(real.ancestors()).filter_map(identity);
        above.any(|folder| folders.contains(&folder))
    };
    let held = places.filter(|place| place.exists()).filter(is_held);
    held.map(|place| place.to_string_lossy().into_owned()).collect()
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.symlink_metadata().ok().map(|found| (found.dev(), found.ino()))
}
