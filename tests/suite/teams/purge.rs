//! `purge`.

use walkdir::WalkDir;

use super::*;
use crate::support::fixture;

const NAME: &str = "xyzzy";
const WRITER: &str = "public class Note extends ghidra.app.script.GhidraScript { public void run() \
                      throws Exception { java.nio.file.Files.writeString(java.nio.file.Path.of(\
                      \"note.txt\"), currentProgram.getName()); } }";

/// The files of the team's project that have the program's name in their own, or in their content.
fn traces(world: &World) -> Vec<PathBuf> {
    let files = WalkDir::new(folder(world, "red")).into_iter().flatten().map(|it| it.into_path());
    let has_name = |file: &PathBuf| {
        let content = fs::read(file).unwrap_or_default();
        file.ends_with(NAME) || memchr::memmem::find(&content, NAME.as_bytes()).is_some()
    };
    // The records of origins go on protecting exports, and Ghidra's backups of its list have names only.
    let origins = folder(world, "red").join("origins");
    let stays =
        |file: &PathBuf| file.starts_with(&origins) || file.extension() == Some("bak".as_ref());
    files.filter(|file| has_name(file) && !stays(file)).collect()
}

#[test]
fn nothing_is_left_of_a_purged_program_and_all_of_its_neighbour() {
    let world = World::new().capped_with_ghidra();
    world.write(POLICY, ALLOW_ALL);
    let (_daemon, [red, ..]) = serve(&world);
    let sample = fs::read(fixture("sample")).unwrap();
    upload(&red, &format!("{NAME}&analyze=1"), &sample).is(200);
    upload(&red, "other&analyze=1", fs::read(fixture("crackme")).unwrap()).is(200);
    let on_it = |tool: &str, mut args: Value| {
        args["program"] = json!(NAME);
        call(&red, tool, args)
    };
    on_it("run_ghidra_script", json!({"source": WRITER, "read_only": false})).is(200);
    on_it("rename_function", json!({"target": "leaf", "new_name": NAME})).is(200);
    on_it("decompile_function", json!({"function": NAME})).is(200);

    assert_ends(&world.run(&["purge", NAME]), 1, "no program is or was named");
    let planned = run(&world, &format!("purge {NAME} --team red --dry-run"));
    assert!(planned.lines().count() == 4 && traces(&world).len() >= 5, "{planned}");
    assert_eq!(events(&world, "purge"), json!([]));

    let done = run(&world, &format!("purge {NAME} --team red"));
    assert_eq!(done, planned.replace("would remove", "removed"));
    for tool in ["get_program_info", "list_history", "undo"] {
        on_it(tool, json!({})).fails(404, "not_found");
    }
    call(&red, "disassemble", json!({"program": "other", "target": "00401470"})).is(200);
    run(&world, "stop --release --team red");
    assert_eq!(traces(&world), [] as [PathBuf; 0]);
    let record = &events(&world, "purge")[0];
    assert_eq!([&record["team"], &record["program"]], [&json!("red"), &json!(NAME)]);
    assert!(rows(&record["paths"]).len() == 3 && record["sha256"].is_string(), "{record}");

    // A delete leaves the history, with a snapshot, and the upload.
    call(&red, "delete_program", json!({"program": "other"})).is(200);
    assert_eq!(run(&world, "purge other --team red").lines().count(), 2);
    for kept in ["samples", "outputs", "headless-mcp.history", "headless-mcp.code"] {
        let left = fs::read_dir(folder(&world, "red").join(kept)).into_iter().flatten();
        assert_eq!(left.count(), 0, "{kept}");
    }
}
