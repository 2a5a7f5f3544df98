//! Follows each tutorial as its reader would, by typing its `console` blocks into one shell.
//!
//! A command has to succeed, unless it ends with the comment `# exits with N`. The lines below it
//! have to be among those that it prints, in their order, and `…` in them stands for any text.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use regex::{Captures, Regex};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::World;

/// Ends a test that hangs. It is no measure of speed.
const PATIENCE: Duration = Duration::from_secs(600);

/// What a reader copies from the output into a later command: an id, or the server's address.
const COPIED: &str = r"\b[0-9a-f]{16}\b|127\.0\.0\.1:[0-9]+";

/// The page shows an ELF file, and names as they are in one.
#[cfg(target_os = "linux")]
#[test]
fn an_analysts_first_hour() {
    // One JVM serves all the commands, as it does for a reader.
    follow("first-hour.md", &World::new().env("GHIDRA_GUARD_IDLE_S", "600"));
}

#[test]
fn a_security_teams_rollout() {
    follow("rollout.md", &World::without_ghidra().env("GHMCP_HTTP_PORT", "0"));
}

#[test]
fn guarding_another_server() {
    follow("guard-another-server.md", &World::without_ghidra().env("GHMCP_HTTP_PORT", "0"));
}

#[test]
fn shown_lines_have_to_be_printed_whole_and_in_order() {
    let printed = "one\n  two: 2,\nasked as 00000000000000ff\n";
    let copied = find_lines("…\n  two: …\nasked as 0123456789abcdef\n", printed).unwrap();
    assert_eq!(copied["0123456789abcdef"], "00000000000000ff");
    for (shown, missing) in [("on", "on"), ("o.e", "o.e"), ("  two: …\none", "one")] {
        assert_eq!(find_lines(shown, printed), Err(missing));
    }
}

fn follow(page: &str, world: &World) {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(page);
    let steps = steps(&fs::read_to_string(page).unwrap());
    assert!(steps.len() > 10);

    let (mut shell, copyable) = (Shell::start(world), Regex::new(COPIED).unwrap());
    let mut copied: BTreeMap<String, String> = BTreeMap::new();
    for Step { command, shown } in steps {
        let command = copyable.replace_all(&command, |value: &Captures| {
            copied.get(&value[0]).expect("a command has a value that no output showed").clone()
        });
        let status = shell.run(&command);
        if command.ends_with('&') {
            // The reader waits until the server says that it is listening.
            shell.wait_until(|printed| find_lines(&shown, printed).is_ok());
        }
        let printed = shell.printed();
        let expected = command.rsplit_once("# exits with ").map_or("0", |(_, status)| status);
        assert_eq!(status, expected, "the exit status of\n$ {command}\n{printed}");
        match find_lines(&shown, &printed) {
            Ok(values) => copied.extend(values),
            Err(line) => panic!("the line {line:?} is missing from\n$ {command}\n{printed}"),
        }
    }
}

struct Step {
    command: String,
    /// The output that the page shows.
    shown: String,
}

/// A command starts with `$ `. It goes on after a backslash, and through a here-document.
fn steps(page: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let blocks = Regex::new("(?s)```console\n(.*?)```").unwrap();
    for block in blocks.captures_iter(page) {
        let mut lines = block[1].lines();
        while let Some(line) = lines.next() {
            let Some(start) = line.strip_prefix("$ ") else {
                steps.last_mut().unwrap().shown.extend([line, "\n"]);
                continue;
            };
            let mut command = start.to_owned();
            while command.ends_with('\\')
                || (command.contains("<<'EOF'") && !command.ends_with("\nEOF"))
            {
                command.extend(["\n", lines.next().expect("a command does not end")]);
            }
            steps.push(Step { command, shown: String::new() });
        }
    }
    steps
}

/// Maps each id or address in `shown` to the one that was printed. The error is a missing line.
fn find_lines<'a>(shown: &'a str, printed: &str) -> Result<BTreeMap<String, String>, &'a str> {
    let (copyable, mut copied) = (Regex::new(COPIED).unwrap(), BTreeMap::new());
    let mut printed = printed.lines();
    for line in shown.lines().filter(|line| !matches!(line.trim(), "" | "…")) {
        let texts: Vec<_> =
            copyable.split(line).map(|text| regex::escape(text).replace('…', ".*")).collect();
        let pattern = texts.join(format!("({COPIED})").as_str());
        let pattern = Regex::new(&format!("^{pattern} *$")).unwrap();
        let found = printed.find_map(|real| pattern.captures(real)).ok_or(line)?;
        for (index, value) in copyable.find_iter(line).enumerate() {
            copied.insert(value.as_str().to_owned(), found[index + 1].to_owned());
        }
    }
    Ok(copied)
}

/// A shell in the world's workspace, with the built command on its `PATH`.
struct Shell<'a> {
    world: &'a World,
    child: Child,
    transcript: PathBuf,
    /// Where the output of the latest command starts in the transcript.
    start: usize,
}

impl<'a> Shell<'a> {
    fn start(world: &'a World) -> Self {
        let (guard, transcript) = (world.command(&[]), world.root.join("transcript"));
        let folder = Path::new(guard.get_program()).parent().unwrap();
        let output = File::options().create(true).append(true).open(&transcript).unwrap();
        let mut sh = Command::new("sh");
        sh.current_dir(&world.workspace).env_clear().process_group(0);
        sh.envs(guard.get_envs().filter_map(|(name, value)| Some((name, value?))));
        sh.env("PATH", format!("{}:{}", folder.display(), env::var("PATH").unwrap()));
        sh.stdin(Stdio::piped()).stdout(output.try_clone().unwrap()).stderr(output);
        let mut shell = Self { world, child: sh.spawn().unwrap(), transcript, start: 0 };
        // If the tests are killed, the shell's input ends, and it takes its servers along.
        shell.run("trap 'kill 0' EXIT");
        shell
    }

    /// The command's exit status.
    fn run(&mut self, command: &str) -> String {
        self.start = fs::read(&self.transcript).unwrap().len();
        let file = self.world.write("status", "");
        let typed = format!("{{ {command}\n}} < /dev/null; echo $? > '{}'\n", file.display());
        self.child.stdin.as_mut().unwrap().write_all(typed.as_bytes()).unwrap();
        let status = || fs::read_to_string(&file).unwrap();
        self.wait_until(|_| status().ends_with('\n'));
        status().trim_end().to_owned()
    }

    /// What has been printed since the latest command began.
    fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.transcript).unwrap()[self.start..]).into_owned()
    }

    fn wait_until(&mut self, is_enough: impl Fn(&str) -> bool) {
        let since = Instant::now();
        while !is_enough(&self.printed()) {
            let may_come = since.elapsed() < PATIENCE && self.child.try_wait().unwrap().is_none();
            assert!(may_come, "stuck after\n{}", fs::read_to_string(&self.transcript).unwrap());
            thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Shell<'_> {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
        // A project's owner leaves the process group of the command that starts it.
        let _ = self.world.command(&["stop", "--all"]).output();
    }
}
