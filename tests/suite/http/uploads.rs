//! `POST /api/upload`.

use std::fs;
use std::net::Shutdown;

use super::*;
use crate::support::process::memory;

#[test]
fn the_body_is_stored_and_logged_by_its_hash() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    let content = Vec::from_iter(0..=255);
    let result = upload(&daemon.visitor(KEY), "a%20b.bin&analyze=OFF&keep=Yes", &content).is(200);
    assert_eq!((&result["filename"], &result["size"]), (&json!("a_b.bin"), &json!(256)));
    assert_eq!(fs::read(text(&result["path"])).unwrap(), content);
    assert_eq!(events(&world, "decision")[0]["acts"][0]["sha256"], result["sha256"]);
}

#[test]
fn a_bad_query_is_refused() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    let visitor = daemon.visitor(KEY);
    visitor.post("/api/upload", "a").fails(400, "bad_argument");
    for query in ["", "a&overwrite=maybe", "a&keep=0", "..%2Fa", ".env", "a%00"] {
        upload(&visitor, query, "a").fails(400, "bad_argument");
    }
    for query in ["a&filename=b", "a&overwite=1"] {
        upload(&visitor, query, "a").fails(422, "invalid_arguments");
    }
    assert_eq!(stored(&world), [""; 0]);
}

#[test]
fn a_body_over_the_cap_or_cut_short_leaves_nothing() {
    let world = world_with("").env("MAX_STREAM_UPLOAD_BYTES", "1000");
    let daemon = world.listen(&[]);
    let visitor = daemon.visitor(KEY);
    upload(&visitor, "fits", [1; 1000]).is(200);
    let begin = |framing: &str, body: &str| {
        let mut connection = visitor.connect();
        connection.send(visitor.head("POST", "/api/upload?filename=a", framing) + body);
        connection
    };
    begin("Content-Length: 1001", "").answer().fails(413, "too_large");
    let endless = format!("3e8\r\n{}\r\n1\r\na\r\n", "a".repeat(1000));
    begin("Transfer-Encoding: chunked", &endless).answer().fails(413, "too_large");
    for framing in ["Content-Length: 1000", "Transfer-Encoding: chunked"] {
        let mut cut = begin(framing, "4\r\nhalf\r\n");
        cut.0.get_ref().shutdown(Shutdown::Write).unwrap();
        cut.wait_for_end();
    }
    assert_eq!(stored(&world), ["fits"]);
    assert_eq!(events(&world, "decision").as_array().unwrap().len(), 1);
}

#[test]
fn a_caller_that_may_never_upload_is_refused_before_its_body() {
    let world = world_with("[[deny]]\nname = 'no-imports'\neffect = 'import'");
    let daemon = world.listen(&[]);
    let visitor = daemon.visitor(KEY);
    let mut connection = visitor.connect();
    connection.send(visitor.head("POST", "/api/upload?filename=a", "Content-Length: 100000000"));
    assert_has(&connection.answer().fails(403, "denied").to_string(), "no-imports");
}

#[cfg(target_os = "linux")]
#[test]
fn the_largest_upload_adds_under_sixteen_megabytes_also_when_it_is_repeated() {
    const MEBIBYTES: usize = 128;
    let world = world_with("");
    let daemon = world.listen(&[]);
    let visitor = daemon.visitor(KEY);
    upload(&visitor, "small", "a").is(200);
    let before = memory(daemon.pid(), "VmRSS");
    for is_new in [true, false] {
        let mut connection = visitor.connect();
        let length = format!("Content-Length: {}", MEBIBYTES << 20);
        connection.send(visitor.head("POST", "/api/upload?filename=large", &length));
        (0..MEBIBYTES).for_each(|number| connection.send(vec![number as u8; 1 << 20]));
        let result = connection.answer().is(200);
        assert_eq!(
            (&result["size"], &result["written"]),
            (&json!(MEBIBYTES << 20), &json!(is_new))
        );
    }
    let added = memory(daemon.pid(), "VmHWM").saturating_sub(before);
    println!("the peak is {added} bytes higher");
    assert!(added < 16_000_000);
}
