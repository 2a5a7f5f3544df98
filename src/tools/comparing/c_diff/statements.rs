//! Decompiled C as a list of statements, free of comments and of how its lines were broken.

use std::sync::LazyLock;

use regex::Regex;

/// A comment, a string, a character, a name or number, white space, or any other sign.
static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?s)/\*.*?\*/|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\w+(?:::~?\w+)*|\s+|."#).ok()
});

pub struct Statement<'a> {
    /// Where it starts, from 1.
    pub line: usize,
    pub indent: usize,
    /// Each with whether white space comes before it.
    pub tokens: Vec<(bool, &'a str)>,
    /// The local variable that it declares.
    pub declares: Option<&'a str>,
}

impl<'a> Statement<'a> {
    pub fn words(&self) -> impl Iterator<Item = &'a str> {
        self.tokens.iter().map(|(_, token)| *token)
    }

    /// The last name before any `[` or parameters, as in `char *name [8];` and `int (*name)(int);`.
    fn declared(&self) -> Option<&'a str> {
        self.words().take_while(|word| !["[", ")"].contains(word)).filter(|it| is_name(it)).last()
    }

    fn is_declaration(&self) -> bool {
        let mut words = self.words();
        let is_type = |it| is_name(it) && !["return", "goto", "do", "if", "while"].contains(&it);
        words.next().is_some_and(is_type)
            && self.tokens.get(1).is_some_and(|(is_apart, _)| *is_apart)
            && words.all(|word| word != "=" && word != "{")
    }
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

pub fn statements(c: &str) -> Vec<Statement<'_>> {
    let (mut all, mut open) = (Vec::new(), None::<Statement>);
    let (mut line, mut space) = (1, "");
    for token in TOKEN.iter().flat_map(|pattern| pattern.find_iter(c)).map(|it| it.as_str()) {
        if token.trim().is_empty() {
            let ends =
                |it: &mut Statement| matches!(it.words().last(), Some(";" | "{" | "}" | ":"));
            all.extend(open.take_if(|it| token.contains('\n') && ends(it)));
            space = token;
        } else if !token.starts_with("/*") {
            let indent = space.rsplit('\n').next().map_or(0, str::len);
            let new = || Statement { line, indent, tokens: Vec::new(), declares: None };
            open.get_or_insert_with(new).tokens.push((!space.is_empty(), token));
            space = "";
        }
        line += token.matches('\n').count();
    }
    all.extend(open);
    for statement in all.iter_mut().skip(1).take_while(|it| it.is_declaration()) {
        statement.declares = statement.declared();
    }
    all
}
