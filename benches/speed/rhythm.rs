//! An agent's rhythm: read a function, edit it, and look again.

use std::thread;
use std::time::Duration;

use crate::dialect::Question;
use crate::session::{PATTERNS, Session, Subject, WORDS};

const ROUNDS: usize = 40;
/// Before each round of each server.
const PAUSE: Duration = Duration::from_millis(300);
const STEPS: [&str; 7] = [
    "Decompile",
    "Edit, durably",
    "Decompile it again",
    "Its references",
    "Functions by pattern",
    "Strings by pattern",
    "Literal code search",
];
const EDITS: [&str; 4] = ["a rename", "a variable's rename", "a comment", "a prototype"];

/// A function of its own for each round, with what its edits have to know.
pub struct Stop {
    entry: String,
    name: String,
    /// Its first local on the stack: pyghidra-mcp renames only what the program has stored.
    variable: Option<String>,
    parameters: usize,
}

/// Functions spread over the whole program. Only our server is asked, so both get the same.
pub fn route(ours: &Session, subject: &Subject) -> Vec<Stop> {
    let stop = |entry: &String| {
        let code = ours.decompilation(entry);
        let text = |field: &str| code[field].as_str().unwrap();
        let mut words = text("c").split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        Stop {
            entry: entry.clone(),
            name: text("name").to_owned(),
            variable: words.find(|word| word.starts_with("local_")).map(str::to_owned),
            parameters: text("signature").matches("param_").count(),
        }
    };
    // The last is for warming up.
    let mut stops = Vec::from_iter(subject.entries.split_last().unwrap().1.iter().map(stop));
    let next = |round: usize| {
        let fits = |nth: &usize| round % EDITS.len() != 1 || stops[*nth].variable.is_some();
        let from = round * stops.len() / ROUNDS;
        let nth = (from..stops.len()).chain(0..from).find(fits).unwrap();
        stops.remove(nth)
    };
    (0..ROUNDS).map(next).collect()
}

/// The servers take turns, so that a slow moment of the machine falls on both.
pub fn measure(servers: &mut [&mut Session], route: &[Stop]) {
    let mut times = vec![Vec::new(); servers.len()];
    for (nth, stop) in route.iter().enumerate() {
        for (server, times) in servers.iter().zip(&mut times) {
            thread::sleep(PAUSE);
            times.push(round(server, nth, stop));
        }
    }
    for (server, rounds) in servers.iter_mut().zip(times) {
        for (step, name) in STEPS.iter().enumerate() {
            server.record(&format!("Loop: {name}"), rounds.iter().map(|round| round[step]));
        }
        server.record("Loop: a round", rounds.iter().map(|round| round.iter().sum()));
        for (kind, edit) in EDITS.iter().enumerate() {
            let of_kind = || rounds.iter().skip(kind).step_by(EDITS.len());
            server
                .record(&format!("Loop: a round with {edit}"), of_kind().map(|it| it.iter().sum()));
            server.record(&format!("Loop: {edit}, durably"), of_kind().map(|it| it[1]));
            server.record(&format!("Loop: code search after {edit}"), of_kind().map(|it| it[6]));
        }
    }
}

fn round(server: &Session, nth: usize, stop: &Stop) -> [f64; 7] {
    let (at, word) = (stop.entry.as_str(), format!("seen_{nth}"));
    let more = String::from_iter((2..=stop.parameters).map(|nth| format!(", long arg_{nth}")));
    let prototype = format!("long {}(long {word}{more})", stop.name);
    let edit = match nth % EDITS.len() {
        0 => Question::Rename(at, &word),
        1 => Question::RenameVariable(at, stop.variable.as_ref().unwrap(), &word),
        2 => Question::Comment(at, &word),
        _ => Question::Prototype(at, &prototype),
    };
    [
        server.answered(Question::Decompile(at)),
        server.durably(edit),
        server.showing(Question::Decompile(at), &word),
        server.answered(Question::ReferencesTo(at)),
        server.answered(Question::Functions(["FUN_", "seen_"][nth % 2])),
        server.answered(Question::Strings(PATTERNS[nth % PATTERNS.len()])),
        server.answered(Question::Literal(WORDS[nth % WORDS.len()])),
    ]
}
