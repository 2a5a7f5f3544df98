//! Our import finds what `analyzeHeadless` finds.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::headless::analyze_headless;
use crate::support::{World, fixture};
use crate::tools::lab::{PROJECT, Server, assert_has, eventually, projects};
use crate::tools::scripts::script;

const FILES: [&str; 4] = ["sample", "classes", "hello32.exe", "hello-macho"];

const DESCRIBE: &str = r#"
    var lines = new java.util.ArrayList<String>();
    var functions = currentProgram.getFunctionManager();
    for (var all : java.util.List.of(functions.getFunctions(true), functions.getExternalFunctions()))
        for (var it : all)
            lines.add("function " + it.getBody() + it.getName(true) + " " + it.getPrototypeString(true, true));
    for (var it : currentProgram.getListing().getDefinedData(true))
        if (it.getValue() instanceof String text)
            lines.add("string " + it.getAddress() + " " + text.replaceAll("\\R", " "));
    for (var it : currentProgram.getReferenceManager().getReferenceIterator(currentProgram.getMinAddress()))
        lines.add("reference " + it.getFromAddress() + " " + it.getToAddress() + " " + it.getReferenceType());
    Files.write(Path.of(getScriptArgs()[0], currentProgram.getName() + ".txt"), lines);"#;

/// What the world's project holds of each of the files, after `analyzeHeadless` with `args`.
fn describe(world: &World, args: &[&str]) -> [BTreeSet<String>; 4] {
    script(world, "Describe", DESCRIBE);
    let after = ["-postScript", "Describe.java", world.root.to_str().unwrap()];
    let log = analyze_headless(world, &[args, &after].concat());
    FILES.map(|file| {
        let lines = fs::read_to_string(world.root.join(format!("{file}.txt"))).expect(&log);
        lines.lines().map(str::to_owned).collect()
    })
}

#[test]
fn functions_signatures_strings_and_references_are_those_of_plain_ghidra() {
    let paths = FILES.map(|file| fixture(file).display().to_string());
    let import = Vec::from_iter(["-import"].into_iter().chain(paths.iter().map(String::as_str)));
    let theirs = describe(&World::new(), &import);

    let world = World::new();
    let server = Server::start(&world);
    // At once, as analyses that share a JVM must not take from each other.
    std::thread::scope(|scope| {
        for import in paths.iter().map(|path| json!({"binary_path": path})) {
            scope
                .spawn(|| assert_eq!(server.ok("analyze_binary", import)["warnings"], Value::Null));
        }
    });
    drop(server);
    let lock = projects(&world).join(format!("{PROJECT}.lock"));
    eventually("the project is released", || !lock.exists());
    let ours = describe(&world, &["-process", "-noanalysis", "-readOnly"]);

    for ((file, ours), theirs) in FILES.iter().zip(&ours).zip(&theirs) {
        let [extra, missing] = [ours - theirs, theirs - ours];
        assert!(ours == theirs, "in {file} we have {extra:#?} and lack {missing:#?}");
    }
    let sample = Vec::from_iter(ours[0].iter().cloned()).join("\n");
    for expected in ["strlen(char * __s)", "string 00", "UNCONDITIONAL_CALL"] {
        assert_has(&sample, expected);
    }
}
