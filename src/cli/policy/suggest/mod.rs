//! `policy suggest`: the least that would have let the log's calls through.

mod needs;
mod writing;

use std::io::{self, Write};
use std::sync::Arc;

use self::needs::Needs;
use super::past::{Place, each_call};
use crate::cli::Failure;
use crate::config::settings::Settings;
use crate::reports::{Call, Filter};

pub(super) fn run(settings: &Settings, filter: Filter) -> Result<(), Failure> {
    // The default policy knows the secrets, even where the log's own policy never looked for them.
    let usual = Arc::new(Settings { policies: vec!["default".into()], ..settings.clone() });
    let mut needs = Needs::new(crate::surfaces::assembly::loader(usual).load()?.policy);
    each_call(settings, filter, &mut |call: &Call, place: &Place| {
        needs.add(call, place);
        Ok(())
    })?;
    if needs.rules.is_empty() {
        let message = "the log has no such call that went ahead; work for a while under \
                       `--policy observe` first";
        return Err(Failure::Failed(message.into()));
    }

    // A test sees a call as it is written, without its files. Where that is not enough to tell
    // what the call did, as with a folder or a link, the call makes no test.
    let (rules, tests) = (writing::rules(&needs), writing::tests(&needs));
    let passed = passing(settings, &[rules.clone(), tests.concat()].concat())?;
    let tests = tests.into_iter().zip(passed).filter_map(|(test, passed)| passed.then_some(test));
    Ok(write!(io::stdout(), "{rules}{}", tests.collect::<String>())?)
}

/// For each test of `policy`, whether it passes.
fn passing(settings: &Settings, policy: &str) -> Result<Vec<bool>, Failure> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(policy.as_bytes())?;
    let policies = vec![file.path().to_string_lossy().into_owned()];
    let reports =
        crate::surfaces::assembly::loader(Arc::new(Settings { policies, ..settings.clone() }))
            .test()?;
    Ok(reports.iter().map(|report| report.failure.is_none()).collect())
}
