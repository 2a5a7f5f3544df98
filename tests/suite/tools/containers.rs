//! Zips, static libraries and universal Mach-O files.

use std::fs;
use std::io::{Cursor, Write};

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::lab::{Server, assert_has, column, lab, text, warning};
use crate::engine::headless::installation;
use crate::support::{Refusal, World, fixture};

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// In the form of BSD and Apple, where a name follows its header.
fn library(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut library = b"!<arch>\n".to_vec();
    for (name, content) in members {
        let size = name.len() + content.len();
        write!(library, "#1/{:<13}{:<32}{size:<10}`\n{name}", name.len(), 0).unwrap();
        library.extend(content.iter().chain(&b"\n"[..size % 2]));
    }
    library
}

/// From each slice's processor type and content.
fn universal(slices: &[(u32, &[u8])]) -> Vec<u8> {
    let (mut header, mut rest) = (vec![0xcafe_babe, slices.len() as u32], Vec::new());
    for (processor, content) in slices {
        header.extend([*processor, 0, 4096 + rest.len() as u32, content.len() as u32, 0]);
        rest.extend(*content);
    }
    let mut file = Vec::from_iter(header.into_iter().flat_map(u32::to_be_bytes));
    file.resize(4096, 0);
    [file, rest].concat()
}

fn bytes_of(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

fn member(file: &str, member: &str) -> Value {
    json!({"binary_path": file, "member": member})
}

fn names(refusal: Refusal) -> Value {
    column(&refusal.details["members"], "name")
}

#[test]
fn a_static_library_is_listed_and_each_of_two_namesakes_is_imported() {
    for (folder, number) in [("a", "0x1111"), ("b", "0x2222")] {
        let source = format!("int number(void) {{ return {number}; }}");
        lab().world.write(&format!("ws/ar/{folder}.c"), source);
        lab().run(&format!(
            "cd ar; mkdir {folder}; cc -c {folder}.c -o {folder}/rather_a_long_name.o"
        ));
    }
    lab().run("cd ar; ar qs libtwo.a a/*.o b/*.o; ar rT libthin.a a/*.o");
    let listing = lab().fails("analyze_binary", member("ar/libtwo.a", ""), "bad_argument");
    let both = ["rather_a_long_name.o", "rather_a_long_name.o#2"];
    assert_eq!(names(listing.saying("has 2 members").saying("`member`")), json!(both));

    for (name, number) in both.into_iter().zip(["0x1111", "0x2222"]) {
        let imported = lab().ok("analyze_binary", member("ar/libtwo.a", name));
        assert_eq!(imported["program"], format!("libtwo.a_{name}"));
        assert_has(&lab().program(text(&imported["program"])).c("number"), number);
    }
    assert_eq!(
        lab().ok("analyze_binary", member("ar/libtwo.a", both[0]))["already_analyzed"],
        true
    );
    lab().fails("analyze_binary", member("ar/libthin.a", ""), "bad_argument").saying("thin");
}

#[test]
fn a_slice_of_a_universal_file_is_chosen_by_its_processor() {
    let slices = [(0x0100_000c, &bytes_of("hello-macho")[..]), (0x0100_0007, b"no code")];
    lab().world.write("ws/universal", universal(&slices));
    let imported = lab().ok("analyze_binary", member("universal", "arm64"));
    assert_eq!(imported["warnings"], Value::Null);
    assert_has(&lab().program("universal_arm64").c("_add_numbers"), "0x123");

    // Newer versions of Ghidra take one slice by themselves.
    let whole = lab().client.call("analyze_binary", json!({"binary_path": "universal"}));
    let said = match whole.is_ok() {
        true => warning(&whole.ok(), "container").unwrap().to_owned(),
        false => whole.fails("bad_argument").message,
    };
    assert_has(&said, "`x86_64` (7 bytes)");
}

#[test]
fn a_class_in_a_jar_in_a_jar_is_decompiled_or_named_as_beyond_this_ghidra() {
    let source = "class Sum { static int add(int a) { return a + 0x123; } }";
    lab().world.write("ws/java/Sum.java", source);
    let (ghidra, jdk) = installation(&lab().world);
    lab().run(&format!("'{}/bin/javac' --release 17 java/Sum.java", jdk.display()));
    let class = fs::read(lab().world.workspace.join("java/Sum.class")).unwrap();
    let inner = zip(&[("notes.txt", b"words"), ("p/Sum.class", &class)]);
    lab().world.write("ws/java/app.jar", zip(&[("lib/inner.jar", &inner)]));

    let import = |name| lab().client.call("analyze_binary", member("java/app.jar", name));
    let listed = names(import("lib/inner.jar").fails("bad_argument"));
    assert_eq!(listed, json!(["lib/inner.jar!/p/Sum.class", "lib/inner.jar!/notes.txt"]));
    let imported = import(text(&listed[0]));
    if ghidra.is_file() || ghidra.join("Ghidra/Processors/JVM").exists() {
        assert_eq!(imported.ok()["warnings"], Value::Null);
        let found = lab().program("app.jar_Sum.class").ok("search_code", json!({"query": "0x123"}));
        assert_has(&found.to_string(), "add");
    } else {
        imported.fails("bad_argument").saying("a Java class").saying("this Ghidra lacks");
    }
}

#[test]
fn what_ghidra_cannot_load_is_named() {
    let tar = [&[b'a'; 257][..], b"ustar\0"].concat();
    for (content, name) in
        [(&b"\x1f\x8b\x08 and so on"[..], "a gzip file"), (&tar, "a tar archive")]
    {
        let path = lab().world.write(&format!("ws/{name}"), content);
        lab().fails("analyze_binary", json!({"binary_path": path}), "bad_argument").saying(name);
    }
}

#[test]
fn a_member_is_judged_by_its_content_and_its_name() {
    let world = World::new();
    let key =
        format!("-----BEGIN {0}-----\n{1}\n-----END {0}-----\n", "PRIVATE KEY", "A".repeat(64));
    let (key, program) = (key.as_bytes(), bytes_of("impl.dll"));
    let inner = library(&[("util.o", key)]);
    let members: [(&str, &[u8]); 6] = [
        ("Main.class", key),
        ("libx.a", &inner),
        ("conf/.env", b"x"),
        ("store.jks", b"\xfe\xed\xfe\xed"),
        (".ssh/../tool", &program),
        ("id_rsa_parser.dll", &program),
    ];
    world.write("ws/app.jar", zip(&members));
    world.write("ws/twice.a", library(&[(".env", b"x"), (".env", b"y")]));
    world.write("ws/fat", universal(&[(7, key)]));
    world.write("ws/.aws/app.jar", zip(&members));
    world.write("elsewhere.zip", zip(&[("../ws/a.dll", &program)]));

    let server = Server::of(world.serve(&["--unattended"]));
    for (file, name, rule) in [
        ("app.jar", "Main.class", "secret-content"),
        ("app.jar", "libx.a!/util.o", "secret-content"),
        ("fat", "i386", "secret-content"),
        ("app.jar", "conf/.env", "secret-paths"),
        ("twice.a", ".env#2", "secret-paths"),
        ("app.jar", "store.jks", "secret-paths"),
        ("app.jar", ".ssh/../tool", "secret-paths"),
        (".aws/app.jar", "id_rsa_parser.dll", "secret-paths"),
    ] {
        server.fails("analyze_binary", member(file, name), "denied").saying(rule).saying(file);
    }
    for name in ["../ws/a.dll", "a"] {
        let asked =
            server.fails("analyze_binary", member("../elsewhere.zip", name), "approval_required");
        assert!(name != "a" || !asked.message.contains("a.dll"), "{}", asked.message);
    }
    let imported = server.ok("analyze_binary", member("app.jar", "id_rsa_parser.dll"));
    assert_has(&server.program(text(&imported["program"])).c("vault_open"), "0x600df00d");
}

#[test]
fn a_guard_that_owns_the_project_itself_reaches_members_too() {
    let key = "made-up-key-for-tests";
    let world = World::new().env("GHMCP_API_KEY", key);
    world.write("ws/app.jar", zip(&[("conf/.env", b"x")]));
    let (daemon, args) = (world.listen(&[]), member("app.jar", "conf/.env").to_string());
    let answer = daemon.visitor(key).post("/api/analyze_binary", &args);
    assert_has(text(&answer.fails(403, "denied")["message"]), "secret-paths");
}

#[test]
fn a_member_has_the_origins_of_its_container_and_of_its_own_bytes() {
    let world = World::new();
    let rules = "version = 1\ndefault = 'allow'\n[[deny]]\nname = 'theirs'\norigin = './customer'";
    let policy = world.write("stranger.toml", rules);
    let stranger = Server::of(world.serve(&["--policy", policy.to_str().unwrap()]));
    let owner = Server::start(&world);
    let raw = |file, name| json!({"binary_path": file, "member": name, "processor": "DATA:LE:64:default"});
    world.write("ws/customer/fw.zip", zip(&[("inner.zip", &zip(&[("fw", b"SECRET")]))]));
    stranger.fails("analyze_binary", raw("customer/fw.zip", "inner.zip!/fw"), "denied");

    // Read as raw bytes, the inner zip can be exported as it is.
    let imported = owner.ok("analyze_binary", raw("customer/fw.zip", "inner.zip"));
    assert_has(warning(&imported, "container").unwrap(), "`inner.zip!/fw`");
    let name = text(&imported["program"]);
    stranger.program(name).fails("get_program_info", json!({}), "denied").saying("`theirs`");
    owner.program(name).ok("export_program", json!({"path": "out.zip", "format": "patched"}));
    let exported = fs::read(world.workspace.join("out.zip")).unwrap();
    world.write("ws/mixed.zip", zip(&[("copy", &exported), ("mine", b"PUBLIC")]));

    for (file, name) in [("out.zip", "fw"), ("mixed.zip", "copy"), ("mixed.zip", "copy!/fw")] {
        stranger.fails("analyze_binary", raw(file, name), "denied").saying("`theirs`");
    }
    owner.ok("analyze_binary", raw("mixed.zip", "copy!/fw"));
    stranger.ok("analyze_binary", raw("mixed.zip", "mine"));
    assert_eq!(stranger.programs(), json!(["mixed.zip_mine"]));
}

#[test]
fn a_part_of_a_name_lists_the_members_that_have_it() {
    let numbered = Vec::from_iter((0..100).map(|number| format!("res/{number}.png")));
    let mut members = Vec::from_iter(numbered.iter().map(|name| (name.as_str(), &b""[..])));
    members.extend([("lib/", &b""[..]), ("lib/arm64/libNative.so", b"x"), ("classes.dex", b"x")]);
    lab().world.write("ws/app.apk", zip(&members));
    let list = |part| lab().fails("analyze_binary", member("app.apk", part), "not_found");

    assert_eq!(names(list("native")), json!(["lib/arm64/libNative.so"]));
    let all = names(list("absent").saying("102 members").saying("62 more"));
    assert_eq!((&all[0], &all[39]), (&json!("classes.dex"), &json!("res/37.png")));
    let plain = json!({"binary_path": fixture("crackme"), "member": "x"});
    lab().fails("analyze_binary", plain, "bad_argument").saying("only a zip file");
}

#[test]
fn a_damaged_or_hostile_container_is_refused_with_the_cause() {
    let world = World::new().capped();
    let server = Server::start(&world);
    let import = |content: &[u8], name: &str, kind: &str| {
        world.write("ws/file", content);
        server.fails("analyze_binary", member("file", name), kind)
    };
    let mut stored = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    stored.start_file("a", options).unwrap();
    stored.write_all(b"intact").unwrap();
    let sound = stored.finish().unwrap().into_inner();
    let with = |mark: &[u8], offset: usize, bytes: &[u8]| {
        let (mut changed, at) = (sound.clone(), memchr::memmem::find(&sound, mark).unwrap());
        changed[at + offset..][..bytes.len()].copy_from_slice(bytes);
        changed
    };
    let entry = |offset, bytes: &[u8]| with(b"PK\x01\x02", offset, bytes);
    import(&sound[..40], "a", "bad_argument").saying("this zip file cannot be read");
    import(&with(b"intact", 0, b"x"), "a", "bad_argument").saying("checksum");
    import(&entry(8, &[1]), "a", "bad_argument").saying("password");
    import(&entry(24, &2_u32.to_le_bytes()), "a", "bad_argument").saying("size");
    import(&entry(24, &(1_u32 << 30 | 1).to_le_bytes()), "a", "too_large");
    import(&library(&[("a", b"intact")])[..72], "a", "bad_argument").saying("cannot be read");
    import(&universal(&[(7, b"intact")])[..4099], "i386", "bad_argument").saying("size");

    let many = |count| library(&vec![("a", &b""[..]); count]);
    import(&many(200_000), "b", "not_found").saying("200000 members");
    import(&many(200_001), "b", "too_large").saying("over 200000 members");
    let long_name = "n".repeat(65 << 20);
    import(&library(&[(&long_name, b"")]), "b", "too_large").saying("list of members");

    let nested = (0..5).fold(Vec::new(), |inner, _| zip(&[("a", &inner)]));
    import(&nested, "a!/a!/a!/b", "not_found").saying("`a!/a!/a!/a`");
    import(&nested, "a!/a!/a!/a!/b", "too_large").saying("4 containers deep");
}
