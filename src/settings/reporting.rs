//! Where questions are announced and records are sent.

use super::given::Given;

#[derive(Clone, Debug)]
pub struct Reporting {}

impl Reporting {
    pub(super) fn read(_given: &mut Given) -> Result<Self, String> {
        Ok(Self {})
    }
}
