//! Merging feeds, early cutoff, and the steps' bytes.

use std::fs;

use mimport::transit::schedule::{Schedule, SequenceFile};
use xxhash_rust::xxh3::Xxh3;

use super::options::network;
use super::*;
use crate::support::repository;

#[test]
fn new_times_leave_stations_and_sequences_as_they_are() {
    let space = project(&[("one", &network()), ("two", &sample())]);
    let rule = "[rules.copy]\nin = ['@schedule:stations.geojson', '@schedule:sequences.raw']\n\
        run = 'cp {in} {dir}'\n";
    space
        .write("import.toml", space.read("import.toml") + rule)
        .build(&[]);
    let later = network()
        .replace("stop_times.txt", "08:", "09:")
        .replace("trips.txt", "r,s,t\n", "")
        .row("trips.txt", "r,s,t\nr,s,more")
        .calls("more", ["10:00:00"; 3])
        .replace("stops.txt", "a,Alder,52.1,13.1,,\n", "")
        .row("stops.txt", "a,Alder,52.1,13.1,,");
    space.write("feeds/one.zip", later.zip());
    assert_eq!(space.build(&[]), ["export/one", "feed/one", "schedule"]);
    space.write(
        "feeds/one.zip",
        later.replace("stops.txt", "52.1", "52.0").zip(),
    );
    assert!(space.build(&[]).contains(&"copy".to_owned()));
}

#[test]
fn each_trip_finds_its_sequence() {
    let space = project(&[("one", &network()), ("two", &sample())]);
    space.build(&["schedule"]);
    let schedule = Schedule::open(&space.path("data/schedule/schedule.raw")).unwrap();
    let file = SequenceFile::open(&space.path("data/schedule/sequences.raw")).unwrap();
    let mut found = Vec::new();
    for (feed, sequences) in schedule.feeds().flatten().zip(file.feeds().flatten()) {
        for trip in feed.trips {
            let sequence = &sequences.sequences[sequences.find(&feed, trip).unwrap()];
            let stops: String = sequences
                .places_of(sequence)
                .map(|it| sequences.text(it.id))
                .collect();
            found.push(format!(
                "{} {} {stops}",
                sequences.text(*sequences.feed),
                sequence.route_type
            ));
        }
    }
    assert_eq!(found, ["one 3 abc", "one 900 ede", "two 3 abc"]);
}

#[test]
fn two_feeds_of_one_name_are_refused() {
    let space = sample().load(&[]).space;
    let args = [
        "step",
        "schedule",
        "--in",
        "feed",
        "--in",
        "feed-again",
        "--out",
        "out",
    ];
    space.run(&args).exits(1).says("two feeds are named \"f\"");
}

#[test]
fn a_damaged_feed_causes_no_panic() {
    let space = network().load(&[]).space;
    let whole = fs::read(space.path("feed/feed.raw")).unwrap();
    let mut refused = 0;
    for position in (0..whole.len()).step_by(3) {
        let mut damaged = whole.clone();
        damaged[position] ^= 0xc1;
        space.write("feed/feed.raw", damaged);
        let schedule = Schedule::open(&space.path("feed/feed.raw"));
        let ask = |schedule: Schedule| {
            let stops = ["f:a", "park", "nowhere"].into_iter();
            stops
                .filter(|stop| schedule.departures(stop, DAY.parse().unwrap()).is_ok())
                .count()
        };
        refused += usize::from(schedule.map_or(0, ask) < 2);
        let [folder, zip] = ["feed", "out.zip"].map(|path| space.path(path));
        _ = mimport::transit::schedule::merge(std::slice::from_ref(&folder), space.root());
        _ = mimport::transit::export::export(
            &folder,
            None,
            None,
            &Default::default(),
            &zip,
            &Default::default(),
        );
    }
    assert!(refused > 0);
}

/// If this fails, raise the version of the step whose hash differs, and then update the line.
#[test]
fn a_steps_bytes_change_only_with_its_version() {
    let town = repository("examples/town/gtfs/town");
    let mut zips = Vec::new();
    for threads in ["1", "3"] {
        let space = Space::new();
        space.write("odd.zip", network().times(["8:00", "", "7:00:00"]).zip());
        let steps = space.run(&["step", "--json"]).success().json();
        let run = |step: &str, out: &str, inputs: &[&str]| {
            let mut args = vec!["step", step, "-j", threads, "--out", out];
            args.extend(inputs.iter().flat_map(|input| ["--in", input]));
            space.run(&args).success();
        };
        run("feed", "town", &[town.to_str().unwrap()]);
        run("feed", "odd", &["odd.zip"]);
        run("schedule", "all", &["town", "odd"]);
        run("export", "rewritten", &["odd"]);
        space.remove("town/source");
        run("export", "converted", &["town"]);
        zips.push(
            ["rewritten", "converted"].map(|it| fs::read(space.path(it).join("gtfs.zip")).unwrap()),
        );
        let found = [
            ("feed", "town/feed.raw odd/feed.raw odd/report.json"),
            (
                "schedule",
                "all/schedule.raw all/stations.geojson all/sequences.raw",
            ),
            ("export", "rewritten/gtfs.zip converted/gtfs.zip"),
        ];
        let found = found.map(|(name, files)| {
            let mut hash = Xxh3::new();
            for path in files.split(' ').map(|file| space.path(file)) {
                match name {
                    // Compressed bytes belong to the library's version, not the step's.
                    "export" => timetable::unzip(&path)
                        .values()
                        .for_each(|it| hash.update(it)),
                    _ => hash.update(&fs::read(path).unwrap()),
                }
            }
            let mut steps = steps["steps"].as_array().unwrap().iter();
            let version = &steps.find(|step| step["name"] == name).unwrap()["version"];
            format!("{name} {version} {:016x}", hash.digest())
        });
        assert_eq!(
            found,
            [
                "feed 3 e83e422efa07e1ab",
                "schedule 1 8682d868eb773617",
                "export 3 e8009f5ff8fc17af"
            ]
        );
    }
    assert!(zips[0] == zips[1]);
}
