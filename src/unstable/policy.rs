//! A call that is ready to be judged, again and again.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use guard::approval::Nobody;
use guard::call::{Call, Caller, Reply, Transport, Work};
use guard::error::CallError;
use guard::resolve::{Checked, Inventory, Outline, Program};
use guard::{Backend, Guard, Permit, Visit};
use policy::{Act, Content, Past};
use serde_json::Value;

use crate::config::settings::{Flags, Settings};
use crate::surfaces::assembly;
use crate::tools;

pub struct Prepared {
    settings: Arc<Settings>,
    call: Checked,
    acts: Vec<Act>,
}

impl Prepared {
    /// `policy` is as for `--policy`. Every file is taken to be an executable.
    pub fn new(policy: &str, tool: &str, args: Value) -> Result<Self, Box<dyn Error>> {
        let flags = Flags { policy: vec![policy.to_owned()], ..Flags::default() };
        let settings = Arc::new(Settings::load(&flags)?);
        let loaded =
            assembly::loader(Arc::clone(&settings)).load().map_err(|fault| fault.to_string())?;
        let tool = Arc::clone(tools::own_tool(tool).ok_or("no such tool")?);
        let args = tool.check(serde_json::from_value(args)?)?;
        let acts = Outline::as_written(&tool, &args, &settings.site())?
            .assuming(Content::Executable, None);
        let call =
            Checked { policy: loaded.policy, who: settings.who.clone(), team: None, tool, args };
        Ok(Self { settings, call, acts })
    }

    pub fn decide(&self) -> impl std::fmt::Display + use<> {
        self.call.decide(&self.acts, &Past::new()).verdict
    }

    /// A new guard with its log in `home`, in front of a backend that answers at once.
    pub fn guarded(&self, home: &Path) -> Result<Guarded, Box<dyn Error>> {
        let settings = Arc::new(Settings { home: home.into(), ..Settings::clone(&self.settings) });
        let rulebook = assembly::rulebook(&settings).map_err(|fault| fault.to_string())?;
        let origin = settings.working_dir.join("customer/app");
        let backend = Arc::new(Idle(Program::named("app".into(), Some(origin))));
        Ok(Guarded {
            guard: assembly::guard(&settings, rulebook),
            backend,
            call: self.call.clone(),
        })
    }
}

pub struct Guarded {
    guard: Guard,
    backend: Arc<dyn Backend>,
    call: Checked,
}

impl Guarded {
    /// Takes the call its whole way, and says why it was refused, if it was.
    pub async fn call(&self, who: &str) -> Option<String> {
        let caller = Caller::new(who, Transport::Cli);
        let visit = Visit { caller, asker: Arc::new(Nobody), work: Work::default() };
        let call = Call::new(self.call.args.clone());
        let result = self.guard.call(&self.backend, &self.call.tool, call, visit).await;
        result.err().map(|error| error.message)
    }
}

struct Idle(Program);

#[async_trait]
impl Inventory for Idle {
    async fn programs(&self) -> Result<Vec<Program>, CallError> {
        Ok(vec![self.0.clone()])
    }
}

#[async_trait]
impl Backend for Idle {
    async fn run(&self, _: Permit, _: Work) -> Result<Reply, CallError> {
        Ok(Reply { value: Value::Null, warnings: Vec::new() })
    }

    async fn shut_down(&self) {}
}
