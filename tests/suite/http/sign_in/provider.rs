//! A stand-in for an identity provider, which signs whatever a test asks it to. `.ci/sign-in-check`
//! tries a real one.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::Mutex;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

pub const AUDIENCE: &str = "https://guard.test/mcp";

pub fn encoded(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// The fields of `changes` replace those of `base`, and a null removes one.
pub fn changed(mut base: Value, changes: &Value) -> Value {
    let fields = base.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    base
}

/// A made-up key, by its number.
#[derive(Clone, Copy)]
pub struct Key(pub u8);

impl Key {
    fn pair(self) -> Ed25519KeyPair {
        Ed25519KeyPair::from_seed_unchecked(&[self.0; 32]).unwrap()
    }

    pub fn public(self) -> Value {
        let x = encoded(self.pair().public_key());
        json!({"kty": "OKP", "crv": "Ed25519", "kid": self.0.to_string(), "x": x})
    }

    pub fn sign(self, header: &Value, claims: &Value) -> String {
        let header = changed(json!({"alg": "EdDSA", "kid": self.0.to_string()}), header);
        let message = format!("{}.{}", encoded(header.to_string()), encoded(claims.to_string()));
        format!("{message}.{}", encoded(self.pair().sign(message.as_bytes())))
    }
}

#[derive(Default)]
pub struct State {
    pub is_down: bool,
    pub keys: Vec<Value>,
    /// Changes to its discovery document.
    pub discovery: Value,
    /// What its token endpoint answers, and the requests that it has had.
    pub redeemed: Value,
    pub redemptions: Vec<String>,
}

pub struct Provider {
    pub issuer: String,
    pub state: Arc<Mutex<State>>,
}

impl Provider {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let issuer = format!("http://{}/realm", listener.local_addr().unwrap());
        let keys = vec![json!({"kty": "of the future"}), Key(1).public()];
        let state = Arc::new(Mutex::new(State { keys, discovery: json!({}), ..State::default() }));
        let served = Self { issuer: issuer.clone(), state: Arc::clone(&state) };
        thread::spawn(move || listener.incoming().for_each(|stream| _ = served.answer(stream)));
        Self { issuer, state }
    }

    /// Those of a good access token of `alice`, with `changes`.
    pub fn claims(&self, changes: &Value) -> Value {
        let good =
            json!({"iss": self.issuer, "aud": AUDIENCE, "sub": "alice", "exp": now() + 3600});
        changed(good, changes)
    }

    pub fn token(&self, changes: Value) -> String {
        Key(1).sign(&json!({}), &self.claims(&changes))
    }

    fn answer(&self, stream: std::io::Result<TcpStream>) -> std::io::Result<()> {
        let mut stream = stream?;
        let (mut reader, mut request) = (BufReader::new(&stream), String::new());
        while reader.read_line(&mut request)? > 2 {}
        let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
        reader
            .take(length.map_or(0, |length| length.parse().unwrap()))
            .read_to_string(&mut request)?;

        let (mut state, issuer) = (self.state.lock(), &self.issuer);
        let body = match request.split(' ').nth(1).unwrap_or_default() {
            _ if state.is_down => return Ok(()),
            "/realm/.well-known/openid-configuration" => {
                let document = json!({
                    "issuer": issuer,
                    "jwks_uri": format!("{issuer}/keys"),
                    "authorization_endpoint": format!("{issuer}/authorize"),
                    "token_endpoint": format!("{issuer}/token"),
                });
                changed(document, &state.discovery)
            }
            "/realm/keys" => json!({"keys": state.keys}),
            "/realm/token" => {
                state.redemptions.push(request.clone());
                state.redeemed.clone()
            }
            _ => Value::Null,
        };
        let status = if body.get("error").is_some() { 400 } else { 200 };
        let body = body.to_string();
        write!(stream, "HTTP/1.1 {status} \r\ncontent-length: {}\r\n\r\n{body}", body.len())
    }
}
