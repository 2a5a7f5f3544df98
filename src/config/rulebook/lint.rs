//! Rules that cannot mean what they say.

use std::ops::RangeInclusive;
use std::sync::Arc;

use guard::catalog::{Empty, Param, Role, Shape, Tool};
use policy::syntax::{Clause, Document, Fault, PathItem, Rule, Spotted};
use policy::text::{nearest, quoted};
use policy::{Effect, Verdict};
use serde_json::Value;

use super::{placeholders, possible};

/// Fails for an argument that no matching tool has. Returns a warning for each rule that can never
/// decide.
pub(super) fn check(
    document: &Document,
    tools: &[Arc<Tool>],
    is_profiled: fn(&str) -> bool,
) -> Result<Vec<Fault>, Fault> {
    let mut warnings = Vec::new();
    let rules = document.rules.iter().map(|(verdict, rule)| (rule, *verdict == Verdict::Deny));
    for (rule, denies) in rules.chain(document.limits.iter().map(|(_, limit)| (limit, false))) {
        warnings.extend(check_conditions(rule, denies, document, tools, is_profiled)?);
        for after in rule.selection.afters() {
            let earlier = Rule { selection: after.selection.clone(), ..rule.clone() };
            warnings.extend(check_conditions(&earlier, true, document, tools, is_profiled)?);
        }
    }
    for (verdict, rule) in &document.rules {
        warnings.extend(powerless(*verdict, rule, document).map(|why| never(rule, why)));
    }
    Ok(warnings)
}

fn check_conditions(
    rule: &Rule,
    denies: bool,
    document: &Document,
    tools: &[Arc<Tool>],
    is_profiled: fn(&str) -> bool,
) -> Result<Vec<Fault>, Fault> {
    let mut why = selects_nothing(rule, document);
    let matching: Vec<_> = tools.iter().map(AsRef::as_ref).filter(|t| may_match(rule, t)).collect();
    if !is_about_other_servers(rule, tools) {
        for clause in rule.selection.clauses() {
            if let Clause::Arg { name, .. } = clause {
                declared(name, &matching)?;
            }
        }
        why = why.or_else(|| unmatchable(rule, &matching));
        why = why.or_else(|| never_together(rule, &matching, denies));
    }
    let warnings = why.map(|why| never(rule, why)).into_iter().chain(unfilled(rule, document));
    Ok(warnings.chain(unknown_tools(rule, tools, is_profiled)).collect())
}

fn never(rule: &Rule, why: String) -> Fault {
    rule.spot.fault(format!("rule {} can never decide", quoted(&rule.name))).help(why)
}

fn unfilled(rule: &Rule, document: &Document) -> Option<Fault> {
    let mut clauses = rule.selection.clauses();
    let found = clauses.find_map(|clause| placeholders::among(clause, &document.sets))?;
    let message =
        format!("rule {} has {}, which is not filled in", quoted(&rule.name), quoted(&found));
    let text = quoted(found.trim_matches(['{', '}']));
    let help = format!("it matches only the text {text}; write a rule for each value, or use `*`");
    Some(rule.spot.fault(message).help(help))
}

fn names(tool: &Tool) -> impl Iterator<Item = &str> {
    tool.aliases.iter().chain([&tool.name]).map(String::as_str)
}

fn may_match(rule: &Rule, tool: &Tool) -> bool {
    rule.selection.when.iter().all(|clause| match clause {
        Clause::Tool(globs) => globs.iter().any(|g| names(tool).any(|n| g.value.is_match(n))),
        Clause::Effect(effects) => possible::effects(tool).iter().any(|e| effects.contains(e)),
        _ => true,
    })
}

/// Nothing is known about the tools and arguments of a server without a profile.
fn is_about_other_servers(rule: &Rule, tools: &[Arc<Tool>]) -> bool {
    let is_known = |effect: &Effect| tools.iter().any(|tool| tool.effects().contains(effect));
    !unknown_tool_names(rule, tools).is_empty()
        || rule.selection.when.iter().any(|clause| match clause {
            Clause::Server(globs) => {
                !globs.iter().all(|g| tools.iter().any(|t| g.glob() == t.server))
            }
            Clause::Effect(effects) => !effects.iter().all(is_known),
            _ => false,
        })
}

fn unknown_tool_names<'a>(rule: &'a Rule, tools: &[Arc<Tool>]) -> Vec<Spotted<&'a str>> {
    let lists = rule.selection.clauses().filter_map(|clause| match clause {
        Clause::Tool(globs) => Some(globs),
        _ => None,
    });
    let all_names = || tools.iter().flat_map(|tool| names(tool));
    let unknown = lists.flatten().filter(|glob| !all_names().any(|name| glob.value.is_match(name)));
    unknown.map(|glob| Spotted { value: glob.value.glob(), spot: glob.spot.clone() }).collect()
}

fn unknown_tools(rule: &Rule, tools: &[Arc<Tool>], is_profiled: fn(&str) -> bool) -> Vec<Fault> {
    if rule.selection.when.iter().any(|clause| matches!(clause, Clause::Server(_))) {
        return Vec::new();
    }
    let warn = |name: Spotted<&str>| {
        let help = match nearest(name.value, tools.iter().flat_map(|tool| names(tool))) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "if it is another server's tool, say which with `server`".to_owned(),
        };
        name.spot.fault(format!("no known tool matches {}", quoted(name.value))).help(help)
    };
    unknown_tool_names(rule, tools)
        .into_iter()
        .filter(|name| !is_profiled(name.value))
        .map(warn)
        .collect()
}

/// The names by which a condition can reach into `param`, each with what it reaches.
fn reachable(param: &Param) -> Vec<(String, Vec<String>)> {
    let choices = |param: &Param| match param.shape {
        Shape::Boolean => vec!["true".to_owned(), "false".to_owned()],
        _ => param.choices.clone(),
    };
    if param.shape != Shape::Edits {
        return vec![(param.name.clone(), choices(param))];
    }
    let kinds = ("kind", param.edit_kinds.iter().map(|kind| kind.name.to_owned()).collect());
    let fields = param.edit_kinds.iter().flat_map(|kind| &kind.fields);
    let fields = fields.map(|field| (field.name.as_str(), choices(field))).chain([kinds]);
    fields.map(|(name, choices)| (format!("{}.{name}", param.name), choices)).collect()
}

fn declared(name: &Spotted<String>, tools: &[&Tool]) -> Result<(), Fault> {
    let params = || tools.iter().flat_map(|tool| &tool.params);
    let is_option = |param: &Param| {
        param.shape == Shape::Options
            && name.value.split_once('.').is_some_and(|(p, _)| p == param.name)
    };
    let mut known: Vec<_> = params().flat_map(reachable).map(|(name, _)| name).collect();
    if known.contains(&name.value) || params().any(is_option) || tools.iter().any(|t| t.open_ended)
    {
        return Ok(());
    }
    known.sort();
    known.dedup();
    let mut fault = name.spot.unknown("argument", &name.value, known);
    fault.message =
        format!("no tool that this rule matches has the argument {}", quoted(&name.value));
    Err(fault)
}

/// Why the rule selects no act of any server's tool, if it does not.
fn selects_nothing(rule: &Rule, document: &Document) -> Option<String> {
    let (when, except) = (&rule.selection.when, &rule.selection.except);
    let is_empty = |clause: &Clause| match clause {
        Clause::Path(items) | Clause::Origin(items) => {
            placeholders::patterns(items, &document.sets).is_empty()
        }
        other => other.is_empty(),
    };
    // Other conditions are read more narrowly in an exception, or more broadly, than in its rule.
    let is_exact = |clause: &&Clause| {
        matches!(
            clause,
            Clause::Effect(_)
                | Clause::Tool(_)
                | Clause::Who(_)
                | Clause::Team(_)
                | Clause::Server(_)
                | Clause::Content(_)
        )
    };
    let is_implied = |broad| when.iter().filter(is_exact).any(|narrow| implies(narrow, broad));
    if except.iter().any(Vec::is_empty) {
        Some("an empty `except` excepts everything".into())
    } else if when.iter().any(is_empty) {
        Some("a condition with an empty list never holds".into())
    } else {
        let is_void = except.iter().any(|exception| exception.iter().all(is_implied));
        is_void.then(|| "its `except` holds wherever its conditions do".into())
    }
}

/// Why no one act has all that the rule tests, if none has.
fn never_together(rule: &Rule, tools: &[&Tool], denies: bool) -> Option<String> {
    let can_meet =
        |denies| tools.iter().any(|t| possible::can_meet(t, &rule.selection.when, denies));
    if can_meet(denies) {
        return None;
    } else if can_meet(true) {
        let why = "its `path` could only be a word of an argument or the file that a program came \
                   from, and only deny rules see those; `origin` works in every rule";
        return Some(why.into());
    }
    let tested = rule.selection.when.iter().filter_map(|clause| match clause {
        Clause::Effect(_) => Some("that `effect`".to_owned()),
        Clause::Program(_) => Some("a `program`".to_owned()),
        Clause::Path(_) => Some("a `path`".to_owned()),
        Clause::Origin(_) => Some("an `origin`".to_owned()),
        Clause::Content(_) => Some("a `content`".to_owned()),
        Clause::Script { .. } => Some("a `script`".to_owned()),
        Clause::Arg { name, .. } => Some(format!("the argument {}", quoted(&name.value))),
        _ => None,
    });
    let tested = Vec::from_iter(tested).join(" and ");
    Some(format!("each act is judged alone, and no act of its tools has {tested}"))
}

/// Whether the integer `param` can be within `range`. Anything else may be.
fn can_be_within(param: &Param, range: &RangeInclusive<i128>) -> bool {
    let bound = |bound: &Option<Value>| bound.as_ref()?.as_i64().map(i128::from);
    let least = if param.empty == Empty::NoLimit { Some(1) } else { bound(&param.min) };
    param.shape != Shape::Integer
        || (least.is_none_or(|min| min <= *range.end())
            && bound(&param.max).is_none_or(|max| max >= *range.start()))
}

/// Why no act can meet all of the rule's conditions, if none can.
fn unmatchable(rule: &Rule, tools: &[&Tool]) -> Option<String> {
    let any_has = |roles: &[Role]| tools.iter().any(|t| roles.iter().any(|&role| t.has_role(role)));
    if tools.is_empty() {
        return Some("none of its tools has any of its effects".into());
    }
    rule.selection.when.iter().find_map(|clause| match clause {
        Clause::Script { .. } if !tools.iter().any(|tool| tool.runs_a_script()) => {
            Some("none of its tools runs a script".into())
        }
        Clause::Content(_)
            if !any_has(&[Role::File, Role::FilesOrFolders, Role::UploadContent]) =>
        {
            Some("none of its tools reads a file, so there is no `content`".into())
        }
        Clause::Arg { name, any_of } => {
            let params: Vec<_> = tools.iter().filter_map(|tool| tool.param(&name.value)).collect();
            let is_beyond = |range: &_| !params.iter().any(|param| can_be_within(param, range));
            if !params.is_empty() && any_of.iter().all(|test| test.range().is_some_and(is_beyond)) {
                return Some(format!("its tools take no such number for `{}`", name.value));
            }
            let reached = tools.iter().flat_map(|tool| &tool.params).flat_map(reachable);
            let lists: Vec<_> = reached.filter(|(n, _)| *n == name.value).map(|(_, c)| c).collect();
            let choices = lists.concat();
            let is_open = lists.is_empty() || lists.iter().any(Vec::is_empty);
            let is_met = choices
                .iter()
                .any(|c| any_of.iter().any(|test| test.accepts(&Value::from(c.as_str()))));
            (!is_open && !is_met)
                .then(|| format!("`{}` is one of {}", name.value, choices.join(", ")))
        }
        _ => None,
    })
}

/// Why the rule's verdict can never be the one that counts, if it cannot.
fn powerless(verdict: Verdict, rule: &Rule, document: &Document) -> Option<String> {
    if verdict == Verdict::Allow && document.default.is_none() {
        return Some("a layer can only tighten; put the rule in the base policy".into());
    }
    let covers = |stricter: &Rule| {
        let is_implied = |broad| rule.selection.when.iter().any(|narrow| implies(narrow, broad));
        stricter.selection.except.is_empty() && stricter.selection.when.iter().all(is_implied)
    };
    let (stricter, by) = document.rules.iter().find(|(v, other)| *v > verdict && covers(other))?;
    Some(format!(
        "{stricter} beats {verdict}, and rule {} matches all that this one does; give that one an \
         `except`, or replace it with a rule of its name",
        quoted(&by.name)
    ))
}

/// Whether `broad` holds wherever `narrow` does, as far as their text shows.
fn implies(narrow: &Clause, broad: &Clause) -> bool {
    fn all_among<T>(narrow: &[T], broad: &[T], within: impl Fn(&T, &T) -> bool) -> bool {
        narrow.iter().all(|item| broad.iter().any(|other| within(item, other)))
    }
    match (narrow, broad) {
        (Clause::Effect(a), Clause::Effect(b)) => all_among(a, b, Effect::eq),
        (Clause::Script { .. }, Clause::Effect(b)) => b.contains(&Effect::Script),
        (Clause::Content(a), Clause::Content(b)) => all_among(a, b, PartialEq::eq),
        (Clause::Tool(a), Clause::Tool(b)) => all_among(a, b, |a, b| b.value.covers(&a.value)),
        (Clause::Who(a), Clause::Who(b))
        | (Clause::Team(a), Clause::Team(b))
        | (Clause::Server(a), Clause::Server(b))
        | (Clause::Program(a), Clause::Program(b)) => all_among(a, b, |a, b| b.covers(a)),
        (Clause::Path(a), Clause::Path(b)) | (Clause::Origin(a), Clause::Origin(b)) => {
            all_among(a, b, |a, b| match (a, b) {
                (PathItem::Set(a), PathItem::Set(b)) => a.value == b.value,
                (PathItem::Pattern(a), PathItem::Pattern(b)) => b.covers(a),
                (PathItem::Set(_), PathItem::Pattern(b)) => b.is_everything(),
                _ => false,
            })
        }
        _ => false,
    }
}
