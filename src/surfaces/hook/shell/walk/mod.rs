//! Following a command through its syntax tree: where it is, and where its words flow.
//!
//! Each step takes the words that arrive on its input and returns those that it prints. A word
//! becomes text when it ends as a message or on the screen. One that is dropped on the way stays a
//! path.

mod redirections;
mod spelling;

use std::collections::HashMap;
use std::mem;
use std::ops::Range;
use std::path::PathBuf;

use tree_sitter::Node;

use super::expand::{Disk, MAX_WORD_BYTES, from};
use super::findings::Findings;
use super::options::Arg;
use super::programs::{Input, Then, usage};
use super::tree::{self, field, is_word, parts};
use super::word::{Id, Kind, UNKNOWN, Word};

/// Of the tree, in which each `&&` is one more level, and of wrappers.
const MAX_DEPTH: usize = 200;
/// The command itself, and those of `sh -c` and `eval`.
const MAX_SCRIPTS: usize = 64;
/// That the shell may be in at one point.
const MAX_FOLDERS: usize = 16;

pub(super) fn through(command: &str, disk: &Disk<'_>) -> Findings {
    let mut walk = Walk {
        disk,
        found: Findings::default(),
        script: 0,
        depth: 0,
        shell: Shell { folders: vec![PathBuf::new()], ..Shell::default() },
        variables: HashMap::new(),
        stored: Vec::new(),
    };
    let mut shown = walk.script(command.to_owned());
    shown.append(&mut walk.stored);
    walk.mark_text(shown);
    walk.found
}

struct Walk<'a> {
    disk: &'a Disk<'a>,
    found: Findings,
    script: usize,
    depth: usize,
    shell: Shell,
    /// The patterns that the command has assigned.
    variables: HashMap<String, String>,
    /// Words written to files. They are text unless something later may run those.
    stored: Vec<Id>,
}

/// Where the shell may be.
#[derive(Clone, Default)]
struct Shell {
    folders: Vec<PathBuf>,
    previous: Vec<PathBuf>,
    /// Where it still is if a `cd` has failed, which `&&` guards against but `;` does not.
    on_failure: Vec<PathBuf>,
}

impl Shell {
    fn may_be_in(&mut self, folders: Vec<PathBuf>) {
        for folder in folders {
            if !self.folders.contains(&folder) && self.folders.len() < MAX_FOLDERS {
                self.folders.push(folder);
            }
        }
    }
}

impl Walk<'_> {
    fn script(&mut self, source: String) -> Vec<Id> {
        let has_room = self.found.scripts.len() < MAX_SCRIPTS;
        let Some(tree) = has_room.then(|| tree::parse(&source)).flatten() else {
            return self.doubt();
        };
        self.found.is_doubtful |= tree.root_node().has_error() || source.contains(UNKNOWN);
        let outer = mem::replace(&mut self.script, self.found.scripts.len());
        self.found.scripts.push(source);
        let printed = self.visit(tree.root_node(), Vec::new(), &[]);
        self.script = outer;
        printed
    }

    fn doubt(&mut self) -> Vec<Id> {
        self.found.is_doubtful = true;
        Vec::new()
    }

    fn deeper(&mut self, step: impl FnOnce(&mut Self) -> Vec<Id>) -> Vec<Id> {
        if self.depth == MAX_DEPTH {
            return self.doubt();
        }
        self.depth += 1;
        let printed = step(self);
        self.depth -= 1;
        printed
    }

    fn in_subshell(&mut self, step: impl FnOnce(&mut Self) -> Vec<Id>) -> Vec<Id> {
        let outer = self.shell.clone();
        let printed = step(self);
        self.shell = outer;
        printed
    }

    fn source(&self, range: Range<usize>) -> &str {
        self.found.scripts.get(self.script).and_then(|s| s.get(range)).unwrap_or_default()
    }

    /// The grammar hangs `redirects` on a whole list or pipeline, but they are its last command's.
    fn visit(&mut self, node: Node<'_>, input: Vec<Id>, redirects: &[Node<'_>]) -> Vec<Id> {
        self.deeper(|walk| match node.kind() {
            "command" => walk.command(node, input, redirects),
            "list" | "pipeline" | "negated_command" => walk.chain(node, input, redirects),
            "redirected_statement" => walk.redirected_statement(node, input, redirects),
            _ => {
                let redirected = walk.redirections(redirects);
                let printed = walk.other(node);
                walk.send(printed, &redirected)
            }
        })
    }

    fn chain(&mut self, node: Node<'_>, mut input: Vec<Id>, redirects: &[Node<'_>]) -> Vec<Id> {
        let (mut steps, mut printed) = (parts(node), Vec::new());
        steps.extract_if(.., |step| step.kind() == "comment").for_each(|c| self.comment(c));
        for (at, &step) in steps.iter().enumerate() {
            let is_last = at + 1 == steps.len();
            let output =
                self.visit(step, mem::take(&mut input), if is_last { redirects } else { &[] });
            if node.kind() == "pipeline" && !is_last {
                input = output
            } else {
                printed.extend(output)
            }
        }
        printed
    }

    fn redirected_statement(
        &mut self,
        node: Node<'_>,
        input: Vec<Id>,
        outer: &[Node<'_>],
    ) -> Vec<Id> {
        let body = node.child_by_field_name("body");
        let mut redirects = parts(node);
        redirects.retain(|part| Some(*part) != body);
        // The rest of a here-document's first line is parsed as a part of it.
        let documents = redirects.iter().filter(|part| part.kind() == "heredoc_redirect");
        let rest: Vec<_> =
            documents.map(|&document| (parts(document), field(document, "right"))).collect();
        redirects.extend(outer);
        let mut printed = match body {
            Some(body) => self.visit(body, input, &redirects),
            None => {
                self.redirections(&redirects);
                Vec::new()
            }
        };
        for (parts, right) in rest {
            for part in parts {
                if right.contains(&part) {
                    printed.extend(self.visit(part, Vec::new(), &[]));
                } else if part.kind() == "pipeline" {
                    printed = self.visit(part, printed, &[]);
                }
            }
        }
        printed
    }

    /// What is no command and no chain of them.
    fn other(&mut self, node: Node<'_>) -> Vec<Id> {
        match node.kind() {
            "program" | "compound_statement" | "do_group" => return self.statements(node),
            "subshell" => return self.in_subshell(|walk| walk.statements(node)),
            "comment" => self.comment(node),
            "variable_assignment" => self.assign(node, "name"),
            "for_statement" => {
                self.assign(node, "variable");
                return field(node, "body").into_iter().flat_map(|b| self.branch(b)).collect();
            }
            "function_definition" => {
                self.branch(node);
                return self.doubt();
            }
            _ if is_word(node) => _ = self.word(node),
            _ => return self.branch(node),
        }
        Vec::new()
    }

    fn statements(&mut self, node: Node<'_>) -> Vec<Id> {
        let mut printed = Vec::new();
        for part in parts(node) {
            printed.extend(self.visit(part, Vec::new(), &[]));
            let failed = mem::take(&mut self.shell.on_failure);
            self.shell.may_be_in(failed);
        }
        printed
    }

    /// Statements that may not run.
    fn branch(&mut self, node: Node<'_>) -> Vec<Id> {
        let before = self.shell.folders.clone();
        let printed = self.statements(node);
        self.shell.may_be_in(before);
        printed
    }

    fn comment(&mut self, node: Node<'_>) {
        let before = self.source(0..node.start_byte());
        let ends_word = before.strip_suffix([' ', '\t', '\n']).is_some_and(|b| !b.ends_with('\\'));
        if before.is_empty() || ends_word {
            self.add(Word { range: node.byte_range(), kind: Kind::Text, ..Word::default() });
        }
    }

    fn assign(&mut self, node: Node<'_>, name: &str) {
        let values: Vec<_> = field(node, "value").into_iter().map(|v| self.word(v)).collect();
        let patterns = values.iter().filter_map(|&id| self.found.words.get(id));
        let pattern =
            match patterns.map(|word| word.pattern.as_str()).collect::<Vec<_>>().as_slice() {
                [] => UNKNOWN.to_string(),
                [one] => (*one).to_owned(),
                several => format!("{{{}}}", several.join(",")),
            };
        let name = node.child_by_field_name(name).map(|name| self.source(name.byte_range()));
        self.variables.insert(name.unwrap_or_default().to_owned(), pattern);
    }

    fn command(&mut self, node: Node<'_>, mut input: Vec<Id>, outer: &[Node<'_>]) -> Vec<Id> {
        let (mut words, mut redirects, mut end) = (Vec::new(), Vec::new(), node.start_byte());
        for part in node.children(&mut node.walk()) {
            self.found.is_doubtful |= tree::has_line_break(self.source(end..part.start_byte()));
            end = part.end_byte();
            match part.kind() {
                "file_redirect" | "herestring_redirect" => redirects.push(part),
                "variable_assignment" | "subshell" | "comment" => {
                    _ = self.visit(part, Vec::new(), &[])
                }
                _ => words.push(self.word(part)),
            }
        }
        redirects.extend(outer);
        let redirected = self.redirections(&redirects);
        input.extend(&redirected.input);
        words.extend(&redirected.arguments);
        let printed = self.run(&self.args(&words), input);
        self.send(printed, &redirected)
    }

    fn args(&self, words: &[Id]) -> Vec<Arg> {
        let arg = |&id: &Id| Some(Arg { id, value: self.found.words.get(id)?.value() });
        words.iter().filter_map(arg).collect()
    }

    fn run(&mut self, command: &[Arg], input: Vec<Id>) -> Vec<Id> {
        let Some((program, args)) = command.split_first() else { return Vec::new() };
        if !program.value.contains('/') {
            self.mark(&[program.id], Kind::AsWritten);
        }
        let mut usage = usage(&program.value, args);
        if !usage.is_inert {
            self.stored.clear();
        }
        let outer = usage.folder.map(|folder| self.work_in(&folder, args));
        usage.text.retain(|&id| self.found.words.get(id).is_some_and(|word| !word.may_split));
        self.mark(&usage.listed, Kind::Listed);
        self.mark_text(usage.text);
        self.found.filters.extend(usage.filters);
        self.found.removed.extend(usage.removed);
        if usage.empties_its_folder {
            let here = self.add(Word { pattern: ".".into(), ..Word::default() });
            self.found.removed.push(here);
        }
        let mut printed = usage.printed;
        match usage.input {
            Input::Unknown => {}
            Input::Text => self.mark_text(input.clone()),
            Input::Printed => printed.extend(&input),
            // Whatever could make more of its output also empties `stored`.
            Input::Stored => self.stored.extend(&input),
        }
        printed.extend(self.deeper(|walk| walk.then(usage.then, args, input)));
        if let Some(outer) = outer {
            self.shell = outer;
        }
        printed
    }

    fn then(&mut self, then: Then, args: &[Arg], input: Vec<Id>) -> Vec<Id> {
        let joined = |args: &[Arg]| {
            Vec::from_iter(args.iter().map(|arg| arg.value.replace(UNKNOWN, "$X"))).join(" ")
        };
        match then {
            Then::Nothing => {}
            Then::Runs(command) => return self.run(&command, input),
            Then::RunsWithInputAsArguments(command) => {
                // It splits its input anew, so no word of that is sure to be text.
                if let Some((program, args)) = command.split_first() {
                    let args = [args, &self.args(&input)].concat();
                    self.found.removed.extend(usage(&program.value, &args).removed);
                }
                return self.run(&command, Vec::new());
            }
            Then::RunsScript(script) => {
                let source = joined(std::slice::from_ref(&script));
                let is_whole = source == script.value;
                self.mark(&[script.id], if is_whole { Kind::Script } else { Kind::AsWritten });
                return self.in_subshell(|walk| walk.script(source));
            }
            Then::RunsInput if input.is_empty() => {}
            Then::RunsInput => {
                let source = joined(&self.args(&input));
                self.in_subshell(|walk| walk.script(source));
            }
            Then::Evaluates => return self.script(joined(args)),
            Then::Enters(folder) => self.enter(&folder),
            Then::Redefines => return self.doubt(),
        }
        Vec::new()
    }

    fn enter(&mut self, folder: &str) {
        let Shell { folders, previous, on_failure } = &mut self.shell;
        let next = match folder {
            "-" if !previous.is_empty() => previous.clone(),
            _ => folders.iter().map(|here| from(here, &folder.replace(UNKNOWN, "$"))).collect(),
        };
        // No system goes there, and the names would grow with each step.
        if next.iter().any(|folder| folder.as_os_str().len() > MAX_WORD_BYTES) {
            return;
        }
        if !next.iter().all(|folder| self.disk.at(folder).is_dir()) {
            on_failure.extend(folders.iter().cloned());
            on_failure.truncate(MAX_FOLDERS);
        }
        *previous = mem::replace(folders, next);
    }

    /// Moves the arguments after `folder` there. Returns the shell as it was.
    fn work_in(&mut self, folder: &Arg, args: &[Arg]) -> Shell {
        let outer = self.shell.clone();
        self.enter(&folder.value);
        for arg in args.iter().filter(|arg| arg.id > folder.id) {
            if self.found.made.admits("", &self.shell.folders)
                && let Some(word) = self.found.words.get_mut(arg.id)
            {
                word.folders.clone_from(&self.shell.folders);
            }
        }
        outer
    }

    fn add(&mut self, word: Word) -> Id {
        let word = match self.found.made.admits(&word.pattern, &self.shell.folders) {
            true => Word { script: self.script, folders: self.shell.folders.clone(), ..word },
            false => Word::default(),
        };
        self.found.words.push(word);
        self.found.words.len() - 1
    }

    fn mark(&mut self, words: &[Id], kind: Kind) {
        for &id in words {
            self.found.words.get_mut(id).into_iter().for_each(|word| word.kind = kind);
        }
    }

    fn mark_text(&mut self, mut words: Vec<Id>) {
        while let Some(id) = words.pop() {
            if let Some(word) = self.found.words.get_mut(id) {
                word.kind = Kind::Text;
                words.append(&mut word.carries);
            }
        }
    }
}
