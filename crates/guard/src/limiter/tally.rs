//! What one limit has counted of one caller or team, in a file of fixed size.
//!
//! The file is a ring of slots, each a time and an amount, after a first slot with the version. What
//! comes within one slice of the window shares a slot, and lasts as long as the latest of it. A
//! change is one small write, so no crash can leave a file that is unreadable.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use crate::store::from_a_newer_release;

const VERSION: u32 = 1;
const SLOT_BYTES: usize = 16;
const SLOTS: usize = 255;
/// Fewer than there are slots, so that a slot has expired when its turn comes again.
const SLICES: u64 = 250;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// In microseconds since 1970, like the window.
    time: u64,
    amount: u64,
}

pub(super) struct Tally {
    file: File,
    window: u64,
    slots: Vec<Slot>,
}

fn micros(time: Timestamp) -> u64 {
    time.as_microsecond().try_into().unwrap_or_default()
}

impl Tally {
    /// The caller holds the folder's lock.
    pub(super) fn open(path: &Path, window: Duration) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        let mut file = options.read(true).write(true).create(true).mode(0o600).open(path)?;
        let mut bytes = Vec::with_capacity((1 + SLOTS) * SLOT_BYTES);
        if file.read_to_end(&mut bytes)? == 0 {
            file.write_all_at(&VERSION.to_le_bytes(), 0)?;
        }
        bytes.resize((1 + SLOTS) * SLOT_BYTES, 0);
        let version = bytes.first_chunk().map(|version| u32::from_le_bytes(*version));
        if let Some(newer) = version.filter(|version| *version > VERSION) {
            return Err(from_a_newer_release(newer));
        }
        let slots = bytes.as_chunks::<SLOT_BYTES>().0.iter().skip(1).map(|slot| {
            let both = u128::from_le_bytes(*slot);
            Slot { time: both as u64, amount: (both >> 64) as u64 }
        });
        Ok(Self { file, window: window.as_micros() as u64, slots: slots.collect() })
    }

    /// How long it is until no more than `most` is counted. None if that is so now.
    pub(super) fn wait_for(&self, most: u64, now: Timestamp) -> Option<Duration> {
        let left = |slot: &Slot| slot.time.saturating_add(self.window).saturating_sub(micros(now));
        let mut live: Vec<_> = self.slots.iter().filter(|slot| left(slot) > 0).collect();
        live.sort_by_key(|slot| slot.time);
        let mut total = 0u64;
        let too_much = live.into_iter().rev().find(|slot| {
            total = total.saturating_add(slot.amount);
            total > most
        });
        too_much.map(|slot| Duration::from_micros(left(slot)))
    }

    pub(super) fn add(&mut self, amount: u64, now: Timestamp) -> io::Result<()> {
        let (now, window) = (micros(now), self.window);
        self.change(now, |old| match old.time.saturating_add(window) > now {
            true => Slot { time: old.time.max(now), amount: old.amount.saturating_add(amount) },
            false => Slot { time: now, amount },
        })
    }

    /// Takes back what was added at `then`, unless its slot has been used anew.
    pub(super) fn take_back(&mut self, amount: u64, then: Timestamp) -> io::Result<()> {
        let (then, window) = (micros(then), self.window);
        self.change(then, |old| match old.time < then.saturating_add(window) {
            true => Slot { amount: old.amount.saturating_sub(amount), ..old },
            false => old,
        })
    }

    fn change(&mut self, time: u64, change: impl FnOnce(Slot) -> Slot) -> io::Result<()> {
        let number = (time / (self.window / SLICES).max(1) % SLOTS as u64) as usize;
        let slot = self.slots.get_mut(number).ok_or(io::ErrorKind::InvalidData)?;
        *slot = change(*slot);
        let both = (u128::from(slot.amount) << 64) | u128::from(slot.time);
        self.file.write_all_at(&both.to_le_bytes(), ((1 + number) * SLOT_BYTES) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn at(millisecond: i64) -> Timestamp {
        Timestamp::from_millisecond(1_700_000_000_000 + millisecond).unwrap()
    }

    #[test]
    fn the_window_slides() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let open = || Tally::open(file.path(), MINUTE).unwrap();
        open().add(3, at(0)).unwrap();
        open().add(2, at(30_000)).unwrap();
        let wait = |most, now| open().wait_for(most, at(now)).map(|wait| wait.as_secs());
        assert_eq!([wait(5, 50_000), wait(4, 50_000), wait(1, 50_000)], [None, Some(10), Some(40)]);
        assert_eq!([wait(2, 60_000), wait(1, 60_000), wait(0, 90_000)], [None, Some(30), None]);
        assert!(wait(4, -3_600_000).is_some(), "a clock that was set back forgets nothing");

        open().take_back(3, at(0)).unwrap();
        assert_eq!([wait(2, 50_000), wait(1, 50_000)], [None, Some(40)]);
    }

    #[test]
    fn a_steady_stream_is_never_undercounted_and_overcounted_by_at_most_a_slice() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut tally = Tally::open(file.path(), MINUTE).unwrap();
        for now in (0..200_000).step_by(20) {
            tally.add(1, at(now)).unwrap();
            if now % 1020 == 0 {
                let exact = (now as u64 / 20 + 1).min(3000);
                assert!(tally.wait_for(exact - 1, at(now)).is_some(), "{now}");
                assert!(tally.wait_for(exact + 3000 / SLICES, at(now)).is_none(), "{now}");
            }
        }
        assert_eq!(file.as_file().metadata().unwrap().len(), 4096);
    }

    #[test]
    fn a_newer_format_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), 2u32.to_le_bytes()).unwrap();
        let refusal = Tally::open(file.path(), MINUTE).err().unwrap();
        assert_eq!(refusal.kind(), io::ErrorKind::Unsupported);
    }

    #[test]
    fn fuzzed_content_does_not_hide_what_is_added_to_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let seed = [u128::from(VERSION), (7 << 64) | u128::from(micros(at(0)))];
        fuzz::mutations(&[seed.map(u128::to_le_bytes).concat()], 500, |bytes| {
            std::fs::write(file.path(), bytes).unwrap();
            if let Ok(mut tally) = Tally::open(file.path(), MINUTE) {
                tally.add(2, at(0)).unwrap();
                assert!(tally.wait_for(1, at(1)).is_some());
            }
        });
    }
}
