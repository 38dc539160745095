//! From wall-clock times at each stop to times of a service day in the agencies' zone.

use smallvec::SmallVec;

use super::clock::{Clock, Shown};
use super::day_set::{ByDay, DaySet};
use super::journey::Halt;
use super::line::MINUTES_PER_DAY;
use super::problems::{DECREASING_TIME, SKIPPED_HOUR};
use super::zones::Zones;
use crate::transit::model::Times;
use crate::transit::report::Problem;

const NOON: i32 = MINUTES_PER_DAY / 2;

/// The times of a run on some of its traffic days.
#[derive(PartialEq)]
pub struct Timing {
    pub times: Vec<Times>,
    /// By how many days the service day precedes the traffic day, as times cannot be negative.
    pub days_earlier: i32,
}

/// One vehicle's way along `halts`, `delay` minutes after the times that are written.
pub struct Run<'a> {
    pub halts: &'a [Halt],
    pub delay: i32,
    pub zones: &'a Zones,
}

impl Run<'_> {
    /// Groups traffic days by their timing. `report` gets problems with their line.
    pub fn timings(&self, days: &DaySet, mut report: impl FnMut(Problem, u64)) -> ByDay<Timing> {
        let mut clocks: SmallVec<[usize; 4]> = smallvec::smallvec![0];
        let (mut earliest, mut latest, mut is_in_order) = (i32::MAX, 0, true);
        for (halt, times) in self.wall_times() {
            let clock = self.clock_index(halt);
            if !clocks.contains(&clock) {
                clocks.push(clock);
            }
            for time in times {
                is_in_order &= latest <= time;
                (earliest, latest) = (earliest.min(time), latest.max(time));
            }
        }
        // The days on which a clock changes during the run, or between it and noon. Those between
        // two such spans are all alike. A span may be empty, and still parts them.
        let changes = clocks
            .iter()
            .flat_map(|clock| &self.zones.clocks[*clock].changes);
        let spans = changes.map(|change| {
            let window = change.window();
            let first = (window.start - latest.max(NOON) - 1).div_euclid(MINUTES_PER_DAY) + 1;
            first..(window.end - earliest.min(NOON) - 1).div_euclid(MINUTES_PER_DAY) + 1
        });
        let is_plain = clocks.len() == 1 && is_in_order;
        if is_plain && !spans.clone().flatten().any(|day| days.contains(day)) {
            return ByDay(smallvec::smallvec![(self.as_written(), days.clone())]);
        }
        ByDay::group(days, |day, alike| {
            let ends = spans.clone().filter(|span| day < span.end);
            if let Some(end) = ends.map(|span| span.start.max(day + 1)).min() {
                *alike = alike.and(&DaySet::between(day, end));
            }
            self.on_day(day, &mut report)
        })
    }

    /// The arrival and departure at each stop. A run that covers only a part of its trip neither
    /// arrives at its first stop nor leaves its last.
    fn wall_times(&self) -> impl Iterator<Item = (&Halt, [i32; 2])> {
        self.halts.iter().enumerate().map(|(position, halt)| {
            let times = match position {
                0 => [halt.departure; 2],
                _ if position + 1 == self.halts.len() => [halt.arrival; 2],
                _ => [halt.arrival, halt.departure],
            };
            (halt, times.map(|time| time + self.delay))
        })
    }

    fn clock_index(&self, halt: &Halt) -> usize {
        halt.stop
            .map_or(0, |stop| self.zones.of_stop[stop as usize] as usize)
    }

    fn as_written(&self) -> Timing {
        let times = self.wall_times().map(|(_, [arrival, departure])| Times {
            arrival: arrival * 60,
            departure: departure * 60,
        });
        Timing {
            times: times.collect(),
            days_earlier: 0,
        }
    }

    fn on_day(&self, day: i32, report: &mut impl FnMut(Problem, u64)) -> Timing {
        let mut before = i32::MIN;
        let mut is_after_gap = false;
        let mut to_utc = |clock: &Clock, time: i32, line: u64| {
            let utc = match clock.shows(day * MINUTES_PER_DAY + time) {
                Shown::Once(utc) => utc,
                Shown::Twice(first, second) => {
                    if first >= before {
                        first
                    } else {
                        second
                    }
                }
                Shown::Never(utc) => {
                    report(SKIPPED_HOUR, line);
                    is_after_gap = true;
                    utc
                }
            };
            if utc < before && !is_after_gap {
                report(DECREASING_TIME, line);
            }
            before = before.max(utc);
            before
        };
        let times = self.wall_times().map(|(halt, [arrival, departure])| {
            let clock = &self.zones.clocks[self.clock_index(halt)];
            Times {
                arrival: to_utc(clock, arrival, halt.line),
                departure: to_utc(clock, departure, halt.line),
            }
        });
        let mut times: Vec<Times> = times.collect();
        let (home, mut days_earlier) = (&self.zones.clocks[0], 0);
        while times[0].arrival < home.origin(day - days_earlier) {
            days_earlier += 1;
        }
        let origin = home.origin(day - days_earlier);
        for times in &mut times {
            times.arrival = (times.arrival - origin) * 60;
            times.departure = (times.departure - origin) * 60;
        }
        Timing {
            times,
            days_earlier,
        }
    }
}
