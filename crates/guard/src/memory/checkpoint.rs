//! The marks of one policy, saved with the place in the log that they reach to.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use policy::Policy;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use sha2::{Digest, Sha256};

use super::Marks;
use super::cursor::Cursor;
use crate::store::{private_folder, remove_unused};

const VERSION: u32 = 1;
/// A file that has not been written for this long belongs to a policy of the past.
const KEPT_FOR: Duration = Duration::from_hours(24 * 30);

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Checkpoint {
    pub(super) cursor: Cursor,
    pub(super) marks: Marks,
}

#[derive(Deserialize, Serialize)]
struct Sealed {
    v: u32,
    sha256: String,
    state: Box<RawValue>,
}

impl Checkpoint {
    /// None unless it is there, whole, and of this policy and format.
    pub(super) fn load(folder: &Path, policy: &Policy) -> Option<Self> {
        let Sealed { v, sha256, state } =
            serde_json::from_slice(&fs::read(file(folder, policy)).ok()?).ok()?;
        let is_sound = v == VERSION && sha256 == seal(policy, &state);
        is_sound.then(|| serde_json::from_str(state.get()).ok())?
    }

    /// It is not synced: what a crash leaves of it fails its checksum.
    pub(super) fn save(&self, folder: &Path, policy: &Policy) -> io::Result<()> {
        let (state, path) = (to_raw_value(self)?, file(folder, policy));
        let sealed = Sealed { v: VERSION, sha256: seal(policy, &state), state };
        if !path.exists() {
            private_folder(folder)?;
            remove_unused(folder, KEPT_FOR)?;
        }
        let mut new = tempfile::NamedTempFile::new_in(folder)?;
        new.write_all(&serde_json::to_vec(&sealed)?)?;
        Ok(new.persist(path).map(drop)?)
    }
}

fn file(folder: &Path, policy: &Policy) -> PathBuf {
    folder.join(hex::encode(Sha256::digest(&policy.hash))).with_extension("json")
}

fn seal(policy: &Policy, state: &RawValue) -> String {
    hex::encode(Sha256::new_with_prefix(&policy.hash).chain_update(state.get()).finalize())
}
