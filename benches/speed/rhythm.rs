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
    /// Its first local, or else its first parameter.
    variable: Option<String>,
    parameters: usize,
}

/// Functions spread over the whole program. Only our server is asked, so both get the same.
pub fn route(ours: &Session, subject: &Subject) -> Vec<Stop> {
    let mut stops = subject.entries.iter().map(|entry| {
        let code = ours.decompilation(entry);
        let text = |field: &str| code[field].as_str().unwrap();
        let body = text("c").split_once("\n{\n").unwrap().1;
        let declared = body.lines().next().filter(|_| body.contains(";\n  \n")).map(|line| {
            line.split(['[', ';']).next().unwrap().trim_end().rsplit([' ', '*']).next().unwrap()
        });
        let parameter = text("signature").contains("param_1").then_some("param_1");
        Stop {
            entry: entry.clone(),
            name: text("name").to_owned(),
            variable: declared.or(parameter).map(str::to_owned),
            parameters: text("signature").matches("param_").count(),
        }
    });
    let mut next = |round: usize| {
        let gap = subject.entries.len() / ROUNDS - 1;
        stops
            .by_ref()
            .skip(gap.saturating_sub(1))
            .find(|stop| round % 4 != 1 || stop.variable.is_some())
    };
    (0..ROUNDS).map(|round| next(round).unwrap()).collect()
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
