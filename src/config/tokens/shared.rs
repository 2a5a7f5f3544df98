//! `GHMCP_API_KEY`, from the environment or a `.env` file.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs, io};

use policy::text;
use policy::text::quoted;
use regex::Regex;

use crate::config::settings::Settings;

/// The name of whoever sends `GHMCP_API_KEY`.
pub const SHARED: &str = "shared";
const VARIABLE: &str = "GHMCP_API_KEY";
const FILE: &str = ".env";
const MIN_CHARS: usize = 16;
/// A line that sets the key, which is the one group that takes part. It is taken literally:
/// libraries for `.env` would expand a `$` in it, and so quietly serve with a shorter key.
const ASSIGNMENT: &str = r#"(?x) ^ \s* (?: export \x20 \s* )? GHMCP_API_KEY \s* = (?:
    \s* (?: "([^"]*)" | '([^']*)' | “([^”]*)” | ‘([^’]*)’ ) \s* \# .*  # some editors curl quotes
  | \s* (?: "(.*)"    | '(.*)'    | “(.*)”    | ‘(.*)’    ) \s*
  | (.*?) (?: [\x20\t] \# .* )?  # as in a shell, a comment needs a space before it
) $"#;
static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(ASSIGNMENT).ok());

pub(super) fn key(settings: &Settings) -> Result<Option<String>, String> {
    let set = env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().trim().to_owned();
    let key = if set.is_empty() { from_file(settings)? } else { Some(set) };
    if key.as_ref().is_some_and(|key| key.chars().count() < MIN_CHARS) {
        return Err(format!("{VARIABLE} must have at least {MIN_CHARS} characters"));
    }
    Ok(key)
}

/// The `.env` that holds a key, whether or not this process serves with it.
pub fn key_file(settings: &Settings) -> Option<PathBuf> {
    let file = settings.working_dir.join(FILE);
    // Password managers put a pipe there, and reading one would wait.
    (file.is_file() && assigned_in(&fs::read(&file).ok()?).is_some()).then_some(file)
}

fn from_file(settings: &Settings) -> Result<Option<String>, String> {
    let file = settings.working_dir.join(FILE);
    let name = quoted(file.to_string_lossy());
    let key = match fs::read(&file) {
        Ok(bytes) => assigned_in(&bytes),
        // Python's virtual environments are often folders of this name.
        Err(error) if error.kind() == io::ErrorKind::NotFound || file.is_dir() => None,
        Err(error) => return Err(format!("could not read {name}: {error}")),
    };
    Ok(key.inspect(|_| tracing::info!("whoever can read {name} can call as `{SHARED}`")))
}

fn assigned_in(file: &[u8]) -> Option<String> {
    // A comment in some old encoding must not hide the key.
    let text = text::decode(file).unwrap_or_else(|| String::from_utf8_lossy(file).into_owned());
    let groups = text.split(['\r', '\n']).find_map(|line| PATTERN.as_ref()?.captures(line))?;
    let key = groups.iter().skip(1).flatten().next()?.as_str().trim();
    (!key.is_empty()).then(|| key.to_owned())
}

#[cfg(test)]
mod tests {
    use super::assigned_in;

    #[test]
    fn finds_the_key_however_the_file_was_saved() {
        let utf16: Vec<u8> =
            "\u{feff}GHMCP_API_KEY=k=1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in [
            b"GHMCP_API_KEY=k=1".as_slice(),
            b"\xef\xbb\xbfGHMCP_API_KEY=\"k=1\"\r\n",
            b"A=b\rGHMCP_API_KEY='k=1'\r",
            b"# caf\xe9\n  export GHMCP_API_KEY = k=1 \nGHMCP_API_KEY=second\n",
            b"GHMCP_API_KEY=k=1 # for the team",
            b"GHMCP_API_KEY=\"k=1\"\t# the \"new\" one",
            "GHMCP_API_KEY=“k=1”".as_bytes(),
            &utf16,
        ] {
            assert_eq!(assigned_in(file).as_deref(), Some("k=1"), "{}", file.escape_ascii());
        }
    }

    #[test]
    fn a_fuzzed_shell_file_yields_at_most_a_part_of_one_line() {
        let seed = "# note\nA=b\nexport GHMCP_API_KEY = \"made-up-key\" # why\n";
        fuzz::mutations(&[seed], 20_000, |file| {
            if let Some(key) = assigned_in(file) {
                assert!(!key.is_empty() && !key.contains(['\n', '\r']));
                let text = policy::text::decode(file);
                assert!(
                    text.unwrap_or_else(|| String::from_utf8_lossy(file).into()).contains(&key)
                );
            }
        });
    }

    #[test]
    fn a_hash_sign_can_be_part_of_the_key() {
        assert_eq!(assigned_in(b"GHMCP_API_KEY=#k#1").as_deref(), Some("#k#1"));
        assert_eq!(assigned_in(b"GHMCP_API_KEY='k #1'").as_deref(), Some("k #1"));
    }

    #[test]
    fn nothing_in_the_key_is_expanded() {
        assert_eq!(assigned_in(br"GHMCP_API_KEY=k$HOME\n 'a").as_deref(), Some(r"k$HOME\n 'a"));
        assert_eq!(assigned_in(br#"GHMCP_API_KEY="k$1"2""#).as_deref(), Some("k$1\"2"));
    }

    #[test]
    fn takes_nothing_else_for_the_key() {
        for file in [
            "# GHMCP_API_KEY=k",
            "OLD_GHMCP_API_KEY=k",
            "GHMCP_API_KEY=\"\"",
            "GHMCP_API_KEY= # to do",
        ] {
            assert_eq!(assigned_in(file.as_bytes()), None, "{file}");
        }
    }
}
