//! Python's patterns in the syntax of `fancy_regex`. Where the two differ, as in `\<`, `[[]` and
//! `$`, the same text would match something else. So every literal is written out by its number.

use std::str::Chars;

/// The flags of `re`, each with its letter.
const FLAGS: [(char, i64); 5] = [('i', 2), ('m', 8), ('s', 16), ('x', VERBOSE), ('a', ASCII)];
const VERBOSE: i64 = 64;
const ASCII: i64 = 256;

const WORD: &str = "[0-9A-Za-z_]";

pub(super) struct Translated {
    /// One group, which captures nothing.
    pub(super) source: String,
    /// Groups lose their names, since a pattern that has any could not refer to numbers.
    pub(super) names: Vec<(String, usize)>,
}

/// Bytes above ASCII become characters for private use, which are no letters and have no case.
pub(super) fn as_char(byte: u8) -> char {
    let private = char::from_u32(0xe000 + u32::from(byte)).filter(|_| !byte.is_ascii());
    private.unwrap_or(byte.into())
}

pub(super) fn translate(pattern: &str, flags: i64, is_bytes: bool) -> Result<Translated, String> {
    let mut reader =
        Reader { rest: pattern.chars(), flags, is_bytes, groups: 0, names: Vec::new() };
    let (mut body, mut open) = (String::new(), 0);
    while let Some(next) = reader.rest.next() {
        let piece = reader.piece(next)?;
        // A stray `)` would close the group that is put around it all.
        open = (open + piece.matches('(').count())
            .checked_sub(piece.matches(')').count())
            .ok_or("unbalanced parenthesis")?;
        body += &piece;
    }
    let passed_on = FLAGS.iter().take(3).filter(|(_, bit)| reader.flags & bit != 0);
    let letters: String = passed_on.map(|(letter, _)| letter).collect();
    Ok(Translated { source: format!("(?{letters}:{body})"), names: reader.names })
}

struct Reader<'a> {
    rest: Chars<'a>,
    flags: i64,
    is_bytes: bool,
    groups: usize,
    names: Vec<(String, usize)>,
}

enum Atom {
    Literal(char),
    Other(String),
}

impl Atom {
    fn text(self) -> String {
        match self {
            Self::Literal(plain) if plain.is_ascii_alphanumeric() => plain.into(),
            Self::Literal(other) => format!(r"\x{{{:x}}}", u32::from(other)),
            Self::Other(text) => text,
        }
    }
}

impl<'a> Reader<'a> {
    fn piece(&mut self, next: char) -> Result<String, String> {
        let is_verbose = self.flags & VERBOSE != 0;
        Ok(match next {
            '\\' => self.escape(false)?.text(),
            '[' => self.class()?,
            '(' => self.group()?,
            '{' => self.repetition().unwrap_or_else(|| Atom::Literal('{').text()),
            '$' => r"(?:$|(?=\n\z))".to_owned(),
            '.' | '^' | '*' | '+' | '?' | '|' | ')' => next.into(),
            '#' if is_verbose => {
                self.rest.find(|&c| c == '\n');
                String::new()
            }
            space if is_verbose && space.is_ascii_whitespace() => String::new(),
            literal => Atom::Literal(literal).text(),
        })
    }

    fn skip(&mut self, start: &str) -> bool {
        self.rest.as_str().strip_prefix(start).map(|rest| self.rest = rest.chars()).is_some()
    }

    fn up_to(&mut self, end: char) -> Result<&'a str, String> {
        let (text, rest) = self.rest.as_str().split_once(end).ok_or(format!("missing {end}"))?;
        self.rest = rest.chars();
        Ok(text)
    }

    fn repetition(&mut self) -> Option<String> {
        let text = self.rest.as_str();
        let (counts, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != ',')?);
        if counts.is_empty() || counts.matches(',').count() > 1 {
            return None;
        }
        self.rest = rest.strip_prefix('}')?.chars();
        Some(format!("{{{}{counts}}}", if counts.starts_with(',') { "0" } else { "" }))
    }

    fn group(&mut self) -> Result<String, String> {
        if self.skip("?#") {
            return self.up_to(')').map(|_| String::new());
        } else if self.skip("?P=") {
            let name = self.up_to(')')?;
            let known = self.names.iter().find(|(known, _)| known == name);
            let (_, number) = known.ok_or(format!("unknown group name '{name}'"))?;
            return Ok(format!(r"(?:\{number})"));
        } else if self.skip("?P<") {
            let name = self.up_to('>')?.to_owned();
            self.names.push((name, self.groups + 1));
        } else if self.skip("?") {
            return self.extension();
        }
        self.groups += 1;
        Ok("(".to_owned())
    }

    fn extension(&mut self) -> Result<String, String> {
        if let Some(kind) = [":", "=", "!", "<=", "<!", ">"].into_iter().find(|k| self.skip(k)) {
            return Ok(format!("(?{kind}"));
        }
        let letters: String = self.rest.clone().take_while(|c| "aimsux-".contains(*c)).collect();
        if !letters.contains('-') && self.skip(&format!("{letters})")) {
            let set = FLAGS.iter().filter(|(letter, _)| letters.contains(*letter));
            self.flags = set.fold(self.flags, |flags, (_, bit)| flags | bit);
            Ok(String::new())
        } else if !letters.contains(['a', 'u', 'x']) && self.skip(&format!("{letters}:")) {
            Ok(format!("(?{letters}:"))
        } else {
            Err(format!("unknown extension ?{:.3}", self.rest.as_str()))
        }
    }

    fn class(&mut self) -> Result<String, String> {
        let start = if self.skip("^") { "[^" } else { "[" };
        let mut members = String::new();
        while members.is_empty() || !self.skip("]") {
            let first = self.member()?;
            let is_range = !self.rest.as_str().starts_with("-]") && self.skip("-");
            members += &match (first, is_range.then(|| self.member()).transpose()?) {
                (only, None) => only.text(),
                (first @ Atom::Literal(_), Some(last @ Atom::Literal(_))) => {
                    format!("{}-{}", first.text(), last.text())
                }
                _ => return Err("bad character range".to_owned()),
            };
        }
        Ok(format!("{start}{members}]"))
    }

    fn member(&mut self) -> Result<Atom, String> {
        match self.rest.next().ok_or("unterminated character set")? {
            '\\' => self.escape(true),
            literal => Ok(Atom::Literal(literal)),
        }
    }

    fn escape(&mut self, is_in_class: bool) -> Result<Atom, String> {
        let is_ascii = self.flags & ASCII != 0;
        let octal: String = self.rest.clone().take(3).take_while(|c| c.is_digit(8)).collect();
        if octal.starts_with('0') || octal.len() == 3 || is_in_class && !octal.is_empty() {
            return self.numbered(octal.len(), 8);
        }
        let other = |text: &str| Atom::Other(text.to_owned());
        Ok(match self.rest.next().ok_or("bad escape (end of pattern)")? {
            'x' => self.numbered(2, 16)?,
            'u' if !self.is_bytes => self.numbered(4, 16)?,
            'U' if !self.is_bytes => self.numbered(8, 16)?,
            'a' => Atom::Literal('\x07'),
            'b' if is_in_class => Atom::Literal('\x08'),
            'f' => Atom::Literal('\x0c'),
            'n' => Atom::Literal('\n'),
            'r' => Atom::Literal('\r'),
            't' => Atom::Literal('\t'),
            'v' => Atom::Literal('\x0b'),
            'd' if is_ascii => other("[0-9]"),
            'D' if is_ascii => other("[^0-9]"),
            's' if is_ascii => other(r"[\t-\r ]"),
            'S' if is_ascii => other(r"[^\t-\r ]"),
            'w' if is_ascii => other(WORD),
            'W' if is_ascii => other(&format!("[^{WORD}]")),
            'b' if is_ascii => other(&format!("(?:(?<={WORD})(?!{WORD})|(?<!{WORD})(?={WORD}))")),
            'B' if is_ascii => other(&format!("(?:(?<={WORD})(?={WORD})|(?<!{WORD})(?!{WORD}))")),
            same @ ('A' | 'b' | 'B' | 'd' | 'D' | 's' | 'S' | 'w' | 'W') => {
                Atom::Other(format!(r"\{same}"))
            }
            'Z' | 'z' => other(r"\z"),
            first @ '1'..='9' => {
                let second: String =
                    self.rest.clone().take(1).filter(char::is_ascii_digit).collect();
                self.skip(&second);
                Atom::Other(format!(r"(?:\{first}{second})"))
            }
            letter if letter.is_ascii_alphabetic() => return Err(format!(r"bad escape \{letter}")),
            literal => Atom::Literal(literal),
        })
    }

    fn numbered(&mut self, digits: usize, radix: u32) -> Result<Atom, String> {
        let text: String = self.rest.by_ref().take(digits).collect();
        let is_whole = text.len() == digits && text.chars().all(|digit| digit.is_digit(radix));
        let number = u32::from_str_radix(&text, radix).ok().filter(|_| is_whole);
        let literal = match self.is_bytes {
            true => number.and_then(|number| u8::try_from(number).ok()).map(as_char),
            false => number.and_then(char::from_u32),
        };
        literal.map(Atom::Literal).ok_or(format!("bad escape before {text}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_cannot_close_the_group_around_it() {
        assert!(translate("a)|(b", 0, false).is_err());
        assert!(translate(r"(a)\)[)]", 0, false).is_ok());
    }

    #[test]
    fn fuzzed_python_patterns_are_refused_or_spelled_in_plain_signs() {
        let seeds = [r"(?i)(?P<a>[^\]a-f\d-]{,3})(?P=a)\1$", r"(?xa) \b\x41\101(?<!é)(?#c)+? # d"];
        fuzz::texts(&seeds, 20_000, |pattern| {
            for is_bytes in [false, true] {
                if let Ok(Translated { source, names }) = translate(pattern, 0, is_bytes) {
                    assert!(source.bytes().all(|byte| matches!(byte, b' '..=b'~')), "{source}");
                    assert!(names.is_sorted_by(|a, b| a.1 < b.1));
                }
            }
            let escaped: String =
                pattern.chars().map(|c| format!(r"\U{:08x}", u32::from(c))).collect();
            let literal: String = pattern.chars().map(|c| Atom::Literal(c).text()).collect();
            assert_eq!(translate(&escaped, 0, false).unwrap().source, format!("(?:{literal})"));
        });
    }
}
