//! JSON-RPC batches, which one revision of MCP has. Each member goes its way as if it came alone.

use std::collections::HashSet;

use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ProtocolVersion, RequestId};
use serde_json::Value;
use serde_json::value::RawValue;

use super::screen::{Rejected, Screened, screen};

pub(in crate::surfaces) const REVISION: ProtocolVersion = ProtocolVersion::V_2025_03_26;
const MAX_MEMBERS: usize = 100;

/// None if `bytes` are no batch.
pub(in crate::surfaces) fn members(bytes: &[u8]) -> Option<Result<Vec<Screened>, Box<Rejected>>> {
    let members: Vec<&RawValue> = serde_json::from_slice(bytes).ok()?;
    if !(1..=MAX_MEMBERS).contains(&members.len()) {
        let why = format!("a batch has 1 to {MAX_MEMBERS} messages");
        return Some(Err(Rejected::invalid(None, why)));
    }
    let mut ids = HashSet::new();
    let screened = members.into_iter().map(|member| match screen(member.get().as_bytes())? {
        ClientJsonRpcMessage::Request(sent) if !ids.insert(sent.id.clone()) => {
            Err(Rejected::invalid(Some(sent.id), "another request of the batch has this `id`"))
        }
        ClientJsonRpcMessage::Request(sent)
            if matches!(sent.request, ClientRequest::InitializeRequest(_)) =>
        {
            Err(Rejected::invalid(Some(sent.id), "`initialize` cannot be part of a batch"))
        }
        message => Ok(message),
    });
    Some(Ok(screened.collect()))
}

pub(in crate::surfaces) fn id_of(member: &ClientJsonRpcMessage) -> Option<RequestId> {
    if let ClientJsonRpcMessage::Request(sent) = member { Some(sent.id.clone()) } else { None }
}

/// The batches on one connection that are not yet answered in full. Each is answered in one array.
#[derive(Default)]
pub(super) struct Gathering(Vec<Batch>);

struct Batch {
    awaited: HashSet<RequestId>,
    replies: Vec<Value>,
}

impl Gathering {
    /// Returns the whole reply, if there is one and no member has to be waited for.
    pub(super) fn open(&mut self, members: &[Screened]) -> Option<Value> {
        let rejected = members.iter().filter_map(|member| member.as_ref().err());
        self.0.push(Batch {
            awaited: members.iter().flatten().filter_map(id_of).collect(),
            replies: rejected.map(|rejected| rejected.reply()).collect(),
        });
        self.take_finished()
    }

    pub(super) fn awaits(&self, id: &RequestId) -> bool {
        self.0.iter().any(|batch| batch.awaited.contains(id))
    }

    /// Returns the whole reply, if `id` was the last of its batch. A cancelled one has no `reply`.
    pub(super) fn settle(&mut self, id: &RequestId, reply: Option<Value>) -> Option<Value> {
        let batch = self.0.iter_mut().find(|batch| batch.awaited.contains(id))?;
        batch.awaited.remove(id);
        batch.replies.extend(reply);
        self.take_finished()
    }

    fn take_finished(&mut self) -> Option<Value> {
        let Batch { replies, .. } =
            self.0.extract_if(.., |batch| batch.awaited.is_empty()).next()?;
        (!replies.is_empty()).then(|| replies.into())
    }
}
