//! A guard with its log and queue in a temporary folder, a few tools, and a backend that does as
//! each test says.

use std::collections::VecDeque;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use ghidra_guard_core::approval::{Answer, Nobody, Queue, Via};
use ghidra_guard_core::audit::Log;
use ghidra_guard_core::call::{Call, Caller, Reply, Transport, Work};
use ghidra_guard_core::catalog::args::{DestinationArg, FileArg, ProgramsArg, Replace};
use ghidra_guard_core::catalog::{EditKind, Param, Removes, Role, Shape, Tool};
use ghidra_guard_core::error::CallError;
use ghidra_guard_core::resolve::{
    Identity, Input, Inventory, Placement, Program, Rehearsal, Site, real_path,
};
use ghidra_guard_core::*;
use parking_lot::Mutex;
use policy::syntax::{Document, Source};
use policy::{Layer, Places, Policy};
use schemars::JsonSchema;
use serde_json::{Value, json};

macro_rules! tools {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {{
        $(#[derive(JsonSchema)] #[allow(dead_code)] struct $name { $($field: $type),* })*
        vec![$(Tool::of::<$name>()),*]
    }};
}

static EDIT_KINDS: LazyLock<Vec<EditKind>> = LazyLock::new(|| {
    let kinds = tools! { Comment {} DeleteType {} DefineType { c: String, on_conflict: String } };
    let kind = |(tool, removes): (Tool, _)| EditKind {
        name: tool.name,
        single_tool: None,
        removes,
        description: String::new(),
        fields: tool.params,
    };
    kinds
        .into_iter()
        .zip([Removes::Nothing, Removes::Always, Removes::OnConflict])
        .map(kind)
        .collect()
});

pub static TOOLS: LazyLock<Vec<Arc<Tool>>> = LazyLock::new(|| {
    let mut tools = tools! {
        Edits { program: ProgramArg<Edit> }
        Look { program: ProgramArg<Read> }
        LookAtAll { program: ProgramsArg }
        Past { program: ProgramArg<History<Read>> }
        Rename { program: ProgramArg<Edit> }
        Bring { file: FileArg, force: Replace }
        Save { program: ProgramArg<Export>, to: DestinationArg, overwrite: Replace }
    };
    let mut edits = Param::new("edits", Shape::Edits, Role::Edits, "");
    edits.edit_kinds = &EDIT_KINDS;
    tools[0].params.push(edits);
    tools.into_iter().map(Arc::new).collect()
});

type Deed = Box<dyn FnOnce(&Fake, &Permit) -> Result<Value, CallError> + Send>;

#[derive(Default)]
pub struct Fake {
    pub programs: Mutex<Vec<Program>>,
    pub histories: Mutex<Vec<(&'static str, Identity)>>,
    /// What the next calls do. Any further one succeeds.
    deeds: Mutex<VecDeque<Deed>>,
    /// The permits that it has been given.
    pub permits: Mutex<Vec<Permit>>,
    /// The log as it stood whenever a declaration was parsed.
    pub parsed: Mutex<Vec<Vec<String>>>,
    log: PathBuf,
}

impl Fake {
    pub fn next(
        &self,
        deed: impl FnOnce(&Self, &Permit) -> Result<Value, CallError> + Send + 'static,
    ) {
        self.deeds.lock().push_back(Box::new(deed));
    }

    /// Puts a program from `origin` under `name`.
    pub fn import(&self, name: &str, origin: &str) {
        let mut programs = self.programs.lock();
        programs.retain(|program| program.name != name);
        programs.push(Program::named(name.into(), Some(origin.into())));
        programs.sort_by(|a, b| a.name.cmp(&b.name));
    }

    pub fn last_permit(&self) -> Permit {
        self.permits.lock().pop().unwrap()
    }

    /// A word or two for each record of a call.
    pub fn story(&self) -> Vec<String> {
        let text = fs::read_to_string(self.log.join("000000000001.jsonl")).unwrap();
        let records = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let word = |record: Value| match record["event"].as_str()? {
            "decision" => record["verdict"].as_str().map(str::to_owned),
            "approval" => record["answer"].as_str().map(str::to_owned),
            "outcome" => Some(format!("-> {}", record["kind"].as_str().unwrap_or("ok"))),
            _ => None,
        };
        records.filter_map(word).collect()
    }
}

#[async_trait]
impl Backend for Fake {
    async fn run(&self, permit: Permit, _: Work) -> Result<Reply, CallError> {
        let deed = self.deeds.lock().pop_front();
        let value = deed.map_or(Ok(json!({})), |deed| deed(self, &permit));
        self.permits.lock().push(permit);
        Ok(Reply { value: value?, warnings: Vec::new() })
    }

    async fn shut_down(&self) {}
}

#[async_trait]
impl Inventory for Fake {
    async fn programs(&self) -> Result<Vec<Program>, CallError> {
        Ok(self.programs.lock().clone())
    }

    async fn history(&self, name: &str) -> Result<Option<Identity>, CallError> {
        Ok(self.histories.lock().iter().find(|(of, _)| *of == name).map(|(_, it)| it.clone()))
    }

    fn place(&self, name: &str, _: bool, _: &Input, programs: &[Program]) -> Placement {
        match programs.iter().any(|program| program.name == name) {
            true => Placement::Renamed(format!("{name}_2")),
            false => Placement::New(name.to_owned()),
        }
    }

    async fn replaces_types(&self, rehearsal: &Rehearsal) -> Result<Vec<bool>, CallError> {
        self.parsed.lock().push(self.story());
        Ok(rehearsal.edits.iter().map(|edit| edit["c"] == "old").collect())
    }
}

struct Fixed(Arc<InForce>);

#[async_trait]
impl Policies for Fixed {
    async fn refresh(&self) -> Option<Reload> {
        None
    }

    fn in_force(&self) -> Arc<InForce> {
        Arc::clone(&self.0)
    }

    fn is_behind(&self) -> bool {
        false
    }
}

pub struct Bench {
    pub guard: Arc<Guard>,
    pub fake: Arc<Fake>,
    pub backend: Arc<dyn Backend>,
    pub folder: PathBuf,
    _temporary: tempfile::TempDir,
}

impl Bench {
    /// Everything is allowed but for `rules`. The project has `fw` and `other`.
    pub fn new(rules: &str) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let folder = real_path(temporary.path());
        let fake = Arc::new(Fake { log: folder.join("log"), ..Fake::default() });
        fake.import("fw", "/public/fw");
        fake.import("other", "/public/other");
        let guard = Arc::new(guard_in(&folder, rules));
        Self { guard, backend: fake.clone(), fake, folder, _temporary: temporary }
    }

    /// Puts a new guard in the old one's place, and returns the old one.
    pub fn restart(&mut self, rules: &str) -> Arc<Guard> {
        std::mem::replace(&mut self.guard, Arc::new(guard_in(&self.folder, rules)))
    }

    pub async fn call(&self, tool: &str, args: Value) -> Result<Value, CallError> {
        self.call_as("agent", tool, args).await
    }

    pub async fn call_as(&self, who: &str, tool: &str, args: Value) -> Result<Value, CallError> {
        self.call_through(&self.guard, Caller::new(who, Transport::Cli), tool, args).await
    }

    pub async fn call_through(
        &self,
        guard: &Guard,
        caller: Caller,
        tool: &str,
        args: Value,
    ) -> Result<Value, CallError> {
        let tool = TOOLS.iter().find(|known| known.name == tool).unwrap();
        let visit = Visit { caller, asker: Arc::new(Nobody), work: Work::default() };
        let call = Call::new(serde_json::from_value(args).unwrap());
        Ok(guard.call(&self.backend, tool, call, visit).await?.value)
    }

    /// The permit of a call that has to succeed.
    pub async fn permit(&self, tool: &str, args: Value) -> Permit {
        self.call(tool, args).await.unwrap();
        self.fake.last_permit()
    }

    /// Answers the question that `refusal` names.
    pub fn answer(&self, refusal: &CallError, answer: Answer) {
        let id = refusal.details.get("id").and_then(Value::as_str);
        let id = id.unwrap_or_else(|| panic!("no question: {refusal:?}"));
        self.guard.queue.answer(id, answer, "person", Via::Queue).unwrap();
    }

    pub fn file(&self, name: &str) -> PathBuf {
        fs::write(self.folder.join(name), name).unwrap();
        self.folder.join(name)
    }
}

pub fn guard_in(folder: &std::path::Path, rules: &str) -> Guard {
    guard_of(None, folder, rules)
}

pub fn guard_of(team: Option<&str>, folder: &std::path::Path, rules: &str) -> Guard {
    let places = Places {
        home: None,
        working_dir: folder.into(),
        workspace: Some(folder.into()),
        upload_folders: Vec::new(),
        fence: Default::default(),
        resolve: real_path,
    };
    let source = Source {
        name: "test.toml".into(),
        text: format!("version = 1\ndefault = 'allow'\n{rules}"),
    };
    let layer = Layer::compile(&Document::read(source, &[]).unwrap(), &places).unwrap();
    let policy = Arc::new(Policy::new(vec![layer], rules.to_owned()));
    let log = Log::new(folder.join("log"));
    Guard::new(Setup {
        site: Site {
            team: team.map(str::to_owned),
            places,
            scripts_dir: None,
            upload_dir: folder.join("uploads"),
            chat_uploads_dir: None,
            max_upload_bytes: 0,
            outputs_dir: folder.join("outputs"),
            products_dir: folder.join(team.unwrap_or("origins")),
            common_products_dir: team.map(|_| folder.join("origins")),
        },
        policies: Box::new(Fixed(Arc::new(InForce {
            policy,
            files: Vec::new(),
            warnings: Vec::new(),
        }))),
        queue: Queue::new(folder.join("questions"), Arc::clone(&log)),
        log,
        memory_dir: folder.join("memory"),
        limits_dir: folder.join("limits"),
        is_unattended: false,
        unsandboxed: None,
    })
}

pub const PRIVATE: &str = "[[deny]]\nname = 'private'\npath = '/private'\n";
pub const NO_DELETES: &str = "[[deny]]\nname = 'deletes'\neffect = 'delete'\n";
pub const ASK_EDITS: &str = "[[ask]]\nname = 'edits'\neffect = 'edit'\n";

pub fn on(program: &str) -> Value {
    json!({"program": program})
}
