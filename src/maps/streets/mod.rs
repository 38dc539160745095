//! The street graph of one profile.
//!
//! An *edge* is a stretch of one way between two junctions. A *link* is an edge in one direction:
//! `2 * edge` runs with the way and `2 * edge + 1` against it. Searches move between *states*
//! along *turns*, so that turns can be costly or banned. Each link is a state. Further states are
//! copies of links, for those who are part way through a restriction via ways.
//!
//! ```text
//! summary      Summary
//! node_ids     the OSM id of each point in `lines`
//! ways         Way, sorted by id
//! edges        Edge, sorted by way
//! costs        the weight and duration of each link
//! lines        each edge's points, with a spatial index
//! copies       the link of each further state, sorted
//! turns        each state's Turns
//! components   each edge's component, and `component_sizes`
//! ```

mod build;
mod cost;
mod driving_side;
mod network;
mod restrictions;
mod selection;
mod turns;

use std::path::Path;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use super::groups::StoredGroups;
use super::lines::Lines;
use super::profile::Signs;
use crate::formats::container::{Format, Reader, Section};
pub use build::{Report, build};
pub use cost::Cost;
pub(crate) use network::cut_ways;

/// The graph's file in the folder of a `streets` or `contract` node.
pub const FILE: &str = "streets.bin";
const FORMAT: Format = Format {
    kind: "streets",
    version: 1,
};

/// A component with fewer states is likely cut off by an error in the map or by its border.
const LARGE_COMPONENT: u32 = 1000;

/// A stretch of one way between two vertices.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Edge {
    /// The vertices at its start and its end. A barrier parts them: each side has its own.
    pub ends: [u32; 2],
    way: u32,
    /// Decimetres.
    pub length: u32,
}

/// A move from the end of one state's link to the start of another's.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Turn {
    /// The next state.
    pub to: u32,
    /// Tenths of a second.
    duration: u16,
    weight: u16,
}

impl Turn {
    #[inline]
    pub fn cost(self) -> Cost {
        Cost {
            weight: u32::from(self.weight) * 10,
            duration: u32::from(self.duration) * 10,
            distance: 0,
        }
    }
}

/// The OSM way that an edge is part of.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Way {
    id: i64,
    class: u8,
    flags: u8,
}

impl Way {
    const CLASSES: [&str; 9] = [
        "motorway",
        "trunk",
        "primary",
        "secondary",
        "tertiary",
        "unclassified",
        "residential",
        "living_street",
        "service",
    ];
    const SLIP_ROAD: u8 = 1;
    const ROUNDABOUT: u8 = 2;
    const FERRY: u8 = 4;
    const PUBLIC: u8 = 8;
    const DEDICATED: u8 = 16;
    const BARRED: [u8; 2] = [32, 64];
    const BARS_VEHICLES: u8 = 128;

    pub fn id(self) -> i64 {
        self.id
    }

    /// Its `highway` value less any `_link`, if that is a road from `motorway` to `service`.
    pub fn class(self) -> Option<&'static str> {
        Self::CLASSES.get(usize::from(self.class)).copied()
    }

    pub fn is_slip_road(self) -> bool {
        self.flags & Self::SLIP_ROAD != 0
    }

    pub fn is_roundabout(self) -> bool {
        self.flags & Self::ROUNDABOUT != 0
    }

    pub fn is_ferry(self) -> bool {
        self.flags & Self::FERRY != 0
    }

    /// Whether routes may start and end on it: not on ferries or private driveways.
    pub fn is_public(self) -> bool {
        self.flags & Self::PUBLIC != 0
    }

    /// A barred direction is closed: no turn leads into it.
    pub fn signs(self) -> Signs {
        Signs {
            is_dedicated: self.flags & Self::DEDICATED != 0,
            is_barred: Self::BARRED.map(|flag| self.flags & flag != 0),
            bars_vehicles: self.flags & Self::BARS_VEHICLES != 0,
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Summary {
    vertices: u32,
    has_turn_costs: u16,
    follows_traffic: u16,
}

/// A street graph, mapped from its file. An index that is out of range gives something empty or
/// closed, never a panic.
#[derive(Clone)]
pub struct StreetGraph {
    summary: Summary,
    ways: Section<Way>,
    edges: Section<Edge>,
    lines: Lines,
    node_ids: Section<i64>,
    costs: Section<[u32; 2]>,
    turns: StoredGroups<Turn>,
    copies: Section<u32>,
    components: Section<u32>,
    component_sizes: Section<u32>,
}

impl StreetGraph {
    /// Opens the graph in the folder of a `streets` or `contract` node.
    pub fn open(folder: &Path) -> Result<Self> {
        let reader = Reader::open(&folder.join(FILE), FORMAT)?;
        let graph = Self {
            summary: reader.value("summary")?,
            ways: reader.section("ways")?,
            edges: reader.section("edges")?,
            lines: Lines::open(&reader, "lines")?,
            node_ids: reader.section("node_ids")?,
            costs: reader.section("costs")?,
            turns: StoredGroups::open(&reader, "turns")?,
            copies: reader.section("copies")?,
            components: reader.section("components")?,
            component_sizes: reader.section("component_sizes")?,
        };
        let links = 2 * graph.edges.len();
        if graph.turns.len() != links + graph.copies.len() || graph.vertex_count() > links {
            return Err(reader.damaged("turns"));
        }
        Ok(graph)
    }

    pub fn vertex_count(&self) -> usize {
        self.summary.vertices as usize
    }

    pub fn state_count(&self) -> usize {
        self.turns.len()
    }

    /// Whether what a turn costs can depend on where it leads, U-turns aside.
    pub fn has_turn_costs(&self) -> bool {
        self.summary.has_turn_costs != 0
    }

    /// Whether measured traffic speeds apply to its profile.
    pub fn follows_traffic(&self) -> bool {
        self.summary.follows_traffic != 0
    }

    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    #[inline]
    pub fn edge(&self, edge: u32) -> Edge {
        self.edges.get(edge as usize).copied().unwrap_or_default()
    }

    pub fn way(&self, edge: u32) -> Way {
        let way = self.ways.get(self.edge(edge).way as usize);
        way.copied().unwrap_or_default()
    }

    /// The geometry and spatial index; lines are numbered as edges are.
    pub fn lines(&self) -> &Lines {
        &self.lines
    }

    /// The OSM ids of an edge's points.
    pub fn node_ids(&self, edge: u32) -> &[i64] {
        let ids = self.node_ids.get(self.lines.points.span(edge));
        ids.unwrap_or_default()
    }

    /// The vertex at which a link starts.
    #[inline]
    pub fn tail(&self, link: u32) -> u32 {
        self.edge(link / 2).ends[link as usize % 2]
    }

    /// What the whole link costs.
    #[inline]
    pub fn cost(&self, link: u32) -> Cost {
        match self.costs.get(link as usize) {
            Some(&[weight, duration]) if weight != u32::MAX => Cost {
                weight,
                duration,
                distance: self.edge(link / 2).length,
            },
            _ => Cost::CLOSED,
        }
    }

    /// The turns that are allowed at the end of a state's link.
    #[inline]
    pub fn turns(&self, state: u32) -> &[Turn] {
        &self.turns[state]
    }

    /// The link that a state is on.
    #[inline]
    pub fn link(&self, state: u32) -> u32 {
        let copy = (state as usize).checked_sub(2 * self.edges.len());
        copy.and_then(|copy| self.copies.get(copy).copied())
            .unwrap_or(state)
    }

    /// All states on a link, the link itself first.
    pub fn states(&self, link: u32) -> impl Iterator<Item = u32> + use<> {
        let first = 2 * self.edges.len() as u32;
        let before = |link| first + self.copies.partition_point(|&other| other < link) as u32;
        std::iter::once(link).chain(before(link)..before(link.saturating_add(1)))
    }

    /// The strongly connected component of an edge; the larger one if its directions differ.
    pub fn component(&self, edge: u32) -> u32 {
        self.components.get(edge as usize).copied().unwrap_or(0)
    }

    /// Whether an edge is in a component of at least 1,000 states.
    pub fn is_well_connected(&self, edge: u32) -> bool {
        let size = self.component_sizes.get(self.component(edge) as usize);
        size.is_some_and(|&size| size >= LARGE_COMPONENT)
    }
}
