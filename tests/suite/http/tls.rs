//! `--tls-cert` and `--tls-key`.

use std::io::BufReader;
use std::sync::Arc;

use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::*;
use crate::support::web::Connection;

/// Names that `@secrets` does not know.
const FLAGS: [&str; 4] = ["--tls-cert", "chain", "--tls-key", "half"];

fn issue(world: &World) -> RootCertStore {
    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    world.write("ws/chain", issued.cert.pem().replace('\n', "\r\n"));
    world.write("ws/half", issued.signing_key.serialize_pem());
    let mut roots = RootCertStore::empty();
    roots.add(issued.cert.der().clone()).unwrap();
    roots
}

#[test]
fn calls_go_over_tls_only_and_cannot_reach_its_key() {
    let world = world_with("");
    world.write(POLICY, ALLOW_ALL);
    #[expect(deprecated, reason = "it picks the one provider that is built in")]
    let config = ClientConfig::builder().with_root_certificates(issue(&world));
    let daemon = world.listen(&FLAGS);
    assert_has(&daemon.greeting, "listening on https://");
    let visitor = daemon.visitor(KEY);
    visitor.begin("POST", LIST, "").wait_for_end();
    assert_eq!(events(&world, "decision"), json!([]));

    let (config, name) = (Arc::new(config.with_no_client_auth()), "localhost".try_into().unwrap());
    let tls = ClientConnection::new(config, name).unwrap();
    let stream = StreamOwned::new(tls, visitor.connect().0.into_inner());
    let mut connection = Connection(BufReader::new(stream));
    connection.send(visitor.request("POST", LIST, ""));
    connection.answer().is(200);
    connection.send(visitor.request("POST", "/analyze_binary", r#"{"binary_path": "half"}"#));
    assert_has(text(&connection.answer().fails(403, "denied")["message"]), "guard-files");
}

#[test]
fn files_that_cannot_serve_stop_the_start() {
    let world = world_with("");
    assert_does_not_start(&world, &FLAGS, "could not read a certificate");
    issue(&world);
    assert_does_not_start(&world, &FLAGS[..2], "needs both");
    assert_does_not_start(&world, &["--tls-cert", "half", "--tls-key", "chain"], "holds none");
    world.write("ws/half", rcgen::KeyPair::generate().unwrap().serialize_pem());
    assert_does_not_start(&world, &FLAGS, "does not go with");
}
