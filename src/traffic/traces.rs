//! Probes sorted by vehicle and time, in one file per UTC day, and the traces that they make.
//!
//! A file `YYYY-MM-DD.traces` is a container with the sections `probes` and `max_gap`. Its bytes do not
//! depend on the order of the rows, on duplicates, or on the rows of other days.

use std::collections::BTreeMap;

use std::path::{Path, PathBuf};

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use super::Fix;
use super::probes::{self, Options, Tally, Unnamed, Vehicle};
use super::sorter::{Run, Sorted, Sorter};
use crate::formats::container::{Format, Reader, Section, Writer};
use crate::maps::geo::Point;

const FORMAT: Format = Format {
    kind: "traces",
    version: 1,
};
pub(super) const DAY: i64 = 86_400_000;

/// One probe. Of those of one vehicle at one time, the first in order is the most accurate.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
struct Record {
    vehicle: Vehicle,
    point: Point,
    millisecond: u32,
    day: u16,
    accuracy: u16,
}

impl Record {
    fn new(vehicle: Vehicle, fix: Fix) -> Self {
        Self {
            vehicle,
            point: fix.point,
            millisecond: (fix.time % DAY) as u32,
            day: (fix.time / DAY) as u16,
            accuracy: fix.accuracy as u16,
        }
    }

    fn fix(self) -> Fix {
        Fix {
            time: i64::from(self.day) * DAY + i64::from(self.millisecond),
            point: self.point,
            accuracy: self.accuracy.into(),
        }
    }

    #[inline]
    fn key(&self) -> u128 {
        u128::from(self.day) << 96 | u128::from(self.vehicle.0) << 32 | u128::from(self.millisecond)
    }
}

impl Ord for Record {
    #[inline]
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (self.key().cmp(&other.key())).then_with(|| rank(&self.fix()).cmp(&rank(&other.fix())))
    }
}

impl PartialOrd for Record {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// Orders the fixes of one vehicle. Of those with one time, the first is kept.
pub(super) fn rank(fix: &Fix) -> (i64, u16, i32, i32) {
    // Zero stands for unknown, and comes last.
    let accuracy = (fix.accuracy as u16).wrapping_sub(1);
    (fix.time, accuracy, fix.point.lat, fix.point.lon)
}

/// Whether a vehicle's next fix, at `later`, still belongs to the trace of the one at `earlier`.
pub(super) fn continues(earlier: i64, later: i64, max_gap: i64) -> bool {
    later - earlier <= max_gap && earlier / DAY == later / DAY
}

/// What `report.json` says.
#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub tally: Tally,
    pub duplicates: u64,
    /// The distinct probes of each day.
    pub days: BTreeMap<String, u64>,
}

/// Sorts the probes of `files` into `dir`. `progress` gets the share done.
pub fn build(
    files: &[PathBuf],
    options: &Options,
    dir: &Path,
    progress: &(dyn Fn(f64) + Sync),
) -> Result<Report> {
    let (mut sorter, mut tally) = (Sorter::new(dir), Tally::default());
    for (done, file) in files.iter().enumerate() {
        let convert = |vehicle: &str, fix| Record::new(Vehicle::named(vehicle), fix);
        let take = |records: Vec<Record>| records.into_iter().try_for_each(|it| sorter.push(it));
        tally.add(&probes::read(
            file,
            options,
            Unnamed::Refuse,
            convert,
            take,
        )?);
        progress(0.8 * (done + 1) as f64 / files.len() as f64);
    }
    let write = |(day, records): (u16, Sorted<Record>)| {
        let start = Timestamp::from_millisecond(i64::from(day) * DAY)?;
        let name = start.strftime("%F").to_string();
        let mut writer = Writer::create(&dir.join(format!("{name}.traces")), FORMAT)?;
        let mut count = 0;
        writer.value("max_gap", &options.max_gap())?;
        writer.collect("probes", distinct(records).inspect(|_| count += 1))?;
        writer.finish()?;
        anyhow::Ok((name, count))
    };
    let days = sorter.sorted().split_by(|record| record.day);
    let days: BTreeMap<String, u64> = days.into_par_iter().map(write).collect::<Result<_>>()?;
    let duplicates = tally.probes - days.values().sum::<u64>();
    let report = Report {
        tally,
        duplicates,
        days,
    };
    crate::formats::report::write(dir, &report)?;
    Ok(report)
}

fn distinct(records: Sorted<Record>) -> impl Iterator<Item = Record> {
    let mut last = None;
    records
        .merged()
        .filter(move |it| last.replace(it.key()) != Some(it.key()))
}

/// Two or more fixes of one vehicle on one UTC day, in strictly rising time and without a long gap.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    pub vehicle: Vehicle,
    pub fixes: Vec<Fix>,
}

/// The files of one day, which may be far larger than memory.
pub struct Day {
    files: Vec<Section<Record>>,
    max_gap: i64,
}

impl Day {
    /// Where the files were made with different gaps, the longest counts.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let mut day = Self {
            files: Vec::new(),
            max_gap: 0,
        };
        for path in paths {
            let reader = Reader::open(path, FORMAT)?;
            day.max_gap = day.max_gap.max(reader.value("max_gap")?);
            day.files.push(reader.section("probes")?);
        }
        Ok(day)
    }

    /// How many probes the files hold.
    pub fn probes(&self) -> u64 {
        self.files.iter().map(|file| file.len() as u64).sum()
    }

    /// By vehicle, and then by time.
    pub fn traces(&self) -> impl Iterator<Item = Trace> + Send + '_ {
        let records = distinct(Sorted(self.files.iter().map(Run::of).collect()));
        // Only a damaged file has others.
        let is_valid = |it: &Record| {
            let is_on_earth = Point::from_units(it.point.lat.into(), it.point.lon.into()).is_some();
            is_on_earth && i64::from(it.millisecond) < DAY
        };
        let mut records = records.filter(is_valid).peekable();
        let pieces = std::iter::from_fn(move || {
            let first = records.next()?;
            let (vehicle, mut fixes) = (first.vehicle, vec![first.fix()]);
            while let Some(next) = records.next_if(|next| {
                let (earlier, later) = (fixes[fixes.len() - 1].time, next.fix().time);
                next.vehicle == vehicle
                    && earlier < later
                    && continues(earlier, later, self.max_gap)
            }) {
                fixes.push(next.fix());
            }
            Some(Trace { vehicle, fixes })
        });
        pieces.filter(|trace| trace.fixes.len() > 1)
    }
}

/// A trace with its vehicle's id.
pub type Named = (String, Vec<Fix>);

/// All traces of a file, in memory, by id and then by time. They are cut at gaps but not at midnight.
/// A file that names no vehicle gives its own name.
pub fn read_named(path: &Path, options: &Options) -> Result<(Vec<Named>, Tally)> {
    let mut vehicles: BTreeMap<String, Vec<Fix>> = BTreeMap::new();
    let convert = |vehicle: &str, fix| (vehicle.to_owned(), fix);
    let tally = probes::read(path, options, Unnamed::NameAfterFile, convert, |probes| {
        for (vehicle, fix) in probes {
            vehicles.entry(vehicle).or_default().push(fix);
        }
        Ok(())
    })?;
    let mut traces = Vec::new();
    for (vehicle, mut fixes) in vehicles {
        fixes.sort_by_key(rank);
        fixes.dedup_by_key(|fix| fix.time);
        let pieces = fixes.chunk_by(|a, b| b.time - a.time <= options.max_gap());
        let pieces = pieces.filter(|piece| piece.len() > 1);
        traces.extend(pieces.map(|piece| (vehicle.clone(), piece.to_vec())));
    }
    Ok((traces, tally))
}
