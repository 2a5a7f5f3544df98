//! Installing from a mirror on loopback, from Maven and from a file.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use zip::write::SimpleFileOptions;

use super::fakes::{self, Mirror};
use super::said;
use crate::support::World;

const JAR: &str = "ghidra-10.3_PUBLIC_20230510.jar";

/// The folders among the cache's Ghidras, finished or not.
fn installed(world: &World) -> Vec<PathBuf> {
    let entries = fs::read_dir(world.root.join("cache/ghidra")).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

#[track_caller]
fn assert_nothing_installed(world: &World) {
    assert_eq!(installed(world), [] as [PathBuf; 0]);
    assert!(!world.root.join("cache/installation.json").exists());
}

#[test]
fn a_release_is_downloaded_once_and_unpacked_ready_to_run() {
    let (release, sha256) = (fakes::release(), fakes::sha256(&fakes::release()).to_uppercase());
    let mirror = Mirror::serving(&release);
    let world = fakes::machine().env("GHIDRA_GUARD_MIRROR", format!("{}/", mirror.url));
    let setup = ["setup", "--from", "release", "--sha256", &sha256];

    let text = said(&world.run(&setup), 0, &["from 127.0.0.1", "Ghidra 12.1.3 at", "--client"]);
    assert!(!text.contains("checksum") && !text.contains('\x1b'), "{text}");
    said(&world.run(&setup), 0, &["Ghidra 12.1.3 at"]);
    let [request] = &mirror.requests.lock()[..] else { panic!("not exactly one download") };
    let path = r"^GET /releases/Ghidra_12\.1\.\d_build/ghidra_12\.1\.\d_PUBLIC_\d{8}\.zip ";
    assert!(regex::Regex::new(path).unwrap().is_match(request), "{request}");

    let [ghidra] = &installed(&world)[..] else { panic!("not exactly one Ghidra") };
    let file = |name: &str| fs::metadata(ghidra.join(name)).unwrap();
    let launcher = file("support/analyzeHeadless");
    let decompiler = file("Ghidra/Features/Decompiler/os/linux_x86_64/decompile");
    let library = file("Ghidra/Framework/Utility/lib/Utility.jar");
    let modes = [&launcher, &decompiler, &library].map(|file| file.permissions().mode() & 0o122);
    assert_eq!(modes, [0o100, 0o100, 0]);
    assert_eq!(library.modified().unwrap(), decompiler.modified().unwrap());
}

#[test]
fn a_bad_download_is_named_and_leaves_nothing() {
    let release = fakes::release();
    for (mirror, complaint) in [
        (Mirror::serving(&release), "damaged or has been altered"),
        (Mirror::answering("404 Not Found", 0, Vec::new()), "answered 404 Not Found"),
        (Mirror::answering("200 OK", release.len(), release[..99].to_vec()), "could not download"),
    ] {
        let with_password = mirror.url.replace("://", "://user:made-up-password@");
        let world = fakes::machine().env("GHIDRA_GUARD_MIRROR", with_password);
        let text =
            said(&world.run(&["setup", "--from", "release"]), 1, &[complaint, "--from FILE"]);
        assert!(!text.contains("made-up-password"), "{text}");
        assert_nothing_installed(&world);
    }
}

#[test]
fn a_mirror_has_to_be_a_web_address() {
    let world = fakes::machine().env("GHIDRA_GUARD_MIRROR", "/srv/releases");
    said(&world.run(&["setup", "--from", "release"]), 1, &["GHIDRA_GUARD_MIRROR is not an HTTP"]);
}

#[test]
fn setups_at_the_same_time_download_once_and_all_succeed() {
    let (mirror, sha256) = (Mirror::serving(&fakes::release()), fakes::sha256(&fakes::release()));
    let world = fakes::machine().env("GHIDRA_GUARD_MIRROR", &mirror.url);
    let start = |_| {
        let mut setup = world.command(&["setup", "--from", "release", "--sha256", &sha256]);
        setup.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for setup in [(); 6].map(start) {
        said(&setup.wait_with_output().unwrap(), 0, &["Ghidra 12.1.3 at"]);
    }
    assert_eq!((mirror.requests.lock().len(), installed(&world).len()), (1, 1));
}

#[test]
fn what_a_killed_setup_left_is_removed_and_a_damaged_copy_is_replaced() {
    let world = fakes::machine();
    world.write("ws/ghidra.zip", fakes::release());
    world.write("cache/ghidra/partial-abc/content/half", "");
    said(&world.run(&["setup", "--from", "ghidra.zip"]), 0, &[]);
    let [ghidra] = &installed(&world)[..] else { panic!("not exactly one Ghidra") };

    fs::remove_dir_all(ghidra.join("Ghidra/Framework")).unwrap();
    said(&world.run(&["setup", "--from", "ghidra.zip"]), 0, &["Ghidra 12.1.3 at"]);
    assert!(ghidra.join("Ghidra/Framework").exists() && installed(&world).len() == 1);
}

#[test]
fn when_the_release_fails_the_jar_is_installed_with_a_notice() {
    let world = fakes::machine();
    let jar = world.write("published.jar", fakes::jar());
    fakes::program(&world, "mvn", &format!("cp '{}' {JAR}", jar.display()));
    let sha256 = fakes::sha256(&fakes::jar());

    let setup = world.run(&["setup", "--from", "release", "--from", "maven", "--sha256", &sha256]);
    said(&setup, 0, &["warning: could not download", "Ghidra 10.3 at", "Ghidra 10.3 is old"]);
}

#[test]
fn each_way_that_maven_fails_is_named() {
    let world = fakes::machine();
    let setup = ["setup", "--from", "maven"];
    said(&world.run(&setup), 1, &["`mvn` is not on PATH"]);
    fakes::program(
        &world,
        "mvn",
        "echo '[INFO] Scanning'; echo '[ERROR] No route to the mirror'; exit 1",
    );
    said(&world.run(&setup), 1, &["through Maven: No route to the mirror"]);
    fakes::program(&world, "mvn", &format!("echo altered > {JAR}"));
    said(&world.run(&setup), 1, &["not f5381bce06f561fa", "has been altered"]);
    assert_nothing_installed(&world);
}

#[test]
fn a_file_is_copied_so_that_it_may_be_deleted() {
    for (content, ghidra) in [(fakes::release(), "Ghidra 12.1.3"), (fakes::jar(), "Ghidra 10.3")] {
        let world = fakes::machine();
        let file = world.write("ws/download", &content);
        said(&world.run(&["setup", "--from", "download"]), 0, &[ghidra, &fakes::sha256(&content)]);
        fs::remove_file(file).unwrap();
        said(&world.run(&["setup"]), 0, &[ghidra]);
    }
}

#[test]
fn a_file_with_the_name_of_a_release_must_have_its_checksum() {
    let (world, name) = (fakes::machine(), "ghidra_12.1.3_PUBLIC_20260817.zip");
    world.write(&format!("ws/{name}"), fakes::release());
    said(&world.run(&["setup", "--from", name]), 1, &["not 93a5d11a9ad51062"]);
    said(&world.run(&["setup", "--from", name, "--sha256", "abc"]), 2, &["64 hexadecimal"]);
    assert_nothing_installed(&world);
}

#[test]
fn a_file_that_is_no_sound_ghidra_is_refused_whole() {
    let options = SimpleFileOptions::default();
    let with_file = |name: &str| {
        fakes::ghidra_zip("ghidra", "12.1", |zip| {
            zip.start_file(name, options.compression_method(zip::CompressionMethod::Stored))
                .unwrap();
            zip.write_all(b"intact").unwrap();
        })
    };
    let with_link = fakes::ghidra_zip("ghidra", "12.1", |zip| {
        zip.add_symlink("ghidra/link", "../../../..", options).unwrap();
    });
    let mut flipped = with_file("ghidra/file");
    let at = memchr::memmem::find(&flipped, b"intact").unwrap();
    flipped[at] ^= 1;

    let world = fakes::machine();
    let escaped = world.root.join("escaped");
    for (content, complaint) in [
        (with_file("ghidra/../../../../../escaped"), "leads outside"),
        (with_file(escaped.to_str().unwrap()), "leads outside"),
        (with_link, "`ghidra/link` is a link"),
        (flipped, "checksum"),
        (fakes::ghidra_zip("ghidra", "9.2.4", |_| {}), "10.3 or newer is needed"),
        (fakes::ghidra_zip("some/other/thing", "12.1", |_| {}), "application.properties"),
        (fakes::release()[..300].to_vec(), "Zip archive"),
        (Vec::new(), "Zip archive"),
    ] {
        world.write("ws/bad.zip", content);
        let setup = world.run(&["setup", "--from", "bad.zip"]);
        said(&setup, 1, &["could not install `bad.zip`", complaint]);
        assert_nothing_installed(&world);
        assert!(!escaped.exists());
    }
    said(&world.run(&["setup", "--from", "absent.zip"]), 1, &["`absent.zip`", "No such file"]);
    said(&world.run(&["setup", "--from", "/dev/null"]), 1, &["not a regular file"]);
}
