//! A folder as a zip file. Revisions and the index's fingerprint hold modification times to the
//! nanosecond, which zip's own fields cannot, so a list of them goes along.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use walkdir::WalkDir;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const TIMES: &str = "modified.json";

pub fn pack(folder: &Path, archive: &Path) {
    let mut zip = ZipWriter::new(File::create(archive).unwrap());
    let (options, mut times) = (SimpleFileOptions::default(), BTreeMap::new());
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
        if path.is_dir() {
            zip.add_directory(name, options).unwrap();
            continue;
        }
        zip.start_file(name.as_str(), options).unwrap();
        zip.write_all(&fs::read(&path).unwrap()).unwrap();
        let modified = path.metadata().unwrap().modified().unwrap();
        times.insert(name, modified);
    }
    zip.start_file(TIMES, options).unwrap();
    serde_json::to_writer_pretty(&mut zip, &times).unwrap();
    zip.finish().unwrap();
}

pub fn unpack(archive: &Path, folder: &Path) {
    ZipArchive::new(File::open(archive).unwrap()).unwrap().extract(folder).unwrap();
    let list = folder.join(TIMES);
    let times: BTreeMap<String, SystemTime> =
        serde_json::from_slice(&fs::read(&list).unwrap()).unwrap();
    fs::remove_file(list).unwrap();
    for (name, time) in times {
        File::open(folder.join(name)).unwrap().set_modified(time).unwrap();
    }
}
