//! The project as a whole.

use std::fs;

use serde_json::json;

use super::lab::{PROJECT, Server, column, fields, projects, world_with_project};
use crate::support::{World, fixture};

#[test]
fn before_the_first_import_there_is_nothing_and_nothing_is_made() {
    let world = World::new();
    let server = Server::start(&world);
    assert_eq!(server.ok("list_programs", json!({"refresh": true}))["programs"], json!([]));
    assert_eq!(server.ok("list_uploads", json!({}))["uploads"], json!([]));
    server.program("a").fails("get_program_info", json!({}), "not_found").saying("`a`");
    server.program("a").fails("delete_program", json!({}), "not_found");
    server.fails("list_symbols_project", json!({}), "bad_argument");
    server.fails("list_chat_uploads", json!({}), "not_found").saying("OPENWEBUI_UPLOADS_DIR");
    assert!(!projects(&world).exists());
}

#[test]
fn a_star_means_the_programs_and_the_last_deletion_takes_the_project() {
    let world = world_with_project();
    world.add_fixture("classes");
    let server = Server::start(&world);
    let callers = || server.ok("list_xrefs_to", json!({"program": "*", "target": "main"}));
    assert_eq!(column(&callers()["results"], "program"), json!(["crackme", "sample"]));
    let imports = server.ok("list_symbols_project", json!({"pattern": "^(puts|malloc)$"}));
    assert_eq!(column(&imports["results"], "total"), json!([1, 2]));

    let delete = |name: &str| {
        fields(
            &server.program(name).ok("delete_program", json!({})),
            ["deleted", "deleted_project"],
        )
    };
    server.program("sample").c("leaf");
    assert_eq!(delete("sample"), json!([true, false]));
    server.program("sample").fails("decompile_function", json!({"function": "leaf"}), "not_found");
    assert_eq!(callers()["program"], "crackme");
    let file = |ending: &str| projects(&world).join(format!("{PROJECT}.{ending}"));
    assert_eq!(fs::read_to_string(file("programs.json")).unwrap(), "[\n  \"crackme\"\n]");
    assert_eq!(fs::read_to_string(projects(&world).join(".gitignore")).unwrap(), "*\n");

    assert_eq!(delete("crackme"), json!([true, true]));
    assert!(!file("gpr").exists() && !file("rep").exists());
    assert_eq!(server.programs(), json!([]));
    assert!(server.import(&fixture("impl.dll")).has_function("vault_open"));
}

#[test]
fn a_folder_that_the_user_made_is_not_hidden_from_git() {
    let world = World::new();
    world.write("ws/projects/mine.c", "");
    Server::start(&world).ok("upload_binary", json!({"filename": "a", "content_base64": "YQ=="}));
    assert!(projects(&world).join("samples/a").exists());
    assert!(!projects(&world).join(".gitignore").exists());
}
