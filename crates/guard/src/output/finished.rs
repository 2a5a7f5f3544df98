//! What our results and those of an upstream have in common.

use policy::OutputRules;
use serde_json::Value;

use crate::call::Warning;
use crate::credentials;
use crate::json::each_string_mut;

/// A result with its warnings inside it, in both of the forms that a client may show.
#[derive(Debug)]
pub struct Finished {
    pub value: Value,
    pub text: String,
}

/// Comes before cutting, which could leave half a key that no longer looks like one.
pub fn redact(value: &mut Value, warnings: &mut Vec<Warning>, rules: &OutputRules) {
    if !rules.redact {
        return;
    }
    let mut masked = 0;
    each_string_mut(value, &mut |text| masked += usize::from(credentials::mask(text)));
    warnings.iter_mut().for_each(|warning| _ = credentials::mask(&mut warning.message));
    if masked > 0 {
        warnings.push(Warning::new(
            "redacted",
            format!("the policy masked credentials in {masked} of the values"),
        ));
    }
}
