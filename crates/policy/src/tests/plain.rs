//! A second, slow implementation of the language, written from its description.

use std::fmt;

use serde_json::json;

use super::{HOME, WORKSPACE, host_path};
use crate::{Act, Basis, Content, Earlier, Effect, Fact, Past, Policy, Request, Verdict};

#[derive(Clone, Debug)]
pub struct Call {
    pub who: &'static str,
    pub tool: &'static str,
    pub effect: Effect,
    pub program: Option<&'static str>,
    pub path: Option<String>,
    pub is_guess: bool,
    pub content: Option<Content>,
    pub items: Vec<&'static str>,
}

impl Call {
    /// What the real implementation says.
    pub fn verdict(&self, policy: &Policy) -> Verdict {
        self.verdict_after(policy, &mut Past::new())
    }

    /// The same, for a caller with a `past`, to which this call is added.
    pub fn verdict_after(&self, policy: &Policy, past: &mut Past) -> Verdict {
        let act = Act {
            basis: if self.is_guess { Basis::Guess } else { Basis::Direct },
            program: self.program.map(str::to_owned).into(),
            path: self.path.as_deref().map(host_path).into(),
            content: self.content.into(),
            ..Act::new(self.effect)
        };
        let args = json!({"items": self.items});
        let args = Fact::Known(args.as_object().unwrap());
        let (who, tool, acts) = (self.who, self.tool, [act]);
        let request = Request {
            who,
            team: None,
            server: "s",
            tool,
            aliases: &[],
            args,
            past: Fact::Known(past),
        };
        let (verdict, met) =
            (policy.decide(&request, &acts).verdict, policy.meetings(&request, &acts));
        let this = Earlier::Call { time: Default::default(), id: who.into(), tool: tool.into() };
        past.extend(met.concat().into_iter().map(|number| (number, this.clone())));
        verdict
    }
}

/// Each key with its list.
#[derive(Clone, Debug)]
pub struct Conditions(pub Vec<(&'static str, Vec<String>)>);

#[derive(Clone, Debug)]
pub struct Rule {
    pub verdict: Verdict,
    pub when: Conditions,
    pub except: Vec<Conditions>,
}

#[derive(Clone, Debug)]
pub struct Layer {
    pub default: Option<Verdict>,
    pub rules: Vec<Rule>,
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(key, list)| writeln!(f, "{key} = {}", json!(list)))
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.default.iter().try_for_each(|default| writeln!(f, "default = '{default}'"))?;
        for Rule { verdict, when, except } in &self.rules {
            write!(f, "[[{verdict}]]\n{when}")?;
            except.iter().try_for_each(|except| write!(f, "[[{verdict}.except]]\n{except}"))?;
        }
        Ok(())
    }
}

impl Layer {
    pub fn verdict(&self, call: &Call) -> Verdict {
        let matches = |rule: &&Rule| {
            let broadly = rule.verdict != Verdict::Allow;
            let sees_guesses =
                rule.verdict == Verdict::Deny && rule.when.0.iter().any(|(key, _)| *key == "path");
            (!call.is_guess || sees_guesses)
                && rule.when.hold(call, broadly)
                && !rule.except.iter().any(|except| except.hold(call, !broadly))
        };
        let strictest = self.rules.iter().filter(matches).map(|rule| rule.verdict).max();
        strictest.or(self.default.filter(|_| !call.is_guess)).unwrap_or(Verdict::Allow)
    }
}

impl Conditions {
    fn hold(&self, call: &Call, broadly: bool) -> bool {
        self.0.iter().all(|(key, list)| {
            let lists = |value: &str| list.iter().any(|pattern| glob(pattern, value));
            let case = |text: &str| if broadly { text.to_lowercase() } else { text.to_owned() };
            match *key {
                "who" => lists(call.who),
                "tool" => lists(call.tool),
                "effect" => lists(&call.effect.to_string()),
                "program" => call.program.is_some_and(lists),
                "content" => call.content.is_some_and(|content| lists(&content.to_string())),
                "path" => call.path.as_ref().is_some_and(|path| {
                    list.iter().any(|pattern| covers(&case(pattern), &case(path)))
                }),
                _ if broadly => call.items.iter().any(|item| lists(item)),
                _ => !call.items.is_empty() && call.items.iter().all(|item| lists(item)),
            }
        })
    }
}

fn glob(pattern: &str, text: &str) -> bool {
    let after = |chars: usize| text.get(chars..);
    match pattern.split_at_checked(1) {
        None => text.is_empty(),
        Some(("*", rest)) => (0..=text.len()).filter_map(after).any(|text| glob(rest, text)),
        Some(("?", rest)) => after(1).is_some_and(|text| glob(rest, text)),
        Some((letter, rest)) => text.strip_prefix(letter).is_some_and(|text| glob(rest, text)),
    }
}

fn covers(pattern: &str, path: &str) -> bool {
    let absolute = match pattern.split_once('/') {
        _ if pattern == "*" => return true,
        _ if pattern == "@workspace" => WORKSPACE.to_owned(),
        Some(("", _)) => pattern.to_owned(),
        Some(("~", rest)) => format!("{HOME}/{rest}"),
        Some((".", rest)) => format!("{WORKSPACE}/{rest}"),
        _ => format!("/**/{pattern}"),
    };
    let [pattern, path] = [&absolute, path].map(|text| Vec::from_iter(text.split('/').skip(1)));
    starts_with(&path, &pattern)
}

fn starts_with(path: &[&str], pattern: &[&str]) -> bool {
    match (pattern, path) {
        ([], _) => true,
        (["**", rest @ ..], _) => (0..=path.len()).any(|skip| starts_with(&path[skip..], rest)),
        ([first, rest @ ..], [name, below @ ..]) => glob(first, name) && starts_with(below, rest),
        (_, []) => false,
    }
}
