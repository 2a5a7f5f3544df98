//! Real jobs, and taking them back.

use serde_json::{Value, json};

use crate::guard::{POLICY, extending_default};
use crate::support::stdout;
use crate::tools::lab::{Program, assert_has, column, lab, rows, text, world_with_project};

fn run_on(program: &Program<'_>, code: &str) -> Value {
    let code = format!("P = {}\n{code}", json!(program.name));
    lab().ok("run_code", json!({"code": code}))["result"].take()
}

#[test]
fn a_question_about_a_whole_program_is_one_call() {
    let code = r#"
rows = list_functions(program=P, limit=0)["functions"]
[f["name"] for f in rows if "^ 0x2a" in decompile_function(program=P, function=f["address"])["c"]]"#;
    assert_eq!(run_on(&lab().shared("crackme"), code), json!(["check_password"]));
}

#[test]
fn one_undo_takes_back_all_the_edits_of_a_run() {
    let program = lab().own("crackme", "coded");
    let comments = || {
        column(&program.ok("list_comments", json!({"pattern": "sesame"}))["comments"], "comment")
    };
    program.rename("main", "before");
    let code = r#"
table = bytes.fromhex(read_bytes(program=P, address="scrambled", size=11)["hex"])
plain = bytes(b ^ 0x2a for b in table).decode()
for xref in list_xrefs_to(program=P, target="scrambled")["results"][0]["xrefs"]:
    if xref["from_function"]:
        set_comment(program=P, address=xref["from_address"], comment=plain)
rename_function(program=P, target="check_password", new_name="during")
rename_function(program=P, target="during", new_name="mistake")
undo(program=P)
plain"#;
    assert_eq!(run_on(&program, code), "open sesame");
    assert!(program.has_function("during") && !rows(&comments()).is_empty());
    let history = program.ok("list_history", json!({}));
    assert!(history["calls"][0]["parent"].is_string());

    program.ok("undo", json!({}));
    assert!(program.has_function("check_password") && program.has_function("before"));
    assert_eq!(comments(), json!([]));
    program.ok("undo", json!({}));
    assert!(program.has_function("main"));
}

#[test]
fn inline_java_is_a_whole_script_or_its_statements() {
    let sample = lab().shared("sample");
    let run = |source: &str| sample.ok("run_ghidra_script", json!({"source": source}));
    let body = "// Counts.\nimport java.math.BigInteger;\n\
                Function leaf = getGlobalFunctions(\"leaf\").get(0);\nprintln(leaf.getName() + BigInteger.TEN); // end";
    assert_has(text(&run(body)["stdout_tail"]), "leaf10");
    let whole = "public class Mine extends ghidra.app.script.GhidraScript {\n\
                 public void run() { println(\"whole\"); } }";
    assert_has(text(&run(whole)["stdout_tail"]), "whole");
    assert_has(text(&run("int x = 1;\nnonsense();")["script_error"]), ":2:");
    for args in [json!({}), json!({"source": "int x;", "script_name": "HelloWorldScript.java"})] {
        sample.fails("run_ghidra_script", args, "invalid_arguments").saying("not both");
    }
}

#[test]
fn inline_java_is_asked_about_with_its_source_and_known_by_its_hash() {
    use sha2::{Digest, Sha256};

    let (world, source) = (world_with_project(), "println(\"known\");");
    let hash = hex::encode(Sha256::digest(source));
    let rule = format!(
        "[[ask]]\nname = 'scripts'\neffect = 'script'\nexcept.script = 'sha256:{hash}'\n\
                        [[allow]]\nname = 'known'\nscript = 'sha256:{hash}'"
    );
    world.write(POLICY, extending_default(&rule));
    let client = world.serve(&["--unattended"]);
    let run =
        |source| client.call("run_ghidra_script", json!({"program": "sample", "source": source}));
    assert_has(text(&run(source).ok()["stdout_tail"]), "known");
    run("println(\"other\");").fails("approval_required");
    assert_has(&stdout(&world.run(&["approvals", "list"])), "  | println(\"other\");");
}
