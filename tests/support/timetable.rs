//! Checks that hold for every timetable and its export, whatever its format.

// Each test binary uses its own part of this module.
#![allow(dead_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use jiff::civil::Date;
use mimport::maps::geo::Point;
use mimport::transit::model::{Day, Feed, time_zone};
use mimport::transit::schedule::{Departure, Schedule};
use serde_json::Value;

use crate::support::{Run, Space};

/// Runs `feed` on `source`, under the name `f`, into `out`.
pub fn load(space: &Space, source: &str, out: &str, options: &[&str]) -> Run {
    let mut args = vec!["step", "feed", "--in", source, "--out", out];
    for option in ["name=f"].iter().chain(options) {
        args.extend(["--with", option]);
    }
    space.run(&args)
}

/// Exports the feed in the folder `feed`, and gives the path of the zip.
#[track_caller]
pub fn export(space: &Space, feed: &str) -> String {
    let out = format!("{feed}-export");
    let args = ["step", "export", "--in", feed, "--out", &out];
    space.run(&args).success();
    format!("{out}/gtfs.zip")
}

pub fn open(space: &Space, feed: &str) -> Schedule {
    Schedule::open(&space.path(feed).join("feed.raw")).unwrap()
}

/// Each problem as `code file count first_line`.
pub fn problems(report: &Value) -> Vec<String> {
    let describe = |it: &Value| {
        let fields = ["code", "file", "count", "first_line"].map(|key| it[key].to_string());
        fields.join(" ").replace('"', "")
    };
    report["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

/// The departures in the folder `feed`, each as `08:10+01 route headsign platform`.
pub fn board(space: &Space, stop: &str, date: &str) -> Vec<String> {
    let schedule = open(space, "feed");
    let departures = schedule.departures(stop, date.parse().unwrap()).unwrap();
    let describe = |it: &Departure| {
        let json = serde_json::to_value(it).unwrap();
        let time = json["time"].as_str().unwrap();
        let clock = [&time[11..16], &time[19..22]].concat();
        let cells = [&clock, it.route, it.headsign, it.platform];
        cells.join(" ").trim_end().to_owned()
    };
    departures.iter().map(describe).collect()
}

/// The first and last day, two in between, and the first two changes of the clocks with the
/// days around them.
pub fn sample_days(feed: &Feed) -> Vec<Date> {
    let service = feed.info.service;
    if service.is_empty() {
        return Vec::new();
    }
    let zone = time_zone(feed.text(feed.agencies[0].zone)).unwrap();
    let length = |day: Day| Some(day.origin(&zone)? - day.plus(-1).origin(&zone)?);
    let changes = service
        .days()
        .take(400)
        .filter(|day| length(*day) != Some(86_400));
    let around = changes
        .take(2)
        .flat_map(|day| [day.plus(-1), day, day.plus(1)]);
    let week = service.days().skip(7).step_by(3).take(2);
    let ends = [service.first, service.last];
    let days: BTreeSet<Day> = around.chain(week).chain(ends).collect();
    let days = days
        .into_iter()
        .filter(|day| feed.info.window.contains(*day));
    days.map(Day::date).collect()
}

/// Exports a loaded feed and loads the export: every stop must have the same departures. Gives
/// their number, and leaves the second feed in `FEED-again`.
#[track_caller]
pub fn assert_round_trip(space: &Space, feed: &str) -> usize {
    let again = format!("{feed}-again");
    load(space, &export(space, feed), &again, &[]).success();
    let (before, after) = (open(space, feed), open(space, &again));
    let (before, after) = (before.feed(0).unwrap(), after.feed(0).unwrap());
    assert_eq!(before.stops.len(), after.stops.len());
    let mut count = 0;
    for date in sample_days(&before) {
        for (stop, record) in (0..).zip(before.stops) {
            let id = before.text(record.id);
            let expected = before.departures(&[stop], date).unwrap();
            let found = after.departures(&[after.find_stop(id).unwrap()], date);
            assert_eq!(found.unwrap(), expected, "at {id} on {date}");
            count += expected.len();
        }
    }
    count
}

/// The bytes of each file in a zip.
pub fn unzip(path: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut zip = zip::ZipArchive::new(File::open(path).unwrap()).unwrap();
    let count = zip.len();
    let read = |index| {
        let (mut file, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
        file.read_to_end(&mut bytes).unwrap();
        (file.name().to_owned(), bytes)
    };
    (0..count).map(read).collect()
}

/// The distinct values of a column, read strictly. Empty ones do not count.
pub fn column(files: &BTreeMap<String, Vec<u8>>, file: &str, name: &str) -> BTreeSet<String> {
    let mut reader = csv::Reader::from_reader(files.get(file).map_or(&[][..], |bytes| bytes));
    let Some(at) = reader.headers().unwrap().iter().position(|it| it == name) else {
        return BTreeSet::new();
    };
    let values = reader.records().map(|row| row.unwrap()[at].to_owned());
    values.filter(|value| !value.is_empty()).collect()
}

/// Asserts that every id which the standard files of a zip refer to is defined.
#[track_caller]
pub fn assert_nothing_dangles(path: &Path) {
    let files = unzip(path);
    let ids = |places: &str| -> BTreeSet<String> {
        let places = places.split(' ').map(|it| it.split_once('.').unwrap());
        let values = places.flat_map(|(file, name)| column(&files, &format!("{file}.txt"), name));
        values.collect()
    };
    for (defined, used) in [
        (
            "agency.agency_id",
            "routes.agency_id fare_attributes.agency_id",
        ),
        (
            "routes.route_id",
            "trips.route_id fare_rules.route_id transfers.from_route_id",
        ),
        ("trips.trip_id", "stop_times.trip_id frequencies.trip_id"),
        (
            "trips.trip_id",
            "transfers.from_trip_id transfers.to_trip_id",
        ),
        (
            "stops.stop_id",
            "stop_times.stop_id stops.parent_station pathways.to_stop_id",
        ),
        (
            "stops.stop_id",
            "transfers.from_stop_id transfers.to_stop_id",
        ),
        (
            "stops.zone_id",
            "fare_rules.origin_id fare_rules.destination_id",
        ),
        (
            "calendar.service_id calendar_dates.service_id",
            "trips.service_id",
        ),
        ("shapes.shape_id", "trips.shape_id"),
        ("levels.level_id", "stops.level_id"),
        ("fare_attributes.fare_id", "fare_rules.fare_id"),
    ] {
        let dangling = &ids(used) - &ids(defined);
        assert!(dangling.is_empty(), "{used}: {dangling:?}");
    }
}

/// Asserts that each trip of a zip has a shape, that its stops' distances rise, and that each stop's
/// distance leads to a point of the shape within `reach` metres of it. Gives the number of trips.
#[track_caller]
pub fn assert_shapes_fit(path: &Path, reach: f64) -> usize {
    assert_nothing_dangles(path);
    let files = unzip(path);
    let rows = |file: &str, names: [&str; 4]| {
        let mut reader = csv::Reader::from_reader(&files[file][..]);
        let header = reader.headers().unwrap().clone();
        let at = names.map(|name| header.iter().position(|it| it == name).unwrap());
        let rows = reader.into_records().map(Result::unwrap);
        rows.map(move |row| at.map(|at| row[at].to_owned()))
    };
    let point = |lat, lon| format!("{lat},{lon}").parse::<Point>().ok();
    let stops = rows("stops.txt", ["stop_id", "stop_lat", "stop_lon", "stop_id"]);
    let stops: BTreeMap<_, _> = stops
        .map(|[id, lat, lon, _]| (id, point(lat, lon)))
        .collect();
    let trips = rows("trips.txt", ["trip_id", "shape_id", "trip_id", "trip_id"]);
    let trips: BTreeMap<_, _> = trips.map(|[trip, shape, ..]| (trip, shape)).collect();
    let mut shapes = BTreeMap::<String, Vec<(f64, Point)>>::new();
    let columns = [
        "shape_id",
        "shape_pt_lat",
        "shape_pt_lon",
        "shape_dist_traveled",
    ];
    for [id, lat, lon, distance] in rows("shapes.txt", columns) {
        let (distance, point) = (distance.parse::<f64>().unwrap(), point(lat, lon).unwrap());
        let shape = shapes.entry(id).or_default();
        let (before, last) = shape.last().copied().unwrap_or((0.0, point));
        assert!(distance >= before && (distance - before - last.distance(point)).abs() < 0.02);
        shape.push((distance, point));
    }
    let mut calls = BTreeMap::<String, BTreeMap<u32, f64>>::new();
    let columns = ["trip_id", "stop_id", "stop_sequence", "shape_dist_traveled"];
    for [trip, stop, sequence, distance] in rows("stop_times.txt", columns) {
        let (shape, distance) = (&shapes[&trips[&trip]], distance.parse().unwrap());
        let (found, point) = shape[shape.partition_point(|it| it.0 < distance - 0.5)];
        let offset = point.distance(stops[&stop].unwrap());
        assert!(
            shape.len() > 1 && f64::abs(found - distance) <= 0.5 && offset <= reach,
            "{trip} at {stop}: {offset} m"
        );
        calls
            .entry(trip)
            .or_default()
            .insert(sequence.parse().unwrap(), distance);
    }
    assert!(
        calls
            .values()
            .all(|distances| distances.values().is_sorted_by(|a, b| a < b))
    );
    calls.len()
}
