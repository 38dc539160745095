//! Cuts ways into edges at junctions, and numbers the vertices.

use std::ops::Range;

use anyhow::{Result, ensure};
use foldhash::HashMap;

use super::Cost;
use super::selection::{Kind, Streets};
use crate::maps::NONE;
use crate::maps::geo::{Point, heading};
use crate::maps::groups::Groups;
use crate::maps::osm::{Extract, Selection};
use crate::maps::profile::NodeRules;

/// Turns grow with the square of the roads at a junction. Real ones have under 20.
const MAX_ROADS: usize = 250;

pub struct Stretch {
    pub way: u32,
    /// Positions in the extract's `way_nodes.items`.
    pub nodes: Range<u32>,
    pub ends: [u32; 2],
}

impl Stretch {
    /// Its nodes, as positions in the extract.
    pub fn nodes_in<'a>(&self, way_nodes: &'a Groups<u32>) -> &'a [u32] {
        &way_nodes.items[self.nodes.start as usize..self.nodes.end as usize]
    }
}

/// The edges of a map, before turns and costs.
pub struct Network<'a> {
    pub map: Extract<Streets<'a>>,
    pub edges: Vec<Stretch>,
    pub vertices: Vec<NodeRules>,
    /// The links that start at each vertex, open or not.
    pub exits: Groups<u32>,
}

impl<'a> Network<'a> {
    pub fn new(map: Extract<Streets<'a>>) -> Result<Self> {
        let mut edges = cut_ways(&map);
        ensure!(
            edges.len() < 1 << 30,
            "the map is too large: it has over 2³⁰ edges"
        );
        let vertices = number_vertices(&map, &mut edges);
        let tails = edges.iter().flat_map(|edge| edge.ends);
        let exits = Groups::by_key(vertices.len(), tails.zip(0..));
        let network = Self {
            map,
            edges,
            vertices,
            exits,
        };
        for exits in (0..network.exits.len() as u32).map(|vertex| &network.exits[vertex]) {
            ensure!(
                exits.len() <= MAX_ROADS,
                "more than {MAX_ROADS} roads meet at node {}",
                network.map.node_ids[network.first_node(exits[0]) as usize]
            );
        }
        Ok(network)
    }

    /// An edge's nodes, as positions in the extract.
    pub fn nodes(&self, edge: u32) -> &[u32] {
        self.edges[edge as usize].nodes_in(&self.map.way_nodes)
    }

    pub fn points(&self, edge: u32) -> impl ExactSizeIterator<Item = Point> + DoubleEndedIterator {
        let nodes = self.nodes(edge).iter();
        nodes.map(|&node| self.map.points[node as usize])
    }

    pub fn first_node(&self, link: u32) -> u32 {
        let nodes = self.nodes(link / 2);
        nodes[link as usize % 2 * (nodes.len() - 1)]
    }

    pub fn way(&self, link: u32) -> u32 {
        self.edges[link as usize / 2].way
    }

    pub fn kind(&self, link: u32) -> &Kind {
        &self.map.ways[self.way(link) as usize].1.kind
    }

    /// Whether one street just goes on, with no other meeting it.
    pub fn goes_on(&self, link: u32, exit: u32) -> bool {
        let identity = |link| self.map.ways[self.way(link) as usize].1.identity;
        self.exits[self.head(link)].len() == 2 && identity(link) == identity(exit)
    }

    /// The vertex at which a link ends.
    pub fn head(&self, link: u32) -> u32 {
        self.edges[link as usize / 2].ends[1 - link as usize % 2]
    }

    pub fn is_open(&self, link: u32) -> bool {
        self.kind(link).rules.speed[link as usize % 2] > 0.0
    }

    /// The open links that can follow `link`, its own reverse included.
    pub fn successors(&self, link: u32) -> impl Iterator<Item = u32> + Clone {
        let exits = self.exits[self.head(link)].iter().copied();
        exits.filter(|&exit| self.is_open(exit))
    }

    /// The edges of the way at this position in the extract.
    pub fn edges_of(&self, way: u32) -> Range<u32> {
        let before = |way| self.edges.partition_point(|edge| edge.way < way) as u32;
        before(way)..before(way + 1)
    }

    pub fn metres(&self, edge: u32) -> f64 {
        let segments = self.points(edge).zip(self.points(edge).skip(1));
        segments.map(|(from, to)| from.distance(to)).sum()
    }

    /// What a link of this length costs. `way_metres` is the length of its whole way.
    pub fn cost(&self, link: u32, metres: f64, way_metres: f64) -> Cost {
        let (rules, direction) = (&self.kind(link).rules, link as usize % 2);
        let seconds = if !self.is_open(link) {
            return Cost::CLOSED;
        } else if rules.duration > 0.0 && way_metres > 0.0 {
            f64::from(rules.duration) * metres / way_metres
        } else {
            metres * 3.6 / f64::from(rules.speed[direction])
        };
        let weight = seconds / f64::from(rules.preference[direction]);
        Cost::new(weight, seconds, metres)
    }

    /// Degrees clockwise from north in which a link sets out.
    pub fn heading(&self, link: u32) -> f32 {
        match link % 2 {
            0 => heading(self.points(link / 2)),
            _ => heading(self.points(link / 2).rev()),
        }
    }
}

/// Edges end at junctions, at nodes where something happens, and before nodes that are missing.
pub fn cut_ways(map: &Extract<impl Selection>) -> Vec<Stretch> {
    let mut uses = vec![0u8; map.points.len()];
    for &node in &map.way_nodes.items {
        uses[node as usize] = uses[node as usize].saturating_add(1);
    }
    for node in map.nodes.iter().filter_map(|node| node.index) {
        uses[node as usize] = u8::MAX;
    }
    let nodes = &map.way_nodes.items;
    let is_missing = |position: usize| map.points[nodes[position] as usize] == Point::MISSING;
    let mut edges = Vec::with_capacity(2 * map.ways.len());
    for way in 0..map.ways.len() as u32 {
        let span = map.way_nodes.span(way);
        let mut first = span.start;
        for position in span.clone() {
            if is_missing(position) {
                first = position + 1;
            } else if position > first
                && (position + 1 == span.end
                    || uses[nodes[position] as usize] > 1
                    || is_missing(position + 1))
            {
                let (nodes, ends) = (first as u32..position as u32 + 1, [NONE; 2]);
                edges.push(Stretch { way, nodes, ends });
                first = position;
            }
        }
    }
    edges
}

fn number_vertices(map: &Extract<Streets>, edges: &mut [Stretch]) -> Vec<NodeRules> {
    let special = map.nodes.iter();
    let special: HashMap<u32, NodeRules> = special
        .filter_map(|node| Some((node.index?, node.data)))
        .collect();
    let mut of_node = vec![NONE; map.points.len()];
    // Mappers end a road at 180° east and continue it from another node at 180° west.
    let mut on_antimeridian = HashMap::default();
    let mut vertices = Vec::new();
    for edge in edges {
        edge.ends = [edge.nodes.start, edge.nodes.end - 1].map(|position| {
            let mut node = map.way_nodes.items[position as usize];
            let point = map.points[node as usize];
            if point.is_on_antimeridian() {
                node = *on_antimeridian.entry(point.lat).or_insert(node);
            }
            if of_node[node as usize] != NONE {
                return of_node[node as usize];
            }
            let (vertex, rules) = (vertices.len() as u32, special.get(&node));
            if rules.is_none_or(|rules| !rules.is_blocked) {
                of_node[node as usize] = vertex;
            }
            vertices.push(rules.copied().unwrap_or_default());
            vertex
        });
    }
    vertices
}
