//! An agent's work on one binary, timed. Only one server works at a time.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::dialect::{Dialect, Question};
use crate::memory::resident_megabytes;
use crate::plain_ghidra::small_files;
use crate::support::{Client, Era, World};
use crate::times::{Figure, millis_since, timed};

pub const IMPORT: &str = "Import and analysis";
pub const DECOMPILE: &str = "Decompile, first time";
pub const DECOMPILE_AGAIN: &str = "Decompile, again";
pub const SMALL_FILES: &str = "Ten small files, warm";

pub const SECOND_CLIENT: &str = "A second client's first answer";
const FIRST_SEARCH: &str = "Code search, with no C kept";
const SECOND_CLIENTS: usize = 5;
const MOST_FUNCTIONS: usize = 200;
const RESTARTS: usize = 2;
const ROUNDS: usize = 20;
const EDITS: usize = 20;
pub const PATTERNS: [&str; 5] = ["str", "mem", "en", "er", "at"];
pub const WORDS: [&str; 5] = ["strlen", "memcpy", "malloc", "free", "strcmp"];
const TOPICS: [&str; 3] = ["compare strings with strcmp", "malloc memory", "write error message"];
/// A model's turn, which either server may use for work in the background.
const THINKING: Duration = Duration::from_secs(3);
const POLL_EVERY: Duration = Duration::from_millis(100);

/// What both servers are asked about.
pub struct Subject {
    pub functions: u64,
    /// Entry addresses, spread over the whole program.
    pub entries: Vec<String>,
}

pub struct Session {
    dialect: Dialect,
    binary: PathBuf,
    client: Option<Client>,
    world: World,
    /// pyghidra-mcp's, since Ghidra 12 refuses the world's path.
    project: TempDir,
    program: String,
    pub figures: Vec<Figure>,
}

impl Session {
    pub fn new(dialect: Dialect, binary: &Path) -> Self {
        let (world, project) = (
            World::new().env("GHIDRA_GUARD_AHEAD_CORES", ""),
            TempDir::with_prefix("project").unwrap(),
        );
        let (binary, program, figures) = (binary.to_owned(), String::new(), Vec::new());
        Self { dialect, binary, client: None, world, project, program, figures }
    }

    /// Imports into an empty project, and then stays idle for as long as that took.
    pub fn import(&mut self) {
        let start = Instant::now();
        self.start();
        self.program = match self.dialect {
            Dialect::Ours => {
                let mut imported = self.call("analyze_binary", json!({"binary_path": self.binary}));
                imported["program"].take().as_str().unwrap().to_owned()
            }
            Dialect::Pyghidra(_) => {
                self.call("import_binary", json!({"binary_path": self.binary}));
                poll(|| {
                    let listed = &self.call("list_project_binaries", json!({}))["programs"][0];
                    let name = listed["name"].as_str().map(str::to_owned);
                    name.filter(|_| listed["analysis_complete"] == true)
                })
            }
        };
        let (took, idle) = (start.elapsed(), Instant::now());
        self.record(IMPORT, [took.as_secs_f64() * 1000.0]);
        if matches!(self.dialect, Dialect::Pyghidra(_)) {
            // It gets all the time that its indexes take, as they would slow its other answers.
            poll(|| self.attempt(Question::Literal(WORDS[0])));
            self.record(FIRST_SEARCH, [millis_since(idle)]);
            poll(|| self.attempt(Question::Strings(PATTERNS[0])));
        }
        thread::sleep(took.saturating_sub(idle.elapsed()));
    }

    /// Only our server can say.
    pub fn subject(&self) -> Subject {
        let page = |offset| json!({"program": self.program, "limit": 1, "offset": offset});
        let functions = self.call("list_functions", page(0))["total"].as_u64().unwrap();
        let entry = |nth: usize| {
            let listed =
                self.call("list_functions", page(nth as u64 * functions / MOST_FUNCTIONS as u64));
            listed["functions"][0]["address"].as_str().unwrap().to_owned()
        };
        // The first has two names as a rule, and pyghidra-mcp then refuses its address.
        let mut entries: Vec<_> = (1..MOST_FUNCTIONS).map(entry).collect();
        entries.dedup();
        Subject { functions, entries }
    }

    pub fn decompilation(&self, entry: &str) -> Value {
        self.call("decompile_function", json!({"program": self.program, "function": entry}))["result"].take()
    }

    pub fn read(&mut self, Subject { entries, .. }: &Subject) {
        let each = |put: fn(&str) -> Question| entries.iter().map(move |entry| put(entry));
        self.time(DECOMPILE, each(|at| Question::Decompile(at)));
        self.time(DECOMPILE_AGAIN, each(|at| Question::Decompile(at)));
        if matches!(self.dialect, Dialect::Ours) {
            let search = json!({"program": self.program, "query": WORDS[0], "refresh": true});
            let (time, _) = timed(|| self.call("search_code", search));
            self.record(FIRST_SEARCH, [time]);
            poll(|| {
                (self.client.as_ref().unwrap().status()["engine"]["reading_ahead"] == json!([]))
                    .then_some(())
            });
        }

        let mut listed = Vec::new();
        for (name, question) in [
            ("Restart to first decompile", Question::Decompile(&entries[0])),
            ("Restart to first listing", Question::Functions("FUN_")),
            ("Restart to first code search", Question::Literal(WORDS[0])),
        ] {
            let restart = |_| {
                self.stop();
                let start = Instant::now();
                self.start();
                listed.push(millis_since(start));
                poll(|| self.attempt(question));
                millis_since(start)
            };
            let times: Vec<_> = (0..RESTARTS).map(restart).collect();
            self.record(name, times);
        }
        self.record("Start to tool list", listed);
        if matches!(self.dialect, Dialect::Ours) {
            let second_client = |entry: &String| {
                let (program, function) =
                    (format!("program={}", self.program), format!("function={entry}"));
                let (time, output) =
                    timed(|| self.world.run(&["call", "decompile_function", &program, &function]));
                assert!(output.status.success());
                time
            };
            let times: Vec<_> =
                entries.iter().rev().take(SECOND_CLIENTS).map(second_client).collect();
            self.record(SECOND_CLIENT, times);
        }
        if matches!(self.dialect, Dialect::Pyghidra(_)) {
            // It loads its indexes in the background, which would slow its other answers.
            poll(|| self.attempt(Question::Strings(PATTERNS[0])));
        }

        thread::sleep(THINKING);

        self.time("Decompile, after a restart", each(|at| Question::Decompile(at)));
        self.time("References", each(|at| Question::ReferencesTo(at)));

        let rounds =
            |texts: &'static [&'static str]| texts.iter().cycle().take(ROUNDS * texts.len());
        self.time("Functions by pattern, first time", [Question::Functions("FUN_")]);
        self.time(
            "Functions by pattern, later",
            rounds(&["FUN_", "FUN_.*0$"]).map(|like| Question::Functions(like)),
        );
        self.time("Imports by pattern, first time", [Question::Imports(PATTERNS[0])]);
        self.time(
            "Imports by pattern, later",
            rounds(&PATTERNS).map(|like| Question::Imports(like)),
        );
        self.time("Strings by pattern, first time", [Question::Strings(PATTERNS[0])]);
        self.time(
            "Strings by pattern, later",
            rounds(&PATTERNS).map(|like| Question::Strings(like)),
        );
        self.time("Literal code search, later", rounds(&WORDS).map(|word| Question::Literal(word)));
        self.time(
            "Semantic code search, later",
            rounds(&TOPICS).map(|topic| Question::Semantic(topic)),
        );
        self.record("Memory in MB, after only such reads", [resident_megabytes(&self.world.root)]);

        self.time("Bytes, first time", [Question::Bytes(&entries[0])]);
        self.time("Bytes", each(|at| Question::Bytes(at)));
        self.time("Disassembly", each(|at| Question::Disassemble(at)));
    }

    /// One untimed round of each kind of edit, so that neither side's first use of its code counts.
    pub fn warm_up(&self, Subject { entries, .. }: &Subject) {
        let last = entries.last().unwrap();
        self.durably(Question::Prototype(last, "long warm(long first)"));
        self.durably(Question::RenameVariable(last, "first", "second"));
        self.durably(Question::Rename(last, "warm"));
        self.durably(Question::Comment(last, "warm"));
        self.answered(Question::Decompile(last));
        self.answered(Question::Literal(WORDS[0]));
    }

    pub fn durably(&self, edit: Question) -> f64 {
        let (time, must_save) = (self.answered(edit), matches!(self.dialect, Dialect::Pyghidra(_)));
        time + if must_save { timed(|| self.call("save", json!({}))).0 } else { 0.0 }
    }

    pub fn edit(&mut self, Subject { entries, .. }: &Subject) {
        self.record("Memory in MB, after the loop", [resident_megabytes(&self.world.root)]);
        let rename = |(nth, entry): (usize, &String)| {
            self.durably(Question::Rename(entry, &format!("single_{nth}")))
        };
        let singles: Vec<_> = entries.iter().enumerate().take(EDITS).map(rename).collect();
        self.record("One durable rename, back to back", singles);
        if matches!(self.dialect, Dialect::Ours) {
            let batch = |round: usize| {
                let rename = |(nth, entry)| json!({"kind": "rename_function", "target": entry, "new_name": format!("batch_{round}_{nth}")});
                let edits: Vec<_> =
                    entries.iter().cycle().take(200).enumerate().map(rename).collect();
                let (time, batch) = timed(|| {
                    self.call("apply_edits", json!({"program": self.program, "edits": edits}))
                });
                assert_eq!(batch["applied"], 200, "{batch:#}");
                time
            };
            let batches: Vec<_> = (0..5).map(batch).collect();
            self.record("200 edits in a batch", batches);
        }
        self.stop();
    }

    /// Into an engine that has analysed something already.
    pub fn import_small_files(&mut self) {
        self.start();
        self.call("analyze_binary", json!({"binary_path": crate::support::fixture("sample")}));
        let paths = small_files(&self.world);
        let (time, batch) = timed(|| self.call("analyze_binaries", json!({"paths": paths})));
        assert_eq!(batch["imported"], paths.len(), "{batch:#}");
        self.record(SMALL_FILES, [time]);
        self.stop();
    }

    fn start(&mut self) {
        let ours = self.world.command(&["serve"]);
        let command = match &self.dialect {
            Dialect::Ours => ours,
            Dialect::Pyghidra(program) => {
                let mut theirs = Command::new(program);
                theirs.arg("--no-symbols").arg("--project-path").arg(self.project.path());
                theirs.current_dir(&self.world.workspace).env("BENCHMARK_ROOT", &self.world.root);
                assert!(
                    env::var_os("GHIDRA_INSTALL_DIR").is_some(),
                    "pyghidra-mcp needs Ghidra 12"
                );
                theirs
            }
        };
        let client = Client::start(command, Era::Legacy, None);
        assert!(client.tools().len() >= 20);
        self.client = Some(client);
    }

    fn stop(&mut self) {
        self.client = None;
    }

    pub fn record(&mut self, name: &str, samples: impl IntoIterator<Item = f64>) {
        self.figures.push((name.to_owned(), samples.into_iter().collect()));
    }

    fn time<'a>(&mut self, name: &'static str, questions: impl IntoIterator<Item = Question<'a>>) {
        let times: Vec<_> = questions.into_iter().map(|question| self.answered(question)).collect();
        self.record(name, times);
    }

    pub fn answered(&self, question: Question) -> f64 {
        self.showing(question, "")
    }

    /// How long an answer took that has `word` in it.
    pub fn showing(&self, question: Question, word: &str) -> f64 {
        let (time, answer) = self.attempt(question).unwrap_or_else(|why| panic!("{why:#}"));
        assert!(answer.to_string().contains(word), "no {word} in {answer:#}");
        time
    }

    /// A real answer and how long it took, or else what came instead.
    fn attempt(&self, question: Question) -> Result<(f64, Value), Value> {
        let (tool, args, evidence) = self.dialect.put(question, &self.program);
        let (client, start) = (self.client.as_ref().unwrap(), Instant::now());
        let response = client.call(tool, args);
        let time = (client.last_answered() - start).as_secs_f64() * 1000.0;
        let result = &response.0["result"]["structuredContent"];
        let has_text =
            result.pointer(evidence).and_then(Value::as_str).is_some_and(|text| !text.is_empty());
        let has_failed_row = ["/result/0/error", "/results/0/error"]
            .iter()
            .any(|row| result.pointer(row).is_some_and(Value::is_string));
        if has_text && !has_failed_row { Ok((time, response.0)) } else { Err(response.0) }
    }

    fn call(&self, tool: &str, args: Value) -> Value {
        let mut response = self.client.as_ref().unwrap().call(tool, args).0;
        assert!(response["result"]["isError"] != true, "{response:#}");
        response["result"]["structuredContent"].take()
    }
}

/// For pyghidra-mcp, which answers with an error until its work in the background is done.
fn poll<T, Found: IntoIterator<Item = T>>(mut find: impl FnMut() -> Found) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = find().into_iter().next() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_mins(15), "no real answer came");
        thread::sleep(POLL_EVERY);
    }
}
