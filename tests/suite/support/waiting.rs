//! Waiting for what happens by itself.

use std::thread;
use std::time::{Duration, Instant};

/// What one look for something gave: whether it is there, or the thing itself.
pub trait Look {
    type Found;
    fn found(self) -> Option<Self::Found>;
}

impl Look for bool {
    type Found = ();
    fn found(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> Look for Option<T> {
    type Found = T;
    fn found(self) -> Self {
        self
    }
}

/// Waits for something that happens by itself. The limit only ends a test that hangs.
#[track_caller]
pub fn eventually<L: Look>(what: &str, mut look: impl FnMut() -> L) -> L::Found {
    let deadline = Instant::now() + Duration::from_secs(300);
    loop {
        if let Some(found) = look().found() {
            return found;
        }
        assert!(Instant::now() < deadline, "still waiting for this: {what}");
        thread::sleep(Duration::from_millis(20));
    }
}
