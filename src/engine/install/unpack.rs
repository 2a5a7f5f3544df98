//! Unpacking a zip that may be hostile.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::SystemTime;

use indicatif::ProgressBar;
use policy::text::quoted;
use zip::ZipArchive;

/// Several times the size of an unpacked release.
const MOST_BYTES: u128 = 8 << 30;

/// Unpacks plain files and folders into `folder`, and refuses any other entry.
pub fn unpack(archive: &Path, folder: &Path, progress: &ProgressBar) -> io::Result<()> {
    unpack_within(MOST_BYTES, archive, folder, progress)
}

fn unpack_within(
    most_bytes: u128,
    archive: &Path,
    folder: &Path,
    progress: &ProgressBar,
) -> io::Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(archive)?))?;
    let sizes =
        (0..archive.len()).map(|index| Ok(u128::from(archive.by_index_data(index)?.size())));
    let total = sizes.sum::<io::Result<u128>>()?;
    if total > most_bytes {
        return Err(io::Error::other("it unpacks to far more than any release"));
    }
    progress.set_length(total as u64);

    // Ghidra rebuilds a processor's tables when their source looks newer, which the sandbox forbids.
    let same_time_for_all = SystemTime::now();
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let name = entry.name()?.into_owned();
        let refuse = |why| io::Error::other(format!("its entry {} {why}", quoted(&name)));
        let relative = entry.enclosed_name().filter(|_| !name.starts_with('/'));
        let path = folder.join(relative.ok_or_else(|| refuse("leads outside the folder"))?);
        if entry.is_symlink() {
            return Err(refuse("is a link"));
        }
        if entry.is_dir() {
            fs::create_dir_all(&path)?;
            continue;
        }

        // A zip that was repacked on Windows has no modes, but Ghidra's programs are all in `os`.
        let runs = entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0) || name.contains("/os/");
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mode = if runs { 0o755 } else { 0o644 };
        let mut file = File::options().write(true).create_new(true).mode(mode).open(&path)?;
        // One byte more, so that the reader comes to the end and checks the CRC.
        let size = entry.size();
        if io::copy(&mut entry.take(size + 1), &mut file)? != size {
            return Err(refuse("is not of the size that it states"));
        }
        file.set_modified(same_time_for_all)?;
        progress.inc(size);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_is_on_all_entries_together() {
        let folder = tempfile::tempdir().unwrap();
        let (archive, to) = (folder.path().join("a.zip"), folder.path().join("to"));
        let mut zip = zip::ZipWriter::new(File::create(&archive).unwrap());
        for name in ["a", "b"] {
            zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            io::copy(&mut io::repeat(0).take(500), &mut zip).unwrap();
        }
        zip.finish().unwrap();
        let unpack = |most| unpack_within(most, &archive, &to, &ProgressBar::hidden());
        assert!(unpack(999).unwrap_err().to_string().contains("far more") && !to.exists());
        unpack(1000).unwrap();
    }
}
