//! The node `path`: its report, its staleness, its file and its query.

use std::fs;

use mimport::transit::path::Paths;
use mimport::transit::schedule::Schedule;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::{BUS, CONFIG, RAIL, Sketch, project, query};
use crate::support::{Space, repository};

fn town() -> Space {
    let space = Space::with_config(CONFIG);
    space.copy(&repository("examples/town/gtfs/town"), "feed");
    space.copy(&repository("examples/town/town.osm"), "map.osm");
    space
}

#[test]
fn straight_hops_are_counted_by_mode_and_cause() {
    let map = Sketch::new(&["", " a b c    d e                    z", "", "", "   y"]);
    let trips = [(BUS, "y a c d e z"), (RAIL, "a c"), (1100, "a z")];
    let project = project(map.streets("abc de"), &trips);
    project
        .space
        .run(&["build", "path"])
        .success()
        .says("5 of 7 hops are straight lines");
    let report = project.space.read_json("data/path/report.json");
    let causes = json!({"outside_map": 1, "no_way_nearby": 1, "no_route": 1});
    let bus = json!({"sequences": 1, "hops": 5, "matched": 2, "straight": 3, "causes": causes});
    assert_eq!(report["modes"]["bus"], bus);
    assert_eq!(
        report["modes"]["rail"]["causes"],
        json!({"no_way_nearby": 1})
    );
    assert_eq!(report["modes"]["other"]["causes"], json!({"no_network": 1}));
    let line = &query(&project, 2)["geometry"]["coordinates"];
    assert_eq!(line, &json!([[0.001, -0.001], [0.033, -0.001]]));
}

#[test]
fn shared_hops_are_stored_once() {
    let map = Sketch::new(&["", " a b c d"]).streets("abcd");
    let space = project(map, &[(BUS, "a b c d"), (BUS, "a b c"), (BUS, "b c d")]).space;
    space.build(&["path"]);
    let report = space.read_json("data/path/report.json");
    assert_eq!([&report["hops"], &report["stored_hops"]], [7, 3]);
}

#[test]
fn new_times_do_not_rerun_it_but_a_moved_stop_does() {
    let space = town();
    space.build(&["export"]);
    let edit = |file, old, new| space.write(file, space.read(file).replace(old, new));
    edit("feed/stop_times.txt", "06:48:00", "06:49:00");
    assert_eq!(
        space.build(&["export"]),
        ["export/feed", "feed/feed", "schedule"]
    );
    edit("feed/stops.txt", "47.00450", "47.00460");
    assert!(space.build(&["export"]).contains(&"path".into()));
}

#[test]
fn the_bytes_are_those_of_this_version_however_it_is_run() {
    let step = mimport::steps::ALL.iter().find(|step| step.name == "path");
    for options in [["-j", "1"], ["-j", "4"], ["--set", "vars.profiles=['car']"]] {
        let space = town();
        space.build(&["path", options[0], options[1]]);
        let files = space.tree("data/path");
        assert_eq!(files.len(), 2);
        let hash = xxh3_64(&files.into_values().collect::<Vec<_>>().concat());
        let found = format!("{} {hash:016x}", step.unwrap().version);
        assert_eq!(
            found, "2 3d6aa6caa4db298e",
            "raise the step's version if its output changes"
        );
    }
}

#[test]
fn the_query_takes_an_id_with_or_without_its_feed() {
    let space = town();
    space
        .run(&["query", "path", "tram-east"])
        .exits(2)
        .says("mimport build");
    space.build(&["path"]);
    let feature = space.run(&["query", "path", "tram-east"]).success().json();
    assert_eq!(feature["geometry"]["type"], "LineString");
    assert_eq!(feature["properties"]["trip"], "feed:tram-east");
    assert_eq!(feature["properties"]["stops"][2]["name"], "Library");
    space
        .run(&["query", "path", "tram"])
        .exits(2)
        .says("no trip has the id");

    space.copy(&repository("examples/town/gtfs/town"), "twin");
    space.write("import.toml", CONFIG.replace("'feed'", "'feed', 'twin'"));
    space.build(&["path"]);
    space
        .run(&["query", "path", "tram-east"])
        .exits(2)
        .says("feed:tram-east, twin:tram-east");
    let twin = space
        .run(&["query", "path", "twin:tram-east"])
        .success()
        .json();
    assert_eq!(twin["geometry"], feature["geometry"]);
}

#[test]
fn a_damaged_file_causes_no_panic() {
    let space = town();
    space.build(&["path"]);
    let schedule = Schedule::open(&space.path("data/schedule/schedule.raw")).unwrap();
    let (feed, mut answered) = (schedule.feed(0).unwrap(), 0);
    let whole = fs::read(space.path("data/path/paths.raw")).unwrap();
    for position in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[position] ^= [0x01, 0x80, 0xff][position % 3];
        if let Ok(paths) = Paths::open(&space.write("damaged", damaged).path("damaged")) {
            let courses = feed.trips.iter().filter_map(|trip| paths.find(&feed, trip));
            answered += courses
                .filter(|&it| paths.shape(it).stop_distances().is_sorted())
                .count();
        }
    }
    assert!(answered > 1000);
}
