//! Segments in the manner of OSMLR: directed pieces of road of under 1 km, each with an id.
//!
//! The file locates them by OSM way, so that it serves the street graph of any profile. Positions
//! are in centimetres.
//!
//! ```text
//! ways      the OSM ids of the roads, sorted
//! nodes     the OSM ids of each way's nodes
//! offsets   how far along its way each of those lies
//! parts     the Parts of each way in order of travel: list `2 * way` along it, the next against it
//! ```

mod build;
mod chains;
mod id;
mod network;

use std::path::Path;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use crate::formats::container::{Format, Reader, Section};
use crate::maps::groups::StoredGroups;
pub use build::build;
pub use id::{Levels, SegmentId};

/// The files in the folder of a `segments` node.
pub const FILE: &str = "segments.bin";
pub const GEOJSON_FILE: &str = "segments.geojson";
const FORMAT: Format = Format {
    kind: "segments",
    version: 1,
};

/// What one segment has of one way. Positions are in centimetres.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Part {
    /// [`SegmentId::INVALID`] on the inside of a junction.
    pub segment: SegmentId,
    /// Where it starts and ends on the way, in the direction of travel.
    pub from: u32,
    pub to: u32,
    /// Where it starts in the segment.
    pub offset: u32,
    /// The length of the whole segment.
    pub length: u32,
}

/// The segments of a map, mapped from their file.
#[derive(Clone)]
pub struct Segments {
    ways: Section<i64>,
    nodes: StoredGroups<i64>,
    offsets: Section<u32>,
    parts: StoredGroups<Part>,
}

/// One way in one direction.
#[derive(Clone, Copy)]
pub struct Course<'a> {
    /// In order of travel.
    pub parts: &'a [Part],
    nodes: &'a [i64],
    offsets: &'a [u32],
    is_reversed: bool,
}

impl Segments {
    /// Opens the folder of a `segments` node.
    pub fn open(folder: &Path) -> Result<Self> {
        let reader = Reader::open(&folder.join(FILE), FORMAT)?;
        let segments = Self {
            ways: reader.section("ways")?,
            nodes: StoredGroups::open(&reader, "nodes")?,
            offsets: reader.section("offsets")?,
            parts: StoredGroups::open(&reader, "parts")?,
        };
        if segments.offsets.len() != segments.nodes.items.len() {
            return Err(reader.damaged("offsets"));
        }
        Ok(segments)
    }

    /// The way with this OSM id, if it is a road.
    pub fn course(&self, way: i64, is_reversed: bool) -> Option<Course<'_>> {
        let position = self.ways.binary_search(&way).ok()? as u32;
        Some(self.course_at(2 * position + u32::from(is_reversed)))
    }

    /// Both directions of every road.
    pub fn courses(&self) -> impl Iterator<Item = Course<'_>> {
        (0..2 * self.ways.len() as u32).map(|list| self.course_at(list))
    }

    fn course_at(&self, list: u32) -> Course<'_> {
        let offsets = self.offsets.get(self.nodes.span(list / 2));
        Course {
            parts: &self.parts[list],
            nodes: &self.nodes[list / 2],
            offsets: offsets.unwrap_or_default(),
            is_reversed: list % 2 == 1,
        }
    }
}

impl Course<'_> {
    /// Where travel over these nodes, which are in the way's own order, starts and ends.
    pub fn span(&self, nodes: &[i64]) -> Option<[u32; 2]> {
        let (start, mut windows) = (*nodes.first()?, self.nodes.windows(nodes.len()));
        let first = windows.position(|it| it[0] == start && it == nodes)?;
        Some(self.between(first, first + nodes.len() - 1))
    }

    /// Each pair of adjacent nodes in the direction of travel, with their positions.
    pub fn hops(&self) -> impl Iterator<Item = ([i64; 2], [u32; 2])> {
        let side = usize::from(self.is_reversed);
        let pairs = self.nodes.windows(2).enumerate();
        pairs.map(move |(at, pair)| ([pair[side], pair[1 - side]], self.between(at, at + 1)))
    }

    fn between(&self, first: usize, last: usize) -> [u32; 2] {
        let [low, high, whole] = [first, last, self.offsets.len() - 1].map(|it| self.offsets[it]);
        match self.is_reversed {
            true => [whole.saturating_sub(high), whole.saturating_sub(low)],
            false => [low, high],
        }
    }
}
