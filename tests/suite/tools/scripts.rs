//! Scripts, each in a JVM of its own.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::lab::{assert_has, fields, lab, projects, text, warning};
use crate::support::World;

/// Puts a script whose `run` is `body` in the user's script folder, and gives the call's arguments.
pub fn script(world: &World, name: &str, body: &str) -> Value {
    let source = format!(
        "import java.nio.file.*;\n\
         public class {name} extends ghidra.app.script.GhidraScript {{\n\
           protected void run() throws Exception {{ {body} }}\n\
         }}\n"
    );
    world.write(&format!("home/ghidra_scripts/{name}.java"), source);
    json!({"script_name": format!("{name}.java")})
}

#[test]
fn a_script_runs_on_the_named_program_and_changes_it_only_when_told_to() {
    let program = lab().own("crackme", "scripted");
    lab().shared("sample").c("leaf");
    let body = r#"
        println(currentProgram.getName() + " " + String.join("|", getScriptArgs()));
        getGlobalFunctions("check_password").get(0).setName(
            "by_script", ghidra.program.model.symbol.SourceType.USER_DEFINED);"#;
    let mut args = script(&lab().world, "Rename", body);
    args["script_args"] = json!(["-deleteProject", "two words\\", "*"]);
    args["stage"] = json!("pre");
    let ran = program.ok("run_ghidra_script", args.clone());
    assert_has(text(&ran["stdout_tail"]), "scripted -deleteProject|two words\\|*");
    let rest = fields(&ran, ["ok", "exit_code", "script_error", "output_dir", "files"]);
    assert_eq!(rest, json!([true, 0, null, null, []]));
    assert!(!program.has_function("by_script"));

    args["read_only"] = json!(false);
    program.ok("run_ghidra_script", args.clone());
    assert!(program.has_function("by_script"));
    assert_has(&program.c("main"), "by_script(");
    let again = json!({"binary_path": "scripted"});
    assert_eq!(lab().ok("analyze_binary", again)["already_analyzed"], true);
    lab().program("absent").fails("run_ghidra_script", args, "not_found");
}

#[test]
fn a_script_that_fails_says_why_and_changes_nothing() {
    let program = lab().own("impl.dll", "failing-script.dll");
    let rename = r#"getGlobalFunctions("vault_size").get(0).setName(
        "half_done", ghidra.program.model.symbol.SourceType.USER_DEFINED);"#;
    let writing = |name: &str, end: &str| {
        let mut args = script(&lab().world, name, &format!("{rename} {end}"));
        args["read_only"] = json!(false);
        args
    };
    let throws = writing("Throws", r#"throw new IllegalStateException("no luck".repeat(1200));"#);
    let thrown = program.ok("run_ghidra_script", throws);
    assert!(thrown.to_string().starts_with(r#"{"ok":false,"script_error":""#));
    assert_has(text(&thrown["script_error"]), "no luck");
    assert_eq!(text(&thrown["script_error"]).len(), 8000);
    let broken = program.ok("run_ghidra_script", writing("Broken", "not java"));
    assert_has(text(&broken["script_error"]), "Broken.java");
    let exits = writing("Exits", "System.exit(7);");
    program.fails("run_ghidra_script", exits, "ghidra_error").saying("`Exits.java` did not finish");
    program.fails("run_ghidra_script", json!({"script_name": "Absent.java"}), "not_found");
    assert!(!program.has_function("half_done"));
}

#[test]
fn what_a_script_wrote_is_kept_within_a_bound() {
    let body = r#"
        Files.createDirectory(Path.of("sub"));
        Files.writeString(Path.of("sub/report.txt"), "found it");
        try (var sparse = new java.io.RandomAccessFile("huge", "rw")) { sparse.setLength(2L << 30); }"#;
    let args = script(&lab().world, "Writes", body);
    let ran = lab().shared("sample").ok("run_ghidra_script", args);
    assert_eq!(fields(&ran, ["script_error", "files"]), json!([null, ["sub/report.txt"]]));
    assert!(warning(&ran, "output_dropped").is_some());
    let kept = Path::new(text(&ran["output_dir"]));
    assert!(kept.starts_with(projects(&lab().world).join("outputs")));
    assert_eq!(fs::read(kept.join("sub/report.txt")).unwrap(), b"found it");
    assert_eq!(fs::read_dir(kept).unwrap().count(), 1);
}
