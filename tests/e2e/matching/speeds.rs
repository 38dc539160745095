//! The steps `matches` and `speeds` in a build.

use xxhash_rust::xxh3::xxh3_64;

use super::trip::{Dice, csv};
use super::{CONFIG, avenue, built, drive, points};
use crate::streets::sketch::{Project, Sketch};

fn add_probes(project: &Project, probes: String) {
    let config = format!("{CONFIG}probes = 'probes.csv'\n");
    project
        .space
        .write("import.toml", config)
        .write("probes.csv", probes);
}

#[test]
fn a_road_gets_the_median_of_the_speeds_that_passed_the_cull() {
    let project = built(avenue());
    project.space.build(&["contract/car"]);
    let (before, back) = (
        project.seconds("car", "b", "c"),
        project.seconds("car", "c", "b"),
    );
    let parked = drive(&project, "ab", 20.0)
        .wait(100.0)
        .drive(points(&project, "cd"), 2.0);
    let trips = [20.0, 20.0, 24.0].map(|kmh| drive(&project, "abcd", kmh));
    let alone = drive(&project, "gfed", 20.0);
    let trips = trips.iter().chain([&parked, &alone]);
    add_probes(&project, csv(&Vec::from_iter(trips.map(|it| it.exact()))));
    project.space.build(&["contract/car"]);
    assert_eq!(project.space.read("data/speeds/speeds.csv"), "98,99,20\n");
    assert!(before < 25.0 && (project.seconds("car", "b", "c") - 60.1).abs() < 0.2);
    assert_eq!(project.seconds("car", "c", "b"), back);
}

#[test]
fn the_speeds_of_bicycles_do_not_slow_cars() {
    let project = built(avenue());
    let fixes = drive(&project, "abcd", 15.0).exact();
    add_probes(&project, csv(&[fixes.clone(), fixes]));
    let run = project
        .space
        .run(&["build", "speeds", "--set", "vars.traffic_profile=bike"]);
    run.success().says("own-speeds.csv");
    assert_eq!(project.space.read("data/speeds/speeds.csv"), "");
    assert_eq!(
        project.space.read("data/speeds/own-speeds.csv"),
        "98,99,15\n"
    );
}

#[test]
fn two_nodes_with_several_segments_between_them_get_one_speed() {
    let project =
        built(Sketch::new(&["a                              b"]).way("ab", "highway=trunk"));
    let [a, b] = points(&project, "ab").try_into().unwrap();
    let trip = drive(&project, "b", 1.0)
        .drive([b.toward(a, 0.5)], 30.0)
        .drive([a], 60.0);
    add_probes(&project, csv(&[trip.exact(), trip.exact()]));
    project.space.build(&["speeds"]);
    assert_eq!(project.space.read("data/speeds/speeds.csv"), "98,97,40\n");
}

#[test]
fn a_day_off_the_map_is_noted_and_a_bad_parameter_refused() {
    let project = built(avenue());
    let mut fixes = drive(&project, "abc", 30.0).exact();
    fixes.iter_mut().for_each(|fix| fix.point.lat += 1_000_000);
    add_probes(&project, csv(&[fixes]));
    project
        .space
        .run(&["build", "speeds"])
        .success()
        .says("1 of 1 traces");
    assert_eq!(project.space.read("data/speeds/speeds.csv"), "");
    let run = project
        .space
        .run(&["build", "speeds", "--set", "rules.matches.with.beta=0"]);
    run.exits(1).says("`beta` must be from");
}

#[test]
fn the_bytes_are_those_of_these_versions_on_any_number_of_cores() {
    for jobs in ["1", "4"] {
        let (project, mut dice) = (built(avenue()), Dice(1));
        let traces = (0..300).map(|index| {
            let nodes = ["abcdefg", "hbcim", "lfedcba"][index % 3];
            drive(&project, nodes, 20.0 + 30.0 * dice.share()).probes(1, 5.0, &mut dice)
        });
        add_probes(&project, csv(&Vec::from_iter(traces)));
        project.space.build(&["speeds", "-j", jobs]);
        let found = ["segments", "matches", "speeds"].map(|name| {
            let step = mimport::steps::ALL.iter().find(|step| step.name == name);
            let mut files = project.space.tree(&format!("data/{name}"));
            files.retain(|name, _| !name.ends_with(".finished"));
            let hash = xxh3_64(&Vec::from_iter(files.into_values()).concat());
            format!("{} {hash:016x}", step.unwrap().version)
        });
        assert_eq!(
            found,
            [
                "1 6093ac911081b203",
                "1 8cc6b1fda00b91b8",
                "1 4c5bd84fc5f241de"
            ],
            "raise a step's version if its output changes"
        );
    }
}
