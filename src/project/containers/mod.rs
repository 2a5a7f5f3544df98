//! Files that hold other files: zips, static libraries and universal Mach-O files.
//!
//! Nothing here is trusted to judge. The guard looks at what [`member`] returns as at any file.

mod allowance;
mod container;
mod formats;
mod listing;

pub(super) use self::container::member;
pub(super) use self::listing::Listing;
