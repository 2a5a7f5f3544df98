use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use unicode_normalization::UnicodeNormalization;

use super::plain::{Layer, Rule};
use super::strategies::{calls, conditions, layer, rule};
use super::{HOME, host_path, policy, verdict};
use crate::{Act, Effect, Fact, Past, Verdict};

/// Names for a denied folder, with what globs, case and Unicode forms make awkward.
const FOLDERS: &[&str] = &[
    "keys",
    ".Vault",
    "café",
    "re\u{301}sume\u{301}",
    "straße",
    "Σοφός",
    "a b",
    "ключ",
    "한글",
    "a,b]",
];

/// The ways to change a name that some file system would not notice.
const DISGUISES: &[fn(&str) -> String] = &[
    str::to_owned,
    str::to_uppercase,
    str::to_lowercase,
    |name| name.nfd().collect(),
    |name| name.nfc().collect(),
    |name| format!("{name}."),
    |name| format!("{name} . "),
    |name| format!("{name}::$DATA"),
    |name| format!("\u{200c}{name}"),
];

const SEPARATORS: &[&str] = &["/", "//", "/./", "/x/../", "\\", "\\x\\..\\"];

fn config() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases: 200, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_compiled_matcher_agrees_with_a_plain_one(layer in layer(), calls in calls()) {
        let compiled = policy(&[layer.to_string()]);
        for call in calls {
            prop_assert_eq!(call.verdict(&compiled), layer.verdict(&call), "{}{:?}", layer, call);
        }
    }

    #[test]
    fn the_order_of_rules_never_matters(
        (layer, rules) in layer().prop_flat_map(|l| (Just(l.clone()), Just(l.rules).prop_shuffle())),
        calls in calls(),
    ) {
        let written = policy(&[layer.to_string()]);
        let shuffled = policy(&[Layer { rules, ..layer }.to_string()]);
        for call in calls {
            prop_assert_eq!(call.verdict(&written), call.verdict(&shuffled));
        }
    }

        #[test]
    fn a_deny_with_after_never_loosens_and_bites_just_when_its_conditions_were_met(
        base in layer(), when in conditions(), after in conditions(), calls in calls(),
    ) {
        let alone = policy(&[base.to_string()]);
        let both = policy(&[format!("{base}[[deny]]\n{when}[deny.after]\n{after}")]);
        let [when, after] = [when, after].map(|when| {
            Layer { default: None, rules: vec![Rule { verdict: Verdict::Deny, when, except: vec![] }] }
        });
        let (mut past, mut was_met) = (Past::new(), false);
        for call in calls {
            let added = if was_met { when.verdict(&call) } else { Verdict::Allow };
            prop_assert_eq!(call.verdict_after(&both, &mut past), call.verdict(&alone).max(added));
            was_met |= after.verdict(&call) == Verdict::Deny;
        }
    }

    #[test]
    fn a_further_layer_never_loosens(
        base in layer(), further in layer(), observes: bool, calls in calls(),
    ) {
        let mode = if observes { "mode = 'observe'\n" } else { "" };
        let alone = policy(&[base.to_string()]);
        let both = policy(&[base.to_string(), format!("{mode}{further}")]);
        for call in calls {
            let added = if observes { Verdict::Allow } else { further.verdict(&call) };
            prop_assert_eq!(call.verdict(&both), call.verdict(&alone).max(added));
        }
    }

    #[test]
    fn a_further_deny_never_loosens(mut layer in layer(), rule in rule(), calls in calls()) {
        let before = policy(&[layer.to_string()]);
        layer.rules.push(Rule { verdict: Verdict::Deny, ..rule });
        let after = policy(&[layer.to_string()]);
        for call in calls {
            prop_assert!(call.verdict(&after) >= call.verdict(&before));
        }
    }

    #[test]
    fn every_spelling_of_a_denied_path_is_denied(
        start in select(&["", "~/", "/home/me/"][..]),
        names in vec((select(FOLDERS), select(SEPARATORS), vec(select(DISGUISES), 0..4)), 1..4),
        below in select(&["", "/", "/file", "\\file"][..]),
    ) {
        let pattern = Vec::from_iter(names.iter().map(|(name, ..)| *name)).join("/");
        let policy = policy(&[format!("deny.path = '{start}{pattern}'")]);
        let verdict = |path: String| {
            verdict(&policy, Act { path: Fact::Known(host_path(&path)), ..Act::new(Effect::Import) })
        };
        let spelled = names.iter().map(|(name, separator, disguises)| {
            let name = disguises.iter().fold((*name).to_owned(), |name, disguise| disguise(&name));
            format!("{separator}{name}")
        });
        let spelled: String = spelled.collect();
        prop_assert_eq!(verdict(format!("{HOME}{spelled}{below}")), Verdict::Deny, "{}", spelled);
        prop_assert_eq!(verdict(format!("{HOME}/{pattern}-old{below}")), Verdict::Allow);
    }
}
