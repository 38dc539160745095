//! What the map says of public transport: tracks, the ways of each line, and named stops.

use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;

use super::names::{self, Name};
use crate::maps::Progress;
use crate::maps::geo::{Plane, Point, length};
use crate::maps::osm::{
    Block, Extract, Node, ObjectType, Relation, Selection, Source, TagMemo, Way,
};
use crate::maps::tracks::{Track, TrackGraph};
use crate::transit::model::Mode;

/// A route relation.
struct Route {
    modes: &'static [Mode],
    keys: Vec<String>,
    ways: Vec<i64>,
}

/// A stop on the map.
pub struct Stop {
    pub point: Point,
    /// Otherwise it is on or beside a street.
    pub is_on_track: bool,
    pub name: Name,
}

pub struct Survey {
    pub tracks: TrackGraph,
    routes: Vec<Route>,
    /// Positions in `routes`.
    routes_by_key: HashMap<String, Vec<u32>>,
    /// From south to north.
    stops: Vec<Stop>,
}

impl Survey {
    pub fn load(source: &Source, scratch: &Path, progress: Progress) -> Result<Self> {
        let map = Extract::load(source, &PublicTransport, progress)?;
        let tracks = TrackGraph::new(&map, scratch)?;
        let routes: Vec<Route> = map.relations.into_iter().map(|(_, it)| it).collect();
        let mut routes_by_key = HashMap::<_, Vec<u32>>::default();
        for (index, route) in (0..).zip(&routes) {
            for key in &route.keys {
                routes_by_key.entry(key.clone()).or_default().push(index);
            }
        }
        let stops = map.nodes.into_iter().map(|node| Stop {
            point: node.point,
            is_on_track: node.index.is_some(),
            name: node.data,
        });
        let mut stops: Vec<Stop> = stops.collect();
        stops.sort_by_key(|stop| stop.point.lat);
        Ok(Self {
            tracks,
            routes,
            routes_by_key,
            stops,
        })
    }

    /// The route relations of a line, by number.
    pub fn routes_of(&self, mode: Mode, line: &str) -> Vec<u32> {
        let found = names::line_keys(line, mode != Mode::Bus).map(|key| {
            let routes = self.routes_by_key.get(&key).into_iter().flatten().copied();
            let fits = |&route: &u32| self.routes[route as usize].modes.contains(&mode);
            routes.filter(fits).collect::<Vec<_>>()
        });
        let mut found = found.filter(|routes| !routes.is_empty());
        found.next().unwrap_or_default()
    }

    /// The ids of a route relation's ways.
    pub fn ways_of(&self, route: u32) -> &[i64] {
        &self.routes[route as usize].ways
    }

    /// The ids of the ways that any line of a mode uses.
    pub fn served_ways(&self, mode: Mode) -> impl Iterator<Item = i64> {
        let routes = self.routes.iter();
        let routes = routes.filter(move |route| route.modes.contains(&mode));
        routes.flat_map(|route| route.ways.iter().copied())
    }

    pub fn stops_near(&self, point: Point, radius: f64) -> impl Iterator<Item = &Stop> {
        let plane = Plane::around(point);
        let north = move |stop: &Stop| plane.place(stop.point)[1];
        let first = self.stops.partition_point(|stop| north(stop) < -radius);
        let band = self.stops[first..].iter();
        band.take_while(move |stop| north(stop) <= radius)
            .filter(move |stop| length(plane.place(stop.point)) <= radius)
    }
}

struct PublicTransport;

impl Selection for PublicTransport {
    type Node = Name;
    type Way = Track;
    type Relation = Route;

    fn node(&self, Node { tags, .. }: Node, is_on_track: bool) -> Option<Name> {
        let is_stop = tags.iter().any(|tag| match tag {
            ("highway", "bus_stop") | ("public_transport", "stop_position") => true,
            ("railway", "stop" | "halt" | "station" | "tram_stop")
            | ("aerialway", "station")
            | ("amenity", "ferry_terminal") => is_on_track,
            _ => false,
        });
        is_stop.then(|| tags.get("name").map(Name::new)).flatten()
    }

    fn ways(&self, block: &Block) -> impl FnMut(Way) -> Option<Track> {
        let mut memo = TagMemo::new(block, |key| Track::KEYS.contains(&key));
        move |way| memo.get(way.tags, Track::read)
    }

    fn relation(&self, relation: Relation) -> Option<Route> {
        let tags = relation.tags;
        let modes: &[Mode] = match tags.get("route").filter(|_| tags.is("type", "route"))? {
            "bus" | "trolleybus" | "coach" | "minibus" | "share_taxi" => &[Mode::Bus],
            "train" => &[Mode::Rail],
            "light_rail" => &[Mode::Rail, Mode::Subway, Mode::Tram],
            "subway" => &[Mode::Subway],
            "tram" => &[Mode::Tram, Mode::CableTram],
            "monorail" => &[Mode::Monorail],
            "funicular" => &[Mode::Funicular],
            "aerialway" => &[Mode::AerialLift],
            "ferry" => &[Mode::Ferry],
            _ => return None,
        };
        let ways = relation.members().filter(|member| {
            member.object_type == ObjectType::Way && !member.role.starts_with("platform")
        });
        let names = tags.get("ref").unwrap_or_default().split(';');
        let keys = names.chain(tags.get("name")).map(names::line_key);
        Some(Route {
            modes,
            keys: keys.filter(|key| !key.is_empty()).collect(),
            ways: ways.map(|member| member.id).collect(),
        })
    }
}
