//! Puts one trip's rows in order, and gives each a time that does not decrease.

use super::problems::*;
use super::stop_times::STOP_TIMES;
use crate::transit::model::{Call, MAX_SECONDS, SECONDS_PER_DAY, Times};
use crate::transit::report::Problems;

/// Both times of a row that has neither.
pub const NO_TIME: i32 = i32::MIN;

/// The rows of one trip, by column.
#[derive(Default)]
pub struct TripRows {
    pub calls: Vec<Call>,
    pub times: Vec<Times>,
    pub lines: Vec<u32>,
}

fn is_timed(times: &Times) -> bool {
    times.arrival != NO_TIME
}

impl TripRows {
    pub fn clear(&mut self) {
        self.calls.clear();
        self.times.clear();
        self.lines.clear();
    }

    fn keep(&mut self, rows: &[usize]) {
        self.calls = rows.iter().map(|row| self.calls[*row]).collect();
        self.times = rows.iter().map(|row| self.times[*row]).collect();
        self.lines = rows.iter().map(|row| self.lines[*row]).collect();
    }

    /// Sorts by `stop_sequence`.
    pub fn sort(&mut self, trip: &str, problems: &mut Problems) {
        if self.calls.is_sorted_by(|a, b| a.sequence < b.sequence) {
            return;
        }
        let mut order: Vec<usize> = (0..self.calls.len()).collect();
        order.sort_by_key(|row| self.calls[*row].sequence);
        self.keep(&order);
        for ([a, b], line) in self.calls.array_windows().zip(&self.lines[1..]) {
            if a.sequence == b.sequence {
                problems.add(DUPLICATE_SEQUENCE, STOP_TIMES.file, (*line).into(), trip);
            }
        }
    }

    /// Keeps the rows from the first timed one to the last, if those are two.
    pub fn keep_timed_part(&mut self) {
        let times = || self.times.iter();
        match (times().position(is_timed), times().rposition(is_timed)) {
            (Some(first), Some(last)) if first < last => self.keep(&Vec::from_iter(first..=last)),
            _ => self.clear(),
        }
    }

    /// False if the trip has to be dropped.
    pub fn repair(&mut self, trip: &str, problems: &mut Problems) -> bool {
        let mut report = |problem, line: u32| {
            problems.add(problem, STOP_TIMES.file, line.into(), trip);
        };
        let rows = || self.times.iter().zip(&self.lines);
        let mut ends = rows().next().into_iter().chain(rows().next_back());
        if let Some((_, line)) = ends.find(|(times, _)| !is_timed(times)) {
            report(UNTIMED_END, *line);
            return false;
        }
        let (mut previous, mut added, mut last_timed) = (0, 0, 0);
        for row in 0..self.times.len() {
            let (times, line) = (&mut self.times[row], self.lines[row]);
            if !is_timed(times) {
                continue;
            }
            let mut has_fallen = false;
            for time in [&mut times.arrival, &mut times.departure] {
                if *time < previous {
                    *time += added;
                    if previous - *time > SECONDS_PER_DAY / 2 {
                        report(MIDNIGHT_WRAP, line);
                        added += SECONDS_PER_DAY;
                        *time += SECONDS_PER_DAY;
                    }
                    has_fallen |= *time < previous;
                    *time = previous.max(*time);
                    if *time >= MAX_SECONDS {
                        report(TOO_LONG, line);
                        return false;
                    }
                }
                previous = *time;
            }
            if has_fallen {
                report(DECREASING_TIME, line);
            }
            if row > last_timed + 1 {
                let gap = last_timed..=row;
                interpolate(&mut self.calls[gap.clone()], &mut self.times[gap]);
            }
            last_timed = row;
        }
        true
    }
}

/// Fills the times between the first and the last: by distance if all rows have one and it
/// increases, else evenly.
fn interpolate(calls: &mut [Call], times: &mut [Times]) {
    let last = calls.len() - 1;
    let distance = |call: &Call| call.distance.get().map_or(f64::NAN, f64::from);
    let (from, to) = (distance(&calls[0]), distance(&calls[last]));
    let by_distance = from < to && calls.is_sorted_by(|a, b| distance(a) <= distance(b));
    let (start, duration) = (times[0].departure, times[last].arrival - times[0].departure);
    for row in 1..last {
        let (done, whole) = match by_distance {
            true => (distance(&calls[row]) - from, to - from),
            false => (row as f64, last as f64),
        };
        let time = start + (f64::from(duration) * done / whole).round() as i32;
        (times[row].arrival, times[row].departure) = (time, time);
        calls[row].is_estimated = 1;
    }
}
