//! Ranking functions against a question, by TF-IDF over the words in their identifiers.

use std::collections::{BTreeMap, HashMap};

/// Words of C and of the decompiler, which say nothing about what a function does. Sorted.
const STOP_WORDS: &[&str] = &[
    "auto",
    "bool",
    "break",
    "byte",
    "case",
    "char",
    "code",
    "const",
    "continue",
    "double",
    "dword",
    "else",
    "enum",
    "extern",
    "false",
    "float",
    "for",
    "goto",
    "inline",
    "int",
    "local",
    "long",
    "null",
    "param",
    "qword",
    "register",
    "restrict",
    "return",
    "short",
    "signed",
    "sizeof",
    "stack",
    "static",
    "struct",
    "switch",
    "true",
    "typedef",
    "uchar",
    "uint",
    "ulong",
    "undefined",
    "union",
    "unsigned",
    "ushort",
    "var",
    "void",
    "volatile",
    "while",
    "word",
];

pub struct Ranking {
    documents: usize,
    /// For each term, the documents that have it and its share of their unit vectors.
    postings: HashMap<String, Vec<(usize, f64)>>,
}

impl Ranking {
    pub fn new<'a>(documents: impl Iterator<Item = &'a str>) -> Self {
        let counted: Vec<_> = documents.map(count_terms).collect();
        let mut frequencies = HashMap::<&str, usize>::new();
        for term in counted.iter().flat_map(BTreeMap::keys) {
            *frequencies.entry(term).or_default() += 1;
        }
        let mut postings = HashMap::<_, Vec<_>>::new();
        for (document, counts) in counted.iter().enumerate() {
            let frequency = |term: &str| frequencies.get(term).copied().unwrap_or(0);
            for (term, weight) in unit_vector(counts, counted.len(), frequency) {
                postings.entry(term.to_owned()).or_default().push((document, weight));
            }
        }
        Self { documents: counted.len(), postings }
    }

    /// The documents that are at all like `query`, with their cosine to six decimals.
    pub fn scores(&self, query: &str) -> Vec<(usize, f64)> {
        let counts = count_terms(query);
        let frequency = |term: &str| self.postings.get(term).map_or(0, Vec::len);
        let mut scores = BTreeMap::<_, f64>::new();
        for (term, asked) in unit_vector(&counts, self.documents, frequency) {
            for (document, held) in self.postings.get(term).into_iter().flatten() {
                *scores.entry(*document).or_default() += asked * held;
            }
        }
        let rounded = scores.into_iter().map(|(at, score)| (at, (score * 1e6).round() / 1e6));
        rounded.filter(|(_, score)| *score > 0.0).collect()
    }
}

fn unit_vector(
    counts: &BTreeMap<String, u32>,
    documents: usize,
    frequency: impl Fn(&str) -> usize,
) -> impl Iterator<Item = (&str, f64)> {
    let weights: Vec<_> = (counts.iter())
        .map(|(term, count)| {
            let rarity = 1.0 + (documents as f64 / (1 + frequency(term)) as f64).ln();
            (term.as_str(), (1.0 + f64::from(*count).ln()) * rarity)
        })
        .collect();
    let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f64>().sqrt();
    weights.into_iter().map(move |(term, weight)| (term, weight / length))
}

/// The words of a question that count. Each is a part of any text that it counts for.
pub fn terms(query: &str) -> impl Iterator<Item = String> {
    count_terms(query).into_keys()
}

fn count_terms(text: &str) -> BTreeMap<String, u32> {
    let mut counts = BTreeMap::new();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let identifiers = words.filter(|word| !word.starts_with(|c: char| c.is_ascii_digit()));
    for part in identifiers.flat_map(|identifier| identifier.split('_')) {
        let same_hump = |a: &u8, b: &u8| a.is_ascii_uppercase() || !b.is_ascii_uppercase();
        for hump in part.as_bytes().chunk_by(same_hump) {
            let hump = String::from_utf8_lossy(hump).to_ascii_lowercase();
            let stem = hump.trim_end_matches(|c: char| c.is_ascii_digit());
            let term = if stem.is_empty() { &hump } else { stem };
            if term.len() >= 3 && STOP_WORDS.binary_search(&term).is_err() {
                *counts.entry(term.to_owned()).or_default() += 1;
            }
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_are_the_telling_words_of_identifiers() {
        assert!(STOP_WORDS.is_sorted());
        let code = "uint uVar1 = readHTTPHeader2(0xdead, crc32Table, FUN_00401000, local_10);";
        let terms: Vec<_> = count_terms(code).into_keys().collect();
        assert_eq!(terms, ["00401000", "crc", "fun", "httpheader", "read", "table"]);
    }

    #[test]
    fn scores_are_cosines_of_the_weighted_terms() {
        let ranking = Ranking::new(["alpha alpha beta", "beta", "gamma"].into_iter());
        // alpha weighs (1 + ln 2)(1 + ln 1.5) = 2.379659 and beta 1, in a vector of 2.581236.
        assert_eq!(ranking.scores("alpha"), [(0, 0.921907)]);
        assert_eq!(ranking.scores("beta"), [(0, 0.387411), (1, 1.0)]);
        assert_eq!(ranking.scores("int"), []);
    }
}
