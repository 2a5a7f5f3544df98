//! What a worker hands to the guard beside the packed program.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use guard::call::Warning;
use guard::error::CallError;
use guard::resolve::Hashes;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use crate::fleet::Made;
use crate::project::ops;
use crate::project::store::Entry;
use crate::project::tables::ProgramInfo;

/// What a worker calls every file and program, since one analysis can serve several.
pub const NAMELESS: &str = "program";

/// A program's stored index: by question, the answer as JSON.
pub type Answers = BTreeMap<String, Box<RawValue>>;

#[derive(Deserialize, Serialize)]
pub struct Summary {
    pub info: ProgramInfo,
    pub hashes: Hashes,
    pub warnings: Vec<Warning>,
    /// The engine whose answers the index has.
    pub made_by: String,
    /// False if a function does not decompile.
    pub has_all_c: bool,
}

/// Whether an import ran out of time.
pub fn is_cut_short(warnings: &[Warning]) -> bool {
    warnings.iter().any(|warning| warning.code == "analysis_incomplete")
}

impl Summary {
    pub fn of(made: &Made) -> Result<Self, CallError> {
        Self::deserialize(&made.summary)
            .map_err(|error| CallError::failed("read what the worker has made", error))
    }

    /// As Ghidra will give it once it holds the program as `entry`.
    pub fn info_as(&self, entry: &Entry) -> ProgramInfo {
        let mut info = self.info.clone();
        if info.name == NAMELESS {
            info.name.clone_from(&entry.name);
        }
        info.executable_path = Some(entry.origins().file.to_string_lossy().into_owned());
        info
    }
}

/// It blocks.
pub fn pack_index(answers: &Answers) -> io::Result<File> {
    let mut out = BufWriter::new(GzEncoder::new(tempfile::tempfile()?, Compression::fast()));
    serde_json::to_writer(&mut out, answers)?;
    out.into_inner()?.finish()
}

/// With `info` in place of the worker's. It blocks.
pub(super) fn unpack_index(packed: File, info: &ProgramInfo) -> serde_json::Result<Answers> {
    let mut answers: Answers = serde_json::from_reader(BufReader::new(GzDecoder::new(packed)))?;
    if let Some(answer) = answers.get_mut(&ops::question("info", &json!({}))) {
        let (warnings, _): (Vec<Warning>, ProgramInfo) = serde_json::from_str(answer.get())?;
        *answer = to_raw_value(&(warnings, info))?;
    }
    Ok(answers)
}
