//! The graph of all ways that guide a vehicle: rails, cables and waterways. Edges and links are
//! numbered as in [`super::streets`].

use std::path::Path;

use anyhow::{Result, ensure};

use super::geo::heading;
use super::groups::Groups;
use super::lines::Lines;
use super::osm::{Extract, Selection, Tags};
use super::streets::cut_ways;
use crate::formats::container::{Format, Reader, Writer};

const FORMAT: Format = Format {
    kind: "tracks",
    version: 1,
};
/// Turns grow with the square of the ways at a node. A large port or turntable has under 100.
const MAX_WAYS: usize = 1000;

/// What runs on a way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Rail,
    NarrowGauge,
    LightRail,
    Subway,
    Tram,
    Monorail,
    Funicular,
    /// Rails of any kind that are being laid or renewed.
    Construction,
    Cable,
    FerryRoute,
    Waterway,
}

/// What a way's tags say.
#[derive(Clone, Copy, Debug)]
pub struct Track {
    pub kind: Kind,
    /// A siding, yard or the like, which passengers seldom see.
    pub is_minor: bool,
    /// The direction that is not meant to be used: 0 along the way, 1 against it.
    pub wrong_way: Option<u32>,
}

impl Track {
    /// The keys that [`Self::read`] looks at.
    pub const KEYS: [&str; 9] = [
        "railway",
        "aerialway",
        "route",
        "waterway",
        "area",
        "service",
        "usage",
        "oneway",
        "railway:preferred_direction",
    ];

    pub fn read(tags: Tags) -> Option<Self> {
        let kind = tags.iter().filter_map(|tag| {
            Some(match tag {
                ("railway", "rail" | "preserved") => Kind::Rail,
                ("railway", "narrow_gauge") => Kind::NarrowGauge,
                ("railway", "light_rail") => Kind::LightRail,
                ("railway", "subway") => Kind::Subway,
                ("railway", "tram") => Kind::Tram,
                ("railway", "monorail") => Kind::Monorail,
                ("railway", "funicular") => Kind::Funicular,
                ("railway", "construction") => Kind::Construction,
                ("aerialway", "cable_car" | "gondola" | "chair_lift" | "mixed_lift") => Kind::Cable,
                ("route", "ferry") => Kind::FerryRoute,
                ("waterway", "river" | "canal" | "fairway") => Kind::Waterway,
                _ => return None,
            })
        });
        let kind = kind.min_by_key(|&kind| kind as u8);
        let kind = kind.filter(|_| !tags.is("area", "yes"))?;
        let direction = tags.get("oneway").or(tags.get(Self::KEYS[8]));
        let is_minor = matches!(
            tags.get("service"),
            Some("siding" | "yard" | "spur" | "crossover")
        ) || matches!(tags.get("usage"), Some("industrial" | "military" | "test"));
        Some(Self {
            kind,
            is_minor,
            wrong_way: match direction {
                Some("yes" | "true" | "1" | "forward") => Some(1),
                Some("-1" | "reverse" | "backward") => Some(0),
                _ => None,
            },
        })
    }

    pub fn is_on_water(self) -> bool {
        matches!(self.kind, Kind::FerryRoute | Kind::Waterway)
    }
}

/// A stretch of one way between two junctions.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub way: i64,
    pub track: Track,
    pub metres: f32,
}

pub struct TrackGraph {
    /// Sorted by way.
    pub edges: Vec<Edge>,
    pub lines: Lines,
    /// For each link, the links that can follow, with the degrees of the bend.
    pub turns: Groups<[u32; 2]>,
}

impl TrackGraph {
    /// The geometry is kept in a nameless file in `scratch`.
    pub fn new<S: Selection<Way = Track, Node: Sync>>(
        map: &Extract<S>,
        scratch: &Path,
    ) -> Result<Self> {
        let stretches = cut_ways(map);
        let nodes = |edge: u32| stretches[edge as usize].nodes_in(&map.way_nodes);
        let points = |edge: u32| nodes(edge).iter().map(|&node| map.points[node as usize]);
        let edges = (0..).zip(&stretches).map(|(edge, stretch)| {
            let (way, track) = map.ways[stretch.way as usize];
            let segments = points(edge).zip(points(edge).skip(1));
            let metres = segments.map(|(from, to)| from.distance(to)).sum::<f64>() as f32;
            Edge { way, track, metres }
        });
        let edges: Vec<Edge> = edges.collect();

        let links = 0..2 * edges.len() as u32;
        let tail = |link: u32| nodes(link / 2)[link as usize % 2 * (nodes(link / 2).len() - 1)];
        let tails = links.clone().map(|link| (tail(link), link));
        let exits = Groups::by_key(map.points.len(), tails);
        for (node, id) in (0..).zip(&map.node_ids) {
            ensure!(
                exits[node].len() <= MAX_WAYS,
                "more than {MAX_WAYS} tracks meet at node {id}"
            );
        }
        let headings = links.map(|link| match link % 2 {
            0 => heading(points(link / 2)),
            _ => heading(points(link / 2).rev()),
        });
        let headings: Vec<f32> = headings.collect();
        let turns = Groups::generate(headings.len(), |link, turns| {
            let is_on_water = |link: u32| edges[link as usize / 2].track.is_on_water();
            let exits = exits[tail(link ^ 1)].iter().copied();
            let exits = exits.filter(|&it| it != link ^ 1 && is_on_water(it) == is_on_water(link));
            let sharpest = match is_on_water(link) {
                true => 180,
                false => sharpest_bend(exits.clone().count()),
            };
            let bends = exits.map(|exit| {
                let change = headings[exit as usize] - headings[link as usize ^ 1];
                [exit, ((change + 360.5) as u32 % 360).abs_diff(180)]
            });
            turns.extend(bends.filter(|&[_, bend]| bend <= sharpest));
        });

        let file = tempfile::NamedTempFile::new_in(scratch)?;
        let mut writer = Writer::create(file.path(), FORMAT)?;
        Lines::write(&mut writer, "lines", edges.len(), points)?;
        writer.finish()?;
        let lines = Lines::open(&Reader::open(file.path(), FORMAT)?, "lines")?;
        Ok(Self {
            edges,
            lines,
            turns,
        })
    }
}

/// The degrees by which a train can turn where it has this many other tracks ahead. A coarse map
/// draws curves and switches as corners, but tracks that cross are not joined.
fn sharpest_bend(exits: usize) -> u32 {
    match exits {
        1 => 120,
        2 => 95,
        _ => 60,
    }
}
