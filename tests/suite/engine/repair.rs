//! Projects as a full disk leaves them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::json;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::support::World;
use crate::tools::lab::{PROJECT, Server, assert_has, eventually, projects, world_with_project};

const EMPTY_INDEX: &str = "VERSION=1\n/\nNEXT-ID:0\nMD5:d41d8cd98f00b204e9800998ecf8427e\n";

fn store(world: &World) -> PathBuf {
    projects(world).join(format!("{PROJECT}.rep/idata"))
}

fn properties_of(world: &World, program: &str) -> PathBuf {
    let names = |path: &PathBuf| {
        fs::read_to_string(path).is_ok_and(|text| text.contains(&format!("VALUE=\"{program}\"")))
    };
    store(world)
        .join("00")
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path())
        .find(names)
        .unwrap()
}

fn database_of(world: &World, program: &str) -> PathBuf {
    let properties = properties_of(world, program);
    properties.with_file_name(format!("~{}.db", properties.file_stem().unwrap().display()))
}

/// The arguments that import a file too small to take any time.
pub fn tiny(world: &World, name: &str) -> serde_json::Value {
    let file = world.write(&format!("ws/{name}"), [b"\xc3", name.as_bytes()].concat());
    json!({"binary_path": file, "processor": "x86:LE:32:default"})
}

/// As releases that mended nothing made it.
fn old_fingerprint(location: &Path, store: &Path) -> String {
    let mut hasher = Sha256::new();
    for entry in WalkDir::new(store).sort_by_file_name().into_iter().map(Result::unwrap) {
        if entry.path().extension().is_some_and(|end| end == "prp" || end == "gbf") {
            let (path, file) =
                (entry.path().strip_prefix(location), entry.path().metadata().unwrap());
            let (path, size) = (path.unwrap().display(), file.len());
            hasher.update(format!("{path} {size} {}.{}\n", file.mtime(), file.mtime_nsec()));
        }
    }
    hex::encode(hasher.finalize())
}

#[test]
fn programs_that_the_index_has_lost_are_back_before_anything_is_written() {
    let world = world_with_project();
    let store = store(&world);
    fs::write(store.join("00/00000002.prp"), "").unwrap();
    fs::create_dir(store.join("00/~00000002.db")).unwrap();
    fs::write(store.join("~index.dat"), EMPTY_INDEX).unwrap();
    let fingerprint = old_fingerprint(&projects(&world), &store);
    let listed = json!({"v": 1, "fingerprint": fingerprint, "programs": []});
    fs::write(projects(&world).join(format!("{PROJECT}.index.json")), listed.to_string()).unwrap();

    let server = Server::start(&world);
    assert_eq!(server.programs(), json!(["crackme", "sample"]));
    server.ok("analyze_binary", tiny(&world, "tiny"));
    assert_eq!(server.programs(), json!(["crackme", "sample", "tiny"]));
    assert!(server.program("crackme").has_function("check_password"));
    assert!(server.program("sample").has_function("leaf"));
}

#[test]
fn a_database_outlives_its_property_file_and_the_loss_of_its_name() {
    let world = world_with_project();
    let [crackme, sample] = ["crackme", "sample"].map(|name| properties_of(&world, name));
    fs::write(&sample, "<?xml").unwrap();
    assert!(Server::start(&world).program("sample").has_function("leaf"));

    let taken = fs::read_to_string(&crackme).unwrap().replace("\"crackme\"", "\"sample\"");
    fs::write(&crackme, taken).unwrap();
    let id = crackme.file_stem().unwrap().to_str().unwrap();
    let (server, second) = (Server::start(&world), format!("sample.recovered-{id}"));
    assert_eq!(server.programs(), json!(["sample", second]));
    assert!(server.program(&second).has_function("check_password"));
    drop(server);

    fs::write(&crackme, "").unwrap();
    fs::write(store(&world).join("~index.dat"), EMPTY_INDEX).unwrap();
    assert_eq!(Server::start(&world).programs(), json!([format!("recovered-{id}"), "sample"]));
}

#[test]
fn a_journal_whose_program_has_got_another_file_id_is_not_given_up_in_silence() {
    let world = world_with_project();
    let (server, properties) = (Server::start(&world), properties_of(&world, "sample"));
    server.program("sample").rename("leaf", "twig");
    super::journal::crash(&server);
    drop(server);
    fs::write(&properties, "").unwrap();
    fs::write(store(&world).join("~index.dat"), EMPTY_INDEX).unwrap();
    let recovered = format!("recovered-{}", properties.file_stem().unwrap().display());
    let listed = Server::start(&world).program(&recovered).ok("list_functions", json!({}));
    let notice = crate::tools::lab::warning(&listed, "edits_left_out");
    assert!(notice.unwrap().contains("may be missing"), "{listed:#}");
}

#[test]
fn a_program_that_was_listed_without_its_origin_is_read_again() {
    let world = world_with_project();
    Server::start(&world).program("sample").rename("leaf", "twig");
    eventually("it is saved and free", || crate::sharing::status(&world).is_null());
    let file = projects(&world).join(format!("{PROJECT}.index.json"));
    let mut index: serde_json::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    let sample = &mut index["programs"][1];
    (sample["stamp"], sample["origin"]) = Default::default();
    fs::write(&file, index.to_string()).unwrap();
    let history = Server::start(&world).program("sample").ok("list_history", json!({}));
    assert_eq!(history["calls"][0]["tool"], "rename_function");
}

#[test]
fn no_stored_answer_is_given_about_a_program_whose_origins_cannot_be_read() {
    let world = world_with_project();
    assert!(Server::start(&world).program("sample").has_function("leaf"));
    eventually("it is free", || crate::sharing::status(&world).is_null());
    let file = database_of(&world, "sample").join("db.1.gbf");
    let file = fs::File::options().write(true).open(file).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    file.set_len(100).and_then(|()| file.set_modified(modified)).unwrap();
    let server = Server::start(&world);
    server.program("sample").fails("list_functions", json!({}), "ghidra_error").saying("damaged");
    assert!(server.program("crackme").has_function("check_password"));
}

#[test]
fn a_delete_that_was_cut_short_is_taken_back_or_finished() {
    let world = world_with_project();
    let databases = ["crackme", "sample"].map(|name| database_of(&world, name));
    let doomed = databases.each_ref().map(|it| it.with_extension("db.delete"));
    databases.iter().zip(&doomed).for_each(|(from, to)| fs::rename(from, to).unwrap());
    fs::remove_file(properties_of(&world, "crackme")).unwrap();
    let server = Server::start(&world);
    assert_eq!(server.programs(), json!(["sample"]));
    assert_has(&server.program("sample").c("leaf"), "counter");
    assert!(!doomed[0].exists() && !databases[0].exists());
}

#[test]
fn a_save_that_was_cut_short_is_taken_back_and_one_that_is_whole_stays() {
    let world = world_with_project();
    let file = |version| database_of(&world, "sample").join(format!("db.{version}.gbf"));
    let first = fs::read(file(1)).unwrap();
    Server::start(&world).program("sample").rename("leaf", "twig");
    eventually("it is saved and free", || crate::sharing::status(&world).is_null());
    fs::write(file(1), first).unwrap();
    assert!(Server::start(&world).program("sample").has_function("twig"));

    eventually("it is free", || crate::sharing::status(&world).is_null());
    let mut headless = fs::read(file(2)).unwrap();
    headless[..32].fill(0);
    fs::write(file(3), headless).unwrap();
    assert_has(&Server::start(&world).program("sample").c("twig"), "counter");
    assert!(!file(3).exists());
}
