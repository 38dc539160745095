//! Segments, map matching, `/report` and speeds, on small maps that each show one rule.

mod reports;
mod routes;
mod segments;
#[path = "../../support/server.rs"]
mod server;
mod serving;
mod speeds;
#[path = "../../support/trip.rs"]
mod trip;
mod windows;

use mimport::maps::geo::Point;
use serde_json::Value;

use crate::streets::sketch::{Project, Sketch};
use server::Server;
use trip::Trip;

const CONFIG: &str = "include = ['mimport:traffic']\n[inputs]\nosm = 'map.osm'\n";

/// A project with the segments and the streets for cars.
fn built(sketch: Sketch) -> Project {
    let project = sketch.project();
    project.space.write("import.toml", CONFIG);
    project.space.build(&["segments", "streets/car"]);
    project
}

/// A primary road whose segments are 334 m long, with tertiary side roads and a residential one.
fn avenue() -> Sketch {
    let sketch = Sketch::new(&["a  b  c  d  e  f  g", "", "   h  i  j  k  l", "", "      m"]);
    let sides = ["bh", "ci", "dj", "ek", "fl"].into_iter();
    let sketch = sketch.way("abcdefg", "highway=primary");
    sides
        .fold(sketch, |it, side| it.way(side, "highway=tertiary"))
        .streets("im")
}

fn points(project: &Project, nodes: &str) -> Vec<Point> {
    let point = |node: char| project.point(&node.to_string()).parse().unwrap();
    nodes.chars().map(point).collect()
}

fn drive(project: &Project, nodes: &str, kmh: f64) -> Trip {
    Trip::default().drive(points(project, nodes), kmh)
}

fn serve(project: &Project) -> Server {
    Server::start(&mut project.space.command(&[]))
}

/// The properties of each segment, with the nodes that it passes.
fn segments_of(project: &Project) -> Vec<(String, Value)> {
    let json = project.space.read_json("data/segments/segments.geojson");
    let features = json["features"].as_array().unwrap().iter();
    features
        .map(|it| (project.nodes_on(it), it["properties"].clone()))
        .collect()
}
