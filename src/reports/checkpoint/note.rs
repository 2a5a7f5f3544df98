//! Signed notes with Ed25519, as <https://c2sp.org/signed-note> defines them. Keys are written as Go's
//! `sumdb/note` writes them.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use sha2::{Digest, Sha256};

/// The byte before a key that says which kind it is.
const KIND: u8 = 1;
const SECRET: &str = "PRIVATE+KEY+";
const BEFORE_SIGNATURE: &str = "\u{2014} ";

pub struct PublicKey {
    name: String,
    bytes: Vec<u8>,
}

pub(super) struct SigningKey {
    pub(super) public: PublicKey,
    pair: Ed25519KeyPair,
}

/// The name, id and key in `NAME+ID+KEY`.
fn parts(text: &str) -> Option<(&str, &str, [u8; 32])> {
    let (name, rest) = text.trim().split_once('+')?;
    let (id, key) = rest.split_once('+')?;
    let key = BASE64_STANDARD.decode(key).ok()?.strip_prefix(&[KIND])?.try_into().ok()?;
    (!name.is_empty() && !name.contains(char::is_whitespace)).then_some((name, id, key))
}

impl PublicKey {
    pub fn parse(text: &str) -> Option<Self> {
        let (name, id, bytes) = parts(text)?;
        Some(Self { name: name.into(), bytes: bytes.into() }).filter(|key| key.has_id(id))
    }

    fn id(&self) -> Vec<u8> {
        let named = [self.name.as_bytes(), &[b'\n', KIND], &self.bytes].concat();
        Sha256::digest(named).iter().take(4).copied().collect()
    }

    fn has_id(&self, id: &str) -> bool {
        hex::encode(self.id()) == id
    }

    fn with_name_and_id(&self, key: &[u8]) -> String {
        let key = BASE64_STANDARD.encode([&[KIND], key].concat());
        format!("{}+{}+{key}", self.name, hex::encode(self.id()))
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.with_name_and_id(&self.bytes))
    }
}

impl SigningKey {
    /// The text of the key that `seed` makes.
    pub(super) fn written(name: &str, seed: &[u8; 32]) -> Option<String> {
        Some(format!("{SECRET}{}\n", Self::new(name, seed)?.public.with_name_and_id(seed)))
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let (name, id, seed) = parts(text.strip_prefix(SECRET)?)?;
        Self::new(name, &seed).filter(|key| key.public.has_id(id))
    }

    fn new(name: &str, seed: &[u8; 32]) -> Option<Self> {
        let pair = Ed25519KeyPair::from_seed_unchecked(seed).ok()?;
        let bytes = pair.public_key().as_ref().to_vec();
        Some(Self { public: PublicKey { name: name.into(), bytes }, pair })
    }

    /// `text` ends with a line feed.
    pub(super) fn sign(&self, text: &str) -> String {
        let signature =
            [self.public.id().as_slice(), self.pair.sign(text.as_bytes()).as_ref()].concat();
        let signature = BASE64_STANDARD.encode(signature);
        format!("{text}\n{BEFORE_SIGNATURE}{} {signature}\n", self.public.name)
    }
}

/// A note whose signatures have not been checked.
pub(super) struct Note<'a> {
    pub(super) text: &'a str,
    /// Each with its key's name, and starting with that key's id.
    signatures: Vec<(&'a str, Vec<u8>)>,
}

impl<'a> Note<'a> {
    pub(super) fn parse(note: &'a str) -> Option<Self> {
        let (text, rest) = note.split_at_checked(note.rfind("\n\n")? + 1)?;
        let signature = |line: &'a str| {
            let (name, signature) = line.strip_prefix(BEFORE_SIGNATURE)?.split_once(' ')?;
            Some((name, BASE64_STANDARD.decode(signature).ok()?))
        };
        let lines = rest.strip_prefix('\n')?.split_terminator('\n');
        Some(Self { text, signatures: lines.map(signature).collect::<Option<_>>()? })
    }

    /// Signatures by other keys, such as a witness adds, count neither for nor against it.
    pub(super) fn check(&self, keys: &[PublicKey]) -> Result<(), &'static str> {
        let mut verdict = Err("it is signed by another key");
        for key in keys {
            let named = self.signatures.iter().filter(|(name, _)| *name == key.name);
            for signature in named.filter_map(|(_, bytes)| bytes.strip_prefix(key.id().as_slice()))
            {
                let public = UnparsedPublicKey::new(&ED25519, &key.bytes);
                let verified = public.verify(self.text.as_bytes(), signature);
                verified.map_err(|_| "it was changed after it was signed")?;
                verdict = Ok(());
            }
        }
        verdict
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_log_checkpoint_passes_only_with_the_text_that_was_signed() {
        let secret = SigningKey::written("made.up", &[7; 32]).unwrap();
        let key = SigningKey::parse(&secret).unwrap();
        let signed = "title\n\n7\n";
        let seeds = [key.sign(signed), key.public.to_string(), secret];
        let keys = [key.public];
        fuzz::texts(&seeds, 1000, |text| {
            if let Some(note) = Note::parse(text) {
                assert!(note.check(&keys).is_err() || note.text == signed);
            }
            if let Some(public) = PublicKey::parse(text) {
                assert_eq!(public.to_string(), text.trim());
            }
            assert!(SigningKey::parse(text).is_none() || text.starts_with(SECRET));
        });
    }
}
