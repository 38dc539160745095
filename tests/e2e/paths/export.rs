//! Shapes in exported feeds.

use proptest::prelude::*;

use super::{BUS, Project, Sketch, project};
use crate::support::{Space, repository, seeded};
use crate::timetable::{assert_shapes_fit, column, unzip};

const ZIP: &str = "data/export/feed/gtfs.zip";

fn grid() -> Sketch {
    let map = Sketch::new(&["", " a b c", "", " d e f", "", " g h i                  z"]);
    let map = map
        .streets("abc ghi adg cfi")
        .way("def", "highway=primary oneway=yes");
    map.way("beh", "highway=service")
}

fn ids(space: &Space, file: &str) -> Vec<String> {
    Vec::from_iter(column(&unzip(&space.path(ZIP)), file, "shape_id"))
}

proptest! {
    #![proptest_config(seeded(3))]
    /// Random stops give loops, repeats, reversals and stops off the map.
    #[test]
    fn distances_fit_the_shape_on_any_sequence(
        trips in prop::collection::vec(prop::collection::vec("([a-i]|ab|ef|eh|z)[_^<>]{0,2}", 2..9), 40)
    ) {
        let trips: Vec<String> = trips.iter().map(|stops| stops.join(" ")).collect();
        let trips: Vec<_> = trips.iter().map(|stops| (BUS, stops.as_str())).collect();
        let space = project(grid(), &trips).space;
        space.build(&["export"]);
        prop_assert_eq!(assert_shapes_fit(&space.path(ZIP), 130.0), 40);
    }
}

#[test]
fn loops_and_returns_have_their_full_length() {
    let trips = [(BUS, "ab^ ad< gh_ fi> ab^"), (BUS, "a c a")];
    let project = project(grid(), &trips);
    project.space.build(&["export"]);
    assert_eq!(assert_shapes_fit(&project.space.path(ZIP), 6.0), 2);
    for (trip, steps) in [(0, 16.0), (1, 8.0)] {
        let metres = super::query(&project, trip)["properties"]["distance"].as_f64();
        assert!((metres.unwrap() / steps - 111.0).abs() < 0.5, "{metres:?}");
    }
}

/// Trip 0 has a shape of its own. Trips 1 and 2 have none, and go the same way.
fn partly_shaped() -> Project {
    let project = project(grid(), &[(BUS, "a i"), (BUS, "a c"), (BUS, "a c")]);
    let shapes = "shape_pt_sequence,shape_id,shape_pt_lat,shape_pt_lon,colour\n\
                  1,path-1,-0.001,0.001,red\n2,path-1,-0.005,0.005,red\n";
    let trips = "route_id,service_id,trip_id,shape_id\n0,s,0,path-1\n1,s,1,\n2,s,2,lost\n";
    project
        .space
        .write("feed/shapes.txt", shapes)
        .write("feed/trips.txt", trips);
    project
}

#[test]
fn own_shapes_are_kept_and_the_missing_ones_added() {
    let space = partly_shaped().space;
    space.build(&["export"]);
    assert_eq!(ids(&space, "trips.txt"), ["_path-1", "path-1"]);
    let files = unzip(&space.path(ZIP));
    let text = |file: &str| String::from_utf8_lossy(&files[file]).into_owned();
    assert!(
        text("shapes.txt")
            .contains("\n2,path-1,-0.005,0.005,red,\n1,_path-1,-0.0010000,0.0010000,,0.00\n")
    );
    assert!(
        text("stop_times.txt")
            .contains("\n0,i,1,08:01:00,08:01:00,\n1,a,0,08:00:00,08:00:00,0.00\n")
    );
}

#[test]
fn own_shapes_are_replaced_on_request() {
    let space = partly_shaped().space;
    space.build(&["export", "--set", "rules.export.with.shapes=replace"]);
    assert_eq!(ids(&space, "shapes.txt"), ["_path-1", "_path-2"]);
    assert_eq!(assert_shapes_fit(&space.path(ZIP), 1.0), 3);
}

#[test]
fn without_a_map_the_export_has_no_shapes() {
    let space = project(grid(), &[(BUS, "a c")]).space;
    space.write("import.toml", super::CONFIG.replace("osm = 'map.osm'", ""));
    assert!(!space.build(&["export"]).contains(&"path".into()));
    assert!(!unzip(&space.path(ZIP)).contains_key("shapes.txt"));
}

#[test]
fn hrd_feeds_get_shapes_too() {
    let space = Space::with_config(super::CONFIG);
    space.copy(&repository("examples/town/hrd/rail"), "feed");
    let map = "<osm><node id='1' lat='47.0105' lon='7.951'/><node id='2' lat='47.002' lon='8.0088'/>\
               <node id='3' lat='47.003' lon='8.03'/><node id='4' lat='46.9932' lon='8.052'/>\
               <node id='5' lat='46.988' lon='8.097'/><way id='1'><nd ref='1'/><nd ref='2'/>\
               <nd ref='3'/><nd ref='4'/><nd ref='5'/><tag k='railway' v='rail'/></way></osm>";
    space.write("map.osm", map).build(&["export"]);
    assert!(assert_shapes_fit(&space.path(ZIP), 15.0) > 0);
    assert_eq!(space.read_json("data/path/report.json")["straight"], 0);
    assert!(column(&unzip(&space.path(ZIP)), "shapes.txt", "shape_pt_lon").contains("8.0300000"));
}
