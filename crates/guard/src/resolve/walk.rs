//! Following a path as the system would, one component at a time.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use policy::Fence;
use rustix::fs::{Mode, OFlags, openat};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub(super) struct Walk {
    /// The whole path as it read after each link.
    pub(super) hops: Vec<PathBuf>,
    /// Where it ends, without links, and what is there; or why it has no end.
    pub(super) end: Result<(PathBuf, Option<Metadata>), String>,
}

/// A name still to be looked up. `from_link` tells a dangling link from a missing file.
struct Pending {
    name: OsString,
    from_link: bool,
}

fn push_components(pending: &mut Vec<Pending>, path: &Path, from_link: bool) {
    let names =
        path.components().filter(|c| matches!(c, Component::Normal(_) | Component::ParentDir));
    pending.extend(names.rev().map(|c| Pending { name: c.as_os_str().to_owned(), from_link }));
}

fn with_rest(start: &Path, pending: &[Pending]) -> PathBuf {
    pending.iter().rev().fold(start.to_owned(), |path, next| path.join(&next.name))
}

pub(super) fn walk(absolute: &Path, fence: &Fence) -> Walk {
    let mut hops = Vec::new();
    let end = follow(absolute, fence, &mut hops);
    Walk { hops, end }
}

fn follow(
    absolute: &Path,
    fence: &Fence,
    hops: &mut Vec<PathBuf>,
) -> Result<(PathBuf, Option<Metadata>), String> {
    let (mut here, mut pending) = (PathBuf::from("/"), Vec::new());
    push_components(&mut pending, absolute, false);
    while let Some(Pending { name, from_link }) = pending.pop() {
        if name == ".." {
            here.pop();
            continue;
        }
        here.push(name);
        if fence.bars(&here) {
            hops.push(with_rest(&here, &pending));
            return Err("it leads through a folder that is off limits".into());
        }
        match fs::symlink_metadata(&here) {
            Ok(found) if found.is_symlink() => {
                if hops.len() == MAX_LINKS {
                    return Err("its links form a loop".into());
                }
                let target = fs::read_link(&here).map_err(|error| error.kind().to_string())?;
                here = if target.is_absolute() { "/".into() } else { parent(&here).to_owned() };
                push_components(&mut pending, &target, true);
                hops.push(with_rest(&here, &pending));
            }
            Ok(found) if pending.is_empty() => return Ok((here, Some(found))),
            Ok(_) => {}
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                if from_link {
                    return Err("a link in it leads nowhere".into());
                }
                // Back out of a missing folder, there may be links that this walk has not seen.
                let rest = policy::normalize(&with_rest(&here, &pending).to_string_lossy());
                if pending.iter().any(|next| next.name == "..") && hops.len() < MAX_LINKS {
                    hops.push(rest.clone().into());
                    return follow(Path::new(&rest), fence, hops).map(|(end, _)| (end, None));
                }
                return Ok((rest.into(), None));
            }
            Err(error) => return Err(error.kind().to_string()),
        }
    }
    let found = fs::symlink_metadata(&here).ok();
    Ok((here, found))
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// `absolute` with its links followed, as far as it exists.
pub fn real_path(absolute: &Path) -> PathBuf {
    let Walk { mut hops, end } = walk(absolute, &Fence::default());
    end.map(|(path, _)| path).unwrap_or_else(|_| {
        let last = hops.pop().unwrap_or_else(|| absolute.to_owned());
        policy::normalize(&last.to_string_lossy()).into()
    })
}

/// The folder that holds `path`. No link is followed on the way.
pub(super) fn open_parent(path: &Path) -> io::Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    const PASS_THROUGH: OFlags = OFlags::PATH;
    #[cfg(not(target_os = "linux"))]
    const PASS_THROUGH: OFlags = OFlags::RDONLY;
    let into_folder = PASS_THROUGH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut folder = rustix::fs::open("/", into_folder, Mode::empty())?;
    for name in parent(path).iter().skip(1) {
        folder = openat(&folder, name, into_folder, Mode::empty())?;
    }
    Ok(folder)
}

/// Opens the file that a walk `found` at `path`. A file or folder that has been swapped since then
/// is an error.
pub(super) fn open(path: &Path, found: &Metadata) -> io::Result<File> {
    let folder = open_parent(path)?;
    // Without `NONBLOCK`, a FIFO swapped in would hang this call.
    let to_read =
        OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let name = path.file_name().unwrap_or_default();
    let file = File::from(openat(&folder, name, to_read, Mode::empty())?);

    let opened = file.metadata()?;
    if opened.is_file() && (opened.dev(), opened.ino()) == (found.dev(), found.ino()) {
        Ok(file)
    } else {
        Err(io::Error::other("it was replaced while it was being checked"))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn what_was_swapped_after_the_walk_is_not_opened() {
        let temporary = tempfile::tempdir().unwrap();
        let root = real_path(temporary.path());
        for folder in ["ws", "home"] {
            fs::create_dir(root.join(folder)).unwrap();
            fs::write(root.join(folder).join("a"), folder).unwrap();
        }
        let (path, found) = walk(&root.join("ws/a"), &Fence::default()).end.unwrap();
        let found = found.unwrap();
        assert!(open(&path, &found).is_ok());

        fs::rename(root.join("ws"), root.join("old")).unwrap();
        symlink("old", root.join("ws")).unwrap();
        assert!(open(&path, &found).is_err(), "a folder became a link");

        fs::remove_file(root.join("ws")).unwrap();
        fs::rename(root.join("home"), root.join("ws")).unwrap();
        assert!(open(&path, &found).is_err(), "another file took its place");
    }
}
