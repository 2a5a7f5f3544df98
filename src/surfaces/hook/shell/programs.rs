//! What well-known programs do with their arguments and their input.

use super::options::{Arg, Sorted, among, ids};
use super::word::{Id, UNKNOWN};

/// The default is all that can be said of an unknown program.
#[derive(Default)]
pub(super) struct Usage {
    /// Messages and patterns.
    pub(super) text: Vec<Id>,
    /// What it writes to its output, which is text if nothing makes more of that.
    pub(super) printed: Vec<Id>,
    pub(super) listed: Vec<Id>,
    /// Globs that choose the files of a search.
    pub(super) filters: Vec<String>,
    pub(super) removed: Vec<Id>,
    pub(super) empties_its_folder: bool,
    /// The folder that it works in, if that is not the shell's.
    pub(super) folder: Option<Arg>,
    pub(super) input: Input,
    /// Whether it is sure not to take a file's content for commands or paths.
    pub(super) is_inert: bool,
    pub(super) then: Then,
}

#[derive(Default)]
pub(super) enum Input {
    #[default]
    Unknown,
    Text,
    Printed,
    /// It may end in a file.
    Stored,
}

#[derive(Default)]
pub(super) enum Then {
    #[default]
    Nothing,
    Runs(Vec<Arg>),
    RunsWithInputAsArguments(Vec<Arg>),
    RunsScript(Arg),
    RunsInput,
    Evaluates,
    Enters(String),
    /// It changes what later commands mean.
    Redefines,
}

/// Programs that run another: the options that take a value, and the operands before the command.
const WRAPPERS: [(&str, &str, usize); 8] = [
    ("builtin busybox command nohup setsid", "", 0),
    ("doas sudo", "-C -D -R -T -U -g -h -p -r -t -u --chdir --group --user", 0),
    ("env", "-C -P -S -a -u --chdir --split-string --unset", 0),
    ("exec", "-a", 0),
    ("ionice nice", "-c -n --adjustment", 0),
    ("stdbuf", "-e -i -o", 0),
    ("time", "-f -o --format --output", 0),
    ("timeout", "-k -s --kill-after --signal", 1),
];

const SYSTEM_FOLDERS: &str = "/bin /usr/bin /usr/local/bin /opt/homebrew/bin";

pub(super) fn usage(program: &str, args: &[Arg]) -> Usage {
    // An `./echo` could be anything.
    let name = match program.rsplit_once('/') {
        Some((folder, name)) if among(SYSTEM_FOLDERS, folder) => name,
        _ => program,
    };
    let (inert, plain) = (Usage { is_inert: true, ..Usage::default() }, Sorted::anywhere(args, ""));
    let then = |then| Usage { then, ..Usage::default() };
    match name {
        "printf" if args.first().is_some_and(|first| first.value.starts_with("-v")) => inert,
        "echo" | "printf" => Usage { printed: ids(args), ..inert },
        "cat" | "cut" | "head" | "tail" | "tr" => Usage { input: Input::Printed, ..inert },
        "sort" | "uniq" | "wc" if !has_long_option(&plain) => {
            Usage { input: Input::Stored, ..inert }
        }
        "tee" if args.iter().all(|arg| !arg.value.contains(UNKNOWN)) => {
            Usage { input: Input::Stored, ..inert }
        }
        "ls" | "stat" | "test" | "tree" => Usage { listed: ids(args), ..inert },
        "du" => Usage { listed: ids(args), ..Usage::default() },
        ":" | "chmod" | "exit" | "false" | "mkdir" | "pwd" | "set" | "touch" | "true" => inert,
        "grep" | "egrep" | "fgrep" => search(args, "-D -d"),
        "rg" => search(args, "-E -M -T -d -g -j -r -t"),
        "jq" => jq(args),
        "git" => git(args),
        "gh" | "glab" => forge(args),
        "find" => find(args),
        "rm" if !plain.may_have("-r -R --recursive") => inert,
        "rm" | "rimraf" | "trash" | "trash-put" => Usage { removed: ids(&plain.operands), ..inert },
        "mv" => Usage { removed: moved(args), ..inert },
        "rsync" | "tar" => Usage { removed: removed_in_copying(&plain), ..Usage::default() },
        "cd" | "pushd" => {
            let folder = plain.operands.first().map_or("~", |folder| &folder.value);
            Usage { then: Then::Enters(folder.to_owned()), ..inert }
        }
        "popd" => Usage { then: Then::Enters("-".into()), ..inert },
        "sh" | "ash" | "bash" | "dash" | "ksh" | "zsh" => {
            let sorted = Sorted::leading(args, "-O -o --init-file --rcfile");
            then(match sorted.operands.first() {
                Some(script) if sorted.has("-c") => Then::RunsScript(script.clone()),
                _ => Then::RunsInput,
            })
        }
        "eval" => then(Then::Evaluates),
        "alias" | "coproc" | "enable" | "hash" | "trap" => then(Then::Redefines),
        "exec" if args.is_empty() => then(Then::Redefines),
        "xargs" => {
            let valued = "-E -I -L -P -a -d -n -s --arg-file --delimiter --max-args --max-procs";
            then(Then::RunsWithInputAsArguments(Sorted::leading(args, valued).operands))
        }
        _ => wrapper(name, args).unwrap_or_default(),
    }
}

fn has_long_option(sorted: &Sorted) -> bool {
    sorted.options.iter().any(|(name, _)| name.starts_with("--"))
}

fn wrapper(name: &str, args: &[Arg]) -> Option<Usage> {
    let (_, valued, own_operands) = WRAPPERS.iter().find(|(names, ..)| among(names, name))?;
    let sorted = Sorted::leading(args, valued);
    if name == "env" && sorted.may_have("-S --split-string") {
        return None;
    }
    let folder = sorted.values(if name == "env" { "-C --chdir" } else { "-D --chdir" }).last();
    let command = sorted.operands.iter().skip(*own_operands);
    let command = command.skip_while(|arg| arg.value.contains('=')).cloned().collect();
    let (folder, then) = (folder.cloned(), Then::Runs(command));
    Some(Usage { folder, then, is_inert: true, ..Usage::default() })
}

/// The first operand, unless it may be the value of a long option that is not among `switches`.
fn first_operand(sorted: &Sorted, switches: &str) -> Option<Id> {
    let is_understood = |(name, value): &(String, Option<Arg>)| {
        value.is_some() || !name.starts_with("--") || among(switches, name)
    };
    sorted.operands.first().filter(|_| sorted.options.iter().all(is_understood)).map(|arg| arg.id)
}

fn search(args: &[Arg], also_valued: &str) -> Usage {
    const VALUED: &str = "-A -B -C -e -f -m --after-context --before-context --context --exclude \
        --exclude-dir --file --glob --iglob --include --max-count --max-depth --regexp --type \
        --type-not";
    const SWITCHES: &str = "--cached --color --count --extended-regexp --files-with-matches \
        --files-without-match --fixed-strings --heading --hidden --ignore-case --invert-match \
        --json --line-number --line-regexp --multiline --name-only --no-filename --no-heading \
        --no-ignore --no-messages --null --only-matching --pcre2 --perl-regexp --quiet --recursive \
        --smart-case --text --untracked --with-filename --word-regexp";
    let sorted = Sorted::anywhere(args, &format!("{VALUED} {also_valued}"));
    let mut text = ids(sorted.values("-e --regexp --exclude --exclude-dir"));
    if !sorted.may_have("-e -f --regexp --file") {
        text.extend(first_operand(&sorted, SWITCHES));
    }
    let globs = sorted.values("-g --glob --iglob --include");
    let (left_out, chosen): (Vec<_>, Vec<_>) = globs.partition(|glob| glob.value.starts_with('!'));
    text.extend(ids(left_out));
    let filters = chosen.iter().map(|glob| glob.value.clone()).collect();
    Usage { text, filters, input: Input::Printed, is_inert: true, ..Usage::default() }
}

fn jq(args: &[Arg]) -> Usage {
    let sorted = Sorted::anywhere(args, "-L --indent");
    let switches = "--compact-output --exit-status --null-input --raw-output --slurp --sort-keys";
    let filter = first_operand(&sorted, switches).filter(|_| !sorted.may_have("-f --from-file"));
    // These read the files that they name.
    let loads = |arg: &Arg| ["import", "include"].iter().any(|word| arg.value.contains(word));
    let text = filter.filter(|_| !sorted.operands.first().is_some_and(loads));
    Usage { text: Vec::from_iter(text), ..Usage::default() }
}

fn git(args: &[Arg]) -> Usage {
    let global = Sorted::leading(args, "-C -c --git-dir --namespace --work-tree");
    let Some((command, args)) = global.operands.split_first() else { return Usage::default() };
    let inert = Usage { is_inert: true, ..Usage::default() };
    let usage = match command.value.as_str() {
        "commit" | "merge" | "notes" | "stash" | "tag" => {
            let sorted = Sorted::anywhere(args, "-C -F -c -m -t --file --message --trailer");
            let takes_ignored = command.value == "stash" && sorted.has("-a --all");
            Usage {
                empties_its_folder: takes_ignored && !args.iter().any(|arg| arg.value == "--"),
                ..message(&sorted, "-m --message --trailer", "-F --file")
            }
        }
        "log" | "show" => {
            let texts = "-G -S --author --grep";
            Usage { text: ids(Sorted::anywhere(args, texts).values(texts)), ..inert }
        }
        "grep" => search(args, "--threads"),
        "mv" => Usage { removed: moved(args), ..inert },
        // The project's folder tells git to ignore it, so it takes `-x` or `-X` to reach it.
        "clean" => match Sorted::anywhere(args, "-e --exclude") {
            sorted if sorted.has("-x -X") && !sorted.has("-n --dry-run") => Usage {
                empties_its_folder: sorted.operands.is_empty(),
                removed: ids(&sorted.operands),
                ..inert
            },
            _ => inert,
        },
        "add" | "diff" | "push" | "status" => inert,
        _ => Usage::default(),
    };
    let folder = global.values("-C").last().cloned();
    if args.iter().any(|arg| arg.value.starts_with("--pathspec-f")) {
        return Usage { folder, text: usage.text, ..Usage::default() };
    }
    Usage { folder, ..usage }
}

/// GitHub's and GitLab's commands.
fn forge(args: &[Arg]) -> Usage {
    let (texts, files) = match args.first().map(|command| command.value.as_str()) {
        Some("issue" | "mr" | "pr") => (
            "-b -t --body --comment --description --message --search --subject --title",
            "-F --body-file",
        ),
        Some("release") => ("-n -t --notes --title", "-F --notes-file"),
        Some("api") => ("-f -q --jq --raw-field", "--input"),
        _ => return Usage::default(),
    };
    message(&Sorted::anywhere(args, &format!("{texts} {files} -F -T")), texts, files)
}

/// A program that takes a message by one of `texts`, or from the file in one of `files`.
fn message(sorted: &Sorted, texts: &str, files: &str) -> Usage {
    // Were the option a switch after all, this would be the next one.
    let is_option = |arg: &Arg| arg.value.starts_with('-') && !arg.value.contains(' ');
    // The parser loses a `-` just before a here-document.
    let reads_input = sorted.options.iter().any(|(name, file)| {
        among(files, name) && file.as_ref().is_none_or(|file| among("- /dev/stdin", &file.value))
    });
    Usage {
        text: ids(sorted.values(texts).filter(|arg| !is_option(arg))),
        input: if reads_input { Input::Text } else { Input::Unknown },
        is_inert: true,
        ..Usage::default()
    }
}

fn find(args: &[Arg]) -> Usage {
    let has = |names| args.iter().any(|arg| among(names, &arg.value));
    let roots = args.iter().skip_while(|arg| among("-H -L -P", &arg.value));
    let roots = ids(roots.take_while(|arg| !arg.value.starts_with(['-', '(', '!'])));
    let command = args.iter().skip_while(|arg| !among("-exec -execdir -ok", &arg.value)).skip(1);
    let command: Vec<_> = command.take_while(|arg| !among("; +", &arg.value)).cloned().collect();
    let removes = has("-delete") || command.first().is_some_and(|arg| among("rm mv", &arg.value));
    let is_narrowed = has("-empty -iname -ipath -iregex -name -path -regex") && !has("! -not");
    let removes_all = removes && !is_narrowed;
    Usage {
        empties_its_folder: removes_all && roots.is_empty(),
        removed: if removes_all { roots } else { Vec::new() },
        then: Then::Runs(command),
        ..Usage::default()
    }
}

fn moved(args: &[Arg]) -> Vec<Id> {
    let mut sorted = Sorted::anywhere(args, "-S -t --suffix --target-directory");
    if !sorted.may_have("-t --target-directory --exchange") {
        sorted.operands.pop();
    }
    ids(&sorted.operands)
}

fn removed_in_copying(sorted: &Sorted) -> Vec<Id> {
    let mut removed = Vec::new();
    for (name, _) in &sorted.options {
        if name.starts_with("--del") {
            removed.extend(ids(sorted.operands.last()));
        } else if name.starts_with("--remove-") {
            removed.extend(ids(&sorted.operands));
        }
    }
    removed
}
