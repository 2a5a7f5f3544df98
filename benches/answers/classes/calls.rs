//! The possible targets of virtual calls, beside those that were reached.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::score::Share;
use super::subject::{Fact, Subject, address, hex, rows};

/// How many functions of the compiler's may stand before a method: thunks and deleting destructors.
const MOST_WRAPPERS: usize = 2;
/// The lengths of a direct call instruction, and the most of any other.
const DIRECT_CALL: [u64; 2] = [4, 5];
const LONGEST_CALL: u64 = 7;

#[derive(Clone, Copy)]
struct Call {
    from: u64,
    to: u64,
    is_possible: bool,
}

struct Calls<'a> {
    subject: &'a Subject<'a>,
    of_function: BTreeMap<u64, Vec<Call>>,
    /// The functions that have said that they ran, and so are no wrappers.
    methods: BTreeSet<u64>,
}

/// The calls whose real target is listed, and for those the mean of the targets listed and reached.
pub fn score(subject: &Subject) -> String {
    let mut entries = BTreeMap::new();
    let mut entry = |printed: u64| {
        let find =
            || subject.function_around(subject.code(printed) - 1).map(|it| address(&it["address"]));
        *entries.entry(printed).or_insert_with(find)
    };
    let facts = subject.facts("call").chain(subject.facts("return"));
    let facts = Vec::from_iter(facts.map(|fact| (fact, entry(fact.a), entry(fact.b))));
    let methods = facts.iter().filter_map(|(.., callee)| *callee).collect();
    let mut calls = Calls { subject, of_function: BTreeMap::new(), methods };

    let (mut share, mut seen) = (Share::default(), BTreeSet::new());
    let (mut listed, mut reached) = (BTreeMap::new(), 0);
    for (fact, caller, callee) in facts {
        if !seen.insert((fact.a, callee.unwrap_or(fact.b))) {
            continue;
        }
        let (made, is_direct) = calls.made_for(fact, caller, callee);
        let mut possible = made.iter().filter(|call| call.is_possible);
        let hit = possible.find(|call| calls.leads(call.to, callee, MOST_WRAPPERS));
        if let Some(hit) = hit {
            listed.insert(hit.from, made.iter().filter(|call| call.from == hit.from).count());
            reached += 1;
        }
        if hit.is_some() || !is_direct {
            let [from, to] = [fact.a, fact.b].map(|place| subject.code(place));
            share.count(hit.is_some(), format_args!("the call from {from:x} to {to:x}"));
        }
    }
    let mean = |sum: usize| sum as f64 / listed.len() as f64;
    format!("{share} | {:.1} | {:.1}", mean(listed.values().sum()), mean(reached))
}

impl Calls<'_> {
    /// The calls that a fact may be about, and whether the compiler made it a direct one or none.
    fn made_for(
        &mut self,
        fact: &Fact,
        caller: Option<u64>,
        callee: Option<u64>,
    ) -> (Vec<Call>, bool) {
        let mut made = caller.map(|caller| self.of(caller)).unwrap_or_default();
        if fact.kind == "call" {
            let mut certain = made.iter().filter(|call| !call.is_possible);
            let is_direct = certain.any(|call| self.leads(call.to, callee, MOST_WRAPPERS));
            return (made, is_direct || (caller.is_some() && caller == callee));
        }
        let back = self.subject.code(fact.a);
        made.retain(|call| (back - LONGEST_CALL..back).contains(&call.from));
        let is_direct =
            |call: &Call| !call.is_possible && DIRECT_CALL.contains(&(back - call.from));
        (made.clone(), made.iter().any(is_direct))
    }

    fn leads(&mut self, from: u64, to: Option<u64>, wrappers: usize) -> bool {
        if Some(from) == to || wrappers == 0 || self.methods.contains(&from) {
            return Some(from) == to;
        }
        self.of(from).iter().any(|call| !call.is_possible && self.leads(call.to, to, wrappers - 1))
    }

    fn of(&mut self, entry: u64) -> Vec<Call> {
        let subject = self.subject;
        let ask = || {
            let Some(function) = subject.function_around(entry) else { return Vec::new() };
            let target = match function["is_thunk"] == true {
                true => json!(hex(entry)),
                false => function["name"].clone(),
            };
            let (mut calls, mut offset) = (Vec::new(), json!(0));
            while !offset.is_null() {
                let mut answer =
                    subject.ask("list_xrefs_from", json!({"target": target, "offset": offset}));
                for xref in rows(&answer["results"][0]["xrefs"]) {
                    let kind = xref["ref_type"].as_str().unwrap();
                    if kind.contains("CALL") || kind.contains("JUMP") {
                        let (from, to) =
                            (address(&xref["from_address"]), address(&xref["to_address"]));
                        calls.push(Call { from, to, is_possible: kind == "POSSIBLE_CALL" });
                    }
                }
                offset = answer
                    .pointer_mut("/results/0/next_offset")
                    .map(|it| it.take())
                    .unwrap_or_default();
            }
            calls
        };
        self.of_function.entry(entry).or_insert_with(ask).clone()
    }
}
