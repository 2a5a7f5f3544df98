//! One client's calls on a program take effect in the order in which it sent them. Reads may still
//! run side by side, as may calls on different programs or under different labels.

use std::sync::Arc;

use guard::catalog::{Role, Tool};
use guard::json;
use policy::{Args, EVERY_PROGRAM, Effect};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, GetExtensions, GetMeta};
use serde_json::Value;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::request::CLIENT_LABEL;
use crate::project::naming;
use crate::surfaces::Service;
use crate::tools::code;

/// The calls of one connection that have not ended.
#[derive(Default)]
pub(super) struct Order(Vec<Sent>);

struct Sent {
    label: Option<Value>,
    programs: Vec<String>,
    writes: bool,
    over: CancellationToken,
}

/// A call's place in the order, which it gives up when the last copy is dropped.
#[derive(Clone)]
pub(super) struct Place {
    earlier: Arc<[CancellationToken]>,
    over: CancellationToken,
    _when_dropped: Arc<DropGuard>,
}

impl Order {
    /// To be called as messages arrive, since their handlers start in any order.
    pub(super) fn assign(&mut self, message: &mut ClientJsonRpcMessage, service: &Service) {
        let ClientJsonRpcMessage::Request(sent) = message else { return };
        let ClientRequest::CallToolRequest(call) = &sent.request else { return };
        let name = &call.params.name;
        let tool = service.engine_tool(name).or(code::tool(name));
        let (Some(tool), Some(args)) = (tool, &call.params.arguments) else { return };
        let label = sent.request.get_meta().get(CLIENT_LABEL).cloned();
        let place = self.join(Sent::of(tool, args, label));
        sent.request.extensions_mut().insert(place);
    }

    fn join(&mut self, new: Sent) -> Place {
        self.0.retain(|sent| !sent.over.is_cancelled());
        let earlier =
            self.0.iter().filter(|sent| sent.meets(&new)).map(|sent| sent.over.clone()).collect();
        let place = Place {
            earlier,
            over: new.over.clone(),
            _when_dropped: new.over.clone().drop_guard().into(),
        };
        self.0.push(new);
        place
    }
}

impl Sent {
    fn of(tool: &Tool, args: &Args, label: Option<Value>) -> Self {
        if tool.has_role(Role::Python) {
            let programs = vec![EVERY_PROGRAM.to_owned()];
            return Self { label, programs, writes: true, over: CancellationToken::new() };
        }
        let named = |role| {
            tool.with_role(role).filter_map(|param| args.get(&param.name)).flat_map(json::items)
        };
        let mut programs: Vec<_> =
            named(Role::Program).filter_map(Value::as_str).map(str::to_owned).collect();
        if let Some(param) = tool.with_role(Role::Programs).next() {
            // Anything but one plain name is taken for all, since a list may come as JSON text.
            let only = args
                .get(&param.name)
                .and_then(Value::as_str)
                .filter(|name| !name.is_empty() && !name.contains('['));
            programs.push(only.unwrap_or(EVERY_PROGRAM).to_owned());
        }
        let files = [Role::ProgramName, Role::UploadName, Role::File, Role::FilesOrFolders]
            .into_iter()
            .flat_map(named);
        let files = files.filter_map(Value::as_str).filter(|_| tool.effect == Effect::Import);
        programs.extend(files.map(|file| naming::program_name(file.as_ref(), None)));
        let writes = tool
            .effects()
            .iter()
            .any(|effect| matches!(effect, Effect::Edit | Effect::Delete | Effect::Import));
        let only_reads = tool
            .with_role(Role::ReadOnly)
            .any(|param| args.get(&param.name).is_none_or(|value| *value == true));
        Self { label, programs, writes: writes && !only_reads, over: CancellationToken::new() }
    }

    fn meets(&self, other: &Self) -> bool {
        let is_same = |a: &String, b: &String| a == b || a == EVERY_PROGRAM || b == EVERY_PROGRAM;
        self.label == other.label
            && (self.writes || other.writes)
            && self.programs.iter().any(|a| other.programs.iter().any(|b| is_same(a, b)))
    }
}

impl Place {
    pub(super) async fn turn(&self) {
        for earlier in self.earlier.iter() {
            earlier.cancelled().await;
        }
    }

    pub(super) fn give_up(&self) {
        self.over.cancel();
    }
}
