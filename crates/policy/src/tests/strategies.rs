//! Random policies and calls, from so few words that rules often match.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::plain::{Call, Conditions, Layer, Rule};
use super::{HOME, WORKSPACE};
use crate::{Content, Effect, Verdict};

const NAMES: &[&str] = &["a", "ab", "b", "A", "a.x", "b.x"];
const GLOBS: &[&str] = &["a", "b", "A", "a.x", "a*", "*.x", "?", "*b"];

fn pattern() -> impl Strategy<Value = String> {
    let parts = (select(&["", "/", "~/", "./"][..]), vec(select(GLOBS), 1..3), any::<bool>());
    let written = parts.prop_map(|(start, names, is_deep)| {
        format!("{start}{}", names.join(if is_deep { "/**/" } else { "/" }))
    });
    prop_oneof![8 => written, 1 => Just("*".to_owned()), 1 => Just("@workspace".to_owned())]
}

pub fn conditions() -> impl Strategy<Value = Conditions> {
    let list = |words: &'static [&'static str]| vec(select(words).prop_map(str::to_owned), 1..3);
    let keys = vec![
        (Just("who"), list(GLOBS).boxed()),
        (Just("tool"), list(GLOBS).boxed()),
        (Just("program"), list(GLOBS).boxed()),
        (Just("args.items"), list(GLOBS).boxed()),
        (Just("effect"), list(&["read", "import"]).boxed()),
        (Just("content"), list(&["executable", "other"]).boxed()),
    ];
    let others = keys.prop_flat_map(|all| subsequence(all, 0..3));
    (others, option::of(vec(pattern(), 1..4))).prop_map(|(mut keys, path)| {
        keys.extend(path.map(|path| ("path", path)));
        Conditions(keys)
    })
}

pub fn rule() -> impl Strategy<Value = Rule> {
    (select(&Verdict::ALL[..]), conditions(), vec(conditions(), 0..2))
        .prop_map(|(verdict, when, except)| Rule { verdict, when, except })
}

pub fn layer() -> impl Strategy<Value = Layer> {
    (option::of(select(&Verdict::ALL[..])), vec(rule(), 0..7))
        .prop_map(|(default, rules)| Layer { default, rules })
}

pub fn calls() -> impl Strategy<Value = Vec<Call>> {
    let path = (select(&["", HOME, WORKSPACE][..]), vec(select(NAMES), 1..4))
        .prop_map(|(folder, names)| format!("{folder}/{}", names.join("/")));
    let call = (
        (select(NAMES), select(NAMES), select(&[Effect::Read, Effect::Import][..])),
        (option::of(select(NAMES)), option::weighted(0.8, path), prop::bool::weighted(0.2)),
        (option::of(select(&Content::ALL[..])), vec(select(NAMES), 0..3)),
    );
    let call =
        call.prop_map(|((who, tool, effect), (program, path, is_guess), (content, items))| Call {
            who,
            tool,
            effect,
            program,
            path,
            is_guess,
            content,
            items,
        });
    vec(call, 30)
}
