//! The built pedestrian graph, read by memory map.

use std::path::Path;

use anyhow::Result;

use super::edge::{Edge, Traits};
use super::outline::Corner;
use crate::formats::container::{Format, Reader, Section};
use crate::maps::NONE;
use crate::maps::geo::Point;
use crate::maps::groups::StoredGroups;
use crate::maps::lines::Lines;
use crate::maps::spatial::SpatialIndex;

pub(super) const FILE: &str = "ppr.raw";
pub(super) const FORMAT: Format = Format {
    kind: "ppr",
    version: 1,
};

/// A part of the graph with fewer centimetres of ways than this is probably cut off by a gap in
/// the map, like a platform that no path leads to.
const ISLAND: u32 = 200_000;

/// Where people can walk, with what the map says of each piece.
pub struct WalkingGraph {
    nodes: Section<Point>,
    edges: Section<Edge>,
    /// For each node, the edges that leave it: twice the number, plus one if it is their end.
    arcs: StoredGroups<u32>,
    /// The points of each edge, unless it is a crossing or a line through an area.
    pub(super) lines: Lines,
    components: Section<u32>,
    component_lengths: Section<u32>,
    pub(super) areas: StoredGroups<Corner>,
    pub(super) area_traits: Section<Traits>,
    pub(super) area_index: SpatialIndex<u32>,
}

impl WalkingGraph {
    /// Opens the folder of the node `ppr`, or the file in it.
    pub fn open(path: &Path) -> Result<Self> {
        let file = if path.is_dir() {
            &path.join(FILE)
        } else {
            path
        };
        let reader = Reader::open(file, FORMAT)?;
        Ok(Self {
            nodes: reader.section("nodes")?,
            edges: reader.section("edges")?,
            arcs: StoredGroups::open(&reader, "arcs")?,
            lines: Lines::open(&reader, "lines")?,
            components: reader.section("components")?,
            component_lengths: reader.section("components.lengths")?,
            areas: StoredGroups::open(&reader, "areas")?,
            area_traits: reader.section("areas.traits")?,
            area_index: SpatialIndex::open(&reader, "areas.index")?,
        })
    }

    /// The position of each node.
    pub fn nodes(&self) -> &[Point] {
        &self.nodes
    }

    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// The points of an edge, from its start to its end.
    pub fn line(&self, edge: u32) -> Vec<Point> {
        match self.lines.points(edge) {
            [] => self.edge(edge).nodes.map(|node| self.point(node)).into(),
            points => points.into(),
        }
    }

    pub(super) fn point(&self, node: u32) -> Point {
        self.nodes.get(node as usize).copied().unwrap_or_default()
    }

    #[inline]
    pub(super) fn edge(&self, edge: u32) -> Edge {
        self.edges.get(edge as usize).copied().unwrap_or_default()
    }

    /// The edges that leave a node, and whether each is then walked backward.
    #[inline]
    pub(super) fn arcs(&self, node: u32) -> impl Iterator<Item = (u32, bool)> {
        self.arcs[node].iter().map(|arc| (arc / 2, arc % 2 == 1))
    }

    pub(super) fn component(&self, node: u32) -> u32 {
        self.components.get(node as usize).copied().unwrap_or(NONE)
    }

    pub(super) fn is_on_island(&self, edge: u32) -> bool {
        let component = self.component(self.edge(edge).nodes[0]);
        let length = self.component_lengths.get(component as usize);
        length.is_none_or(|&length| length < ISLAND)
    }
}
