//! The nodes of `mimport:traffic`: what reruns, and what the tiles hold.

use std::collections::BTreeMap;

use mimport::traffic::observations::Writer;
use mimport::traffic::probes::Vehicle;
use mimport::traffic::segments::SegmentId;
use mimport::traffic::{Observation, tiles};
use xxhash_rust::xxh3::xxh3_64;

use crate::fleet::{DAY, HOUR, MORNING, Probe, built, csv, fleet, project, rows};
use crate::support::Space;

fn day(number: i64) -> Vec<Probe> {
    fleet(12, MORNING + number * DAY, 600, 12)
}

fn of_rule(nodes: &[String], rule: &str) -> Vec<String> {
    nodes
        .iter()
        .filter_map(|it| Some(it.strip_prefix(rule)?.strip_prefix('/')?.to_owned()))
        .collect()
}

#[test]
fn a_new_file_matches_only_its_days() {
    let space = project("inputs.probes = 'probes'");
    space.write("probes/_SUCCESS", "");
    space.write("probes/first.csv", csv(&[day(0), day(1)].concat()));
    assert_eq!(
        of_rule(&space.build(&[]), "matches"),
        ["2024-03-04", "2024-03-05"]
    );
    assert!(space.read("data/speeds/speeds.csv").lines().count() > 10);

    space.write("probes/later/third.csv", csv(&day(2)));
    let ran = space.build(&["tiles"]);
    assert_eq!(
        ran,
        ["matches/2024-03-06", "tiles", "traces/later/third.csv"]
    );

    space.write("probes/first.csv", csv(&[day(3), day(1), day(0)].concat()));
    assert_eq!(of_rule(&space.build(&[]), "matches"), ["2024-03-07"]);
}

#[test]
fn a_day_in_several_files_gives_the_tiles_of_one() {
    let (probes, space) = (day(0), project("inputs.probes = ['*/day.csv']"));
    for (folder, remainder) in [("a", 0), ("b", 1), ("again", 1)] {
        let half = Vec::from_iter(probes.iter().skip(remainder).step_by(2).cloned());
        space.write(&format!("{folder}/day.csv"), csv(&half));
    }
    space.build(&["tiles"]);
    assert_eq!(
        space.tree("data/tiles"),
        built(&probes, "").tree("data/tiles")
    );
}

#[test]
fn deliveries_start_from_nothing_and_add_days() {
    let space = project("inputs.probes = { deliveries = 'inbox' }");
    space.write("inbox/.keep", "").build(&[]);
    for (number, date) in ["2024-03-04", "2024-03-05"].into_iter().enumerate() {
        space.write(&format!("inbox/{date}.csv"), csv(&day(number as i64)));
        let ran = space.write("inbox/READY.day.1", "").build(&[]);
        assert_eq!(of_rule(&ran, "traces"), [format!("{date}.csv")]);
        assert_eq!(of_rule(&ran, "matches"), [date]);
    }
}

#[test]
fn probes_can_be_a_download() {
    let server = crate::http::Server::start();
    let space = project(&format!(
        "inputs.probes = '{}'",
        server.file("/p.csv", csv(&day(0)))
    ));
    let run = crate::support::Run::of(crate::http::isolate(
        &mut space.command(&["build", "tiles"]),
    ));
    run.success();
    assert_eq!(
        space.tree("data/tiles"),
        built(&day(0), "").tree("data/tiles")
    );
}

#[test]
fn without_probes_the_roads_are_built_and_the_rest_waits() {
    let run = project("").run(&["build", "--json"]).success();
    assert_eq!(
        run.nodes("ran"),
        ["contract/car", "segments", "streets/car"]
    );
    assert_eq!(run.node("speeds")["state"], "waiting");
}

#[test]
fn probes_that_all_lie_outside_the_box_give_no_tiles_and_say_so() {
    let space = project("inputs.probes = 'p.csv'\nrules.traces.with.bbox = [7, 46, 9, 48]");
    space
        .write("p.csv", csv(&day(0)))
        .run(&["build"])
        .success()
        .says("every probe lies outside");
    assert!(space.tree("data/tiles").is_empty());
}

#[test]
fn options_shape_the_tiles() {
    let rules = "rules.tiles.with = { quantisation = 604800, source = 'acme', privacy = 1 }";
    let rows = rows(&built(&[day(0), day(1)].concat(), rules).tree("data/tiles"));
    assert!(rows.len() > 150);
    for row in rows {
        assert!(
            row.starts_with("1709164800_1709769599/1/") && row.ends_with(",acme,AUTO"),
            "{row}"
        );
    }
    for option in ["privacy = 0", "quantisation = 0", "source = '../a,b'"] {
        project(&format!("rules.tiles.with.{option}"))
            .run(&["plan"])
            .exits(2);
    }
}

/// The tiles of two vehicles, of which the first crosses the full hour.
fn two_drives() -> Space {
    let (space, end) = (Space::new(), (MORNING + HOUR) * 1000);
    let mut writer = Writer::create(space.root(), "auto").unwrap();
    for (vehicle, t0) in [("a", end - 20_400), ("b", end - 900_000), ("b", end + 5000)] {
        let (segment, next) = (SegmentId(168182665), SegmentId(201737097));
        let observation = Observation {
            segment,
            next,
            t0,
            t1: t0 + 42_500,
            length: 500,
            queue_length: 7,
        };
        writer
            .push(Vehicle::named(vehicle), &[observation])
            .unwrap();
    }
    writer.finish().unwrap();
    space
        .run(&[
            "step",
            "tiles",
            "--in",
            "observations.bin",
            "--out",
            "tiles",
        ])
        .success();
    space
}

#[test]
fn an_observation_stands_in_each_period_that_it_touches_and_is_read_once() {
    let space = two_drives();
    let row = |period: &str, times: &str| {
        format!("{period}/1/51313,168182665,201737097,43,1,500,7,{times},smpl_rprt,AUTO")
    };
    let expected = [
        row("1709539200_1709542799", "1709541900,1709541943"),
        row("1709539200_1709542799", "1709542779,1709542823"),
        row("1709542800_1709546399", "1709542779,1709542823"),
        row("1709542800_1709546399", "1709542805,1709542848"),
    ];
    assert_eq!(rows(&space.tree("tiles")), expected);
    let mut starts = Vec::new();
    tiles::read(&space.path("tiles"), |row| starts.push(row.start)).unwrap();
    assert_eq!(starts, [1709541900, 1709542779, 1709542805]);
}

#[test]
fn the_bytes_are_those_of_this_version_on_any_number_of_cores() {
    let digest = |step: &str, files: BTreeMap<String, Vec<u8>>| {
        let version = mimport::steps::ALL
            .iter()
            .find(|it| it.name == step)
            .unwrap()
            .version;
        format!(
            "{version} {:016x}",
            xxh3_64(format!("{files:?}").as_bytes())
        )
    };
    let why = "raise the step's version if its output changes";
    assert_eq!(
        digest("tiles", two_drives().tree("tiles")),
        "1 96576a821848edc8",
        "{why}"
    );
    let [one, four] = ["1", "4"].map(|jobs| {
        let space = project("inputs.probes = 'p.csv'");
        space
            .write("p.csv", csv(&fleet(200, MORNING, DAY, 12)))
            .build(&["tiles", "-j", jobs]);
        assert_eq!(
            digest("traces", space.tree("data/traces/p.csv")),
            "2 59bf649e3219856c",
            "{why}"
        );
        space.tree("data/tiles")
    });
    assert!(one == four && !one.is_empty());
}
