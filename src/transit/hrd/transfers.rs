//! Footpaths (METABHF) and the time that changing takes at a stop (UMSTEIGB, `minct.csv`).

use std::collections::BTreeMap;

use anyhow::Result;
use compact_str::CompactString;
use foldhash::HashMap;

use super::files::{Files, Kind};
use super::line::{Cell, number};
use super::links::TAKES_TIME;
use super::problems::*;
use super::stops::Stops;
use crate::formats::table::Table;
use crate::transit::model::{Builder, Maybe, Transfer, TransferEnd};
use crate::transit::report::{Problem, Problems};

const PATHS: [Kind; 2] = [
    Kind::ragged(&["metabhf", "metabf"]),
    Kind::ragged(&["metabhf_zusatz"]),
];
const CHANGE_TIMES: Kind = Kind::ragged(&["umsteigb"]);
const CODED_TIMES: Kind = Kind::ragged(&["minct"]);
const TEXTS: Kind = Kind::ragged(&["infotext"]);
const PARTICULAR_TIMES: [Kind; 2] = [Kind::ragged(&["umsteigv"]), Kind::ragged(&["umsteigl"])];
/// The line of UMSTEIGB that holds for all stops without their own.
const ALL_STOPS: u32 = 9_999_999;

/// Seconds from one stop to another, or to itself.
#[derive(Default)]
struct Durations(BTreeMap<(u32, u32), u32>);

impl Durations {
    fn add(&mut self, from: u32, to: u32, seconds: u32) -> Result<(), Problem> {
        let first = *self.0.entry((from, to)).or_insert(seconds);
        if first == seconds {
            Ok(())
        } else {
            Err(DUPLICATE)
        }
    }
}

pub fn read(
    files: Files,
    stops: &Stops,
    feed: &mut Builder,
    problems: &mut Problems,
) -> Result<()> {
    let (mut durations, mut usual) = (Durations::default(), None);
    read_coded_times(files, stops, &mut durations, problems)?;
    files.each_record(&CHANGE_TIMES, problems, |line| {
        let seconds = line.full_number(Cell(11, 2)).ok_or(BAD_LINE)? * 60;
        if line.stop() == Some(ALL_STOPS) {
            usual = Some(seconds);
            return Ok(());
        }
        let stop = stops.in_cell(line, Cell(0, 7))?;
        durations.add(stop, stop, seconds)
    })?;
    for kind in &PATHS {
        files.each_record(kind, problems, |line| {
            // Groups of stops serve searches, and imply no walk.
            if line.stop().is_some() && line.get(Cell(7, 1)) == ":" {
                return Ok(());
            }
            let is_whole = !line.get(Cell(18, 1)).is_empty();
            let minutes = number(line.get(Cell(16, 3))).filter(|_| is_whole);
            let seconds =
                minutes.ok_or(BAD_LINE)? * 60 + number(line.get(Cell(20, 2))).unwrap_or(0);
            durations.add(
                stops.in_cell(line, Cell(0, 7))?,
                stops.in_cell(line, Cell(8, 7))?,
                seconds,
            )
        })?;
    }
    if let Some(seconds) = usual {
        for stop in 0..stops.numbers.len() as u32 {
            durations.0.entry((stop, stop)).or_insert(seconds);
        }
    }
    for file in PARTICULAR_TIMES.iter().filter_map(|kind| files.find(kind)) {
        if file.size > 0 {
            problems.add(NOT_READ, &file.name, 0, "");
        }
    }
    let end = |stop| TransferEnd {
        stop: Maybe::some(stop),
        ..TransferEnd::default()
    };
    let transfers = durations
        .0
        .into_iter()
        .map(|((from, to), seconds)| Transfer {
            from: end(from),
            to: end(to),
            kind: TAKES_TIME,
            seconds: Maybe::some(seconds),
        });
    feed.transfers.extend(transfers);
    Ok(())
}

/// `minct.csv` names stops by their railway codes, which INFOTEXT lists as
/// `date:kind:name:stop:code:...`.
fn read_coded_times(
    files: Files,
    stops: &Stops,
    durations: &mut Durations,
    problems: &mut Problems,
) -> Result<()> {
    let Some(file) = files.find(&CODED_TIMES).filter(|file| file.size > 0) else {
        return Ok(());
    };
    let mut codes: HashMap<CompactString, u32> = HashMap::default();
    files.each_record(&TEXTS, problems, |line| {
        let mut fields = line.whole.split(':').skip(3);
        let stop = fields.next().and_then(|it| stops.find(number(it)?));
        if let (Some(stop), Some(code)) = (stop, fields.next()) {
            codes.entry(code.trim().into()).or_insert(stop);
        }
        Ok(())
    })?;
    codes.remove("");
    let mut opened = files.archive.open_file(file)?;
    let mut table = Table::new(opened.reader()?, &file.name, files.encoding, &[])?;
    while let Some(row) = table.next_row()? {
        let mut cells = row.cells();
        let [from, to, minutes] = [(); 3].map(|()| cells.next().unwrap_or(""));
        let stop = |code: &str| codes.get(code).copied().ok_or(UNKNOWN_STOP);
        let mut add = || {
            let minutes = number(minutes).filter(|it| *it < 1000).ok_or(BAD_LINE)?;
            let to = if to.is_empty() { from } else { to };
            durations.add(stop(from)?, stop(to)?, minutes * 60)
        };
        add().unwrap_or_else(|problem| problems.add(problem, &file.name, row.line(), from));
    }
    Ok(())
}
