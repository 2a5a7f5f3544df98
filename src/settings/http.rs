//! The settings of `--http`.

use super::given::Given;

#[derive(Clone, Debug)]
pub struct Http {}

impl Http {
    pub(super) fn read(_given: &mut Given) -> Result<Self, String> {
        Ok(Self {})
    }
}
