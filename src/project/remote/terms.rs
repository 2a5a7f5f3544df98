//! What a program has to hold for a search to find something in it. The database keeps these terms
//! for each analysis, so that a search looks only into the indexes that may have a match.

use std::collections::{BTreeSet, HashSet};

use regex_syntax::hir::{Hir, HirKind};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::product::Answers;
use crate::fleet::{Sieve, Term};
use crate::project::decompiled::Decompiled;
use crate::project::ranking;
use crate::project::tables::SymbolEntry;

const CODE: &str = "code";
const NAME: &str = "name";
const LIKENESS: &str = "likeness";
/// Each run of so many letters in a word is a term.
const RUNS: [usize; 2] = [4, 3];
const MOST_ALTERNATIVES: usize = 32;
/// Two functions share a band if they agree in all its samples.
const BANDS: u64 = 16;
const SAMPLES_PER_BAND: u64 = 3;
const MOST_STRINGS: usize = 16;

pub enum Sought<'a> {
    Anything,
    /// A regex in the C.
    Code(&'a str),
    /// Any of these words in the C.
    Words(&'a str),
    Symbols {
        kind: &'a str,
        pattern: &'a str,
    },
    /// Any of these exact names.
    Names(&'a [String]),
    /// A function like this. It is the only search that the sieve can make miss something.
    Like(Traits),
}

/// Of a function's fingerprint.
#[derive(Deserialize)]
pub struct Traits {
    pub shapes: Vec<u32>,
    pub constants: Vec<i64>,
    pub strings: Vec<String>,
    pub imports: Vec<String>,
}

/// Lists of terms. A match needs all of one list, so an empty one needs nothing.
type Needs = Vec<Vec<Term>>;

impl Sought<'_> {
    /// How many remote programs are searched for a similar function.
    pub const MOST_ALIKE: u16 = 20;

    /// None if any program may have it.
    pub fn sieve(&self) -> Option<Sieve> {
        let of_pattern = |kind, pattern| Some(needs(kind, &regex_syntax::parse(pattern).ok()?));
        let needs: Needs = match self {
            Self::Anything => return None,
            Self::Like(traits) => return Some(Sieve::Best(Self::MOST_ALIKE, traits.terms())),
            Self::Code(pattern) => of_pattern(CODE, pattern)?,
            Self::Symbols { kind, pattern } => of_pattern(kind, pattern)?,
            Self::Words(words) => ranking::terms(words).map(|word| runs_in(CODE, &word)).collect(),
            Self::Names(names) => names.iter().map(|name| vec![term(NAME, name)]).collect(),
        };
        let rules_out_some = needs.iter().all(|terms| !terms.is_empty());
        rules_out_some.then_some(Sieve::AnyOf(needs))
    }
}

fn needs(kind: &str, pattern: &Hir) -> Needs {
    let nothing = || vec![Vec::new()];
    match pattern.kind() {
        HirKind::Literal(literal) => vec![runs_in(kind, &String::from_utf8_lossy(&literal.0))],
        HirKind::Capture(group) => needs(kind, &group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => needs(kind, &repeated.sub),
        HirKind::Alternation(choices) => {
            let all = Vec::from_iter(choices.iter().flat_map(|choice| needs(kind, choice)));
            if all.len() <= MOST_ALTERNATIVES { all } else { nothing() }
        }
        HirKind::Concat(parts) => parts.iter().fold(nothing(), |so_far, part| {
            let next = needs(kind, part);
            if so_far.len() * next.len() > MOST_ALTERNATIVES {
                return so_far;
            }
            so_far.iter().flat_map(|a| next.iter().map(move |b| [&a[..], b].concat())).collect()
        }),
        _ => nothing(),
    }
}

/// A regex that is blind to case takes `ſ` for `s`, which lowering leaves as it is.
fn folded(text: &str) -> String {
    text.to_lowercase().replace('ſ', "s")
}

fn words(folded: &str) -> impl Iterator<Item = &[u8]> {
    folded.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
}

/// The terms of any text that has `part` in it.
fn runs_in(kind: &str, part: &str) -> Vec<Term> {
    let of_word = |word: &[u8]| {
        let length = RUNS.into_iter().find(|length| *length <= word.len())?;
        Some(Vec::from_iter(word.windows(length).map(|run| term(kind, run))))
    };
    words(&folded(part)).filter_map(of_word).flatten().collect()
}

fn add_text(terms: &mut BTreeSet<Term>, kind: &str, text: &str) {
    for word in HashSet::<_>::from_iter(words(&folded(text))) {
        terms.extend(RUNS.iter().flat_map(|length| word.windows(*length)).map(|it| term(kind, it)));
    }
}

/// Terms are stored, so this and all that leads to it must stay as it is.
fn term(kind: &str, content: impl AsRef<[u8]>) -> Term {
    crc32fast::hash(&[kind.as_bytes(), b":", content.as_ref()].concat()).cast_signed()
}

impl Traits {
    /// Its first strings, and MinHash bands of all that it holds.
    fn terms(&self) -> Vec<Term> {
        let runs = self.shapes.windows(self.shapes.len().clamp(1, 3));
        let runs = runs
            .map(|run| term("shapes", Vec::from_iter(run.iter().flat_map(|it| it.to_le_bytes()))));
        let numbers = self.constants.iter().map(|number| term("number", number.to_le_bytes()));
        let texts = self.strings.iter().chain(&self.imports).map(|text| term("text", text));
        let features = Vec::from_iter(runs.chain(numbers).chain(texts));
        let sample = |seed| features.iter().map(|it| shuffled(*it, seed)).min().unwrap_or(seed);
        let band = |nth: u64| {
            let seeds = nth * SAMPLES_PER_BAND..(nth + 1) * SAMPLES_PER_BAND;
            term(LIKENESS, Vec::from_iter(seeds.map(sample).flat_map(u64::to_le_bytes)))
        };
        let strings = self.strings.iter().take(MOST_STRINGS).map(|text| term(LIKENESS, text));
        (0..BANDS).map(band).chain(strings).collect()
    }
}

/// Each seed puts the features in another order.
fn shuffled(feature: Term, seed: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = (u64::from(feature.cast_unsigned()) | seed << 32).wrapping_mul(ODD);
    (mixed ^ mixed >> 32).wrapping_mul(ODD)
}

/// Those of a whole index.
pub fn terms_of(answers: &Answers) -> serde_json::Result<Vec<Term>> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }

    #[derive(Deserialize)]
    struct OfKind {
        kind: String,
    }

    fn rows<Row: DeserializeOwned>(json: &str) -> serde_json::Result<Vec<Row>> {
        serde_json::from_str(json).map(|(IgnoredAny, rows)| rows)
    }

    let (mut terms, mut c) = (BTreeSet::new(), String::new());
    for (question, answer) in answers {
        let json = answer.get();
        match question.split_once(' ').unwrap_or_default() {
            ("c", _) => c.extend(serde_json::from_str::<Option<Decompiled>>(json)?.map(|it| it.c)),
            ("symbols", args) => {
                let OfKind { kind } = serde_json::from_str(args)?;
                let symbols = rows::<SymbolEntry>(json)?.into_iter();
                let names = symbols.flat_map(|it| [it.namespace.unwrap_or_default(), it.name]);
                add_text(&mut terms, &kind, &Vec::from_iter(names).join(" "));
            }
            ("all_symbol_roles", _) => {
                terms.extend(rows::<Named>(json)?.iter().map(|it| term(NAME, &it.name)));
            }
            ("fingerprints", _) => {
                terms.extend(rows::<Traits>(json)?.iter().flat_map(Traits::terms))
            }
            _ => {}
        }
    }
    add_text(&mut terms, CODE, &c);
    Ok(terms.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use regex::RegexBuilder;

    use super::*;

    fn keeps(pattern: &str, text: &str) -> bool {
        let mut held = BTreeSet::new();
        add_text(&mut held, CODE, text);
        let Some(Sieve::AnyOf(lists)) = Sought::Code(pattern).sieve() else { return true };
        lists.iter().any(|terms| terms.iter().all(|term| held.contains(term)))
    }

    #[test]
    fn a_text_without_the_words_of_a_pattern_is_ruled_out() {
        let text = "iVar1 = StrCpy(local_48,\"Pa\u{17f}s \u{212a}ey\");";
        for pattern in [r"strcpy\(", "system|trcp", "pass key", "(memcpy)?local", "gets|.", "if"] {
            assert!(keeps(pattern, text), "{pattern}");
        }
        for pattern in [r"strcat\(", "system|popen", "strcpy.*xor", r"\b(gets)+_\d"] {
            assert!(!keeps(pattern, text), "{pattern}");
        }
    }

    proptest! {
        #[test]
        fn a_text_that_matches_is_never_ruled_out(
            pattern in r"(\(?([abS_]{1,5}|[. ]|\[ab\])(\|[abs]{3,4})?\)?[?*+]?){1,3}",
            text in "[abAsſ_ ]{0,200}",
        ) {
            if let Ok(regex) = RegexBuilder::new(&pattern).case_insensitive(true).build() {
                let found = regex.find(&text).map(|found| found.as_str());
                prop_assert!(found.is_none_or(|found| keeps(&pattern, found)));
            }
        }
    }

    #[test]
    fn a_changed_function_shares_more_terms_than_another() {
        let terms = |shapes: Vec<u32>| {
            let (constants, strings, imports) = Default::default();
            HashSet::<_>::from_iter(Traits { shapes, constants, strings, imports }.terms())
        };
        let shared = |shapes| terms(shapes).intersection(&terms(Vec::from_iter(0..100))).count();
        assert!(shared((0..50).chain(51..100).collect()) >= 8);
        assert_eq!(shared((90..190).collect()), 0);
    }
}
