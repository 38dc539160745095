//! What travel costs, in whole numbers so that sums do not depend on their order.

use std::ops::Add;

use bytemuck::{Pod, Zeroable};

/// What some travel costs. A metre is `PER_METRE` units of its distance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Zeroable)]
#[repr(C)]
pub struct Cost<const PER_METRE: u32> {
    /// What routes minimise: the duration, plus penalties for what the profile dislikes.
    pub weight: u32,
    /// Hundredths of a second.
    pub duration: u32,
    pub distance: u32,
}

// SAFETY: three `u32` in C's layout have no padding. The derive refuses any generic type.
unsafe impl<const PER_METRE: u32> Pod for Cost<PER_METRE> {}

impl<const PER_METRE: u32> Cost<PER_METRE> {
    /// The cost of what cannot be travelled. Adding to it leaves it so.
    pub const CLOSED: Self = Self {
        weight: u32::MAX,
        duration: u32::MAX,
        distance: u32::MAX,
    };
}

impl<const PER_METRE: u32> Add for Cost<PER_METRE> {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            weight: self.weight.saturating_add(other.weight),
            duration: self.duration.saturating_add(other.duration),
            distance: self.distance.saturating_add(other.distance),
        }
    }
}
