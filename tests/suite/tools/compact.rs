//! `serve --compact`.

use serde_json::json;

use super::lab::{Server, column, fields, lab};

#[test]
fn compact_results_lack_nulls_maps_and_good_edits_and_fit_their_schemas() {
    let (lab, file) = (lab(), lab().copy("sample", "compact"));
    let server = Server::of(lab.world.serve(&["--compact"]));
    let import = json!({"binary_path": file});
    let imported = server.ok("analyze_binary", import.clone());
    assert!(
        imported["info"]["sha256"].is_string() && imported["info"].get("memory_blocks").is_none()
    );
    assert!(lab.ok("analyze_binary", import)["info"]["memory_blocks"].is_array());

    let (compact, full) = (server.program("compact"), lab.program("compact"));
    assert!(compact.ok("get_program_info", json!({}))["memory_blocks"].is_array());
    for (tool, args) in [
        ("list_functions", json!({"limit": 2})),
        ("list_xrefs_to", json!({"target": ["leaf", "absent"], "limit": 1})),
        ("decompile_function", json!({"function": ["leaf", "absent"]})),
        ("get_type", json!({"name": ["int", "absent"]})),
    ] {
        assert!(full.ok(tool, args.clone()).to_string().contains(":null"), "{tool}");
        assert!(!compact.ok(tool, args).to_string().contains(":null"), "{tool}");
    }

    let rename = |of: &str| json!({"kind": "rename_function", "function": of, "new_name": "twig"});
    for (dry_run, rows) in [(true, json!([0, 1])), (false, json!([1]))] {
        let edits = json!({"edits": [rename("leaf"), rename("absent")], "dry_run": dry_run});
        let batch = compact.ok("apply_edits", edits);
        assert_eq!(fields(&batch, ["applied", "failed"]), json!([1, 1]));
        assert_eq!(column(&batch["results"], "index"), rows);
    }
    assert!(full.has_function("twig"));
}
