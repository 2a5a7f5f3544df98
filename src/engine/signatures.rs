//! The databases by which Ghidra knows library functions. It cannot read them inside its jar, and
//! would copy all 205 MB to `TMPDIR` for each JVM. So they are unpacked once, and linked to.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use guard::error::CallError;
use zip::ZipArchive;

use super::classes;
use super::install::{Ghidra, Installation, Layout, Version};

/// From this version on, Ghidra keeps its copies elsewhere.
const MOVED: Version = Version::new(11, 1, 0);

/// Puts links where a JVM with this `home` looks for its copies. Returns the folder that they lead to.
pub(super) fn link(
    cache: &Path,
    installation: &Installation,
    home: &Path,
) -> Result<Option<PathBuf>, CallError> {
    let Ghidra { path: jar, layout, version, full_name, .. } = &installation.ghidra;
    if *layout == Layout::Folder || *version >= MOVED {
        return Ok(None);
    }
    let unpacked = classes::signatures(cache, installation);
    if !unpacked.is_dir() {
        unpack(jar, &unpacked).map_err(|error| CallError::failed_on("write", &unpacked, error))?;
    }
    let copies = home.join(format!(".ghidra/.{full_name}/jar.resource.copied.files"));
    let link_all = || {
        fs::create_dir_all(&copies)?;
        let link = |file: fs::DirEntry| symlink(file.path(), copies.join(file.file_name()));
        unpacked.read_dir()?.try_for_each(|file| link(file?))
    };
    link_all().map_err(|error| CallError::failed_on("write", &copies, error))?;
    Ok(Some(unpacked))
}

/// The folder appears whole or not at all.
fn unpack(jar: &Path, folder: &Path) -> io::Result<()> {
    let _alone = classes::lock(folder.parent().unwrap_or(folder))?;
    if folder.is_dir() {
        return Ok(());
    }
    let building = folder.with_file_name("unpacking");
    fs::create_dir_all(&building)?;
    let mut jar = ZipArchive::new(BufReader::new(File::open(jar)?))?;
    for index in 0..jar.len() {
        let mut entry = jar.by_index(index)?;
        let path =
            entry.enclosed_name().filter(|it| it.extension().is_some_and(|it| it == "fidbf"));
        if let Some(name) = path.as_deref().and_then(Path::file_name) {
            let mut file = File::create(building.join(name))?;
            io::copy(&mut entry, &mut file)?;
            file.sync_all()?;
        }
    }
    fs::rename(building, folder)
}
