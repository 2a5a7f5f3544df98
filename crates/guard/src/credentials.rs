//! Recognising keys and tokens in text.

use std::sync::LazyLock;

use regex::{Captures, Regex};

pub const MASK: &str = "[redacted]";

/// Formats that say what they are.
const FORMATS: [&str; 18] = [
    // The header alone is a harmless constant in every TLS library.
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])+[A-Za-z0-9+/]{4}(?u:[\s\S]*?)(?:-----END [A-Z0-9 ]*-----|\z)",
    r"PuTTY-User-Key-File-\d: (?:ssh|ecdsa)-(?u:[\s\S]*)",
    r"PRIVATE\+KEY\+[!-*,-~]+\+[0-9a-f]{8}\+[A-Za-z0-9+/]{44}",
    r"AGE-SECRET-KEY-1[0-9A-Z]{20,}",
    r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    r#"(?i:aws_secret_access_key)["']?\s*[=:]\s*["']?[A-Za-z0-9+/]{16,}"#,
    r"\bgh[pousr]_[A-Za-z0-9]{30,}",
    r"\bgithub_pat_\w{30,}",
    r"\bglpat-[\w-]{20,}",
    r"\bxox[abeprs]-[A-Za-z0-9-]{20,}",
    r"\bsk-(?:ant-|proj-)[\w-]{20,}|\bsk-[A-Za-z0-9]{32,}",
    r"\b[rs]k_live_[A-Za-z0-9]{20,}",
    r"\bAIza[\w-]{35}",
    r"\b(?:npm|hf)_[A-Za-z0-9]{34,}",
    r"\bpypi-AgE[\w-]{40,}",
    r"\bggt_[\w-]{20,}",
    r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
    r"\bBearer [\w.~+/-]{24,}",
];

/// A value that only its label gives away. Spaces around `=` would also catch decompiled code.
const LABELLED: &str = r#"(?P<label>(?i:password|passwd|secret|token|api[_-]?key)\w{0,24}=["']?|://[\w.-]+:)(?P<value>[\w+/.~!^*-][!#-&(-?A-~]{3,})"#;

/// The same in JSON, YAML or TOML. Only for judging a file, which is never decompiled code.
const CONFIGURED: &str = r#"(?i:password|passwd|secret|token|(?:api|secret)[_-]?key)["']?[ \t]*[:=][ \t]*["']?(?P<value>[\w+/=-]+)"#;

struct Patterns {
    formats: Regex,
    labelled: Regex,
    configured: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    #[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use them")]
    let compile = |pattern: &str| Regex::new(&format!("(?-u){pattern}")).expect("a valid regex");
    Patterns {
        formats: compile(&FORMATS.join("|")),
        labelled: compile(LABELLED),
        configured: compile(CONFIGURED),
    }
});

/// The labelled value, unless it is the port in a URL such as `http://host:8080/x`.
fn secret<'a>(found: &Captures<'a>, text: &str) -> Option<&'a str> {
    let value = found.name("value")?;
    let is_url = found.name("label")?.as_str().starts_with("://");
    let has_host_after = text.get(value.end()..)?.starts_with('@') && !value.as_str().contains('/');
    (!is_url || has_host_after).then_some(value.as_str())
}

/// Whether `text` holds a real credential. A placeholder such as `TOKEN=changeme` is none.
pub fn are_in(text: &str) -> bool {
    let is_random = |value: &str| value.len() >= 16 && value.contains(|c: char| c.is_ascii_digit());
    let mut labelled = PATTERNS.labelled.captures_iter(text);
    let mut configured = PATTERNS.configured.captures_iter(text);
    PATTERNS.formats.is_match(text)
        || configured.any(|found| found.name("value").is_some_and(|v| is_random(v.as_str())))
        || labelled.any(|found| secret(&found, text).is_some_and(is_random))
}

/// Whether an argument of this name holds a credential, whatever its value looks like.
pub fn is_label(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    ["password", "passwd", "secret", "token", "apikey", "authorization"]
        .iter()
        .any(|label| name.ends_with(label))
}

/// Replaces all that may be a credential with [`MASK`], and says whether there was any.
pub fn mask(text: &mut String) -> bool {
    // Names and addresses, most of what is ever masked, are too short or plain to hold one.
    if text.len() < 20 && !text.contains(['=', '@']) {
        return false;
    }
    let unformatted = PATTERNS.formats.replace_all(text, MASK);
    let masked = PATTERNS.labelled.replace_all(&unformatted, |found: &Captures<'_>| {
        let whole = found.get_match().as_str();
        match secret(found, &unformatted).and_then(|value| whole.strip_suffix(value)) {
            Some(label) => format!("{label}{MASK}"),
            None => whole.to_owned(),
        }
    });
    let changed = masked != text.as_str();
    if changed {
        *text = masked.into_owned();
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        let mut text = text.to_owned();
        mask(&mut text);
        text
    }

    #[test]
    fn credentials_are_found_and_masked() {
        let key = "-----BEGIN RSA PRIVATE KEY-----\nbWFkZSB1cA==\n-----END RSA PRIVATE KEY-----";
        for secret in
            [key, &key.replace('\n', "\\n"), "AKIA0000MADE0000UP00", &format!("ghp_{:036}", 0)]
        {
            assert!(are_in(secret), "{secret}");
            assert_eq!(masked(&format!("a {secret} b")), "a [redacted] b");
        }
        assert_eq!(masked("--password=hunter2 -v"), "--password=[redacted] -v");
        assert_eq!(masked("https://me:hunter2@host/x"), "https://me:[redacted]@host/x");
        assert!(are_in("DB_PASSWORD=made0up0made0up0made"));
    }

    #[test]
    fn their_innocent_neighbours_are_not() {
        for text in [
            "-----BEGIN RSA PRIVATE KEY-----",
            "-----BEGIN CERTIFICATE-----\nbWFkZSB1cA==\n-----END CERTIFICATE-----",
            "token = strtok(password_buffer,\" \");",
            "user=%s&password=%s",
            "http://localhost:8080/a/very/long/path/1",
            "task-0123456789012345678901234567890123456789",
        ] {
            assert!(!are_in(text), "{text}");
            assert_eq!(masked(text), text);
        }
        assert!(!are_in("API_KEY=put_your_own_key_here"));
    }

    #[test]
    fn fuzzed_content_is_changed_only_by_masks() {
        let seeds = ["a AKIA0000MADE0000UP00 b", "https://me:hunter2@host/x", "--token='made0up'"];
        fuzz::texts(&seeds, 5000, |text| {
            let masked = masked(text);
            assert!(masked == text || masked.contains(MASK));
            assert!(masked.split(MASK).all(|kept| text.contains(kept)));
            assert!(masked != text || !PATTERNS.formats.is_match(text));
        });
    }
}
