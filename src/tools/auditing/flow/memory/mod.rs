//! Following input by the objects that it lies in, and not by the paths of pointers that lead
//! there.
//!
//! What goes into a hash table, a tree or a growing array comes out under another name, or under
//! one of endlessly many. So `pointers` works out which objects each pointer may point at, as
//! Andersen's analysis does, and `spread` takes data from a write to the reads of the same bytes
//! that may follow. Each chain of calls has its own `instances` of the functions, and so of what
//! they allocate, which keeps two containers of one library apart. Only a program of modest size
//! can afford that.

mod accesses;
mod cover;
mod instances;
mod linking;
mod location;
mod pointers;
mod relays;
mod solved;
mod spread;

pub use cover::Cover;
pub use solved::Memory;
pub use spread::Seed;
