//! The nodes `ppr`, `transfers` and `parking` in the demo town.

use std::fs;

use xxhash_rust::xxh3::Xxh3;

use crate::support::{Space, repository};

fn town() -> Space {
    let inputs = "osm = 'examples/town/town.osm'\ntimetables = ['examples/town/gtfs/town']";
    let space = Space::with_config(&format!(
        "include = ['mimport:transit']\n[inputs]\n{inputs}"
    ));
    space.copy(&repository("examples"), "examples");
    space
}

#[test]
fn only_what_is_needed_runs_again() {
    let space = town();
    space.build(&[]);
    assert!(
        space
            .read("data/parking/parking.geojson")
            .contains(":central-tram")
    );
    space.run(&["clean", "parking"]).success();
    assert_eq!(space.build(&[]), ["parking"]);

    let times = "examples/town/gtfs/town/frequencies.txt";
    space.write(times, space.read(times).replace("06:00:00", "06:01:00"));
    assert_eq!(space.build(&[]), ["export/town", "feed/town", "schedule"]);
    let stops = "examples/town/gtfs/town/stops.txt";
    space.write(stops, space.read(stops).replace("47.00450", "47.00460"));
    let ran = space.build(&["transfers", "parking"]);
    assert_eq!(ran, ["feed/town", "parking", "schedule", "transfers"]);
}

/// If this fails, raise the version of the step whose hash differs, and then update the line.
#[test]
fn a_steps_bytes_change_only_with_its_version() {
    for threads in ["1", "3"] {
        let space = town();
        space.build(&["-j", threads, "transfers", "parking"]);
        let steps = space.run(&["step", "--json"]).success().json();
        let found = [
            ("ppr", "ppr.raw report.json"),
            ("transfers", "transfers.csv report.json"),
            ("parking", "parking.geojson lots.raw report.json"),
        ];
        let found = found.map(|(name, files)| {
            let mut hash = Xxh3::new();
            for file in files.split(' ') {
                hash.update(&fs::read(space.path(&format!("data/{name}/{file}"))).unwrap());
            }
            let mut steps = steps["steps"].as_array().unwrap().iter();
            let version = &steps.find(|step| step["name"] == name).unwrap()["version"];
            format!("{name} {version} {:016x}", hash.digest())
        });
        assert_eq!(
            found,
            [
                "ppr 2 c8a9d9b5c8faff5c",
                "transfers 1 e1cc75184ecbc06e",
                "parking 2 5c5aded93fb8d8f7"
            ]
        );
    }
}
