//! Random trips, against a reading that goes through them day by day.

use jiff::ToSpan;
use jiff::civil::{Date, date};
use jiff::tz::TimeZone;
use mimport::transit::model::time_zone;
use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::support::seeded;

/// Stop numbers, whose zones ZEITVS spells out below.
const STOPS: [(&str, &str); 4] = [
    (A, "Europe/Zurich"),
    (B, "Europe/Zurich"),
    ("7000001", "Europe/London"),
    ("2100001", "Europe/Minsk"),
];
/// The days of the period that bit fields may hold: its ends, and those around both changes.
const DAYS: [usize; 10] = [0, 4, 5, 6, 7, 214, 215, 216, 217, 223];

/// A stop, the minutes to it and at it, and the bit fields of the way on and of track 7.
type Halt = (usize, i32, i32, usize, usize);

#[derive(Clone, Debug)]
struct Written {
    start: i32,
    repetitions: i32,
    interval: i32,
    halts: Vec<Halt>,
}

fn written() -> impl Strategy<Value = Written> {
    let stop = prop_oneof![4 => 0..2usize, 1 => 2..4usize];
    let halts = vec((stop, 0..400, 0..40, 0..4usize, 0..4usize), 2..6);
    (0..1700, 0..3, 1..200, halts).prop_map(|(start, repetitions, interval, halts)| Written {
        start,
        repetitions,
        interval,
        halts,
    })
}

impl Written {
    fn times(&self) -> Vec<[i32; 2]> {
        let mut now = self.start - self.halts[0].1;
        let times = self.halts.iter().map(|(_, way, wait, ..)| {
            now += way + wait;
            [now - wait, now]
        });
        times.collect()
    }

    fn add_to(&self, number: usize, mut set: Set) -> Set {
        let (repetitions, interval) = (self.repetitions, self.interval);
        let mut notes = vec![format!(
            "*Z {number:05} 000011       {repetitions:03} {interval:03}"
        )];
        let mut stops = Vec::new();
        for (at, ((stop, _, _, days, track), times)) in
            self.halts.iter().zip(self.times()).enumerate()
        {
            let (stop, is_last) = (STOPS[*stop].0, at + 1 == self.halts.len());
            let [arrival, departure] =
                times.map(|time| format!("{:02}{:02}", time / 60, time % 60));
            let (arrival, departure) = (
                if at == 0 { "-" } else { &arrival },
                if is_last { "-" } else { &departure },
            );
            stops.push(format!("{stop} {arrival} {departure}"));
            if !is_last {
                notes.push(format!("*A VE #{at:<6} #{:<6} {:06}", at + 1, days + 1));
                set = set.line(
                    "GLEIS",
                    &format!("{stop} {number:05} 000011 7             {:06}", track + 1),
                );
            }
        }
        let notes = Vec::from_iter(notes.iter().map(String::as_str));
        set.line("FPLAN", &trip(0, &notes, &stops.join(", ")))
    }

    /// Its departures on one traffic day, each as stop, Unix time and track.
    fn departures(&self, day: usize, bit_fields: &[Vec<usize>]) -> Vec<(usize, i64, bool)> {
        let (mut found, times) = (Vec::new(), self.times());
        let runs = |section: usize| {
            section < self.halts.len() - 1 && bit_fields[self.halts[section].3].contains(&day)
        };
        for delay in (0..=self.repetitions).map(|it| it * self.interval) {
            let mut now = i64::MIN;
            for (at, (stop, ..)) in self.halts.iter().enumerate() {
                let (zone, [arrival, departure]) = (time_zone(STOPS[*stop].1).unwrap(), times[at]);
                let arrives = runs(at.wrapping_sub(1));
                now = if arrives {
                    instant(&zone, day, arrival + delay, now)
                } else {
                    i64::MIN
                };
                if runs(at) {
                    now = instant(&zone, day, departure + delay, now);
                    let calendar_day = day + (departure + delay) as usize / 1440;
                    let mut rules = self.halts[..self.halts.len() - 1]
                        .iter()
                        .filter(|it| it.0 == *stop);
                    found.push((
                        *stop,
                        now,
                        rules.any(|it| bit_fields[it.4].contains(&calendar_day)),
                    ));
                }
            }
        }
        found
    }
}

fn date_of(day: i64) -> Date {
    date(2026, 3, 23) + day.days()
}

fn instant(zone: &TimeZone, day: usize, minutes: i32, not_before: i64) -> i64 {
    let wall = date_of(day as i64).at(0, 0, 0, 0) + minutes.minutes();
    let instants = zone.to_ambiguous_timestamp(wall);
    let [first, last] = [instants.compatible(), instants.later()].map(|it| it.unwrap().as_second());
    if first >= not_before {
        first
    } else {
        last.max(not_before)
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn departures_are_those_of_a_reading_day_by_day(
        trips in vec(written(), 1..12),
        bit_fields in vec(prop::sample::subsequence(DAYS.to_vec(), 0..=10), 4),
    ) {
        let lines = bit_fields.iter().zip(1..).map(|(days, number)| bit_field(number, days));
        let mut set = sample()
            .without("FPLAN")
            .file("BITFELD", &Vec::from_iter(lines).join("\n"))
            .line("BAHNHOF", "7000001     London\n2100001     Brest")
            .line("ZEITVS", "2100000 +0300\n8000000 0000000")
            .line("ZEITVS", "7000000 +0000 +0100 29032026 0100 25102026 0200");
        let mut expected = Vec::new();
        for (number, written) in trips.iter().enumerate() {
            set = written.add_to(number, set);
            expected.extend(DAYS.iter().flat_map(|day| written.departures(*day, &bit_fields)));
        }
        let mut found = Vec::new();
        let schedule = timetable::open(&set.load(&[]).space, "feed");
        for (stop, (id, _)) in STOPS.iter().enumerate() {
            for day in (-1..13).chain(212..229) {
                let departures = schedule.departures(id, date_of(day)).unwrap();
                found.extend(departures.iter().map(|it| (stop, it.time.timestamp().as_second(), it.platform == "7")));
            }
        }
        expected.sort();
        found.sort();
        prop_assert_eq!(found, expected);
    }
}
