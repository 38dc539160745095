//! Finds the public car parks of a map.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::maps::Progress;
use crate::maps::geo::Point;
use crate::maps::osm::{Block, Node, Relation, Selection, Source, Tags, Way};
use crate::maps::polygons::{Ring, WithMembers};

/// A public car park.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lot {
    /// `node`, `way` or `relation`.
    pub osm_type: String,
    pub osm_id: i64,
    pub name: Option<String>,
    pub capacity: Option<u32>,
    /// Whether it costs anything, if only at some hours.
    pub fee: Option<bool>,
    pub park_ride: bool,
    /// The value of `parking`, such as `surface` or `underground`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// The stops and stations within walking time.
    pub stations: Vec<Station>,
    /// The node, or the centre of the area.
    #[serde(skip)]
    pub point: Point,
}

/// The walks between a lot and a station, for one profile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Station {
    pub id: String,
    pub profile: String,
    /// Seconds from the lot to the station.
    pub to: u32,
    /// Seconds back.
    pub from: u32,
}

struct PublicLots;

impl Selection for PublicLots {
    type Node = Box<Lot>;
    type Way = Box<Lot>;
    type Relation = Box<Lot>;

    fn node(&self, node: Node, _: bool) -> Option<Box<Lot>> {
        lot(node.tags, "node", node.id)
    }

    fn ways(&self, _: &Block) -> impl FnMut(Way) -> Option<Box<Lot>> {
        |way| lot(way.tags, "way", way.id)
    }

    fn relation(&self, relation: Relation) -> Option<Box<Lot>> {
        lot(relation.tags, "relation", relation.id)
    }
}

fn lot(tags: Tags, osm_type: &str, osm_id: i64) -> Option<Box<Lot>> {
    let is_public = || {
        matches!(
            tags.get("access"),
            None | Some("yes" | "permissive" | "public")
        )
    };
    (tags.is("amenity", "parking") && is_public()).then(|| {
        let fee = tags.get("fee").filter(|&fee| fee != "unknown");
        Box::new(Lot {
            osm_type: osm_type.into(),
            osm_id,
            name: tags.get("name").map(Into::into),
            capacity: tags.get("capacity").and_then(capacity),
            fee: fee.map(|fee| !matches!(fee, "no" | "free" | "donation")),
            park_ride: tags.get("park_ride").is_some_and(|value| value != "no"),
            kind: tags.get("parking").map(Into::into),
            ..Lot::default()
        })
    })
}

/// The first number in text such as `120`, `ca. 50`, `20-30` or `1,200`.
fn capacity(text: &str) -> Option<u32> {
    let text = text.trim_start_matches(|it: char| !it.is_ascii_digit());
    let is_mark = |it: char| matches!(it, ',' | '.' | '\'' | ' ');
    let number = text
        .split(|it: char| !it.is_ascii_digit() && !is_mark(it))
        .next()?;
    let mut groups = number.split(is_mark);
    let first = groups.next()?.to_owned();
    let thousands = groups.take_while(|group| group.len() == 3);
    thousands.fold(first, |all, group| all + group).parse().ok()
}

/// The mean of those nodes that the map has.
fn mean(nodes: &[u32], points: &[Point]) -> Option<Point> {
    let points = nodes.iter().map(|&node| points[node as usize]);
    let known = points.filter(|&point| point != Point::MISSING).zip(1u32..);
    let mean =
        known.reduce(|(mean, _), (next, count)| (mean.toward(next, 1.0 / f64::from(count)), count));
    mean.map(|(mean, _)| mean)
}

/// The lots, by type and id, and the number of those left out because their outline is open or
/// wholly off the map. One that the map's border cuts stands amid its remaining nodes.
pub fn find(source: &Source, progress: Progress) -> Result<(Vec<Lot>, usize)> {
    let map = WithMembers::load(source, PublicLots, progress)?;
    let points = &map.points;
    let nodes = map.nodes.iter().map(|node| (&node.data, Some(node.point)));
    let ways = (0..).zip(&map.ways).filter_map(|(index, (_, lot))| {
        let (lot, nodes) = (lot.as_ref()?, &map.way_nodes[index]);
        let point = match Ring::closed(nodes, false, points) {
            Some(ring) => Some(ring.centre(points)),
            None if nodes.len() > 3 && nodes.first() == nodes.last() => mean(&nodes[1..], points),
            None => None,
        };
        Some((lot, point))
    });
    let relations = map.relations.iter().map(|(_, polygon)| {
        let rings = polygon.rings(&map).unwrap_or_default();
        let largest = rings
            .iter()
            .max_by(|a, b| a.area(points).total_cmp(&b.area(points)));
        let centre = largest.map(|ring| ring.centre(points));
        (
            &polygon.data,
            centre.or_else(|| mean(&polygon.remains(&map)?, points)),
        )
    });
    let (mut lots, mut broken) = (Vec::new(), 0);
    for (lot, point) in nodes.chain(ways).chain(relations) {
        match point {
            Some(point) => lots.push(Lot {
                point,
                ..*lot.clone()
            }),
            None => broken += 1,
        }
    }
    Ok((lots, broken))
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_capacities_as_mappers_write_them() {
        let texts = ["120", "ca. 50", "20-30", "1,200", "12 (2 disabled)", "yes"];
        let expected = [Some(120), Some(50), Some(20), Some(1200), Some(12), None];
        assert_eq!(texts.map(super::capacity), expected);
    }
}
