//! `discover`, `init` and `build --from`.

use serde_json::json;

use super::NOTHING;
use crate::support::{Space, repository};

fn inputs() -> Space {
    let space = Space::new();
    space
        .copy(&repository("examples/town/gtfs/town"), "in [1]/deep/town")
        .copy(&repository("examples/town/town.osm"), "in [1]/map.bin");
    space
        .write("in [1]/notes.txt", "hello")
        .write("in [1]/.git/x.osm.pbf", "");
    space
}

#[test]
fn build_from_sets_a_project_up_and_plan_says_what_each_file_is() {
    let space = inputs();
    let plan = space
        .run(&["plan", "--explain", "--from", "in [1]"])
        .success();
    plan.prints("in [1]/map.bin: OSM XML, for \"osm\"")
        .prints("in [1]/deep/town: GTFS")
        .prints("notes.txt: passed over: not a map");
    assert!(!space.exists("import.toml"));
    assert_eq!(
        space.build(&["schedule", "--from", "in [1]"]),
        ["feed/town", "schedule"]
    );
    assert_eq!(space.build(&["schedule"]), NOTHING);
    space.run(&["init"]).exits(2).says("exists already");
}

#[test]
fn discover_adds_to_the_inputs() {
    let space = inputs();
    space.write("import.toml", "discover = ['.']\ninputs.osm = ['first.osm', 'in [1]/map.bin']\nrules.r = { in = ['@osm', '@dem?'], out = 'f', run = 'echo {in} > {out}; cp {in} {dir}' }");
    space
        .copy(&repository("examples/town/town.osm"), "first.osm")
        .copy(&repository("examples/town/town.osm"), "a.osm");
    space
        .run(&["build"])
        .success()
        .says("no rule uses in [1]/deep/town");
    assert_eq!(space.read("data/r/f"), "first.osm in [1]/map.bin a.osm\n");
    assert_eq!(space.build(&[]), NOTHING);
}

#[test]
fn what_looks_like_an_input_but_is_damaged_is_an_error() {
    let space = inputs();
    assert_eq!(
        space.run(&["init", "--json"]).success().json()["discover"],
        json!(["."])
    );
    space
        .write("feed.zip", "<!DOCTYPE html><p>Not found")
        .remove("in [1]/deep/town/stops.txt");
    space
        .run(&["build"])
        .exits(2)
        .says("feed.zip is damaged")
        .says("HTML")
        .says("stops.txt");
}

#[test]
fn finding_nothing_says_where_it_looked() {
    let space = Space::new();
    space.write("empty/notes.txt", "");
    space
        .run(&["build", "--from", "empty"])
        .exits(2)
        .says("found nothing to import in empty")
        .says("notes.txt");
    space
        .run(&["build", "--from", "absent"])
        .exits(2)
        .says("absent");
    space.write(
        "import.toml",
        "include = 'mimport:osrm'\ndiscover = 'empty'",
    );
    space
        .run(&["build"])
        .exits(2)
        .says("waiting for \"osm\"")
        .says("and in empty (1 passed over");
}

#[test]
fn the_osrm_pack_says_plainly_that_osrm_is_not_installed() {
    let space = inputs();
    space.write("car.lua", "api_version = 4\nfunction setup() end\nreturn { setup = setup, process_way = process_way }");
    let mut command = space.command(&["build", "osrm-contract", "--from", "."]);
    crate::support::Run::of(command.env("PATH", "/nonexistent"))
        .exits(1)
        .says("osrm-extract/car failed: `osrm-extract` is not installed");
}
