//! A provider's public keys, and checking a token against them.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation};
use serde::Deserialize;
use serde_json::Value;

use super::refusal::Refusal;

/// How far the provider's clock may be from ours, in seconds.
const LEEWAY: u64 = 60;

#[derive(Deserialize)]
pub(super) struct KeySet {
    /// Parsed one by one, so that a key of an unknown kind spoils no other.
    keys: Vec<Value>,
}

pub(super) struct Keys(Vec<(Jwk, DecodingKey)>);

/// A token of which only the header has been read.
pub(super) struct Unchecked<'a> {
    token: &'a [u8],
    header: Header,
    validation: Validation,
}

impl<'a> Unchecked<'a> {
    pub(super) fn new(token: &'a [u8], issuer: &str, audience: &str) -> Result<Self, Refusal> {
        let header = jsonwebtoken::decode_header(token).ok();
        let header = header.filter(|header| header.alg.family() != AlgorithmFamily::Hmac);
        let header = header.ok_or_else(|| invalid("is no JWT with a public-key signature"))?;
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[issuer]);
        validation.set_audience(&[audience]);
        (validation.validate_nbf, validation.leeway) = (true, LEEWAY);
        Ok(Self { token, header, validation })
    }
}

impl Keys {
    pub(super) fn of(set: KeySet) -> Self {
        let usable = |key| {
            let jwk: Jwk = serde_json::from_value(key).ok()?;
            let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
            DecodingKey::from_jwk(&jwk).ok().filter(|_| signs).map(|key| (jwk, key))
        };
        Self(set.keys.into_iter().filter_map(usable).collect())
    }

    /// The token's claims. None if none of these has signed it: a new key may have an old one's name.
    pub(super) fn check(&self, unchecked: &Unchecked<'_>) -> Result<Option<Value>, Refusal> {
        let Unchecked { token, header: Header { alg, kid, .. }, validation } = unchecked;
        let is_named = |jwk: &Jwk| kid.is_none() || jwk.common.key_id == *kid;
        let fits = |jwk: &Jwk, key: &DecodingKey| {
            key.family() == alg.family()
                && jwk.common.key_algorithm.is_none_or(|only| only == (*alg).into())
        };
        for (_, key) in self.0.iter().filter(|(jwk, key)| is_named(jwk) && fits(jwk, key)) {
            match jsonwebtoken::decode(token, key, validation) {
                Ok(checked) => return Ok(Some(checked.claims)),
                Err(error) if *error.kind() == ErrorKind::InvalidSignature => {}
                Err(error) => return Err(explained(error.kind())),
            }
        }
        Ok(None)
    }

    /// For a token that none of these has signed.
    pub(super) fn mismatch(&self, unchecked: &Unchecked<'_>) -> Refusal {
        let kid = &unchecked.header.kid;
        match kid.is_some() && self.0.iter().any(|(jwk, _)| jwk.common.key_id == *kid) {
            true => invalid("has a wrong signature"),
            false => invalid("is signed by none of the provider's keys"),
        }
    }
}

pub(super) fn invalid(what: &str) -> Refusal {
    Refusal::Invalid(format!("the token {what}"))
}

fn explained(fault: &ErrorKind) -> Refusal {
    match fault {
        ErrorKind::ExpiredSignature => invalid("has expired"),
        ErrorKind::ImmatureSignature => invalid("is not valid yet"),
        ErrorKind::InvalidIssuer => invalid("is from another issuer"),
        ErrorKind::InvalidAudience => invalid("is for another audience"),
        ErrorKind::MissingRequiredClaim(claim) => invalid(&format!("has no valid `{claim}`")),
        _ => invalid("is malformed"),
    }
}
