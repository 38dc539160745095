//! Maps and stops of any size, for showing how costs grow.

use std::f64::consts::TAU;
use std::fmt::Write;

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

/// Degrees between the streets of the grid: about 120 m.
const BLOCK: f64 = 0.0011;

#[derive(Default)]
struct Map {
    nodes: String,
    ways: String,
    ids: usize,
}

impl Map {
    fn node(&mut self, lat: f64, lon: f64) -> usize {
        self.ids += 1;
        let id = self.ids;
        writeln!(
            self.nodes,
            "<node id='{id}' lat='{lat:.7}' lon='{lon:.7}'/>"
        )
        .unwrap();
        id
    }

    fn way(&mut self, nodes: impl IntoIterator<Item = usize>, tags: &str) -> usize {
        self.ids += 1;
        let nodes: String = nodes
            .into_iter()
            .map(|id| format!("<nd ref='{id}'/>"))
            .collect();
        writeln!(self.ways, "<way id='{}'>{nodes}{tags}</way>", self.ids).unwrap();
        self.ids
    }

    fn xml(self) -> String {
        format!("<osm>\n{}{}</osm>\n", self.nodes, self.ways)
    }
}

fn highway(value: &str) -> String {
    format!("<tag k='highway' v='{value}'/>")
}

/// A round square of 400 m with a jagged border, and a path outward from some of its corners.
/// So many kiosks of four corners stand on it in rows.
pub fn square(corners: usize, exits: usize, kiosks: usize) -> String {
    let (mut map, mut ring) = (Map::default(), Vec::new());
    for corner in 0..corners {
        let (north, east) = (TAU * corner as f64 / corners as f64).sin_cos();
        let radius = if corner % 2 == 0 { 0.0018 } else { 0.00179 };
        ring.push(map.node(north * radius, east * radius));
        if corner % (corners / exits) == 0 {
            let outer = map.node(north * 0.002, east * 0.002);
            map.way([ring[corner], outer], &highway("footway"));
        }
    }
    let member = |way, role| format!("<member type='way' ref='{way}' role='{role}'/>");
    let mut members = member(map.way(ring.iter().chain(&ring[..1]).copied(), ""), "outer");
    let side = kiosks.isqrt() + 1;
    for kiosk in 0..kiosks {
        let degrees = |at: usize, more| (at as f64 + more) / side as f64 * 0.0024 - 0.0012;
        let [a, b, c, d] = [(0.0, 0.0), (0.0, 0.3), (0.3, 0.3), (0.3, 0.0)].map(|(north, east)| {
            map.node(degrees(kiosk / side, north), degrees(kiosk % side, east))
        });
        members += &member(map.way([a, b, c, d, a], ""), "inner");
    }
    let tags = highway("pedestrian") + "<tag k='type' v='multipolygon'/>";
    writeln!(map.ways, "<relation id='1'>{members}{tags}</relation>").unwrap();
    map.xml()
}

/// A grid of streets, each eighth a main road, and GeoJSON with 28 stops per square kilometre.
pub fn city(stops: usize) -> [String; 2] {
    let (mut map, side) = (Map::default(), (stops * 12 / 5).isqrt());
    let random = |seed: usize| xxh3_64(&seed.to_le_bytes()) as f64 / u64::MAX as f64;
    for node in 0..side * side {
        let degrees = |at: usize, seed| (at as f64 + 0.3 * random(seed)) * BLOCK;
        map.node(
            degrees(node / side, 2 * node),
            degrees(node % side, 2 * node + 1),
        );
    }
    for street in 0..side {
        let class = highway(if street % 8 == 0 {
            "secondary"
        } else {
            "residential"
        });
        map.way((0..side).map(|column| 1 + street * side + column), &class);
        map.way((0..side).map(|row| 1 + row * side + street), &class);
    }
    let stop = |stop: usize| {
        let at = [0, 1].map(|axis| random(!(2 * stop + axis)) * (side - 1) as f64 * BLOCK);
        json!({"geometry": {"type": "Point", "coordinates": at}, "properties": {"id": stop}})
    };
    let features: Vec<Value> = (0..stops).map(stop).collect();
    [map.xml(), json!({"features": features}).to_string()]
}
