//! Walks, transfers and car parks, on small maps that each show one rule.

mod access;
mod crossings;
mod heights;
mod pack;
mod parking;
mod properties;
mod queries;
mod squares;
mod transfers;

use serde_json::{Value, json};

use crate::streets::sketch::{Project, Sketch};
use crate::support::Run;

/// Metres per step of a [`drawn`] map, to the right and down.
const STEP: [f64; 2] = [11.132, 11.057];
const FOOTWAY: &str = "highway=footway";

/// A map at the scale of walking.
fn drawn(rows: &[&str]) -> Sketch {
    Sketch::new(rows).scaled(0.1)
}

/// A project with the transit pack, in which `ppr` is built.
fn built(sketch: Sketch) -> Project {
    let project = sketch.project();
    let config = "include = ['mimport:transit']\n[inputs]\nosm = 'map.osm'\n";
    project.space.write("import.toml", config).build(&["ppr"]);
    project
}

/// The answer of `query walk`.
struct Walk(Value);

impl Walk {
    #[track_caller]
    fn get(&self, property: &str) -> f64 {
        self.0["properties"][property].as_f64().unwrap()
    }

    /// Latitudes and longitudes, in steps down and to the right.
    fn points(&self) -> Vec<[f64; 2]> {
        let points = self.0["geometry"]["coordinates"].as_array().unwrap().iter();
        points
            .map(|it| {
                [
                    -it[1].as_f64().unwrap() * 1e4,
                    it[0].as_f64().unwrap() * 1e4,
                ]
            })
            .collect()
    }
}

impl Project {
    fn ask_walk(&self, profile: &str, from: &str, to: &str) -> Run {
        let (from, to) = (self.point(from), self.point(to));
        self.space
            .run(&["query", "walk", "--profile", profile, &from, &to])
    }

    #[track_caller]
    fn walk(&self, profile: &str, from: &str, to: &str) -> Walk {
        Walk(self.ask_walk(profile, from, to).success().json())
    }

    #[track_caller]
    fn can_walk(&self, profile: &str, from: &str, to: &str) -> bool {
        let run = self.ask_walk(profile, from, to);
        let is_found = run.code == Some(0);
        if !is_found {
            run.exits(1).says("there is no route");
        }
        is_found
    }

    /// Writes these nodes as a file of places, with their letters as ids.
    fn write_places(&self, names: &str) {
        let feature = |name: char| {
            let point: mimport::maps::geo::Point = self.point(&name.to_string()).parse().unwrap();
            json!({"geometry": {"type": "Point", "coordinates": point.coordinates()}, "properties": {"id": name}})
        };
        let features: Vec<Value> = names.chars().map(feature).collect();
        self.space
            .write("places.geojson", json!({"features": features}).to_string());
    }
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found}, not {expected}"
    );
}
