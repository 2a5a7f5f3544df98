//! What a client's own tool reaches beyond its words, and which of its words reach nothing.
//!
//! Both become arguments of the call. They are then judged and logged like any other, and a replay
//! needs neither the parser nor the disk as it was.

use std::collections::BTreeSet;
use std::sync::Arc;

use guard::catalog::{Param, Role, Shape, Tool};
use guard::error::CallError;
use guard::resolve::{Checked, Outline, Site};
use policy::{Args, Citation, Policy};
use serde_json::Value;

use super::shell::{self, Disk};
use super::{arguments, held};
use crate::config::settings::Settings;

const IMPLIED: &str = "(implied paths)";
const HELD: &str = "(in a folder that is removed or moved)";
/// Beyond these, only the paths that a rule meets are kept, so that `wc *` does not flood the log.
const MAX_LOGGED: usize = 100;

pub(super) fn spell_out(
    tool: &mut Tool,
    args: &mut Args,
    settings: &Settings,
    policy: Arc<Policy>,
) -> Result<(), CallError> {
    let site = settings.site();
    let disk = Disk::new(&site.places);
    let mut removed: Vec<_> = arguments::removed(&tool.name, args).map(|p| disk.at(p)).collect();
    let mut implied = BTreeSet::new();
    for filter in arguments::filters(args) {
        implied.extend(shell::names_in_filter(filter)?);
    }
    for name in shell::ARGUMENTS {
        let Some(command) = args.get(name).and_then(script) else { continue };
        let reading = shell::read(&command, &disk)?;
        // Cut out of its command, a password would no longer be masked in the log.
        let has_credential = guard::credentials::mask(&mut command.clone());
        implied.extend(reading.paths.into_iter().filter(|p| !has_credential || disk.has(p)));
        removed.extend(reading.removed);
        if let Some(rest) = reading.without_text {
            tool.params.push(Param::new(name, Shape::Any, Role::Plain, ""));
            add(args, &format!("{name} (without its text)"), rest);
        }
    }

    let call = Checked {
        policy,
        who: settings.who.clone(),
        team: None,
        tool: tool.clone().into(),
        args: args.clone(),
    };
    let mut implied = Vec::from_iter(implied);
    let further = implied.split_off(implied.len().min(MAX_LOGGED));
    implied.extend(met(further, &call, &site, |_| true)?);
    let held = held::candidates(&removed, &call.policy, &settings.project_location);
    add(args, HELD, met(held, &call, &site, |rule| rule.name == Citation::GUARD_FILES)?);
    add(args, IMPLIED, implied);
    Ok(())
}

/// A command comes as a line for a shell, or as a program with its arguments.
fn script(command: &Value) -> Option<String> {
    match command {
        Value::Array(words) => {
            let words: Option<Vec<_>> = words.iter().map(Value::as_str).collect();
            shlex::try_join(words?).ok()
        }
        line => line.as_str().map(str::to_owned),
    }
}

/// What the client sent under the same name is still judged.
fn add(args: &mut Args, name: &str, strings: Vec<String>) {
    if !strings.is_empty() {
        let all = args.shift_remove(name).into_iter().chain(strings.into_iter().map(Value::from));
        args.insert(name.to_owned(), all.collect());
    }
}

/// The first of `paths` for each rule that counts and meets one, and for each such `after`.
fn met(
    paths: Vec<String>,
    call: &Checked,
    site: &Site,
    counts: impl Fn(&Citation) -> bool,
) -> Result<Vec<String>, CallError> {
    let only_paths =
        Checked { args: Args::from_iter([(IMPLIED.into(), paths.into())]), ..call.clone() };
    let acts = Outline::on_disk(&only_paths, site)?.acts();
    let (mut rules, mut met) = (BTreeSet::new(), BTreeSet::new());
    for (act, ruling) in acts.iter().zip(call.foresee(&acts).rulings) {
        for rule in ruling.matched.iter().filter(|rule| counts(rule)) {
            if rules.insert((rule.name.clone(), rule.place.clone())) {
                met.extend(act.path.known().map(|path| path.given.clone()));
            }
        }
    }
    let mut afters = BTreeSet::new();
    for (act, numbers) in acts.iter().zip(call.meetings(&acts)) {
        if numbers.into_iter().filter(|&number| afters.insert(number)).count() > 0 {
            met.extend(act.path.known().map(|path| path.given.clone()));
        }
    }
    Ok(met.into_iter().collect())
}
