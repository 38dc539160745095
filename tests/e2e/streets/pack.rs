//! The pack as a whole, on the demo town.

use std::fs;

use mimport::maps::routing::Router;
use xxhash_rust::xxh3::Xxh3;

use super::sketch::{CONFIG, Sketch};
use crate::support::{Run, Space, repository};

const PROFILES: [&str; 4] = ["bike", "bus", "car", "foot"];

fn town() -> Space {
    let space = Space::with_config(CONFIG);
    space.copy(&repository("examples/town/town.osm"), "map.osm");
    space
}

#[test]
fn the_town_builds_all_profiles_once_and_has_routes() {
    let space = town();
    assert_eq!(space.build(&[]).len(), 2 * PROFILES.len());
    assert!(space.build(&[]).is_empty());
    let [bike, bus, car, foot] = PROFILES.map(|profile| {
        let run = space.run(&[
            "query",
            "route",
            "--profile",
            profile,
            "47.004,8.008",
            "47.006,8.007",
        ]);
        run.success().json()["properties"]["distance"]
            .as_f64()
            .unwrap()
    });
    // Cars may not turn left here.
    assert!(
        [bike, bus, foot]
            .iter()
            .all(|metres| (298.0..299.0).contains(metres))
            && car > 900.0,
        "{bike} {bus} {car} {foot}"
    );
}

#[test]
fn outputs_change_only_with_the_versions_of_the_steps() {
    let space = town();
    space.build(&[]);
    let found = [("streets", "streets.bin"), ("contract", "hierarchy.bin")].map(|(name, file)| {
        let mut hash = Xxh3::new();
        for profile in PROFILES {
            hash.update(&fs::read(space.path(&format!("data/{name}/{profile}/{file}"))).unwrap());
            // The town has only some of the tags that the profiles speak of.
            hash.update(&fs::read(repository(&format!("rules/profiles/{profile}.toml"))).unwrap());
        }
        let step = mimport::steps::ALL
            .iter()
            .find(|step| step.name == name)
            .unwrap();
        format!("{name} {} {:016x}", step.version, hash.digest())
    });
    let expected = ["streets 3 ec6adf2aad6c1a4f", "contract 1 f272fa34cf64e129"];
    assert_eq!(
        found, expected,
        "raise the VERSION of the step whose output changed"
    );
}

#[test]
fn both_steps_report_progress_up_to_the_end() {
    let space = town();
    for args in [
        &[
            "step",
            "streets",
            "--in",
            "map.osm",
            "--with",
            "profile=car",
            "--out",
            "a",
        ][..],
        &["step", "contract", "--in", "a", "--out", "b"],
    ] {
        space.write("events", "");
        Run::of(space.command(args).env("MIMPORT_EVENTS", "events")).success();
        let events = space.read("events");
        assert!(
            events.lines().count() > 3 && events.ends_with("{\"progress\":100.0}\n"),
            "{events}"
        );
    }
}

#[test]
fn a_profile_without_streets_builds_and_finds_none() {
    let project = Sketch::new(&["ab"])
        .way("ab", "highway=footway")
        .built("car");
    project
        .query("car", "a", "b")
        .exits(1)
        .says("too far from any street");
}

#[test]
fn damaged_files_cause_no_panic() {
    let space = town();
    space.build(&["contract/car"]);
    let (folder, other) = (
        space.path("data/contract/car"),
        tempfile::tempdir().unwrap(),
    );
    let points =
        ["47.004,8.008", "47.006,8.007", "47,8", "47.009,8.016"].map(|it| it.parse().unwrap());
    let mut answered = 0;
    for name in ["streets.bin", "hierarchy.bin"] {
        let whole = fs::read(folder.join(name)).unwrap();
        for position in (0..whole.len()).step_by(13) {
            let mut damaged = whole.clone();
            damaged[position] ^= [0x01, 0x80, 0xff][position % 3];
            fs::remove_file(folder.join(name)).unwrap();
            fs::write(folder.join(name), damaged).unwrap();
            let Ok(router) = Router::open(&folder) else {
                continue;
            };
            let places: Vec<_> = points
                .iter()
                .filter_map(|&it| router.locate(it, 1000.0))
                .collect();
            router.table(&places, &places);
            let mut searcher = router.searcher();
            let routes = places
                .windows(2)
                .filter_map(|ends| searcher.route(&ends[0], &ends[1]));
            answered += routes
                .filter(|route| route.points(router.graph()).len() > 1)
                .count();
            if name == "streets.bin" {
                let output = tempfile::tempdir_in(&other).unwrap();
                let _ = mimport::maps::contract::contract(
                    &folder,
                    &Default::default(),
                    output.path(),
                    &|_| {},
                );
            }
        }
        fs::write(folder.join(name), whole).unwrap();
    }
    assert!(answered > 1000);
}
