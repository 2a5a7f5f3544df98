//! Files that callers send.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use base64::prelude::*;
use serde_json::{Value, json};

use super::lab::{column, fields, lab, projects, rows, text};
use crate::support::fixture;

fn sending(name: &str, content: impl AsRef<[u8]>, mut more: Value) -> Value {
    more["filename"] = json!(name);
    more["content_base64"] = json!(BASE64_STANDARD.encode(content));
    more
}

fn stored(name: &str) -> PathBuf {
    projects(&lab().world).join("samples").join(name)
}

fn date(path: &PathBuf, seconds: u64) {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
    File::open(path).unwrap().set_modified(time).unwrap();
}

#[test]
fn an_upload_is_stored_listed_replaced_only_on_request_and_deleted() {
    let path = stored("a_note.txt");
    assert_eq!(
        lab().ok("upload_binary", sending("a note.txt", "abc", json!({}))),
        json!({"path": path, "filename": "a_note.txt", "size": 3,
               "md5": "900150983cd24fb0d6963f7d28e17f72",
               "sha256": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
               "written": true, "replaced": false, "kept": true, "analysis": null})
    );
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o644);
    let send = |content: &str, overwrite: bool| {
        let args = sending("a_note.txt", content, json!({"overwrite": overwrite}));
        fields(&lab().ok("upload_binary", args), ["written", "replaced"])
    };
    assert_eq!(send("abc", true), json!([false, false]));
    lab().fails("upload_binary", sending("a_note.txt", "xyz", json!({})), "bad_argument");
    assert_eq!(fs::read(&path).unwrap(), b"abc");
    assert_eq!(send("wxyz", true), json!([true, true]));

    date(&path, 86_400 + 61);
    let row = json!({"filename": "a_note.txt", "path": path, "size": 4,
                     "modified": "1970-01-02T00:01:01+00:00"});
    assert!(rows(&lab().ok("list_uploads", json!({}))["uploads"]).contains(&row));
    lab().ok("delete_upload", json!({"filename": "a_note.txt"}));
    assert!(!path.exists());
    lab().fails("delete_upload", json!({"filename": "a_note.txt"}), "not_found");
}

#[test]
fn bad_uploads_store_nothing() {
    for content in ["", "YQ", "not base64!", "YQ==é"] {
        let args = json!({"filename": "refused", "content_base64": content});
        lab().fails("upload_binary", args, "bad_argument");
    }
    for name in ["", "../refused", ".refused", "a\\refused"] {
        lab().fails("upload_binary", sending(name, "a", json!({})), "bad_argument");
    }
    lab().fails("upload_binary", sending("refused", "a", json!({"keep": false})), "bad_argument");
    assert!(!stored("refused").exists());
}

#[test]
fn links_are_no_uploads_and_abandoned_parts_are_swept() {
    lab().ok("upload_binary", sending("first", "a", json!({})));
    let target = lab().world.write("ws/link-target", "mine");
    symlink(&target, stored("link")).unwrap();
    for part in [".upload-old", ".upload-new"] {
        fs::write(stored(part), "").unwrap();
    }
    date(&stored(".upload-old"), 0);

    let args = sending("link", "theirs", json!({"overwrite": true}));
    for (tool, args) in [("upload_binary", args), ("delete_upload", json!({"filename": "link"}))] {
        assert_eq!(lab().client.call(tool, args).0["result"]["isError"], true);
    }
    assert!(stored("link").is_symlink());
    fs::create_dir(stored("folder")).unwrap();
    lab().fails("delete_upload", json!({"filename": "folder"}), "bad_argument");
    assert_eq!(fs::read(target).unwrap(), b"mine");
    lab().ok("upload_binary", sending("second", "a", json!({})));
    assert!(!stored(".upload-old").exists() && stored(".upload-new").exists());
    let listed = column(&lab().ok("list_uploads", json!({}))["uploads"], "filename");
    assert!(rows(&listed).iter().all(|name| name != "link" && !text(name).starts_with('.')));
}

#[test]
fn an_upload_is_analysed_kept_or_not_and_replaced_with_its_program() {
    let send = |name: &str, file: &str, more: Value| {
        lab().ok("upload_binary", sending(name, fs::read(fixture(file)).unwrap(), more))
    };
    let passing = send("passing.dll", "impl.dll", json!({"analyze": true, "keep": false}));
    assert_eq!(fields(&passing, ["path", "kept", "written"]), json!([null, false, true]));
    assert!(lab().program("passing.dll").has_function("vault_size"));
    assert!(!stored("passing.dll").exists());

    send("sent.dll", "impl.dll", json!({"analyze": true}));
    let newer = send("sent.dll", "forwarder.dll", json!({"analyze": true, "overwrite": true}));
    assert_eq!(newer["analysis"]["program"], "sent.dll");
    assert!(lab().program("sent.dll").has_function("forwarder_version"));

    lab().fails(
        "upload_binary",
        sending("prose", "words", json!({"analyze": true})),
        "bad_argument",
    );
    assert!(stored("prose").exists());
}

#[test]
fn chat_uploads_go_by_their_names_without_the_id() {
    let id = "0a1b2c3d-0000-4000-8000-0123456789ab";
    let content = fs::read(fixture("impl.dll")).unwrap();
    let newer = lab().world.write(&format!("chat/{id}_From-Chat.dll"), content);
    date(&lab().world.write("chat/plain_chat.txt", "x"), 1000);
    date(&newer, 2000);

    let listed = lab().ok("list_chat_uploads", json!({"pattern": "CHAT"}));
    assert_eq!(column(&listed["uploads"], "name"), json!(["From-Chat.dll", "plain_chat.txt"]));
    assert_eq!(column(&listed["uploads"], "upload_id"), json!([id, null]));
    let first = lab().ok("list_chat_uploads", json!({"limit": 1}));
    assert_eq!(fields(&first, ["total", "returned"]), json!([2, 1]));
    assert_eq!(lab().ok("list_chat_uploads", json!({"pattern": "0a1b"}))["total"], 0);
    assert_eq!(lab().import(text(&first["uploads"][0]["path"]).as_ref()).name, "From-Chat.dll");
}
