//! Programs that a worker has analysed. Such a program is *remote* until a call needs Ghidra for it:
//! its index answers, and only then is it fetched into Ghidra's project.

mod fetching;
mod product;
mod terms;

pub use fetching::{Fetch, Remote, fleet, is_lost};
pub use product::{Answers, NAMELESS, Summary, is_cut_short, pack_index};
pub use terms::{Sought, Traits, terms_of};
