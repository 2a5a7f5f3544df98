//! What a provider has published, kept so that no call waits for the provider.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

/// While the provider cannot be reached, it may have withdrawn a key.
const TRUSTED_FOR: Duration = Duration::from_hours(1);
/// Anyone can send a token that names an unknown key, and must not flood the provider that way.
const BETWEEN_FETCHES: Duration = Duration::from_secs(1);

type Fetched<T> = Result<Arc<T>, String>;

pub(super) struct Cache<T> {
    kept: Mutex<Option<(Instant, Arc<T>)>>,
    /// When the latest fetch began, and what came of it unless it was dropped. Held during a fetch.
    latest: tokio::sync::Mutex<Option<(Instant, Option<Fetched<T>>)>>,
}

impl<T> Cache<T> {
    pub(super) fn new() -> Self {
        Self { kept: Mutex::default(), latest: tokio::sync::Mutex::default() }
    }

    pub(super) fn get(&self) -> Option<Arc<T>> {
        let kept = self.kept.lock().clone();
        kept.filter(|(fetched, _)| fetched.elapsed() < TRUSTED_FOR).map(|(_, value)| value)
    }

    /// The result of a fetch that began no earlier than now. All who wait share one.
    pub(super) async fn renew(&self, fetch: impl Future<Output = Result<T, String>>) -> Fetched<T> {
        let asked = Instant::now();
        let mut latest = self.latest.lock().await;
        match &*latest {
            Some((began, Some(fetched))) if *began >= asked => return fetched.clone(),
            Some((began, _)) => sleep_until(*began + BETWEEN_FETCHES).await,
            None => {}
        }
        let (began, slot) = latest.insert((Instant::now(), None));
        let fetched = fetch.await.map(Arc::new);
        if let Ok(value) = &fetched {
            *self.kept.lock() = Some((*began, Arc::clone(value)));
        }
        slot.insert(fetched).clone()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::future::join_all;
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_crowd_shares_one_fetch_and_none_gets_an_older_answer() {
        let (cache, fetches, start) = (Cache::new(), Cell::new(0), Instant::now());
        let fetch = async || Ok(fetches.replace(fetches.get() + 1) + 1);
        assert_eq!(cache.renew(fetch()).await, Ok(1.into()));
        sleep(Duration::from_millis(1)).await;
        let answers = join_all((0..100).map(|_| cache.renew(fetch()))).await;
        assert_eq!(answers, vec![Ok(Arc::new(2)); 100]);
        assert_eq!((fetches.get(), start.elapsed()), (2, BETWEEN_FETCHES));
    }

    #[tokio::test(start_paused = true)]
    async fn what_was_fetched_outlasts_an_outage_of_under_an_hour() {
        let cache = Cache::new();
        cache.renew(async { Ok("keys") }).await.unwrap();
        sleep(Duration::from_mins(59)).await;
        cache.renew(async { Err("down".into()) }).await.unwrap_err();
        assert_eq!(cache.get(), Some("keys".into()));
        sleep(Duration::from_mins(1)).await;
        assert_eq!(cache.get(), None);
    }
}
