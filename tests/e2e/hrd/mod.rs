//! Loading HAFAS raw data. Every set that loads here is also exported and loaded again.

mod clocks;
mod damage;
mod files;
mod properties;
mod stops;
mod trips;

use std::collections::BTreeMap;

use mimport::transit::model::{Feed, Maybe, Transfer};
use serde_json::Value;

use crate::support::Space;
use crate::timetable::{self, assert_nothing_dangles, assert_round_trip};

const A: &str = "8500001";
const B: &str = "8500002";
const C: &str = "8500003";
/// The Monday on which the sample's period begins.
const MONDAY: &str = "2026-03-23";

/// The files of a small set, to be changed by each test.
#[derive(Clone, Debug)]
struct Set(BTreeMap<String, Vec<u8>>);

/// Version 5.20.39, from March to November 2026. One train runs daily from Aach by Büren to Celle.
/// Bit field 1 is the first Monday and Tuesday, and 2 the first Tuesday and Wednesday.
fn sample() -> Set {
    let bit_fields = [1, 2].map(|it| bit_field(it, &[it - 1, it]));
    Set(BTreeMap::new())
        .file("ECKDATEN", "23.03.2026\n01.11.2026")
        .file(
            "BAHNHOF",
            "8500001     Aach$<1>\n8500002     BU$<3>$Büren$<1>",
        )
        .line("BAHNHOF", "8500003     Celle\n8500004     Dorf$Village")
        .file(
            "BFKOORD_GEO",
            "8500001   8.100000  47.100000\n8500002   8.200000  47.200000",
        )
        .line(
            "BFKOORD_GEO",
            "8500003   8.300000  47.300000\n8500004   8.400000  47.400000",
        )
        .file("BITFELD", &bit_fields.join("\n"))
        .file("ZEITVS", "0000000 +0100 +0200 29032026 0200 25102026 0300")
        .file("ZUGART", "IR   2 A 0 IR       0\nB    6 A 0 Bus      0 B")
        .file("FPLAN", &trip(1, &[], "1 - 0800, 2 0810 0811, 3 0830 -"))
}

/// A line of BITFELD for the sample's 224 days.
fn bit_field(number: usize, days: &[usize]) -> String {
    let is_set = |bit: usize| !(2..226).contains(&bit) || days.contains(&(bit - 2));
    let digit = |at: usize| (0..4).fold(0, |digit, bit| digit * 2 + u8::from(is_set(at * 4 + bit)));
    let digits: String = (0..57).map(|at| format!("{:X}", digit(at))).collect();
    format!("{number:06} {digits}000")
}

/// A trip of FPLAN. Unless `notes` say otherwise it is a daily IR. Each of `stops` is the end of a
/// stop number, an arrival and a departure, and perhaps a new trip number and administration.
fn trip(number: u32, notes: &[&str], stops: &str) -> String {
    let mut lines = Vec::new();
    for usual in [&format!("*Z {number:05} 000011"), "*G IR", "*A VE"] {
        let kind = &usual[..if usual == "*A VE" { 5 } else { 2 }];
        lines.extend((!notes.iter().any(|it| it.starts_with(kind))).then(|| usual.to_owned()));
    }
    lines.extend(notes.iter().map(|note| note.to_string()));
    lines.sort_by_key(|line| !line.starts_with("*Z"));
    for stop in stops.split(", ") {
        let cells: Vec<&str> = stop.split(' ').collect();
        let [arrival, departure] = [cells[1], cells[2]].map(|time| match time.strip_prefix('-') {
            Some("") => String::new(),
            Some(digits) => format!("-{digits:0>5}"),
            None => format!("{time:0>5}"),
        });
        let stop = [&"8500000"[..7 - cells[0].len()], cells[0]].concat();
        let rest = cells[3..].join(" ");
        lines.push(format!(
            "{stop} {:21}{arrival:>6} {departure:>6} {rest}",
            "Zürich Süd"
        ));
    }
    let padded = lines.iter().map(|line| format!("{line:58}%"));
    padded.collect::<Vec<_>>().join("\n")
}

fn latin1(text: &str) -> Vec<u8> {
    encoding_rs::WINDOWS_1252.encode(text).0.into_owned()
}

impl Set {
    fn file(mut self, name: &str, lines: &str) -> Self {
        self.0.remove(name);
        self.line(name, lines)
    }

    fn line(mut self, name: &str, lines: &str) -> Self {
        let file = self.0.entry(name.to_owned()).or_default();
        file.extend(latin1(&format!("{lines}\n")));
        self
    }

    fn trip(self, notes: &[&str], stops: &str) -> Self {
        self.file("FPLAN", &trip(1, notes, stops))
    }

    fn without(mut self, name: &str) -> Self {
        self.0.remove(name).unwrap();
        self
    }

    /// Changes the name and the bytes of every file.
    fn map(self, change: impl Fn(&str, &str) -> (String, Vec<u8>)) -> Self {
        let files = self.0.iter();
        let changed =
            files.map(|(name, bytes)| change(name, &encoding_rs::mem::decode_latin1(bytes)));
        Self(changed.collect())
    }

    fn write(&self) -> Space {
        let space = Space::new();
        for (name, bytes) in &self.0 {
            space.write(&format!("in/{name}"), bytes);
        }
        space
    }

    #[track_caller]
    fn load(&self, options: &[&str]) -> Loaded {
        Loaded::of(self.write(), "in", options)
    }

    #[track_caller]
    fn is_refused(&self, options: &[&str], message: &str) {
        let run = timetable::load(&self.write(), "in", "feed", options);
        run.exits(1).says("feed f (in)").says(message);
    }
}

struct Loaded {
    space: Space,
    report: Value,
}

impl Loaded {
    #[track_caller]
    fn of(space: Space, source: &str, options: &[&str]) -> Self {
        timetable::load(&space, source, "feed", options).success();
        assert_round_trip(&space, "feed");
        assert_nothing_dangles(&space.path("feed-export/gtfs.zip"));
        let again = timetable::problems(&space.read_json("feed-again/report.json"));
        let lasting = ["bad-position", "bad-encoding", "no-service"];
        let is_lasting = |it: &String| lasting.iter().any(|code| it.starts_with(code));
        assert!(again.iter().all(is_lasting), "exported: {again:?}");
        let report = space.read_json("feed/report.json");
        Self { space, report }
    }

    /// Asserts the problems, each as `code file count first_line`.
    #[track_caller]
    fn reports(self, expected: &[&str]) -> Self {
        assert_eq!(timetable::problems(&self.report), expected);
        self
    }

    /// Asserts the departures from a stop, as [`timetable::board`] writes them.
    #[track_caller]
    fn leaves(self, stop: &str, date: &str, expected: &[&str]) -> Self {
        assert_eq!(
            timetable::board(&self.space, stop, date),
            expected,
            "{stop} on {date}"
        );
        self
    }

    #[track_caller]
    fn runs_as_usual(self) -> Self {
        self.leaves("Büren", MONDAY, &["08:11+01 IR Celle"])
    }

    fn with_feed<T>(&self, read: impl FnOnce(&Feed) -> T) -> T {
        read(&timetable::open(&self.space, "feed").feed(0).unwrap())
    }

    /// Each transfer as `type from to seconds`. An end is its trip, or else its stop.
    fn transfers(&self) -> Vec<String> {
        self.with_feed(|feed| {
            let id = |trip: Maybe, stop: Maybe| match trip.get() {
                Some(trip) => feed.text(feed.trip(trip).id),
                None => feed.text(feed.stop(stop.get().unwrap()).id),
            };
            let describe = |Transfer {
                                from,
                                to,
                                kind,
                                seconds,
                            }: &Transfer| {
                let (from, to) = (id(from.trip, from.stop), id(to.trip, to.stop));
                format!("{kind} {from} {to} {}", seconds.get().unwrap_or(0))
            };
            feed.transfers.iter().map(describe).collect()
        })
    }

    /// The rows of an exported file, with only these columns.
    fn exported(&self, file: &str, columns: &str) -> Vec<String> {
        let files = timetable::unzip(&self.space.path("feed-export/gtfs.zip"));
        let mut reader = csv::Reader::from_reader(&files[file][..]);
        let rows = reader.deserialize().map(|row| {
            let row: BTreeMap<String, String> = row.unwrap();
            let cells = columns
                .split(',')
                .map(|it| row.get(it).map_or("", String::as_str));
            cells.collect::<Vec<_>>().join(",")
        });
        rows.collect()
    }
}
