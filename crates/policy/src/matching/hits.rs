//! The result of a look-up in the index.

/// A condition's number in its part of the index.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) struct Slot(pub(super) usize);

/// Which conditions of one part of the index a value meets.
pub(super) struct Hits(pub(super) Vec<bool>);

impl Hits {
    pub(super) fn has(&self, slot: Slot) -> bool {
        self.0.get(slot.0) == Some(&true)
    }

    pub(super) fn add(&mut self, slots: &[Slot]) {
        for slot in slots {
            if let Some(hit) = self.0.get_mut(slot.0) {
                *hit = true;
            }
        }
    }
}
