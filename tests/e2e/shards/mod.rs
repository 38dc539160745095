//! Cutting a map into shards, and reading them as one map.

mod cutting;
mod fetching;
mod pack;
mod policies;
mod properties;
mod shardings;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use mimport::maps::geo::Point;
use mimport::maps::osm::{Object, ObjectType, Source};
use mimport::maps::shards::{Division, Shard, Sharding, Slippy, cut};

use crate::support::Space;

/// A map as OSM XML, in the order in which it is drawn.
#[derive(Clone, Default)]
struct Drawing(String);

impl Drawing {
    fn object(mut self, name: &str, attributes: &str, parts: &str, tags: &str) -> Self {
        write!(self.0, "<{name} {attributes}>{parts}").unwrap();
        for (key, value) in tags.split(' ').filter_map(|tag| tag.split_once('=')) {
            write!(self.0, r#"<tag k="{key}" v="{value}"/>"#).unwrap();
        }
        writeln!(self.0, "</{name}>").unwrap();
        self
    }

    fn node(self, id: i64, point: Point) -> Self {
        let [lon, lat] = point.coordinates();
        self.object(
            "node",
            &format!(r#"id="{id}" lat="{lat}" lon="{lon}""#),
            "",
            "",
        )
    }

    fn way(self, id: i64, nodes: &[i64], tags: &str) -> Self {
        let nodes = String::from_iter(nodes.iter().map(|id| format!(r#"<nd ref="{id}"/>"#)));
        self.object("way", &format!(r#"id="{id}""#), &nodes, tags)
    }

    /// Members are written as in `n1 w2 r3`.
    fn relation(self, id: i64, members: &str, tags: &str) -> Self {
        let members = members.split_whitespace().map(|member| {
            let mut names = ["node", "way", "relation"].into_iter();
            let name = names.find(|name| name[..1] == member[..1]).unwrap();
            format!(
                r#"<member type="{name}" ref="{}" role="part"/>"#,
                &member[1..]
            )
        });
        self.object(
            "relation",
            &format!(r#"id="{id}""#),
            &String::from_iter(members),
            tags,
        )
    }

    fn xml(&self) -> String {
        format!("<osm version=\"0.6\">\n{}</osm>\n", self.0)
    }

    /// A folder with its shards at zoom 10.
    fn cut(&self) -> Space {
        self.cut_by(&Slippy::new(10).unwrap())
    }

    fn cut_by(&self, sharding: &dyn Sharding) -> Space {
        let space = Space::new();
        cut(
            &self.source(),
            Division::Given(sharding),
            space.root(),
            &|_| (),
        )
        .unwrap();
        space
    }

    fn source(&self) -> Source {
        Source::from_bytes("drawing", self.xml().into_bytes()).unwrap()
    }
}

fn point(text: &str) -> Point {
    text.parse().unwrap()
}

/// The tile at zoom 10 that lies so far east and south of 10-550-335.
fn tile(east: i32, south: i32) -> Shard {
    Shard::new(10, (550 + east) as u32, (335 + south) as u32).unwrap()
}

fn centre(shard: Shard) -> Point {
    let bounds = shard.bounds();
    bounds.low.toward(bounds.high, 0.5)
}

/// Four shards in a row with a road from each into the next, and a lake from the first into the
/// one to its north. The roads are the ways 12, 23 and 34, and the lake is 50.
fn row() -> Drawing {
    let mut map = Drawing::default();
    for id in 1..=4 {
        map = map.node(id.into(), centre(tile(id - 1, 0)));
    }
    let shore = centre(tile(0, 0)).toward(centre(tile(0, -1)), 0.2);
    map.node(5, shore)
        .node(6, centre(tile(0, -1)))
        .node(
            7,
            Point {
                lon: shore.lon + 1000,
                ..shore
            },
        )
        .way(12, &[1, 2], "highway=primary")
        .way(23, &[2, 3], "highway=primary")
        .way(34, &[3, 4], "highway=primary")
        .way(50, &[5, 6, 7, 5], "natural=water")
}

fn is_road(object: Object) -> bool {
    object.tags().get("highway").is_some()
}

/// All that is known of an object, by its type and id as in `w12`.
fn described(object: Object) -> (String, String) {
    let letter = ['n', 'w', 'r'][object.object_type() as usize];
    let all = (
        Vec::from_iter(object.tags().iter()),
        object.metadata(),
        object.node().map(|node| node.point),
        object
            .way()
            .map(|way| (way.nodes, way.is_located().then_some(way.points))),
        object.relation().map(|it| Vec::from_iter(it.members())),
    );
    (format!("{letter}{}", object.id()), format!("{all:?}"))
}

/// The objects of a map, in the order of the file.
fn objects(source: &Source) -> Vec<(String, String)> {
    let blocks = source.map_blocks(|block| {
        let all = ObjectType::ALL.into_iter().flat_map(|it| block.objects(it));
        Vec::from_iter(all.map(described))
    });
    blocks.unwrap().concat()
}

fn objects_in(path: &Path) -> Vec<(String, String)> {
    objects(&Source::open_with_metadata(&[path]).unwrap())
}

/// The objects of a file, as in `n1 n2 w12`.
fn names_in(path: &Path) -> String {
    Vec::from_iter(objects_in(path).into_iter().map(|it| it.0)).join(" ")
}

/// The bytes of each shard in a folder.
fn shards_in(space: &Space, folder: &str) -> BTreeMap<Shard, Vec<u8>> {
    let files = space.tree(folder).into_iter();
    files
        .filter_map(|(name, bytes)| Some((name.parse().ok()?, bytes)))
        .collect()
}

/// The distinct objects of all shards in a folder.
fn merged(space: &Space, folder: &str) -> BTreeSet<(String, String)> {
    let files = shards_in(space, folder).into_values();
    files
        .flat_map(|bytes| objects(&Source::from_bytes("shard", bytes).unwrap()))
        .collect()
}
