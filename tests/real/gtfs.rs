//! Real GTFS feeds, against their known counts and two independent readers.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::process::Command;

use gtfs_structures::{Gtfs, RawGtfs};
use libtest_mimic::Trial;
use mimport::transit::model::Trip;
use mimport::transit::schedule::Departure;

use crate::needs::{Need, data, trial};
use crate::support::{Run, Space, repository};
use crate::timetable::{self, assert_nothing_dangles, assert_round_trip, sample_days};

const PARTRIDGE: Need = Need::Succeeds("\"${MIMPORT_PYTHON:-python3}\" -c 'import partridge'");

pub fn trials() -> Vec<Trial> {
    vec![
        trial("gtfs::counts_and_times", &[Need::Data], || {
            cases().iter().for_each(counts_and_times)
        }),
        trial("gtfs::export", &[Need::Data], || {
            cases().iter().for_each(export)
        }),
        trial("gtfs::departures", &[Need::Data, PARTRIDGE], departures),
    ]
}

/// A feed of `counts.tsv`, loaded into the folder `feed`.
struct Case {
    space: Space,
    path: String,
    counts: Vec<u64>,
}

fn cases() -> Vec<Case> {
    let list = fs::read_to_string(data("gtfs/counts.tsv")).unwrap();
    assert!(list.lines().count() > 1);
    let load = |line: &str| {
        let cells: Vec<&str> = line.split('\t').collect();
        let case = Case {
            space: Space::new(),
            path: data(cells[0]).to_str().unwrap().to_owned(),
            counts: cells[1..5].iter().map(|it| it.parse().unwrap()).collect(),
        };
        timetable::load(&case.space, &case.path, "feed", &[]).success();
        case
    };
    list.lines().skip(1).map(load).collect()
}

/// Whether the loader changed times that the source gives.
fn has_repaired_times(case: &Case) -> bool {
    let report = case.space.read("feed/report.json");
    report.contains("midnight-wrap") || report.contains("decreasing-time")
}

fn counts_and_times(case: &Case) {
    let report = case.space.read_json("feed/report.json");
    let counts =
        ["stops", "routes", "trips", "stop_times"].map(|key| report[key].as_u64().unwrap());
    assert_eq!(counts[..], case.counts, "{}", case.path);

    let file = timetable::open(&case.space, "feed");
    let feed = file.feed(0).unwrap();
    let trips: HashMap<_, _> = feed.trips.iter().map(|it| (feed.text(it.id), it)).collect();
    let modulus = if has_repaired_times(case) {
        86_400
    } else {
        u32::MAX
    };
    let mut compared = 0;
    for row in RawGtfs::from_path(&case.path).unwrap().stop_times.unwrap() {
        let Some(trip) = trips.get(row.trip_id.as_str()) else {
            continue;
        };
        let calls = feed.calls(trip);
        let position = calls.partition_point(|call| call.sequence < row.stop_sequence);
        assert_eq!(feed.text(feed.stop(calls[position].stop).id), row.stop_id);
        let times = feed.times_at(trip, position).unwrap();
        for (given, found) in [
            (row.arrival_time, times.arrival),
            (row.departure_time, times.departure),
        ] {
            assert!(
                given.is_none_or(|it| it % modulus == found as u32 % modulus),
                "{row:?}"
            );
        }
        compared += 1;
    }
    assert_eq!(report["kept"]["stop_times"], compared, "{}", case.path);
}

fn export(case: &Case) {
    let Case { space, path, .. } = case;
    assert!(assert_round_trip(space, "feed") > 0, "{path}");
    let zip = space.path("feed-export/gtfs.zip");
    assert_nothing_dangles(&zip);
    let read = Gtfs::from_path(&zip).unwrap_or_else(|error| panic!("{path}: {error:?}"));
    assert_eq!(
        space.read_json("feed/report.json")["kept"]["trips"],
        read.trips.len()
    );

    let exported = timetable::unzip(&zip);
    let columns = |bytes: &[u8]| {
        let header = String::from_utf8_lossy(bytes.split(|it| *it == b'\n').next().unwrap());
        let names = header
            .split(',')
            .map(|it| it.trim_matches(['"', ' ', '\r', '\u{feff}']));
        BTreeSet::from_iter(names.filter(|it| !it.is_empty()).map(str::to_owned))
    };
    for (name, bytes) in timetable::unzip(path.as_ref()) {
        let name = name.rsplit('/').next().unwrap();
        if !bytes.is_empty() && !name.starts_with('.') {
            assert!(
                columns(&bytes).is_subset(&columns(&exported[name])),
                "{path}: {name}"
            );
        }
    }
}

/// The stop and trip of each call whose time the source does not give.
fn untimed_calls(path: &str) -> HashSet<String> {
    let rows = RawGtfs::from_path(path)
        .unwrap()
        .stop_times
        .unwrap()
        .into_iter();
    let untimed = rows.filter(|row| row.departure_time.is_none());
    untimed
        .map(|row| format!("{}\t{}", row.stop_id, row.trip_id))
        .collect()
}

fn departures() {
    let cases = cases();
    let days_of = |case: &Case| {
        let days = sample_days(&timetable::open(&case.space, "feed").feed(0).unwrap());
        Vec::from_iter(days.iter().step_by(3).map(|day| day.to_string()))
    };
    let mut peer = Command::new(std::env::var("MIMPORT_PYTHON").unwrap_or("python3".into()));
    peer.arg(repository("tests/real/gtfs_departures.py"));
    for case in &cases {
        peer.args([&case.path, &days_of(case).join(",")]);
        peer.arg(case.space.path("peer.tsv"));
    }
    Run::of(&mut peer).success();
    cases
        .iter()
        .for_each(|case| compare_departures(case, &days_of(case)));
}

fn compare_departures(case: &Case, days: &[String]) {
    let file = timetable::open(&case.space, "feed");
    let feed = file.feed(0).unwrap();
    // The other reader takes times as they stand, and keeps trips that have no end.
    let is_repaired = has_repaired_times(case);
    let is_plain = |trip: &&Trip| !is_repaired || feed.times(trip).all(|it| it.departure < 86_400);
    let trips: HashSet<&str> = feed
        .trips
        .iter()
        .filter(is_plain)
        .map(|it| feed.text(it.id))
        .collect();
    let untimed = untimed_calls(&case.path);
    let comparable = |lines: Vec<String>| {
        let is_comparable = |line: &String| {
            let call = line.rsplit_once('\t').unwrap().0;
            !untimed.contains(call) && trips.contains(call.split_once('\t').unwrap().1)
        };
        let mut lines: Vec<String> = lines.into_iter().filter(is_comparable).collect();
        lines.sort();
        lines
    };
    let expected = comparable(
        case.space
            .read("peer.tsv")
            .lines()
            .map(Into::into)
            .collect(),
    );
    let stops = Vec::from_iter(0..feed.stops.len() as u32);
    let found = days
        .iter()
        .flat_map(|day| feed.departures(&stops, day.parse().unwrap()).unwrap());
    let line = |it: Departure| {
        format!(
            "{}\t{}\t{}",
            &it.stop[2..],
            &it.trip[2..],
            it.time.timestamp().as_second()
        )
    };
    let found = comparable(found.map(line).collect());
    let difference = found.iter().zip(&expected).find(|(a, b)| a != b);
    assert_eq!(
        (difference, found.len()),
        (None, expected.len()),
        "{}",
        case.path
    );
    assert!(!found.is_empty(), "{}", case.path);
}
