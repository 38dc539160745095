//! The roads that have segments. Edges and links are numbered as in a street graph.

use std::ops::Range;

use anyhow::{Result, ensure};

use crate::maps::Progress;
use crate::maps::geo::{Point, heading};
use crate::maps::groups::Groups;
use crate::maps::osm::{Block, Extract, Node, Relation, Selection, Source, TagMemo, Tags, Way};
use crate::maps::profile::Profile;
use crate::maps::streets::cut_ways;

/// The work at a junction grows with the square of its roads. Real ones have under 20.
const MAX_ROADS: usize = 250;

#[derive(Clone, Copy)]
pub struct Road {
    pub level: u8,
    /// Along the way, and against it.
    is_open: [bool; 2],
    pub is_slip_road: bool,
    pub is_roundabout: bool,
    has_exit_sign: bool,
}

/// Picks what cars or buses may drive on, by the bundled profiles, and the nodes of signed exits.
pub struct MotorRoads([Profile; 2]);

impl MotorRoads {
    fn road(&self, tags: Tags) -> Option<Road> {
        let highway = tags.get("highway")?;
        let level = match highway.trim_end_matches("_link") {
            "motorway" | "trunk" | "primary" => 0,
            "secondary" | "tertiary" => 1,
            "unclassified" | "residential" => 2,
            _ => return None,
        };
        let rules = self.0.each_ref().map(|profile| profile.way(tags));
        let is_open = [0, 1].map(|side| {
            let mut rules = rules.iter().flatten();
            rules.any(|it| it.speed[side] > 0.0 && !it.is_ferry)
        });
        let is_yard = matches!(tags.get("service"), Some("driveway" | "parking_aisle"));
        (is_open != [false; 2] && !is_yard).then_some(Road {
            level,
            is_open,
            is_slip_road: highway.ends_with("_link"),
            is_roundabout: matches!(tags.get("junction"), Some("roundabout" | "circular")),
            has_exit_sign: false,
        })
    }
}

impl Selection for MotorRoads {
    type Node = ();
    type Way = Road;
    type Relation = ();

    fn node(&self, node: Node, is_on_way: bool) -> Option<()> {
        (is_on_way && node.tags.is("highway", "motorway_junction")).then_some(())
    }

    fn ways(&self, block: &Block) -> impl FnMut(Way) -> Option<Road> {
        let tests = self.0.each_ref().map(Profile::way_key_test);
        let mut memo = TagMemo::new(block, move |key| tests.iter().any(|test| test(key)));
        move |way| {
            let mut road = memo.get(way.tags, |tags| self.road(tags))?;
            let is_sign = |key: &str| key.starts_with("destination") || key == "junction:ref";
            road.has_exit_sign = road.is_slip_road && way.tags.iter().any(|tag| is_sign(tag.0));
            Some(road)
        }
    }

    fn relation(&self, _: Relation) -> Option<()> {
        None
    }
}

pub struct Network {
    pub map: Extract<MotorRoads>,
    /// Parallel to the nodes of all ways: centimetres from the way's start.
    pub offsets: Vec<u32>,
    /// Each edge's way, and its positions among the nodes of all ways.
    edges: Vec<(u32, Range<usize>)>,
    /// The links that start at each node, open or not.
    exits: Groups<u32>,
}

impl Network {
    pub fn load(source: &Source, progress: Progress) -> Result<Self> {
        let profile = |name| Profile::load(name, None, &mut |_| Ok(()));
        let selection = MotorRoads([profile("car")?, profile("bus")?]);
        let map = Extract::load(source, &selection, progress)?;
        ensure!(
            map.points.is_empty() || map.points.iter().any(|&point| point != Point::MISSING),
            "the map holds none of its roads' nodes; it is truncated, or was saved without them"
        );
        let edges = cut_ways(&map).into_iter();
        let edges = edges.map(|it| (it.way, it.nodes.start as usize..it.nodes.end as usize));
        let mut network = Self {
            offsets: measure(&map),
            edges: edges.collect(),
            exits: Groups::default(),
            map,
        };
        let tails = network.links().map(|link| (network.tail(link), link));
        network.exits = Groups::by_key(network.map.points.len(), tails);
        for (node, id) in (0..).zip(&network.map.node_ids) {
            ensure!(
                network.exits[node].len() <= MAX_ROADS,
                "more than {MAX_ROADS} roads meet at node {id}"
            );
        }
        Ok(network)
    }

    pub fn links(&self) -> Range<u32> {
        0..2 * self.edges.len() as u32
    }

    /// The position of a link's way in the extract.
    pub fn way(&self, link: u32) -> u32 {
        self.edges[link as usize / 2].0
    }

    pub fn road(&self, link: u32) -> Road {
        self.map.ways[self.way(link) as usize].1
    }

    pub fn is_open(&self, link: u32) -> bool {
        self.road(link).is_open[link as usize % 2]
    }

    /// A link's nodes in order of travel, each with its position on the way in that direction.
    pub fn nodes(&self, link: u32) -> impl DoubleEndedIterator<Item = (u32, u32)> {
        let (way, span) = &self.edges[link as usize / 2];
        let whole = self.offsets[self.map.way_nodes.span(*way).end - 1];
        (0..span.len()).map(move |step| {
            let at = [span.start + step, span.end - 1 - step][link as usize % 2];
            let offset = [self.offsets[at], whole - self.offsets[at]][link as usize % 2];
            (self.map.way_nodes.items[at], offset)
        })
    }

    /// The node at which a link starts.
    pub fn tail(&self, link: u32) -> u32 {
        self.nodes(link).next().unwrap_or_default().0
    }

    pub fn head(&self, link: u32) -> u32 {
        self.tail(link ^ 1)
    }

    /// Where a link starts on its way.
    pub fn start(&self, link: u32) -> u32 {
        self.nodes(link).next().unwrap_or_default().1
    }

    pub fn length(&self, link: u32) -> u32 {
        let span = &self.edges[link as usize / 2].1;
        self.offsets[span.end - 1] - self.offsets[span.start]
    }

    /// The other links that start where this one ends, open or not.
    pub fn onward(&self, link: u32) -> impl Iterator<Item = u32> {
        let exits = self.exits[self.head(link)].iter().copied();
        exits.filter(move |&exit| exit != link ^ 1)
    }

    /// Degrees clockwise from north in which a link sets out.
    pub fn heading(&self, link: u32) -> f32 {
        heading(self.nodes(link).map(|it| self.map.points[it.0 as usize]))
    }

    pub fn has_exit_sign(&self, link: u32) -> bool {
        let id = self.map.node_ids[self.tail(link) as usize];
        let starts_at_exit = self.map.nodes.binary_search_by_key(&id, |it| it.id).is_ok();
        self.road(link).has_exit_sign || starts_at_exit
    }
}

fn measure(map: &Extract<MotorRoads>) -> Vec<u32> {
    let mut offsets = Vec::with_capacity(map.way_nodes.items.len());
    for way in 0..map.ways.len() as u32 {
        let (mut metres, mut before) = (0.0, Point::MISSING);
        for &node in &map.way_nodes[way] {
            let point = map.points[node as usize];
            if before != Point::MISSING && point != Point::MISSING {
                metres += before.distance(point);
            }
            offsets.push((100.0 * metres + 0.5) as u32);
            before = point;
        }
    }
    offsets
}
