//! The door of `console`. `.ci/console-check` tries the page itself, in a browser.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::*;

/// The whole response.
fn request(address: &str, line: &str, headers: &[&str], body: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    let length = format!("content-length: {}", body.len());
    let usual = ["connection: close", "content-type: application/json", &length];
    let headers = [headers, &usual].concat().join("\r\n");
    stream.write_all(format!("{line} HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn only_the_holder_of_the_link_gets_in_and_only_from_the_page() {
    let (world, agent) = unattended("");
    let id = asked(&agent, "a");
    let console = Running::start(world.command(&["console", "--as", "bob"]));
    let link = console.line_with("http://127.0.0.1:");
    let (address, secret) = link.trim_start_matches("http://").split_once("/console#").unwrap();
    let (host, login) = (format!("host: {address}"), format!("authorization: Bearer {secret}"));
    let page = request(address, "GET /console", &[&host], "");
    assert_has(&page, &["200 OK", "default-src 'none'", "frame-ancestors 'none'", "no-store"]);

    let (allow, once) = (format!("POST /console/api/questions/{id}"), r#"{"answer": "once"}"#);
    let reads =
        ["questions", "records", "status", "chain"].map(|r| format!("GET /console/api/{r}"));
    for line in reads.iter().chain([&allow, &format!("DELETE /console/api/grants/{id}")]) {
        for headers in [
            &[host.as_str()][..],
            &[&host, "authorization: Bearer wrong"],
            &[&host, &login, "origin: http://attacker.example"],
            &["host: attacker.example", &login],
        ] {
            assert!(
                request(address, line, headers, once).starts_with("HTTP/1.1 403"),
                "{headers:?}"
            );
        }
    }
    assert!(!events(&world, "login_failed").is_empty());
    for body in ["", "{}", r#"{"answer": "yes"}"#, r#"{"answer": "once", "approver": "eve"}"#] {
        assert!(request(address, &allow, &[&host, &login], body).starts_with("HTTP/1.1 400"));
    }
    assert_eq!(answers(&world).len(), 0);

    for line in reads.iter().chain([&allow]) {
        let body = if *line == allow { once } else { "" };
        assert!(request(address, line, &[&host, &login], body).starts_with("HTTP/1.1 200"));
    }
    assert_eq!(answers(&world), ["once bob"]);
    upload(&agent, "a").ok();
}
