//! Keeping text from callers and binaries inert.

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
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>();
        text.ok().filter(|_| rest.is_empty())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    }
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
}
