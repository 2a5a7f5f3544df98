//! One at a time for each key, in the order of arrival.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

pub type Turn = OwnedMutexGuard<()>;

pub struct Turns<K>(parking_lot::Mutex<HashMap<K, Weak<Mutex<()>>>>);

impl<K> Default for Turns<K> {
    fn default() -> Self {
        Self(parking_lot::Mutex::default())
    }
}

impl<K: Eq + Hash> Turns<K> {
    pub async fn take(&self, key: K) -> Turn {
        self.queue(key).lock_owned().await
    }

    pub fn try_take(&self, key: K) -> Option<Turn> {
        self.queue(key).try_lock_owned().ok()
    }

    fn queue(&self, key: K) -> Arc<Mutex<()>> {
        let mut queues = self.0.lock();
        queues.retain(|_, queue| queue.strong_count() > 0);
        let slot = queues.entry(key).or_default();
        let queue = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&queue);
        queue
    }
}
