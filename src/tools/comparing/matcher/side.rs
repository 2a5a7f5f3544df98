//! One of the two programs, with its functions numbered in the order of their addresses.

use std::collections::HashMap;

use super::fingerprint::Fingerprint;

pub struct Side<'a> {
    pub functions: Vec<Function<'a>>,
}

pub struct Function<'a> {
    pub print: &'a Fingerprint,
    /// None if Ghidra has made one up.
    pub name: Option<String>,
    /// In the order of the calls, without the function itself.
    pub calls: Vec<usize>,
    pub callees: Vec<usize>,
    pub callers: Vec<usize>,
}

impl<'a> Side<'a> {
    pub fn new(prints: &'a [Fingerprint], name: impl Fn(&Fingerprint) -> Option<String>) -> Self {
        let numbers: HashMap<_, _> = prints.iter().map(|it| it.address.as_str()).zip(0..).collect();
        let function = |(number, print): (usize, &'a Fingerprint)| {
            let calls = print.callees.iter().filter_map(|it| numbers.get(it.as_str()).copied());
            let calls = Vec::from_iter(calls.filter(|&callee| callee != number));
            let mut callees = calls.clone();
            callees.sort_unstable();
            callees.dedup();
            Function { print, name: name(print), calls, callees, callers: Vec::new() }
        };
        let mut functions = Vec::from_iter(prints.iter().enumerate().map(function));
        for caller in 0..functions.len() {
            for callee in functions.get(caller).map(|it| it.callees.clone()).unwrap_or_default() {
                functions.get_mut(callee).into_iter().for_each(|it| it.callers.push(caller));
            }
        }
        Self { functions }
    }

    pub fn get(&self, number: usize) -> Option<&Function<'a>> {
        self.functions.get(number)
    }
}
