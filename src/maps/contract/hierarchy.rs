//! The file of a contraction hierarchy.
//!
//! ```text
//! ranks              the node of each state
//! parents            the next node on each node's way to the top
//! up, down           each node's Arcs to, and from, higher nodes, sorted by those
//! up.details, ...    the Detail of each arc
//! speeds             the SegmentCosts that replace the graph's own
//! ```

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use super::metric::SegmentCost;
use super::shortcuts::Details;
use super::weights::{Kept, ORIGINAL};
use crate::formats::container::{Format, Reader, Section, Writer};
use crate::maps::NONE;
use crate::maps::groups::{Groups, StoredGroups};
use crate::maps::streets::Cost;

const FILE: &str = "hierarchy.bin";
const FORMAT: Format = Format {
    kind: "hierarchy",
    version: 1,
};
const NAMES: [&str; 2] = ["up", "down"];

/// Which way a route runs along an arc. Searches always climb: from a destination they follow
/// `Down` arcs backward.
#[derive(Clone, Copy)]
pub enum Direction {
    Up,
    Down,
}

impl Direction {
    pub fn opposite(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Arc {
    /// The higher node.
    pub head: u32,
    pub weight: u32,
}

/// What searches do not need, and so is kept out of their way.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Detail {
    duration: u32,
    distance: u32,
    via: u32,
}

pub struct Hierarchy {
    ranks: Section<u32>,
    parents: Section<u32>,
    arcs: [StoredGroups<Arc>; 2],
    details: [Section<Detail>; 2],
    pub speeds: Section<SegmentCost>,
}

impl Hierarchy {
    pub(super) fn write(
        folder: &Path,
        ranks: &[u32],
        parents: &[u32],
        kept: &[Groups<Kept>; 2],
        details: &[Details; 2],
        speeds: &[SegmentCost],
    ) -> Result<()> {
        let mut writer = Writer::create(&folder.join(FILE), FORMAT)?;
        writer.section("ranks", ranks)?;
        writer.section("parents", parents)?;
        for ((name, kept), details) in NAMES.into_iter().zip(kept).zip(details) {
            writer.section(&format!("{name}.starts"), &kept.starts)?;
            let arcs = kept.items.iter();
            writer.collect(
                name,
                arcs.clone()
                    .map(|&Kept { head, weight, .. }| Arc { head, weight }),
            )?;
            let details = arcs.zip(details).map(|(arc, [duration, distance])| Detail {
                duration: duration.load(Relaxed),
                distance: distance.load(Relaxed),
                via: arc.via,
            });
            writer.collect(&format!("{name}.details"), details)?;
        }
        writer.section("speeds", speeds)?;
        writer.finish()
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let reader = Reader::open(&folder.join(FILE), FORMAT)?;
        let [up, down] = NAMES.map(|name| StoredGroups::open(&reader, name));
        let [rising, falling] = NAMES.map(|name| reader.section(&format!("{name}.details")));
        Ok(Self {
            ranks: reader.section("ranks")?,
            parents: reader.section("parents")?,
            arcs: [up?, down?],
            details: [rising?, falling?],
            speeds: reader.section("speeds")?,
        })
    }

    pub fn node_count(&self) -> usize {
        self.parents.len()
    }

    pub fn state_count(&self) -> usize {
        self.ranks.len()
    }

    /// The node of a state, unless that is closed.
    pub fn node(&self, state: u32) -> Option<u32> {
        let node = *self.ranks.get(state as usize)?;
        ((node as usize) < self.node_count()).then_some(node)
    }

    #[inline]
    pub fn parent(&self, node: u32) -> Option<u32> {
        let parent = *self.parents.get(node as usize)?;
        (parent > node && parent != NONE && (parent as usize) < self.node_count()).then_some(parent)
    }

    #[inline]
    pub fn arcs(&self, direction: Direction, node: u32) -> &[Arc] {
        &self.arcs[direction as usize][node]
    }

    fn find(&self, direction: Direction, low: u32, high: u32) -> Option<(Arc, Detail)> {
        let arcs = self.arcs(direction, low);
        let position = arcs.binary_search_by_key(&high, |arc| arc.head).ok()?;
        let arc = self.arcs[direction as usize].span(low).start + position;
        Some((arcs[position], *self.details[direction as usize].get(arc)?))
    }

    /// What the arc between two nodes costs.
    pub fn cost(&self, direction: Direction, low: u32, high: u32) -> Cost {
        self.find(direction, low, high)
            .map_or(Cost::CLOSED, |(arc, detail)| Cost {
                weight: arc.weight,
                duration: detail.duration,
                distance: detail.distance,
            })
    }

    /// The states along a path of nodes. Only a damaged file gives none.
    pub fn unpack(&self, nodes: &[u32]) -> Option<Vec<u32>> {
        let mut ahead: Vec<u32> = nodes.iter().rev().copied().collect();
        let (mut at, mut states) = (ahead.pop()?, Vec::new());
        while let Some(&next) = ahead.last() {
            let direction = if at < next {
                Direction::Up
            } else {
                Direction::Down
            };
            let via = self.find(direction, at.min(next), at.max(next))?.1.via;
            if via < at.min(next) {
                ahead.push(via);
            } else if via & ORIGINAL != 0 && states.len() < self.state_count() {
                states.push(via & !ORIGINAL);
                at = ahead.pop()?;
            } else {
                return None;
            }
        }
        Some(states)
    }
}
