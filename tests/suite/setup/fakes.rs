//! Files and servers that have the shape of the real ones. Nothing here is ever run as Ghidra.

use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::support::World;

pub type Zip = ZipWriter<Cursor<Vec<u8>>>;

/// The files by which a Ghidra is recognised, with their modes and contents.
fn ghidra_files(version: &str, oldest_java: u32) -> Vec<(String, u32, String)> {
    let properties = format!("application.version={version}\napplication.java.min={oldest_java}\n");
    let mut files = vec![
        ("Ghidra/application.properties".into(), 0o644, properties),
        ("Ghidra/Framework/Utility/lib/Utility.jar".into(), 0o666, String::new()),
        ("support/analyzeHeadless".into(), 0o755, String::new()),
    ];
    for platform in ["linux_x86_64", "linux_arm_64", "mac_x86_64"] {
        let decompiler = format!("Ghidra/Features/Decompiler/os/{platform}/decompile");
        files.push((decompiler, 0o644, String::new()));
    }
    files
}

pub fn ghidra_folder(world: &World, folder: &str, version: &str, oldest_java: u32) -> PathBuf {
    for (name, _, content) in ghidra_files(version, oldest_java) {
        world.write(&format!("{folder}/{name}"), content);
    }
    world.root.join(folder)
}

pub fn ghidra_zip(root: &str, version: &str, add_more: impl FnOnce(&mut Zip)) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, mode, content) in ghidra_files(version, 17) {
        let options = SimpleFileOptions::default().unix_permissions(mode);
        zip.start_file(format!("{root}/{name}"), options).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    add_more(&mut zip);
    zip.finish().unwrap().into_inner()
}

pub fn release() -> Vec<u8> {
    ghidra_zip("ghidra_12.1.3_PUBLIC", "12.1.3", |_| {})
}

pub fn jar() -> Vec<u8> {
    ghidra_zip("_Root", "10.3", |_| {})
}

pub fn jdk(world: &World, folder: &str, version: &str) -> PathBuf {
    world.write(&format!("{folder}/release"), format!("JAVA_VERSION=\"{version}\"\n"));
    world.write(&format!("{folder}/bin/java"), "");
    world.write(&format!("{folder}/bin/javac"), "");
    world.root.join(folder)
}

/// A machine with JDK 21 and an empty cache, on which no download can leave the machine and `mvn`
/// is whatever the test writes with [`program`]. `setup` accepts a Ghidra that does not run.
pub fn machine() -> World {
    let world = World::without_ghidra();
    jdk(&world, "home/.jdks/21", "21.0.1");
    let (cache, bin) = (world.root.join("cache"), world.root.join("bin"));
    let mirror = Mirror::answering("404 Not Found", 0, Vec::new());
    let world = world.env("GHIDRA_GUARD_NO_VERIFY", "1");
    world.env("GHIDRA_GUARD_CACHE", cache).env("PATH", bin).env("GHIDRA_GUARD_MIRROR", mirror.url)
}

pub fn program(world: &World, name: &str, script: &str) {
    let source = world
        .write(&format!("bin/{name}.sh"), format!("#!/bin/sh\nPATH=/bin:/usr/bin\n{script}\n"));
    // A file that this process wrote can be "busy" while another test's thread forks.
    assert!(
        Command::new("install")
            .arg(&source)
            .arg(source.with_extension(""))
            .status()
            .unwrap()
            .success()
    );
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// An HTTP server on loopback that gives one answer to every request.
pub struct Mirror {
    pub url: String,
    pub requests: Arc<Mutex<Vec<String>>>,
}

impl Mirror {
    pub fn serving(body: &[u8]) -> Self {
        Self::answering("200 OK", body.len(), body.to_vec())
    }

    pub fn answering(status: &'static str, stated_length: usize, body: Vec<u8>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/releases", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&requests);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                seen.lock().extend(head.into_iter().next());
                let head = format!("HTTP/1.1 {status}\r\nContent-Length: {stated_length}\r\n\r\n");
                let _ = stream.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        Self { url, requests }
    }
}
