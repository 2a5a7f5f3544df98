//! `--database` and `--store`, before either is reached.

use serde_json::json;

use super::services::PASSWORD;
use crate::support::{World, stderr};
use crate::tools::lab::assert_has;

#[test]
fn a_faulty_url_is_named_and_not_repeated() {
    let (sound, folder) = (format!("postgres://me:{PASSWORD}@127.0.0.1:9/db"), "file:///nowhere");
    let cases = [
        (vec!["--database", &sound], "go together"),
        (vec!["--store", folder], "go together"),
        (vec![], "a worker needs `--database` and `--store`"),
        (vec!["--database", &sound, "--store", "./relative"], "s3://BUCKET/PREFIX"),
        (vec!["--database", &sound, "--store", "file://host/dir"], "file:///DIR"),
    ];
    let (mistyped, signed) = (sound.replace('@', "/#@"), format!("s3://me:{PASSWORD}/@bucket"));
    let more = [
        (vec!["--database", &mistyped, "--store", folder], "%2F"),
        (vec!["--database", &sound, "--store", &signed], "AWS_SECRET_ACCESS_KEY"),
    ];
    for (flags, cause) in cases.into_iter().chain(more) {
        let output = World::without_ghidra().run(&[&["worker"], &flags[..]].concat());
        assert!(!output.status.success() && !stderr(&output).contains(PASSWORD));
        assert_has(&stderr(&output), cause);
    }
}

#[test]
fn no_call_reaches_a_store_on_disk() {
    let world = World::without_ghidra().env("GHIDRA_GUARD_DATABASE", "postgres://127.0.0.1:9/db");
    let [stored, beside] =
        ["ws/store/key/object", "ws/stores/a"].map(|it| world.write(it, "\x7fELF"));
    let store = format!("file://{}", world.workspace.join("store").display());
    let world = world.env("GHIDRA_GUARD_STORE", store);
    let client = world.serve_allowing_all();
    let import = |file| client.call("analyze_binary", json!({"binary_path": file}));
    import(stored).fails("denied").saying("guard-files");
    assert_ne!(import(beside).0["result"]["_meta"]["ghidra-guard/error"]["kind"], "denied");
}
