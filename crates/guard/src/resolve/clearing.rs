//! Files whose name may be a secret's, and whose content can show that they are none.

use std::io::Read;
use std::path::Path;

use policy::{Act, Fact, Verdict, has_doubtful_name};

use super::{Checked, sniff, walk};
use crate::catalog::Host;

/// `act`, for a file whose content does or does not clear its name.
pub(super) fn with(mut act: Act, is_cleared: bool) -> Act {
    if let Fact::Known(path) = &mut act.path {
        path.is_cleared = is_cleared && has_doubtful_name(path);
    }
    act
}

/// Looks into the file only if nothing but a doubtful name stands against it. One that is missing
/// or unreadable is not cleared, so its refusal reads like that of a secret.
pub(super) fn by_a_look(call: &Checked, act: Act) -> Act {
    let is_here = call.tool.host != Host::Remote;
    let path =
        act.path.known().filter(|path| is_here && !path.is_cleared && has_doubtful_name(path));
    let Some(file) = path.and_then(|path| path.resolved.as_deref()) else { return act };
    let cleared = with(act.clone(), true);
    let rulings = call.foresee(std::slice::from_ref(&cleared)).rulings;
    let may_look = rulings.iter().all(|ruling| ruling.verdict() != Verdict::Deny);
    if may_look && head(file.as_ref()).is_some_and(|head| sniff::clears_its_name(&head)) {
        cleared
    } else {
        act
    }
}

fn head(path: &Path) -> Option<Vec<u8>> {
    let found = path.symlink_metadata().ok().filter(|found| found.is_file())?;
    let mut head = Vec::new();
    walk::open(path, &found).ok()?.take(sniff::HEAD_BYTES as u64).read_to_end(&mut head).ok()?;
    Some(head)
}
