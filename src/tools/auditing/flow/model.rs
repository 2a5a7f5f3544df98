//! A function of the library, applied to one call of it.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::library::{COMMON_WORDS, Data, Effect, FORTIFIED, MODELS};
use super::place::{Place, Root, Slot, Span};
use super::summary::{Alias, Argument, Body, Call, Callee, Move};

/// As many arguments as registers carry.
pub const USUAL_SLOTS: Slot = 8;
/// Stands for all that is in a `va_list` that a function is given.
pub const LIST_SLOT: Slot = 126;
const BEHIND_ARGV: [Span; 3] = [Span::FIRST_BYTE, Span::OPEN, Span::OPEN];
/// An offset that no real stack has.
const STRTOK_STATE: Span = Span::between(1 << 40, (1 << 40) + 1);

static EFFECTS: LazyLock<HashMap<&str, &[Effect]>> = LazyLock::new(|| {
    let each =
        |&(names, effects): &(&'static str, _)| names.split(' ').map(move |name| (name, effects));
    MODELS.iter().flat_map(each).collect()
});

#[derive(Clone, Copy)]
pub struct Model {
    pub name: &'static str,
    effects: &'static [Effect],
    /// Before which argument a fortified variant has more, and how many.
    inserted: (Slot, Slot),
}

/// The library's name for a variant such as `__memcpy_chk`. Any other name stays as it is.
pub fn plain_name(name: &str) -> &str {
    Model::of(name).map_or(name, |model| model.name)
}

impl Model {
    pub fn of(name: &str) -> Option<Self> {
        let bare = name.trim_start_matches('_');
        let bare = bare.trim_start_matches("isoc99_").trim_start_matches("isoc23_");
        let unchecked = bare.trim_end_matches("_chk");
        let plain = unchecked.trim_end_matches("_unlocked").trim_end_matches("64");
        let (&name, &effects) = EFFECTS
            .get_key_value(plain)
            .or_else(|| EFFECTS.get_key_value(plain.strip_suffix(['A', 'W'])?))?;
        let fortified = FORTIFIED.iter().filter(|_| unchecked != bare);
        let mut own = fortified.filter(|(names, ..)| names.split(' ').any(|known| known == name));
        let inserted = own.next().map_or((0, 0), |&(_, before, count)| (before, count));
        Some(Self { name, effects, inserted })
    }

    pub fn of_callee(callee: &Callee) -> Option<Self> {
        Self::of(&callee.name)
            .filter(|it| callee.entry.is_none() || !COMMON_WORDS.contains(&it.name))
    }

    pub fn is_source(self) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Effect::Input(_)))
    }

    pub fn gives_argv(self) -> bool {
        matches!(self.effects, [Effect::Input(Data::Argv(_) | Data::ReturnedArgv)])
    }

    pub fn is_sink(self) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Effect::Danger(_)))
    }

    /// Whether anything that it is given comes back.
    pub fn passes_data_on(self) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Effect::Derives(..) | Effect::Copies(..)))
    }

    pub fn dangers(self, call: &Call) -> Vec<Place> {
        let of = |effect: &Effect| match *effect {
            Effect::Danger(data) => self.places(data, call),
            _ => Vec::new(),
        };
        self.effects.iter().flat_map(of).collect()
    }

    /// Adds what the call does to the function that makes it.
    pub fn apply(self, call: &Call, body: &mut Body) {
        let at = call.at;
        for &effect in self.effects {
            let (from, to, is_copy) = match effect {
                Effect::Input(to) => (vec![Root::Input(at).into()], to, false),
                Effect::Derives(from, to) => (self.places(from, call), to, false),
                Effect::Copies(from, to) => (self.places(from, call), to, true),
                Effect::Overwrites(data) => {
                    let sized = self.places(data, call).into_iter();
                    let sized = sized.filter(|place| !place.spans.iter().any(|it| it.is_open()));
                    body.overwrites.extend(sized.map(|place| (at, place)));
                    continue;
                }
                Effect::Returns(slot) => {
                    pass_pointer(body, Root::Argument(at, slot), &Root::Result(at).into());
                    continue;
                }
                Effect::Stores(slot, holder) => {
                    let holder = Root::Argument(at, holder).behind(&[Span::FIRST_BYTE]);
                    pass_pointer(body, Root::Argument(at, slot), &holder);
                    continue;
                }
                Effect::Danger(_) => continue,
            };
            for to in self.places(to, call) {
                let moved = |from: &Place| Move { at, from: from.clone(), to: to.clone(), is_copy };
                body.moves.extend(from.iter().map(moved));
            }
        }
    }

    fn slot(self, plain: Slot) -> Slot {
        let (before, count) = self.inserted;
        if plain < before { plain } else { plain.saturating_add(count) }
    }

    fn places(self, data: Data, call: &Call) -> Vec<Place> {
        let argument = |slot| Root::Argument(call.at, self.slot(slot));
        let result = Root::Result(call.at);
        let is_scanned = matches!(data, Data::Scanned(_));
        let formatted = |format: Slot| {
            let slot = self.slot(format);
            let kinds = match call.argument(slot) {
                Some(Argument { string, .. }) => {
                    let shown = call.arguments.iter().filter(|it| it.slot > slot).count();
                    let known = string.as_ref().and_then(|text| conversions(text, is_scanned));
                    known.unwrap_or_else(|| vec![None; shown])
                }
                // The decompiler has lost track of the arguments.
                None => vec![None; 2],
            };
            (format + 1..Slot::MAX).map(argument).zip(kinds)
        };
        vec![match data {
            Data::Number(slot) => argument(slot).into(),
            Data::Text(slot) => argument(slot).behind(&[Span::TEXT]),
            Data::Bytes(slot, factors) => argument(slot).behind(&[self.size(factors, call)]),
            Data::Indirect(slot) => argument(slot).behind(&[Span::FIRST_BYTE, Span::OPEN]),
            Data::Texts(first) => {
                let shown = call.arguments.iter().map(|it| it.slot.saturating_add(1)).max();
                let slots = first..shown.unwrap_or(0).max(USUAL_SLOTS);
                let is_given =
                    |&slot: &Slot| call.argument(slot).is_none_or(|it| it.value != Some(0));
                let given = slots.take_while(is_given);
                return given.map(|slot| argument(slot).behind(&[Span::TEXT])).collect();
            }
            Data::Array(slot) => argument(slot).behind(&[Span::of(64), Span::TEXT]),
            Data::Vectors(slot) => argument(slot).behind(&[Span::TEXT, Span::OPEN]),
            Data::Message(slot) => {
                argument(slot).behind(&[Span::between(8, 17), Span::TEXT, Span::OPEN])
            }
            Data::Returned => result.into(),
            Data::ReturnedText => result.behind(&[Span::OPEN]),
            Data::ReturnedArgv => result.behind(&BEHIND_ARGV),
            Data::Argv(slot) => argument(slot).behind(&BEHIND_ARGV),
            Data::Remembered => Root::Stack.behind(&[STRTOK_STATE]),
            Data::Printed(format) => {
                let printed = formatted(format).flat_map(|(root, is_text)| printed(root, is_text));
                return printed.chain(self.places(Data::Text(format), call)).collect();
            }
            Data::PrintedTexts(format) => {
                let texts = formatted(format).filter(|(_, is_text)| *is_text != Some(false));
                return texts.map(|(root, _)| root.behind(&[Span::TEXT])).collect();
            }
            Data::Listed(format) => {
                let rest = listed().flat_map(|root| printed(root, None));
                return rest.chain(self.places(Data::Text(format), call)).collect();
            }
            Data::ListedTexts => return listed().map(|it| it.behind(&[Span::TEXT])).collect(),
            Data::Scanned(format) => {
                let span = |is_text| if is_text == Some(true) { Span::TEXT } else { Span::of(4) };
                return formatted(format)
                    .map(|(root, is_text)| root.behind(&[span(is_text)]))
                    .collect();
            }
        }]
    }

    fn size(self, factors: &[Slot], call: &Call) -> Span {
        let constant = |&slot: &Slot| call.argument(self.slot(slot))?.value.filter(|it| *it > 0);
        let product = factors.iter().map(constant).reduce(|one, other| one?.checked_mul(other?));
        product.flatten().map_or(Span::OPEN, Span::of)
    }
}

fn pass_pointer(body: &mut Body, argument: Root, holder: &Place) {
    let given = body.aliases.iter().filter(|it| it.holder == argument.into());
    let passed = Vec::from_iter(given.map(|it| Alias { holder: holder.clone(), ..it.clone() }));
    body.aliases.extend(passed);
}

/// Where what is in a `va_list` may have come into the function that prints it.
fn listed() -> impl Iterator<Item = Root> {
    (1..USUAL_SLOTS).chain([LIST_SLOT]).map(Root::Parameter)
}

/// What `printf` reads of an argument, which may be known to be text or not.
fn printed(root: Root, is_text: Option<bool>) -> impl Iterator<Item = Place> {
    let text = (is_text != Some(false)).then(|| root.behind(&[Span::TEXT]));
    text.into_iter().chain((is_text != Some(true)).then(|| root.into()))
}

/// For each integer or pointer that a format takes, whether it is text. None if the format numbers
/// them, as `%2$s` does.
fn conversions(format: &str, is_scanned: bool) -> Option<Vec<Option<bool>>> {
    static CONVERSION: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"%[-+ #'0-9.*hlLqjzt]*.").ok());
    let mut taken = Vec::new();
    for conversion in CONVERSION.iter().flat_map(|pattern| pattern.find_iter(format)) {
        let conversion = conversion.as_str();
        if conversion.ends_with('$') {
            return None;
        }
        // To `printf` a star is one more argument, and to `scanf` one fewer.
        let is_taken = if is_scanned {
            !conversion.contains('*') && !conversion.ends_with('%')
        } else {
            taken.extend(conversion.matches('*').map(|_| Some(false)));
            !conversion.ends_with(['%', 'm', 'a', 'e', 'f', 'g', 'A', 'E', 'F', 'G'])
        };
        if is_taken {
            taken.push(Some(conversion.ends_with(['s', 'S', '['])));
        }
    }
    Some(taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variant_has_the_plain_name_and_a_stranger_keeps_its_own() {
        let variants = ["__memcpy_chk", "__isoc99_sscanf", "fgets_unlocked", "lstrcpyW", "pread64"];
        assert_eq!(variants.map(plain_name), ["memcpy", "sscanf", "fgets", "lstrcpy", "pread"]);
        for stranger in ["my_memcpy", "B::read", "_start", "W"] {
            assert_eq!(plain_name(stranger), stranger);
        }
    }

    #[test]
    fn a_programs_own_error_is_not_that_of_libc() {
        let is_modelled =
            |name: &str, entry| Model::of_callee(&Callee { name: name.into(), entry }).is_some();
        assert!(is_modelled("error", None) && is_modelled("memcpy", Some(1)));
        assert!(!is_modelled("error", Some(1)));
    }

    #[test]
    fn a_format_says_which_arguments_are_text() {
        let taken = conversions("%d%% of %-8s at %.2f: %.*s", false).unwrap();
        assert_eq!(taken, [false, true, false, true].map(Some));
        assert_eq!(conversions("%*d %f %[a-z]", true).unwrap(), [false, true].map(Some));
        assert_eq!(conversions("%2$s %1$d", false), None);
        assert_eq!(conversions("%d$", false).unwrap(), [Some(false)]);
    }

    #[test]
    fn no_function_has_two_models() {
        let names = MODELS.iter().flat_map(|(names, _)| names.split(' '));
        assert_eq!(names.count(), EFFECTS.len());
    }
}
