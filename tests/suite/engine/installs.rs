//! Ghidra as people have it on their disks, and the disks that they have.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::json;
use walkdir::WalkDir;
use zip::{ZipArchive, ZipWriter};

use super::headless::installation;
use crate::support::{World, fixture, stderr, stdout};
use crate::tools::lab::{Server, assert_has, column, text};

/// Processors that no test here needs make up much of Ghidra, and hidden files get lost.
fn is_copied(path: &str) -> bool {
    let is_needed = ["x86/", "8051/", "DATA/"].iter().any(|name| path.contains(name));
    !path.contains("/.") && (!path.contains("Ghidra/Processors/") || is_needed)
}

fn create(path: &Path) -> File {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    File::create(path).unwrap()
}

/// Lays `ghidra` out in `folder` as a release, even if it is the single jar.
fn copy_as_release(ghidra: &Path, folder: &Path) {
    if ghidra.is_dir() {
        for file in WalkDir::new(ghidra).into_iter().map(Result::unwrap) {
            let inside = file.path().strip_prefix(ghidra).unwrap();
            if file.file_type().is_file() && is_copied(inside.to_str().unwrap()) {
                create(&folder.join(inside));
                fs::copy(file.path(), folder.join(inside)).unwrap();
            }
        }
        return;
    }
    let mut jar = ZipArchive::new(BufReader::new(File::open(ghidra).unwrap())).unwrap();
    // A class looks for its data in the module that its jar is in.
    let mut modules = [
        ("utility/", "Framework/Utility/lib/Utility.jar"),
        (
            "ghidra/app/plugin/processors/sleigh/",
            "Framework/SoftwareModeling/lib/SoftwareModeling.jar",
        ),
        ("", "Features/Base/lib/Base.jar"),
    ]
    .map(|(start, path)| {
        (start, ZipWriter::new(BufWriter::new(create(&folder.join("Ghidra").join(path)))))
    });
    for index in 0..jar.len() {
        let name = jar.name_for_index(index).unwrap().unwrap().into_owned();
        match name.strip_prefix("_Root/") {
            None => {
                let module = modules.iter_mut().find(|(start, _)| name.starts_with(start));
                module.unwrap().1.raw_copy_file(jar.by_index_raw(index).unwrap()).unwrap();
            }
            Some(inside) if is_copied(inside) && !inside.ends_with('/') => {
                let mut file = create(&folder.join(inside));
                io::copy(&mut jar.by_index(index).unwrap(), &mut file).unwrap();
            }
            Some(_) => {}
        }
    }
    modules.into_iter().for_each(|(_, classes)| drop(classes.finish().unwrap()));
    assert!(Command::new("chmod").args(["-R", "u+x"]).arg(folder).status().unwrap().success());
}

/// Where Ghidra's window puts an extension.
fn install_failing_extension(world: &World, ghidra: &Path, jdk: &Path) {
    let properties = fs::read_to_string(ghidra.join("Ghidra/application.properties")).unwrap();
    let [version, release] = ["application.version=", "application.release.name="]
        .map(|key| properties.lines().find_map(|line| line.strip_prefix(key)).unwrap().trim());
    let folder = format!("home/.config/ghidra/ghidra_{version}_{release}/Extensions/Failing");
    let source = include_str!("FailingAnalyzer.java");
    world.write(&format!("{folder}/FailingAnalyzer.java"), source);
    world.write(&format!("{folder}/Module.manifest"), "");
    world.write(
        &format!("{folder}/extension.properties"),
        format!("name=Failing\nversion={version}"),
    );
    let build = r#"mkdir lib && "$1/bin/javac" -proc:none -cp "$(printf %s: "$0"/Ghidra/*/*/lib/*.jar)" *.java &&
                   "$1/bin/jar" cf lib/Failing.jar *.class"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", build]).args([ghidra, jdk]).current_dir(world.root.join(folder));
    assert!(shell.status().unwrap().success());
}

#[test]
fn a_carelessly_copied_ghidra_works_with_its_extensions_and_their_failures_show() {
    let world = World::new();
    let ((original, jdk), ghidra) = (installation(&world), world.root.join("Caches/ghidra"));
    copy_as_release(&original, &ghidra);
    install_failing_extension(&world, &ghidra, &jdk);
    let processors = ghidra.join("Ghidra/Processors");
    let stale = File::options().write(true).open(processors.join("x86/data/languages/x86-64.sla"));
    stale.unwrap().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1)).unwrap();
    fs::remove_file(processors.join("8051/data/languages/8051.sla")).unwrap();
    let cache = world.root.join("cache");
    let world = world.env("GHIDRA_GUARD_CACHE", cache).env("GHIDRA_INSTALL_DIR", &ghidra);
    let world = world.env("JAVA_HOME", jdk);

    let server = Server::start(&world);
    let imported = server.ok("analyze_binary", json!({"binary_path": fixture("crackme")}));
    assert_eq!(
        column(&imported["warnings"], "code"),
        json!(["analyzer_failed", "analyzer_failed"])
    );
    assert_has(text(&imported["warnings"][0]["message"]), "Failing> thrown on purpose in en_US");
    assert_has(text(&imported["warnings"][1]["message"]), "logged on purpose");
    assert_has(&server.program("crackme").c("check_password"), "size_t");
    let uncompiled =
        json!({"binary_path": fixture("i8051.bin"), "processor": "8051:BE:16:default"});
    server.fails("analyze_binary", uncompiled, "ghidra_error").saying("has to be compiled");
    drop(server);

    let doctor = world.run(&["doctor"]);
    assert_eq!(doctor.status.code(), Some(1), "{}", stderr(&doctor));
    assert_has(&stdout(&doctor), "failed   engine      an analyzer failed");
    assert_has(&stdout(&doctor), "8051/data/languages` and 1 more\n");
    assert_has(&stdout(&doctor), "support/sleigh");
}

/// NFS and WSL's drives answer so to a rename that must not replace a file.
#[cfg(target_os = "linux")]
#[test]
fn an_export_works_on_a_file_system_without_the_flag_noreplace() {
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule,
    };

    let world = crate::tools::lab::world_with_project();
    let has_flags = SeccompCondition::new(4, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, 0).unwrap();
    let rules = [(libc::SYS_renameat2, vec![SeccompRule::new(vec![has_flags]).unwrap()])].into();
    let (refusal, processor) = (libc::EINVAL.unsigned_abs(), std::env::consts::ARCH.try_into());
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        SeccompAction::Errno(refusal),
        processor.unwrap(),
    );
    let filter: BpfProgram = filter.unwrap().try_into().unwrap();
    fs::create_dir(world.workspace.join("out")).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            seccompiler::apply_filter(&filter).unwrap();
            let export = json!({"path": "out/copy.bin", "format": "patched"});
            Server::start(&world).program("crackme").ok("export_program", export);
        });
    });
    let exported = fs::read(world.workspace.join("out/copy.bin")).unwrap();
    assert!(exported == fs::read(fixture("crackme")).unwrap());
    assert_eq!(fs::read_dir(world.workspace.join("out")).unwrap().count(), 1);
}
