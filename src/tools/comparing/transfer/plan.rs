//! Deciding, for each annotation, between an edit, a conflict, and leaving it out.

use std::collections::{HashMap, HashSet};

use policy::text::prefix;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::notes::{Kind, Local, Note};
use super::places::{Places, Reason};

const MOST_CHARS_SHOWN: usize = 80;

#[derive(Clone, JsonSchema, Serialize)]
pub struct Annotation {
    /// `name`, `label`, `data_type`, `convention`, `prototype`, `variable`, `comment` or `type`.
    pub kind: &'static str,
    pub value: String,
    /// In `program`.
    pub address: Option<String>,
    /// In `other`.
    pub other_address: Option<String>,
    /// Why it was skipped, or what `other` has instead.
    pub reason: Option<Reason>,
}

#[derive(Default)]
pub struct Plan {
    /// As `apply_edits` takes them, each with what it carries.
    pub edits: Vec<(Value, Vec<Annotation>)>,
    pub skipped: Vec<Annotation>,
    pub conflicts: Vec<Annotation>,
    /// The target's variables that have been given to one of the source's, by function and name.
    claimed: HashSet<(String, String)>,
    /// The names of the types that the target defines differently.
    differing: HashSet<String>,
}

/// What the target has.
struct Present<'a> {
    at: HashMap<(&'a str, Kind), Vec<&'a Note>>,
    /// From a name to where the target has it, and the source does not.
    names: HashMap<&'a str, &'a str>,
}

impl Annotation {
    fn new(kind: &'static str, value: &str) -> Self {
        Self { kind, value: shortened(value), address: None, other_address: None, reason: None }
    }

    pub fn because(self, reason: Reason) -> Self {
        Self { reason: Some(reason), ..self }
    }
}

impl Plan {
    /// They have to come first, as the other edits use them.
    pub fn add_types(&mut self, source: &[Value], target: &[Value]) {
        fn path(layout: &Value) -> &str {
            layout.get("path").and_then(Value::as_str).unwrap_or_default()
        }
        let present: HashMap<_, _> = target.iter().map(|layout| (path(layout), layout)).collect();
        let (mut layouts, mut carried) = (Vec::new(), Vec::new());
        for layout in source {
            let about = Annotation::new("type", path(layout));
            match present.get(path(layout)) {
                Some(&theirs) if theirs == layout => {}
                Some(_) => {
                    self.differing.extend(path(layout).rsplit('/').next().map(str::to_owned));
                    self.conflicts.push(about.because("it is defined differently".into()));
                }
                None => {
                    layouts.push(layout);
                    carried.push(about);
                }
            }
        }
        if !layouts.is_empty() {
            self.edits.push((json!({"kind": "copy_types", "layouts": layouts}), carried));
        }
    }

    pub fn add_notes(&mut self, source: &[Note], target: &[Note], places: &Places) {
        let present = Present::new(source, target, places);
        let mut in_order =
            Vec::from_iter(source.iter().filter(|it| it.kind != Kind::UsualConvention));
        in_order.sort_by_key(|note| note.kind);
        for note in in_order {
            let mut about = Annotation::new(note.kind.shown(), &note.value);
            about.address = Some(note.address.clone());
            let to = match places.address(note) {
                Ok(to) => to,
                Err(reason) => {
                    self.skipped.push(about.because(reason));
                    continue;
                }
            };
            about.other_address = Some(to.to_owned());
            if let Some(old) = &note.local {
                match places.variable(&note.address, old) {
                    Ok(new) if self.claimed.insert((to.to_owned(), new.name.clone())) => {
                        self.add_variable(about, to, [old, new], &present);
                    }
                    Ok(_) => self.skipped.push(about.because("it is merged with another".into())),
                    Err(reason) => self.skipped.push(about.because(reason)),
                }
            } else if present.value(to, note.kind) != Some(&note.value) {
                let is_typed = matches!(note.kind, Kind::DataType | Kind::Prototype);
                let differing = self.differing_type(&note.value).filter(|_| is_typed);
                match present.obstacle(to, note).or(differing) {
                    Some(reason) => self.conflicts.push(about.because(reason)),
                    None => self.edits.push((edit(note, to), vec![about])),
                }
            }
        }
    }

    fn add_variable<'a>(
        &mut self,
        about: Annotation,
        function: &'a str,
        [old, new]: [&Local; 2],
        present: &Present<'a>,
    ) {
        let (same, others): (Vec<_>, Vec<_>) =
            present.locals(function).partition(|it| it.is_same_variable(new));
        if old.is_named && old.name != new.name {
            let edit = json!({
                "kind": "rename_variable", "function": function, "variable": new.name,
                "new_name": old.name,
            });
            match same.iter().find(|it| it.is_named) {
                Some(theirs) => self.conflicts.push(about.clone().because(has(&theirs.name))),
                None => self.edits.push((edit, vec![about.clone()])),
            }
        }
        let theirs = same.iter().find_map(|it| it.r#type.as_ref());
        if let Some(given) = old.r#type.as_ref().filter(|&given| theirs != Some(given)) {
            let about = Annotation { value: shortened(&format!("{}: {given}", old.name)), ..about };
            let edit = json!({
                "kind": "set_variable_type", "function": function, "variable": new.name,
                "type": given,
            });
            // A variable that grows takes the place of those that it covers.
            let is_covered = |it: &&Local| new.frame.is_some_and(|at| it.overlaps(at, old.size));
            let theirs = theirs.or(others.into_iter().find(is_covered).map(|it| &it.name));
            match theirs.map(|it| has(it)).or_else(|| self.differing_type(given)) {
                Some(reason) => self.conflicts.push(about.because(reason)),
                None => self.edits.push((edit, vec![about])),
            }
        }
    }

    /// In the target such a type would mean another layout, perhaps one that covers more.
    fn differing_type(&self, text: &str) -> Option<Reason> {
        let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let name = words.find(|word| self.differing.contains(*word))?;
        Some(format!("`other` defines `{}` differently", shortened(name)))
    }
}

impl<'a> Present<'a> {
    fn new(source: &[Note], target: &'a [Note], places: &Places) -> Self {
        let mut at = HashMap::<_, Vec<_>>::new();
        target.iter().for_each(|it| at.entry((it.address.as_str(), it.kind)).or_default().push(it));
        let agreed = source.iter().filter(|it| it.kind.is_name());
        let agreed: HashSet<_> =
            agreed.filter_map(|it| Some((it.value.as_str(), places.address(it).ok()?))).collect();
        let names = target.iter().filter(|it| it.kind.is_name());
        let names = names.map(|it| (it.value.as_str(), it.address.as_str()));
        Self { at, names: names.filter(|name| !agreed.contains(name)).collect() }
    }

    fn value(&self, address: &'a str, kind: Kind) -> Option<&'a String> {
        self.at.get(&(address, kind))?.first().map(|note| &note.value)
    }

    fn locals(&self, function: &'a str) -> impl Iterator<Item = &'a Local> {
        let notes = self.at.get(&(function, Kind::Variable)).into_iter().flatten();
        notes.filter_map(|note| note.local.as_ref())
    }

    /// The work that would be lost or contradicted if `note` were put at `address`.
    fn obstacle(&self, address: &'a str, note: &Note) -> Option<Reason> {
        let related: &[_] = match note.kind {
            Kind::Label => &[Kind::Name],
            Kind::Convention => &[Kind::Prototype, Kind::UsualConvention],
            _ => &[],
        };
        let theirs = [note.kind].iter().chain(related).find_map(|&kind| self.value(address, kind));
        let elsewhere = self.names.get(note.value.as_str()).filter(|_| note.kind.is_name());
        theirs.map(|it| has(it)).or(elsewhere.map(|at| format!("`other` has this name at {at}")))
    }
}

fn edit(Note { kind, value, .. }: &Note, to: &str) -> Value {
    match kind {
        Kind::Name => json!({"kind": "rename_function", "target": to, "new_name": value}),
        Kind::Label => json!({"kind": "rename_data", "address": to, "new_name": value}),
        Kind::DataType => {
            json!({"kind": "apply_type", "address": to, "type": value, "clear": false})
        }
        Kind::Prototype => json!({"kind": "set_prototype", "target": to, "prototype": value}),
        Kind::Convention => {
            json!({"kind": "set_function_attributes", "target": to, "calling_convention": value})
        }
        slot => {
            json!({"kind": "set_comment", "address": to, "comment": value, "comment_type": slot})
        }
    }
}

fn has(theirs: &str) -> Reason {
    format!("`other` has `{}`", shortened(theirs))
}

fn shortened(text: &str) -> String {
    let start = prefix(text, MOST_CHARS_SHOWN);
    if start == text { text.to_owned() } else { format!("{start}...") }
}
