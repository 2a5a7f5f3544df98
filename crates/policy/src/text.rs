//! Keeping text from callers and binaries inert, and reading text as people save it.

use std::borrow::Cow;

/// Whether `c` shows as nothing, or changes how its neighbours show.
pub fn is_hidden(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}'
        | '\u{200b}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}'
        | '\u{3164}' | '\u{feff}' | '\u{ffa0}'
        | '\u{fff9}'..='\u{fffb}'
        | '\u{e0000}'..='\u{e0fff}')
}

/// One line of `text`, with control, direction and zero-width characters written as escapes.
pub fn visible(text: &str) -> Cow<'_, str> {
    escape(text, |c| c.is_control() || is_hidden(c))
}

/// Like [`visible`], but line feeds and tabs stay.
pub fn visible_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| (c.is_control() && c != '\n' && c != '\t') || is_hidden(c))
}

/// JSON text that means the same, with what a terminal would act on or hide written as `\uXXXX`.
pub fn inert_json(json: &str) -> Cow<'_, str> {
    let is_active = |c: char| (c.is_control() && c != '\n') || is_hidden(c);
    let escaped =
        |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|u| format!("\\u{u:04x}")).collect();
    let is_plain = json.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if !is_plain && json.contains(is_active) {
        json.chars().map(|c| if is_active(c) { escaped(c) } else { c.to_string() }).collect()
    } else {
        json.into()
    }
}

fn escape(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if needs_escape(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// A caller's input as an error message shows it: in backticks, visible, and of bounded length.
pub fn quoted(text: impl AsRef<str>) -> String {
    const MOST_CHARS: usize = 200;
    let text = text.as_ref();
    let shown = prefix(text, MOST_CHARS);
    format!("`{}{}`", visible(shown), if shown.len() < text.len() { "…" } else { "" })
}

/// The first `chars` characters of `text`.
pub fn prefix(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).and_then(|(end, _)| text.get(..end)).unwrap_or(text)
}

/// An empty string stands for an absent argument.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// Whether `text` may be an expression such as `main+4*8`, which only the engine can work out.
pub fn is_arithmetic(text: &str) -> bool {
    text.contains(|c| "+-*/%&|~($<>".contains(c))
}

/// The candidate that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = prefix(typed, 100).to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&typed, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// The text of a file as editors save it: UTF-8, or UTF-16 behind a byte order mark.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (!is_malformed).then(|| text.into_owned())
}

/// A file that a person wrote, with every line ending in a line feed. The error is for that person.
pub fn of_file(bytes: &[u8]) -> Result<String, String> {
    let with_line_feeds = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
    decode(bytes).map(|text| with_line_feeds(&text)).ok_or_else(|| {
        let sound = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let line = with_line_feeds(sound).split('\n').count();
        format!("it is not UTF-8 in line {line}; save it as UTF-8")
    })
}

/// Why TOML that was copied from a page or a chat does not parse, which the parser cannot tell.
pub fn pasting_slip(text: &str, error: &toml::de::Error) -> Option<String> {
    let (before, after) = text.split_at_checked(error.span()?.start)?;
    let line = before.rsplit('\n').next()?.to_owned() + after.split('\n').next()?;
    if line.trim_start().starts_with("```") {
        return Some("remove the lines of backticks, which are Markdown".into());
    }
    // These characters are at home in a string or a comment.
    let bare = line.split(['"', '\'', '#']).next()?;
    bare.chars().find_map(|c| match c {
        '“' | '”' | '„' | '‘' | '’' => {
            Some(format!("write straight quotes in place of `{c}`"))
        }
        _ if is_hidden(c) || (c.is_whitespace() && !c.is_ascii()) => {
            Some(format!("this line has the invisible character U+{:04X}; type it again", c as u32))
        }
        _ => None,
    })
}

/// The parser's message, with the [`pasting_slip`] if there is one.
pub fn toml_fault(text: &str, error: &toml::de::Error) -> String {
    let help = pasting_slip(text, error).map(|help| format!("help: {help}"));
    format!("{error}{}", help.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_could_disguise_text_and_nothing_else() {
        assert_eq!(visible("a\u{202e}b\x1b[2J\n"), "a\\u{202e}b\\u{1b}[2J\\n");
        assert_eq!(visible_lines("a\n\tb\r"), "a\n\tb\\r");
        assert_eq!(visible("пример \"é\" C:\\x"), "пример \"é\" C:\\x");
    }

    #[test]
    fn inert_json_keeps_its_meaning() {
        let value = serde_json::json!("a\u{9b}\u{202e}\u{e0041}é");
        let inert = inert_json(&value.to_string()).into_owned();
        assert_eq!(inert, r#""a\u009b\u202e\udb40\udc41é""#);
        assert_eq!(serde_json::from_str::<serde_json::Value>(&inert).unwrap(), value);
    }

    #[test]
    fn decodes_what_windows_editors_write() {
        assert_eq!(decode(b"\xef\xbb\xbfa").as_deref(), Some("a"));
        assert_eq!(decode(b"\xff\xfea\0").as_deref(), Some("a"));
        assert_eq!(decode(b"\xfe\xff\0a").as_deref(), Some("a"));
        assert_eq!(decode(b"\xff\xfea"), None);
        assert_eq!(decode(b"caf\xe9"), None);
    }

    #[test]
    fn a_slip_is_named_only_where_it_is_the_cause() {
        let slip = |text: &str| pasting_slip(text, &text.parse::<toml::Table>().unwrap_err());
        assert!(slip("a = 1\n\u{a0}\u{a0}b = 2").unwrap().contains("U+00A0"));
        assert!(slip("a\u{200b} = 1").unwrap().contains("U+200B"));
        assert_eq!(slip("a = '“x”\u{a0}' b"), None);
        assert_eq!(slip("# ```\u{a0}\na = b # it’s"), None);
    }
}
