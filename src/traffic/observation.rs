//! What a vehicle tells about a segment.

use bytemuck::{Pod, Zeroable};

use super::segments::SegmentId;

/// One drive over a whole segment and on to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Observation {
    pub segment: SegmentId,
    /// [`SegmentId::INVALID`] if what follows has no id, or is not on a transition level.
    pub next: SegmentId,
    /// When it entered `segment`, in milliseconds since the epoch.
    pub t0: i64,
    /// When it entered `next`, or without one, when it left `segment`.
    pub t1: i64,
    /// Metres.
    pub length: u32,
    /// Metres before the segment's end at which it first crawled; 0 if it did not.
    pub queue_length: u32,
}
