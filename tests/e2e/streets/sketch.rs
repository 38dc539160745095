//! Maps drawn as text. Each letter is a node whose id is its ASCII code, and each step right or
//! down is 0.001°, or about 111 m, from where the equator meets the prime meridian.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::Value;

use crate::support::{Run, Space};

pub const CONFIG: &str = "include = ['mimport:streets']\n[inputs]\nosm = 'map.osm'\n";

/// Tags written as `key=value key=value`.
pub fn tags(text: &str) -> String {
    let pairs = text
        .split_whitespace()
        .map(|tag| tag.split_once('=').unwrap());
    pairs
        .map(|(key, value)| format!("<tag k='{key}' v='{value}'/>"))
        .collect()
}

#[derive(Clone, Debug, Default)]
pub struct Sketch {
    /// Latitude, longitude and tags.
    nodes: BTreeMap<char, (f64, f64, String)>,
    ways: Vec<String>,
    rest: String,
}

impl Sketch {
    pub fn new(rows: &[&str]) -> Self {
        let mut sketch = Self::default();
        for (row, text) in (0..).zip(rows) {
            for (column, name) in (0..).zip(text.chars()).filter(|it| it.1.is_alphabetic()) {
                let (lat, lon) = (f64::from(-row) / 1000.0, f64::from(column) / 1000.0);
                sketch.nodes.insert(name, (lat, lon, String::new()));
            }
        }
        sketch
    }

    /// The same drawing with steps of another size.
    pub fn scaled(mut self, factor: f64) -> Self {
        for (lat, lon, _) in self.nodes.values_mut() {
            (*lat, *lon) = (*lat * factor, *lon * factor);
        }
        self
    }

    pub fn node(mut self, name: char, text: &str) -> Self {
        self.nodes.get_mut(&name).unwrap().2 = tags(text);
        self
    }

    /// A way through these nodes, which are also its name.
    pub fn way(mut self, nodes: &str, text: &str) -> Self {
        self.ways.push(nodes.to_owned());
        let refs: String = nodes
            .bytes()
            .map(|id| format!("<nd ref='{id}'/>"))
            .collect();
        writeln!(
            self.rest,
            "<way id='{}'>{refs}{}</way>",
            self.ways.len(),
            tags(text)
        )
        .unwrap();
        self
    }

    /// Residential streets.
    pub fn streets(self, ways: &str) -> Self {
        ways.split(' ').fold(self, |sketch, nodes| {
            sketch.way(nodes, "highway=residential")
        })
    }

    /// A restriction whose members are `FROM VIA... TO`; a single letter is a node.
    pub fn restriction(mut self, members: &str, text: &str) -> Self {
        let names: Vec<&str> = members.split(' ').collect();
        let mut members = String::new();
        for (index, name) in names.iter().enumerate() {
            let role = match index {
                0 => "from",
                _ if index + 1 == names.len() => "to",
                _ => "via",
            };
            let (kind, id) = match name.as_bytes() {
                &[node] => ("node", usize::from(node)),
                _ => (
                    "way",
                    self.ways
                        .iter()
                        .position(|way| way == name)
                        .map_or(999, |it| it + 1),
                ),
            };
            write!(members, "<member type='{kind}' ref='{id}' role='{role}'/>").unwrap();
        }
        let (id, tags) = (self.rest.len(), tags(&format!("type=restriction {text}")));
        writeln!(self.rest, "<relation id='{id}'>{members}{tags}</relation>").unwrap();
        self
    }

    /// A multipolygon of ways that are named with spaces between them.
    pub fn multipolygon(mut self, outer: &str, inner: &str, text: &str) -> Self {
        let mut members = String::new();
        for (role, names) in [("outer", outer), ("inner", inner)] {
            for name in names.split_whitespace() {
                let id = self.ways.iter().position(|way| way == name).unwrap() + 1;
                write!(members, "<member type='way' ref='{id}' role='{role}'/>").unwrap();
            }
        }
        let (id, tags) = (self.rest.len(), tags(&format!("type=multipolygon {text}")));
        writeln!(self.rest, "<relation id='{id}'>{members}{tags}</relation>").unwrap();
        self
    }

    /// A route relation of these ways.
    pub fn route(mut self, ways: &str, text: &str) -> Self {
        let id_of = |name| self.ways.iter().position(|way| way == name).unwrap() + 1;
        let member = |name| format!("<member type='way' ref='{}' role=''/>", id_of(name));
        let members: String = ways.split(' ').map(member).collect();
        let (id, tags) = (self.rest.len(), tags(&format!("type=route {text}")));
        writeln!(self.rest, "<relation id='{id}'>{members}{tags}</relation>").unwrap();
        self
    }

    /// Moves nodes north by `degrees`.
    pub fn shift(mut self, names: &str, degrees: f64) -> Self {
        for name in names.chars() {
            let lat = &mut self.nodes.get_mut(&name).unwrap().0;
            *lat = ((*lat + degrees) * 1e7).round() / 1e7;
        }
        self
    }

    pub fn xml(&self) -> String {
        let nodes = self.nodes.iter().map(|(&name, (lat, lon, tags))| {
            format!(
                "<node id='{}' lat='{lat}' lon='{lon}'>{tags}</node>\n",
                name as u32
            )
        });
        format!("<osm>\n{}{}</osm>\n", nodes.collect::<String>(), self.rest)
    }

    /// A project with this map, not built yet.
    pub fn project(self) -> Project {
        let space = Space::with_config(CONFIG);
        space.write("map.osm", self.xml());
        Project {
            sketch: self,
            space,
        }
    }

    /// A project in which one profile is built.
    pub fn built(self, profile: &str) -> Project {
        let project = self.project();
        project.space.build(&[&format!("contract/{profile}")]);
        project
    }
}

pub struct Project {
    sketch: Sketch,
    pub space: Space,
}

impl Project {
    /// `LAT,LON` of a node, or of the middle between two.
    pub fn point(&self, name: &str) -> String {
        let nodes = name.chars().map(|name| &self.sketch.nodes[&name]);
        let (lat, lon) = nodes.fold((0.0, 0.0), |sum, node| (sum.0 + node.0, sum.1 + node.1));
        format!("{},{}", lat / name.len() as f64, lon / name.len() as f64)
    }

    pub fn query(&self, profile: &str, from: &str, to: &str) -> Run {
        let (from, to) = (self.point(from), self.point(to));
        self.space
            .run(&["query", "route", "--profile", profile, &from, &to])
    }

    /// The nodes that the route passes; empty if there is none.
    #[track_caller]
    pub fn path(&self, profile: &str, from: &str, to: &str) -> String {
        let run = self.query(profile, from, to);
        if run.code != Some(0) {
            run.exits(1).says("there is no route");
            return String::new();
        }
        self.nodes_on(&run.json())
    }

    /// The nodes that a GeoJSON line passes.
    pub fn nodes_on(&self, feature: &Value) -> String {
        let name = |point: &Value| {
            let mut nodes = self.sketch.nodes.iter();
            nodes
                .find(|(_, node)| point[1] == node.0 && point[0] == node.1)
                .map(|node| *node.0)
        };
        feature["geometry"]["coordinates"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(name)
            .collect()
    }

    #[track_caller]
    pub fn seconds(&self, profile: &str, from: &str, to: &str) -> f64 {
        let json = self.query(profile, from, to).success().json();
        json["properties"]["duration"].as_f64().unwrap()
    }
}

#[track_caller]
pub fn assert_about(found: f64, expected: f64) {
    assert!(
        (found - expected).abs() <= 0.11 + expected * 0.002,
        "{found}, not {expected}"
    );
}

/// The seconds for `steps` to the right at `speed` km/h.
pub fn seconds_at(speed: f64, steps: f64) -> f64 {
    steps * 111.32 * 3.6 / speed
}
