//! The resources of an upstream that clients want to hear of. This outlives its connections.

use std::collections::HashMap;
use std::sync::Arc;

use guard::error::{CallError, ErrorKind};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

const MAX_RESOURCES: usize = 1000;

#[derive(Default)]
pub(in crate::proxy) struct Interests {
    /// By the URI as clients spell it.
    all: Mutex<HashMap<String, Interest>>,
    /// Tells that the last watcher of some resource has gone.
    pub(in crate::proxy) dropped: Notify,
}

#[derive(Default)]
struct Interest {
    /// The URI as the upstream is given it. None until a permit has named it.
    checked: Option<String>,
    updates: watch::Sender<()>,
}

/// One client's interest in one resource.
pub struct Watch {
    interests: Arc<Interests>,
    uri: String,
    updates: watch::Receiver<()>,
}

impl Interests {
    /// Nothing is sent to the upstream for it until [`Self::permit`].
    pub(in crate::proxy) fn watch(self: &Arc<Self>, uri: &str) -> Result<Watch, CallError> {
        let mut all = self.all.lock();
        if all.len() >= MAX_RESOURCES && !all.contains_key(uri) {
            let message = format!("at most {MAX_RESOURCES} resources of a server can be watched");
            return Err(CallError::new(ErrorKind::TooLarge, message));
        }
        let updates = all.entry(uri.to_owned()).or_default().updates.subscribe();
        Ok(Watch { interests: Arc::clone(self), uri: uri.to_owned(), updates })
    }

    pub(in crate::proxy) fn permit(&self, uri: &str, checked: &str) -> Result<(), CallError> {
        let mut all = self.all.lock();
        let interest =
            all.get_mut(uri).ok_or_else(|| CallError::bad_argument("that is no URI to watch"))?;
        interest.checked = Some(checked.to_owned());
        Ok(())
    }

    pub(in crate::proxy) fn permitted(&self) -> Vec<String> {
        self.all.lock().values().filter_map(|interest| interest.checked.clone()).collect()
    }

    /// A server may name a part of what is watched. That name is not judged, so it goes no further.
    pub(in crate::proxy) fn tell_of(&self, updated: &str) {
        let covers = |watched: &str| {
            let rest = updated.strip_prefix(watched.trim_end_matches('/'));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '#', '?']))
        };
        for interest in self.all.lock().values() {
            if interest.checked.as_deref().is_some_and(covers) {
                interest.updates.send_replace(());
            }
        }
    }
}

impl Watch {
    pub fn uri(&self) -> &str {
        &self.uri
    }

    /// Several updates in a row may count as one.
    pub async fn updated(&mut self) {
        // The sender lasts as long as any watch does.
        _ = self.updates.changed().await;
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut all = self.interests.all.lock();
        // Given up under the lock, so that of two that go at once, one finds itself the last.
        self.updates = watch::channel(()).1;
        if all.get(&self.uri).is_some_and(|interest| interest.updates.is_closed()) {
            all.remove(&self.uri);
            self.interests.dropped.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thousand_resources_are_watched_by_any_number_of_clients() {
        let interests = Arc::<Interests>::default();
        let watch = |number: usize| interests.watch(&format!("note://{number}"));
        let mut held = Vec::from_iter((0..1000).chain([0]).map(|number| watch(number).unwrap()));
        held.pop();
        assert_eq!(watch(1000).err().unwrap().kind, ErrorKind::TooLarge);
        held.pop();
        assert!(watch(1000).is_ok());
    }
}
