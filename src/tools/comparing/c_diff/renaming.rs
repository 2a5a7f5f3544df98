//! Finding which name in the old C stands for which in the new.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;

use super::statements::{Statement, is_name};
use crate::tools::comparing::alignment::equal_runs;

/// Ghidra's names for variables, and for whatever it names after its address.
static MADE_UP: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let variable =
        r"[a-zA-Z]{0,5}(Var\d+|StackX?_[0-9a-f]+)|local_(res)?[0-9a-f]+(_\d+)?|param_\d+";
    let place =
        r"_?((thunk_)?FUN|DAT|LAB|PTR|SUB|UNK|[A-Z]*WORD|BYTE|FLOAT|DOUBLE|s|u)_\w*[0-9a-f]{4}";
    let other = r"(switchD|switchdataD)_[\w:]+|\w*(Ram|_r0x)[0-9a-f]{4,}|stack0x[0-9a-f]+";
    Regex::new(&format!("^({variable}|{place}|{other})$")).ok()
});

pub struct Code {
    pub c: String,
    /// Numbers in these ranges are addresses, and no constants.
    pub addresses: Vec<RangeInclusive<u64>>,
}

/// One side of the diff.
pub struct Text<'a> {
    code: &'a Code,
    pub statements: Vec<Statement<'a>>,
    variables: HashSet<&'a str>,
}

impl<'a> Text<'a> {
    pub fn new(code: &'a Code, statements: Vec<Statement<'a>>) -> Self {
        let head = Vec::from_iter(statements.iter().take(1).flat_map(Statement::words));
        let parameters = head.iter().zip(head.iter().skip(1));
        let parameters = parameters.filter(|(_, next)| [",", ")"].contains(next)).map(|it| *it.0);
        let variables = statements.iter().filter_map(|it| it.declares).chain(parameters).collect();
        Self { code, statements, variables }
    }

    /// Whether the token would differ in a build of the same source.
    pub fn is_made_up(&self, token: &str) -> bool {
        let number = token.strip_prefix("0x").and_then(|hex| u64::from_str_radix(hex, 16).ok());
        number.is_some_and(|it| self.code.addresses.iter().any(|range| range.contains(&it)))
            || MADE_UP.as_ref().is_some_and(|pattern| pattern.is_match(token))
    }

    /// The statements that do something, and the same with all names left out.
    fn outlines(&self) -> (Vec<&Statement<'a>>, Vec<Vec<&'a str>>) {
        let blank = |word| if is_name(word) || self.is_made_up(word) { "" } else { word };
        let doing = self.statements.iter().filter(|it| it.declares.is_none());
        doing.map(|it| (it, Vec::from_iter(it.words().map(blank)))).unzip()
    }
}

/// Names are paired by how often they stand in the same place of like statements. `functions` are
/// paired already, so that a call of another one stays a difference.
pub fn pairs<'a>(
    old: &Text<'a>,
    new: &Text<'a>,
    functions: &'a HashMap<String, String>,
) -> HashMap<&'a str, &'a str> {
    let ((before, old_outlines), (after, new_outlines)) = (old.outlines(), new.outlines());
    let mut votes = BTreeMap::<_, (usize, Reverse<usize>)>::new();
    let aligned = equal_runs(&old_outlines, &new_outlines).into_iter().flat_map(|(a, b)| a.zip(b));
    for (a, b) in aligned.filter_map(|(a, b)| before.get(a).zip(after.get(b))) {
        for words in a.words().zip(b.words()) {
            // Of pairs with as many votes, the one that came first is where the name got its value.
            let seen = votes.len();
            votes.entry(words).or_insert((0, Reverse(seen))).0 += 1;
        }
    }
    let may_pair = |a: &str, b: &str| match [a, b].map(|it| it.starts_with("param_")) {
        [true, true] => a == b,
        _ if old.variables.contains(a) || new.variables.contains(b) => {
            old.variables.contains(a) && new.variables.contains(b)
        }
        _ => old.is_made_up(a) || new.is_made_up(b) || a == b,
    };
    let mut votes = Vec::from_iter(votes.into_iter().filter(|((a, b), _)| may_pair(a, b)));
    votes.sort_by_key(|(_, strength)| Reverse(*strength));

    let mut pairs: HashMap<_, _> = functions.iter().map(|(a, b)| (&**a, &**b)).collect();
    let mut taken: HashSet<_> = pairs.values().copied().collect();
    for ((a, b), _) in votes {
        if !pairs.contains_key(a) && taken.insert(b) {
            pairs.insert(a, b);
        }
    }
    pairs
}
