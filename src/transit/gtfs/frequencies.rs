//! frequencies.txt. The rows stay as they are: only a query expands them.

use anyhow::{Result, ensure};

use super::problems::*;
use super::sheet::{Layout, Line};
use super::trips::{TRIPS, Trips};
use super::{Loader, values};
use crate::transit::model::Frequency;

pub const FREQUENCIES: Layout<5> = Layout {
    file: "frequencies.txt",
    is_required: false,
    columns: [
        "trip_id",
        "start_time",
        "end_time",
        "headway_secs",
        "exact_times",
    ],
    required_columns: 4,
};

/// The most runs that all rows may stand for. The largest cities have a tenth of it.
const MAX_RUNS: usize = 10_000_000;
const TINY_SECONDS: u32 = 30;

pub fn frequency([_, start, end, headway, exact]: [&str; 5], line: &mut Line) -> Option<Frequency> {
    let (first, last) = (line.time(start), line.time(end));
    let (start, end) = line.need(first.zip(last).filter(|(a, b)| a < b), BAD_FREQUENCY, end)?;
    let seconds = values::number(headway).filter(|seconds| *seconds > 0);
    Some(Frequency {
        start,
        end,
        headway: line.need(seconds, BAD_FREQUENCY, headway)?,
        is_exact: line.code(exact, 1).unwrap_or_default().into(),
    })
}

impl Loader<'_> {
    pub(super) fn read_frequencies(&mut self, trips: &mut Trips) -> Result<()> {
        let (file, problems) = (FREQUENCIES.file, &mut self.report.problems);
        let mut rows = Vec::new();
        self.files.each_row(&FREQUENCIES, problems, |cells, line| {
            if let Some(trip) = trips.find(cells[0], line) {
                trips.frequencies.entry(trip).or_default();
                rows.extend(frequency(cells, line).map(|it| (trip, it, line.number)));
            }
            Ok(())
        })?;
        let runs: usize = rows.iter().map(|(_, it, _)| it.starts().len()).sum();
        if let Some((headway, line)) = rows.iter().map(|(_, it, line)| (it.headway, line)).min() {
            ensure!(
                runs <= MAX_RUNS,
                "{file} expands to {runs} trips (limit {MAX_RUNS}); smallest headway {headway} s, line {line}"
            );
        }
        rows.sort_by_key(|(trip, frequency, _)| (*trip, frequency.start));
        for (trip, frequency, line) in rows {
            let id = trips.ids.view().text(trip);
            let earlier = trips.frequencies.entry(trip).or_default();
            match earlier.last() {
                Some(last) if last.start == frequency.start => {
                    problems.add(DUPLICATE, file, line, id);
                    continue;
                }
                Some(last) if last.end > frequency.start => problems.add(OVERLAP, file, line, id),
                _ => {}
            }
            if frequency.headway < TINY_SECONDS {
                problems.add(TINY_HEADWAY, file, line, &frequency.headway.to_string());
            }
            earlier.push(frequency);
        }
        for (&trip, _) in trips.frequencies.iter().filter(|(_, it)| it.is_empty()) {
            if let Some((_, line)) = trips.rows[trip as usize].take() {
                let id = trips.ids.view().text(trip);
                problems.add(NO_FREQUENCY, TRIPS.file, line.into(), id);
            }
        }
        Ok(())
    }
}
