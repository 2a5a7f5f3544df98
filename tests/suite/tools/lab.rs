//! Servers whose every result is checked against its schema, and projects that tests share.

use std::collections::HashMap;
use std::fmt::Debug;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::str::FromStr;
use std::sync::OnceLock;
use std::{env, fs};

use serde_json::{Value, json};
use walkdir::WalkDir;

pub use crate::support::eventually;
use crate::support::{Client, Refusal, World, fixture, stderr, stdout};

pub const PROJECT: &str = "headless-mcp";

pub struct Server {
    pub client: Client,
    schemas: HashMap<String, Value>,
}

impl Server {
    pub fn start(world: &World) -> Self {
        Self::of(world.serve_allowing_all())
    }

    pub fn of(client: Client) -> Self {
        let schema = |tool: Value| (text(&tool["name"]).to_owned(), tool["outputSchema"].clone());
        Self { schemas: client.tools().into_iter().map(schema).collect(), client }
    }

    #[track_caller]
    pub fn ok(&self, tool: &str, args: Value) -> Value {
        let response = self.client.call(tool, args);
        let result = response.ok();
        if self.schemas[tool].is_object() {
            let structured = &response.0["result"]["structuredContent"];
            if let Err(error) = jsonschema::validate(&self.schemas[tool], structured) {
                panic!("the result of {tool} does not fit its schema: {error}\n{structured:#}");
            }
        }
        result
    }

    #[track_caller]
    pub fn fails(&self, tool: &str, args: Value, kind: &str) -> Refusal {
        self.client.call(tool, args).fails(kind)
    }

    pub fn program(&self, name: &str) -> Program<'_> {
        Program { server: self, name: name.to_owned() }
    }

    #[track_caller]
    pub fn import(&self, file: &Path) -> Program<'_> {
        let imported = self.ok("analyze_binary", json!({"binary_path": file}));
        self.program(text(&imported["program"]))
    }

    /// Waits until nothing is left to read ahead.
    pub fn await_index(&self) {
        eventually("the index is full", || {
            self.client.status()["engine"]["reading_ahead"] == json!([])
        });
    }

    #[track_caller]
    pub fn programs(&self) -> Value {
        self.ok("list_programs", json!({}))["programs"].take()
    }
}

/// Calls that name one program.
pub struct Program<'a> {
    server: &'a Server,
    pub name: String,
}

impl Program<'_> {
    fn named(&self, mut args: Value) -> Value {
        args["program"] = json!(self.name);
        args
    }

    #[track_caller]
    pub fn ok(&self, tool: &str, args: Value) -> Value {
        self.server.ok(tool, self.named(args))
    }

    #[track_caller]
    pub fn fails(&self, tool: &str, args: Value, kind: &str) -> Refusal {
        self.server.fails(tool, self.named(args), kind)
    }

    #[track_caller]
    pub fn c(&self, function: &str) -> String {
        text(&self.ok("decompile_function", json!({"function": function}))["c"]).to_owned()
    }

    #[track_caller]
    pub fn rename(&self, target: &str, new_name: &str) {
        self.ok("rename_function", json!({"target": target, "new_name": new_name}));
    }

    #[track_caller]
    pub fn has_function(&self, name: &str) -> bool {
        self.ok("list_functions", json!({"pattern": format!("^{name}$")}))["total"] == 1
    }

    /// Applies edits that must all succeed.
    #[track_caller]
    pub fn edit(&self, edits: Value) {
        let batch = self.ok("apply_edits", json!({"edits": edits}));
        assert_eq!(batch["failed"], 0, "{batch:#}");
    }

    /// The row of one edit, which may fail.
    #[track_caller]
    pub fn attempt(&self, edit: Value) -> Value {
        self.ok("apply_edits", json!({"edits": [edit]}))["results"][0].take()
    }

    /// What `get_type` says of a type, or null.
    #[track_caller]
    pub fn described(&self, name: &str) -> Value {
        self.ok("get_type", json!({"name": name}))["results"][0]["type"].take()
    }
}

/// One server for all tests that neither stop it nor ask about every program.
pub struct Lab {
    server: Server,
    pub world: World,
    _janitor: Child,
}

impl Deref for Lab {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

pub fn lab() -> &'static Lab {
    static LAB: OnceLock<Lab> = OnceLock::new();
    LAB.get_or_init(|| {
        // A JVM sizes its heap by the machine, and would grow past the cap before it collected.
        let world = World::new().capped_with_ghidra().env("GHIDRA_GUARD_HEAP_MB", "1024");
        let chat = world.root.join("chat");
        fs::create_dir(&chat).unwrap();
        let world = world.env("OPENWEBUI_UPLOADS_DIR", chat);
        Lab { server: Server::start(&world), _janitor: janitor(&world), world }
    })
}

impl Lab {
    /// A fixture that no test changes, imported by whichever test comes first.
    #[track_caller]
    pub fn shared(&self, name: &str) -> Program<'_> {
        self.import(&fixture(name))
    }

    /// A copy of a fixture for one test to change.
    #[track_caller]
    pub fn own(&self, fixture: &str, name: &str) -> Program<'_> {
        self.import(&self.copy(fixture, name))
    }

    /// Runs a shell's command in the workspace, to build an input.
    #[track_caller]
    pub fn run(&self, command: &str) {
        let mut shell = Command::new("sh");
        let output = shell.args(["-ec", command]).current_dir(&self.world.workspace).output();
        assert!(output.as_ref().unwrap().status.success(), "{}", stderr(&output.unwrap()));
    }

    /// What `cc` makes of `source`, under this name in the workspace.
    #[track_caller]
    pub fn compile(&self, name: &str, source: &str, flags: &[&str]) -> PathBuf {
        let source = self.world.write(&format!("ws/{name}.c"), source);
        let made = self.world.workspace.join(name);
        let output =
            Command::new("cc").args(flags).arg(source).arg("-o").arg(&made).output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
        made
    }

    pub fn copy(&self, name: &str, path: &str) -> PathBuf {
        self.world.write(&format!("ws/{path}"), fs::read(fixture(name)).unwrap())
    }
}

/// A static is never dropped, so this removes its folder once the tests have ended.
fn janitor(world: &World) -> Child {
    let mut shell = Command::new("sh");
    shell.args(["-c", "read -r _; sleep 5; rm -rf \"$0\""]).arg(&world.root);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// A machine whose project holds `crackme` and `sample`, for tests that need a server of their own.
pub fn world_with_project() -> World {
    static TEMPLATE: OnceLock<(World, Child)> = OnceLock::new();
    let (template, _) = TEMPLATE.get_or_init(|| {
        let world = World::new();
        let paths = ["crackme", "sample"].map(fixture);
        let batch = Server::start(&world).ok("analyze_binaries", json!({"paths": paths}));
        assert_eq!(batch["imported"], 2, "{batch:#}");
        let janitor = janitor(&world);
        (world, janitor)
    });
    let world = World::new().capped_with_ghidra();
    for entry in WalkDir::new(projects(template)).into_iter().map(Result::unwrap) {
        let copy = world.workspace.join(entry.path().strip_prefix(&template.workspace).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir(copy).unwrap();
        } else {
            fs::copy(entry.path(), copy).unwrap();
        }
    }
    world
}

pub fn projects(world: &World) -> PathBuf {
    world.workspace.join("projects")
}

/// The address and size of a symbol, as `nm` gives them.
pub fn symbol(file: &str, name: &str) -> (u64, u64) {
    let listing = stdout(&Command::new("nm").arg("-S").arg(fixture(file)).output().unwrap());
    let line = listing.lines().find(|line| line.ends_with(&format!(" {name}"))).unwrap();
    let mut numbers = line.split(' ').map(|word| u64::from_str_radix(word, 16).unwrap_or(0));
    (numbers.next().unwrap(), numbers.next().unwrap())
}

/// The address that lies `offset` bytes into a symbol of `sample`, as Ghidra prints it.
pub fn at(name: &str, offset: u64) -> String {
    format!("{:08x}", symbol("sample", name).0 + offset)
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

#[track_caller]
pub fn rows(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

/// One field of every row.
#[track_caller]
pub fn column(table: &Value, field: &str) -> Value {
    rows(table).iter().map(|row| row[field].clone()).collect()
}

/// These fields of `value`, as a list.
pub fn fields<const N: usize>(value: &Value, names: [&str; N]) -> Value {
    names.iter().map(|name| value[name].clone()).collect()
}

/// The message of the result's warning with this code.
pub fn warning<'a>(result: &'a Value, code: &str) -> Option<&'a str> {
    let found = result["warnings"].as_array()?.iter().find(|warning| warning["code"] == code)?;
    found["message"].as_str()
}

#[track_caller]
pub fn assert_has(whole: &str, part: &str) {
    assert!(whole.contains(part), "no {part:?} in:\n{whole}");
}

/// A number by which a variable lengthens or varies a test.
pub fn setting<T: FromStr<Err: Debug>>(name: &str, usual: T) -> T {
    env::var(name).map_or(usual, |number| number.parse().unwrap())
}
