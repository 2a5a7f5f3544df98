//! Turns a call into the acts that it would perform.

mod input;
mod inventory;

pub use input::{Input, Reach, Script, Upload};
pub use inventory::{Inventory, Program};
