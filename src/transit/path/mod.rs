//! The course of every trip over roads, rails or water. `docs/paths.md` explains the method.
//!
//! [`build`] matches the distinct stop sequences of a schedule to a map, and [`Paths`] reads the
//! result.

mod courses;
mod file;
mod habits;
mod names;
mod networks;
mod report;
mod stops;
mod survey;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use indexmap::IndexSet;
use rayon::prelude::*;

use super::model::Mode;
use super::schedule::{Sequence, SequenceFile, Sequences};
use crate::maps::Progress;
use crate::maps::geo::Point;
use crate::maps::osm::Source;
use crate::maps::streets::StreetGraph;
use courses::{Context, Job, ModeMatcher, Run};
use file::Key;
pub use file::{FILE, Hop, Paths, Shape};
use networks::{Streets, Tracks, Ways};
pub use report::{Counts, Gap, Report};
use survey::Survey;

/// The share of the time that reading the map takes, roughly.
const READING: f64 = 0.4;

/// Writes `paths.raw` and `report.json` into `folder`. `streets` is the graph for buses.
pub fn build(
    source: &Source,
    streets: &StreetGraph,
    sequences: &SequenceFile,
    folder: &Path,
    progress: Progress,
) -> Result<Report> {
    let feeds = sequences.feeds().collect::<Result<Vec<_>>>()?;
    let survey = Survey::load(source, folder, &|share| progress(READING * share))?;
    let total: usize = feeds.iter().map(|feed| feed.sequences.len()).sum();
    let (hops, done) = (Mutex::default(), AtomicUsize::new(0));
    let context = Context {
        survey: &survey,
        streets: streets.lines(),
        hops: &hops,
        count: &|| {
            progress(READING + (1.0 - READING) * done.fetch_add(1, Relaxed) as f64 / total as f64);
        },
    };
    let (mut report, mut courses) = (Report::default(), Vec::new());
    for mode in Mode::ALL {
        let parts = feeds.iter().map(|feed| Part::of(feed, mode));
        let parts: Vec<Part> = parts.filter(|it| !it.sequences.is_empty()).collect();
        let found = match mode {
            _ if parts.is_empty() => continue,
            Mode::Other => Vec::from_iter(parts.iter().map(|it| context.straight_courses(&it.job))),
            Mode::Bus => match_all(Streets::new(streets, &survey), &parts, &context),
            _ => match_all(Tracks(&survey.tracks, mode), &parts, &context),
        };
        for (
            Part {
                feed, sequences, ..
            },
            found,
        ) in parts.iter().zip(found)
        {
            let name = feed.text(*feed.feed);
            for (sequence, hops) in sequences.iter().zip(found) {
                report.add(name, mode_of(sequence).name(), &hops);
                let stop_ids = feed.places_of(sequence).map(|place| feed.text(place.id));
                let line = feed.text(sequence.line);
                courses.push((Key::new(name, sequence.route_type, line, stop_ids), hops));
            }
        }
    }
    let hops = hops.into_inner().unwrap_or_else(PoisonError::into_inner);
    report.stored_hops = file::write(&folder.join(FILE), &hops, &courses)?;
    crate::formats::report::write(folder, &report)?;
    Ok(report)
}

fn match_all(ways: impl Ways, parts: &[Part], context: &Context) -> Vec<Vec<Vec<Hop>>> {
    let matcher = ModeMatcher::new(ways, context.survey, parts[0].job.mode);
    let parts = parts.par_iter();
    parts.map(|it| matcher.courses(&it.job, context)).collect()
}

fn mode_of(sequence: &Sequence) -> Mode {
    match (sequence.route_type, Mode::of(sequence.route_type)) {
        (1500..=1507 | 1551, _) => Mode::Bus, // Shared taxis.
        (_, mode) => mode.unwrap_or(Mode::Other),
    }
}

/// The sequences of one feed that run on one network.
struct Part<'a> {
    feed: &'a Sequences<'a>,
    /// Parallel to the job's runs.
    sequences: Vec<&'a Sequence>,
    job: Job<'a>,
}

impl<'a> Part<'a> {
    fn of(feed: &'a Sequences<'a>, mode: Mode) -> Self {
        let is_wanted = |sequence: &&Sequence| match mode_of(sequence) {
            Mode::Trolleybus => mode == Mode::Bus,
            own => mode == own,
        };
        let point = |place: u32| {
            let position = feed.places.get(place as usize)?.position;
            Point::from_units(position.lat.into(), position.lon.into())
                .filter(|_| position.is_known())
        };
        let mut places = IndexSet::<_, foldhash::fast::RandomState>::default();
        let (mut sequences, mut runs) = (Vec::new(), Vec::new());
        for sequence in feed.sequences.iter().filter(is_wanted) {
            let calls = feed.stops.get(sequence.stops);
            let Some(&(mut last)) = calls.iter().find(|&&place| point(place).is_some()) else {
                continue;
            };
            // A stop without a position is passed at the one before.
            let stops = calls.iter().map(|&place| {
                last = point(place).map_or(last, |_| place);
                places.insert_full(last).0 as u32
            });
            let (line, stops) = (feed.text(sequence.line), stops.collect());
            runs.push(Run { line, stops });
            sequences.push(sequence);
        }
        let name = |place: u32| feed.text(feed.places[place as usize].name);
        let stops = places
            .iter()
            .map(|&it| (point(it).unwrap_or_default(), name(it)));
        let stops = stops.collect();
        Self {
            feed,
            sequences,
            job: Job { mode, stops, runs },
        }
    }
}
