//! What links and parts of links cost once measured speeds are applied.

use bytemuck::{Pod, Zeroable};

use crate::maps::geo::line_length;
use crate::maps::lines::{Lines, Snap};
use crate::maps::streets::{Cost, StreetGraph};

/// One segment of a changed link. A link has all its segments listed, in the way's own order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SegmentCost {
    pub link: u32,
    pub cost: Cost,
}

/// A spot on an edge, counted in the way's own direction.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    /// The number of segments before it, with a fraction.
    pub segments: f64,
    /// The share of the length before it.
    share: f64,
}

impl Position {
    /// The start and the end of any edge.
    pub const ENDS: [Self; 2] = [
        Self {
            segments: 0.0,
            share: 0.0,
        },
        Self {
            segments: f64::MAX,
            share: 1.0,
        },
    ];

    pub fn of(snap: &Snap, lines: &Lines) -> Self {
        let length = line_length(lines.points(snap.line)).max(f64::MIN_POSITIVE);
        Self {
            segments: f64::from(snap.segment) + snap.share,
            share: (lines.offset(snap) / length).min(1.0),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Metric<'a> {
    pub graph: &'a StreetGraph,
    /// Sorted by link.
    changed: &'a [SegmentCost],
}

impl<'a> Metric<'a> {
    pub fn new(graph: &'a StreetGraph, changed: &'a [SegmentCost]) -> Self {
        Self { graph, changed }
    }

    fn segments(&self, link: u32) -> impl Iterator<Item = Cost> {
        let first = self.changed.partition_point(|segment| segment.link < link);
        let own = self.changed[first..]
            .iter()
            .take_while(move |segment| segment.link == link);
        own.map(|segment| segment.cost)
    }

    #[inline]
    pub fn cost(&self, link: u32) -> Cost {
        let changed = self.segments(link).reduce(|sum, cost| sum + cost);
        changed.unwrap_or_else(|| self.graph.cost(link))
    }

    /// The cost along a link from one spot to another; closed if the second comes first.
    pub fn between(&self, link: u32, from: Position, to: Position) -> Cost {
        let (low, high) = if link.is_multiple_of(2) {
            (from, to)
        } else {
            (to, from)
        };
        if low.segments > high.segments {
            return Cost::CLOSED;
        }
        let parts = self.segments(link).zip(0u32..).map(|(cost, index)| {
            let share = |spot: Position| (spot.segments - f64::from(index)).clamp(0.0, 1.0);
            if share(low) < share(high) {
                cost.part(share(low), share(high))
            } else {
                Cost::default()
            }
        });
        let changed = parts.reduce(|sum, cost| sum + cost);
        changed.unwrap_or_else(|| self.graph.cost(link).part(low.share, high.share))
    }
}
