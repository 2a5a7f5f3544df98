//! A program's arguments, sorted into options and operands as `getopt` would.

use super::word::Id;

#[derive(Clone, Debug)]
pub(super) struct Arg {
    pub(super) id: Id,
    pub(super) value: String,
}

#[derive(Default)]
pub(super) struct Sorted {
    /// Each name, as `-m` or `--message`, with its value.
    pub(super) options: Vec<(String, Option<Arg>)>,
    pub(super) operands: Vec<Arg>,
}

impl Sorted {
    /// `valued` lists the options that take a value, with spaces between them.
    pub(super) fn anywhere(args: &[Arg], valued: &str) -> Self {
        Self::new(args, valued, false)
    }

    /// For a program whose first operand starts another command.
    pub(super) fn leading(args: &[Arg], valued: &str) -> Self {
        Self::new(args, valued, true)
    }

    fn new(args: &[Arg], valued: &str, stops: bool) -> Self {
        let (mut sorted, mut args) = (Self::default(), args.iter().cloned());
        while let Some(arg) = args.next() {
            let attached = |value: &str| Arg { id: arg.id, value: value.to_owned() };
            if arg.value == "--" {
                break;
            } else if arg.value.starts_with("--") {
                sorted.options.push(match arg.value.split_once('=') {
                    Some((name, value)) => (name.to_owned(), Some(attached(value))),
                    None if among(valued, &arg.value) => (arg.value, args.next()),
                    None => (arg.value, None),
                });
            } else if let Some(letters) = arg.value.strip_prefix('-').filter(|l| !l.is_empty()) {
                let mut letters = letters.chars();
                while let Some(name) = letters.next().map(|letter| format!("-{letter}")) {
                    if among(valued, &name) {
                        let rest = Some(letters.as_str()).filter(|rest| !rest.is_empty());
                        sorted.options.push((name, rest.map(attached).or_else(|| args.next())));
                        break;
                    }
                    sorted.options.push((name, None));
                }
            } else {
                sorted.operands.push(arg);
                if stops {
                    break;
                }
            }
        }
        sorted.operands.extend(args);
        sorted
    }

    pub(super) fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| among(names, name))
    }

    /// Also by the start of a long name, which many programs take for all of it.
    pub(super) fn may_have(&self, names: &str) -> bool {
        self.options.iter().any(|(given, _)| names.split(' ').any(|name| name.starts_with(given)))
    }

    pub(super) fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Arg> {
        let named = self.options.iter().filter(|(name, _)| among(names, name));
        named.filter_map(|(_, value)| value.as_ref())
    }
}

pub(super) fn among(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

pub(super) fn ids<'a>(args: impl IntoIterator<Item = &'a Arg>) -> Vec<Id> {
    args.into_iter().map(|arg| arg.id).collect()
}
