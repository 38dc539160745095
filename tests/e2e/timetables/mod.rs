//! GTFS loading, the schedule, departures and export.

mod departures;
mod export;
mod files;
mod options;
mod properties;
mod rows;
mod schedule;

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use serde_json::Value;
use zip::write::SimpleFileOptions;

use crate::support::{Run, Space};
use crate::timetable::{self, assert_nothing_dangles, assert_round_trip, problems};

const STOP_TIMES: &str = "trip_id,arrival_time,departure_time,stop_id,stop_sequence";
/// A Monday on which the sample runs.
const DAY: &str = "2026-05-04";

/// The files of a small feed, to be changed by each test.
#[derive(Clone)]
struct Gtfs(BTreeMap<String, Vec<u8>>);

/// One trip from `a` by `b` to `c`, on each day of 2026.
fn sample() -> Gtfs {
    let weekdays = "monday,tuesday,wednesday,thursday,friday,saturday,sunday";
    Gtfs(BTreeMap::new())
        .file(
            "agency.txt",
            "agency_id,agency_name,agency_url,agency_timezone",
        )
        .row("agency.txt", "x,Express,https://example.org/,Europe/Berlin")
        .file(
            "stops.txt",
            "stop_id,stop_name,stop_lat,stop_lon,location_type,parent_station",
        )
        .row(
            "stops.txt",
            "a,Alder,52.1,13.1,,\nb,Birch,52.2,13.2,,\nc,Cedar,52.3,13.3,,",
        )
        .file(
            "routes.txt",
            "route_id,agency_id,route_short_name,route_type\nr,x,R,3",
        )
        .file("trips.txt", "route_id,service_id,trip_id\nr,s,t")
        .file(
            "calendar.txt",
            &format!("service_id,{weekdays},start_date,end_date"),
        )
        .row("calendar.txt", "s,1,1,1,1,1,1,1,20260101,20261231")
        .times(["08:00:00", "08:10:00", "08:30:00"])
}

impl Gtfs {
    fn file(self, name: &str, lines: &str) -> Self {
        self.bytes(name, format!("{lines}\n"))
    }

    fn bytes(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.insert(name.to_owned(), bytes.into());
        self
    }

    fn row(mut self, name: &str, lines: &str) -> Self {
        writeln!(self.0.get_mut(name).unwrap(), "{lines}").unwrap();
        self
    }

    fn without(mut self, name: &str) -> Self {
        self.0.remove(name).unwrap();
        self
    }

    #[track_caller]
    fn replace(self, name: &str, old: &str, new: &str) -> Self {
        let text = String::from_utf8(self.0[name].clone()).unwrap();
        assert!(text.contains(old));
        self.bytes(name, text.replace(old, new))
    }

    /// Changes the name and text of every file.
    fn map(self, change: impl Fn(&str, &str) -> (String, String)) -> Self {
        let files = self.0.iter();
        let files = files.map(|(name, bytes)| change(name, str::from_utf8(bytes).unwrap()));
        Self(files.map(|(name, text)| (name, text.into())).collect())
    }

    /// Replaces the stop times by those of trip `t` at `a`, `b` and `c`.
    fn times(self, times: [&str; 3]) -> Self {
        self.file("stop_times.txt", STOP_TIMES).calls("t", times)
    }

    fn calls(self, trip: &str, times: [&str; 3]) -> Self {
        let calls = (1..).zip(["a", "b", "c"]).zip(times);
        calls.fold(self, |feed, ((sequence, stop), time)| {
            feed.row(
                "stop_times.txt",
                &format!("{trip},{time},{time},{stop},{sequence}"),
            )
        })
    }

    fn zip_with(&self, options: SimpleFileOptions) -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in &self.0 {
            zip.start_file(name, options).unwrap();
            zip.write_all(bytes).unwrap();
        }
        zip.finish().unwrap().into_inner()
    }

    fn zip(&self) -> Vec<u8> {
        self.zip_with(SimpleFileOptions::default())
    }

    #[track_caller]
    fn load(&self, options: &[&str]) -> Loaded {
        Loaded::of(&self.zip(), options)
    }

    #[track_caller]
    fn is_refused(&self, options: &[&str], message: &str) {
        assert_refused(&self.zip(), options, message);
    }
}

#[track_caller]
fn assert_refused(zip: &[u8], options: &[&str], message: &str) {
    let space = Space::new();
    let run = timetable::load(space.write("in.zip", zip), "in.zip", "feed", options);
    run.exits(1).says("feed f (in.zip)").says(message);
}

/// A feed that has loaded, and whose export gives the same departures and needs no repair.
struct Loaded {
    space: Space,
    report: Value,
}

impl Loaded {
    #[track_caller]
    fn of(zip: &[u8], options: &[&str]) -> Self {
        let space = Space::new();
        timetable::load(space.write("in.zip", zip), "in.zip", "feed", options).success();
        assert_round_trip(&space, "feed");
        assert_nothing_dangles(&space.path("feed-export/gtfs.zip"));
        // These are facts about the timetable, which an export cannot change.
        let lasting = "bad-position mixed-timezones on-demand tiny-headway no-service \
            overlapping-frequencies unknown-route-type station-as-stop bad-encoding";
        for problem in problems(&space.read_json("feed-again/report.json")) {
            let code = problem.split(' ').next().unwrap();
            assert!(
                lasting.split(' ').any(|it| it == code),
                "exported: {problem}"
            );
        }
        let report = space.read_json("feed/report.json");
        Self { space, report }
    }

    /// Asserts the problems, each as `code file count first_line`.
    #[track_caller]
    fn reports(self, expected: &[&str]) -> Self {
        assert_eq!(problems(&self.report), expected);
        self
    }

    /// Asserts the times of the departures from a stop on [`DAY`].
    #[track_caller]
    fn leaves(self, stop: &str, expected: &[&str]) -> Self {
        let times = self.departures(stop, DAY);
        let times: Vec<&str> = times.iter().map(|time| &time[11..19]).collect();
        assert_eq!(times, expected);
        self
    }

    /// Asserts the problems, and that the sample's trip runs as usual.
    #[track_caller]
    fn runs_as_usual(self, problems: &[&str]) -> Self {
        let loaded = self.reports(problems);
        loaded.leaves("a", &["08:00:00"]).leaves("b", &["08:10:00"])
    }

    #[track_caller]
    fn departures(&self, stop: &str, date: &str) -> Vec<String> {
        let schedule = timetable::open(&self.space, "feed");
        let departures = schedule.departures(stop, date.parse().unwrap()).unwrap();
        texts(&serde_json::to_value(departures).unwrap(), "time")
    }

    #[track_caller]
    fn exported(&self, file: &str) -> String {
        let mut files = timetable::unzip(&self.space.path("feed-export/gtfs.zip"));
        String::from_utf8(files.remove(file).unwrap_or_default()).unwrap()
    }
}

/// One field of each object in a list.
fn texts(list: &Value, key: &str) -> Vec<String> {
    let objects = list.as_array().unwrap().iter();
    objects
        .map(|it| it[key].as_str().unwrap().to_owned())
        .collect()
}

/// A project with the transit pack and these feeds.
fn project(feeds: &[(&str, &Gtfs)]) -> Space {
    let config = "include = ['mimport:transit']\n[inputs]\ntimetables = 'feeds/*.zip'\n";
    let space = Space::with_config(config);
    for (name, feed) in feeds {
        space.write(&format!("feeds/{name}.zip"), feed.zip());
    }
    space
}

fn query(space: &Space, stop: &str, date: &str) -> Run {
    space.run(&["query", "departures", stop, "--date", date, "--json"])
}
