//! One function's C, and what becomes of it when a symbol is renamed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The decompiler breaks lines at 10,000 characters. Of a statement that it has broken, some line
/// is longer than this.
const LONGEST_UNBROKEN_LINE: usize = 3000;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Decompiled {
    pub signature: String,
    pub c: String,
    /// How many of its tokens stand for each function and global.
    symbols: BTreeMap<String, usize>,
}

impl Decompiled {
    /// Whether it has `word`, be it in a comment or as a part of a name, such as `PTR_word`.
    pub fn mentions(&self, word: &str) -> bool {
        places(&self.c, word, |c| c.is_ascii_alphanumeric()).next().is_some()
    }

    /// What the decompiler would print after these renames. None if only it can tell.
    pub fn renamed(mut self, names: &BTreeMap<String, String>) -> Option<Self> {
        let mut names = Vec::from_iter(names.iter().filter(|(old, _)| self.mentions(old)));
        // The decompiler tells a global from a local of its name.
        let clashes =
            names.iter().any(|(_, new)| places(&self.c, new, is_in_word).next().is_some());
        if clashes || self.may_be_broken() {
            return None;
        }
        // `PTR_f` has to go before `f`.
        names.sort_by_key(|(old, _)| std::cmp::Reverse(old.len()));
        for (old, new) in names {
            let tokens = self.symbols.remove(old).unwrap_or(0);
            if places(&self.c, old, |c| c.is_ascii_alphanumeric()).count() != tokens {
                return None;
            }
            (self.c, self.signature) =
                (replace(&self.c, old, new), replace(&self.signature, old, new));
            if tokens > 0 {
                *self.symbols.entry(new.clone()).or_default() += tokens;
            }
        }
        (!self.may_be_broken()).then_some(self)
    }

    fn may_be_broken(&self) -> bool {
        self.c.len() > LONGEST_UNBROKEN_LINE
            && self.c.lines().any(|line| line.len() > LONGEST_UNBROKEN_LINE)
    }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Where `text` has `word` with no character that `joins` on either side.
fn places(text: &str, word: &str, joins: fn(char) -> bool) -> impl Iterator<Item = usize> {
    memchr::memmem::find_iter(text.as_bytes(), word).filter(move |at| {
        let (before, after) = (text.get(..*at), text.get(at + word.len()..));
        before
            .zip(after)
            .is_some_and(|(before, after)| !before.ends_with(joins) && !after.starts_with(joins))
    })
}

fn replace(text: &str, old: &str, new: &str) -> String {
    let (mut replaced, mut from) = (String::with_capacity(text.len()), 0);
    for at in places(text, old, is_in_word) {
        replaced.extend([text.get(from..at).unwrap_or_default(), new]);
        from = at + old.len();
    }
    replaced + text.get(from..).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A token that stands for a symbol is marked with `@`.
    fn code(marked: &str) -> Decompiled {
        let mut symbols = BTreeMap::new();
        for token in marked.split('@').skip(1).filter_map(|it| it.split(|c| !is_in_word(c)).next())
        {
            *symbols.entry(token.to_owned()).or_default() += 1;
        }
        let c = marked.replace('@', "");
        Decompiled { signature: c.lines().next().unwrap().to_owned(), c, symbols }
    }

    #[test]
    fn a_rename_replaces_tokens_and_leaves_all_else_to_the_decompiler() {
        let names = [("f", "g"), ("PTR_f_10", "PTR_g_10"), ("thunk_f", "g")];
        let names = BTreeMap::from(names.map(|(old, new)| (old.to_owned(), new.to_owned())));
        let long = format!("@f({});", "1,".repeat(1500));
        let cases = [
            ("@f()\n{ if (@f(buf)) @ff(); }", Some("@g()\n{ if (@g(buf)) @ff(); }")),
            ("(*@PTR_f_10)(@f);", Some("(*@PTR_g_10)(@g);")),
            ("@f(@thunk_f, @f);", Some("@g(@g, @g);")),
            ("@f(g_1);", Some("@g(g_1);")),
            ("@f(g);", None),
            ("@f(\"f\");", None),
            ("/* f */ @h();", None),
            ("@f(it->f);", None),
            ("@_f = 1;", None),
            (&long, None),
        ];
        for (before, after) in cases {
            assert_eq!(code(before).renamed(&names), after.map(code), "{before}");
        }
    }
}
