//! Turns a call into the acts that it would perform.
//!
//! First comes an [`Outline`], from the arguments alone. Only if the policy does not already deny
//! that are files opened, folders and `"*"` expanded, and the server's inventory asked. The one
//! exception is a file that only its name speaks against: see [`clearing`].

mod ancestry;
mod checked;
mod clearing;
mod destination;
mod files;
mod given;
mod guess;
mod input;
mod inventory;
mod listing;
mod locate;
mod lookup;
mod members;
mod names;
mod outline;
mod products;
mod reach;
mod resolved;
mod script;
mod sniff;
mod upload;
mod walk;

use std::fs::File;
use std::sync::Arc;

pub(crate) use checked::any_request;
pub use checked::{Checked, Site};
pub use destination::Destination;
pub use input::{Input, Placement, Script, Upload, md5_of, size_and_hash};
pub use inventory::{Hashes, Identity, Inventory, Program, Rehearsal};
pub use members::INTO_MEMBER;
pub use outline::Outline;
use policy::Verdict;
pub(crate) use products::{Ancestry, Products};
pub use reach::{Reach, Replaceable};
pub use resolved::Resolved;
pub use walk::real_path;

use self::locate::Locator;
use self::lookup::Lookup;
use self::resolved::stopped_at_denial;

/// Without an `inventory`, as in front of a server that is not ours to ask, whatever could be
/// replaced is taken to exist and `"*"` is judged as every program at once.
pub async fn resolve(
    call: &Arc<Checked>,
    body: Option<&File>,
    site: &Arc<Site>,
    inventory: Option<Arc<dyn Inventory>>,
) -> Resolved {
    let outline = match Outline::on_disk(call, site) {
        Ok(outline) => outline,
        Err(error) => return Resolved::stopped(Vec::new(), error),
    };
    let acts = outline.acts();
    if call.foresee(&acts).verdict == Verdict::Deny {
        return Resolved::stopped(acts, stopped_at_denial());
    }
    let inventory = inventory.filter(|inventory| inventory.knows_programs());
    match Lookup::new(call, site, inventory).complete(outline, body).await {
        Ok(resolved) => resolved,
        Err(error) => Resolved::stopped(acts, error),
    }
}
