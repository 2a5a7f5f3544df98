//! Leaving denied files out of a listing of uploads.

use std::fs;

use policy::{Act, Basis, Effect, Fact};

use super::{Locator, Lookup, clearing};
use crate::catalog::Uploads;
use crate::error::CallError;

impl Lookup {
    /// Only what is left out becomes an act of the call, since a listing reads no file.
    pub(super) fn add_listing(&mut self, of: Uploads) -> Result<(), CallError> {
        let (call, site) = (self.call.clone(), self.site.clone());
        let locator = Locator::on_disk(&site.places, &call.policy);
        let folder = match of {
            Uploads::Stored => Some(&site.upload_dir),
            Uploads::OfChats => site.chat_uploads_dir.as_ref(),
        };
        // The tool says what is wrong with a folder that cannot be read.
        for file in folder.map(fs::read_dir).into_iter().flatten().flatten().flatten() {
            let guess = Act {
                basis: Basis::Guess,
                path: Fact::Known(locator.locate_path(&file.path()).path),
                content: Fact::Open,
                member: self.next_member(),
                ..Act::new(Effect::Import)
            };
            let import = clearing::by_a_look(&call, guess);
            let mut acts = self.behind_guess(&import)?;
            acts.extend([Act { effect: Effect::Read, ..import.clone() }, import]);
            if self.denies(&acts) {
                self.admit(acts);
            } else {
                self.reach.listed.insert(file.file_name().to_string_lossy().into_owned());
            }
        }
        Ok(())
    }
}
