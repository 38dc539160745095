//! Probes to tiles as they come, with the batch's parser, matcher and cull.
//!
//! A `Fleet` holds the recent fixes of each vehicle and gives observations, with a promise: the time
//! before which it has given all. `Buckets` holds the observations of each period until that promise
//! has passed its end. From a pipe, one feeds the other; with Kafka, a second topic lies between them.

mod buckets;
mod clock;
mod fleet;
#[cfg(feature = "kafka")]
pub mod kafka;
mod outlet;
mod pipe;

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::matching::{self, Reporter, Roads};
use super::probes::{self, Tally};
use super::tiles::{self, Destination, Tiling};
use crate::formats::sync::Locked;
use crate::remote::Patience;

/// For a stream's [`Destination`]. It tries again by itself, and must not hang on one try.
pub const PATIENCE: Patience = Patience {
    tries: 2,
    stall: Duration::from_secs(10),
};
/// Trouble that lasts is mentioned again after this long.
const REMINDER: Duration = Duration::from_secs(60);

pub struct Options {
    pub probes: probes::Options,
    pub matching: matching::Options,
    pub tiles: tiles::Options,
    /// How many seconds a probe may lag behind the others.
    pub lateness: u32,
    /// After this long without a probe, the open tiles are written as they stand.
    pub flush_interval: Duration,
    /// How long to run.
    pub duration: Option<Duration>,
    /// The most probes to hold in memory.
    pub buffer: NonZeroU32,
}

/// What a stream has done.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub tally: Tally,
    /// They came after their period had closed, or after later probes of their vehicle were matched.
    pub late_probes: u64,
    /// They came through the second topic after their period had closed.
    pub late_observations: u64,
    /// Traces that were ended early to stay within the buffer.
    pub evicted_traces: u64,
    pub observations: u64,
    /// A tile that was written twice counts twice.
    #[serde(flatten)]
    pub written: tiles::Report,
}

impl Summary {
    /// A line for each way in which probes went unused.
    pub fn warnings(&self) -> Vec<String> {
        let late = "came too late and were left out; send probes in the order of their times, or raise --lateness";
        let counts = [
            (self.late_probes, format!("probes {late}")),
            (self.late_observations, format!("observations {late}")),
            (
                self.evicted_traces,
                "traces were ended early to save memory; raise --buffer".into(),
            ),
        ];
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let lines = counts.map(|(count, text)| format!("{count} {text}"));
        self.tally.warning().into_iter().chain(lines).collect()
    }
}

/// All that the parts of a stream share.
pub struct Stream<'a> {
    options: Options,
    roads: Roads,
    destination: Destination,
    tiling: Tiling,
    /// Those that no thread is using.
    reporters: Mutex<Vec<Reporter>>,
    summary: Mutex<Summary>,
    started: Instant,
    stop: &'a AtomicBool,
    warn: &'a (dyn Fn(&str) + Sync),
}

impl<'a> Stream<'a> {
    /// Setting `stop` ends it in good order. `warn` hears of trouble, but never of an id or a position.
    pub fn new(
        options: Options,
        roads: Roads,
        destination: Destination,
        stop: &'a AtomicBool,
        warn: &'a (dyn Fn(&str) + Sync),
    ) -> Self {
        Self {
            tiling: Tiling::new(&options.tiles, &options.matching.mode),
            options,
            roads,
            destination,
            reporters: Mutex::default(),
            summary: Mutex::default(),
            started: Instant::now(),
            stop,
            warn,
        }
    }

    pub fn summary(&self) -> Summary {
        self.counts().clone()
    }

    fn counts(&self) -> MutexGuard<'_, Summary> {
        self.summary.locked()
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    fn is_over(&self) -> bool {
        self.options
            .duration
            .is_some_and(|it| self.started.elapsed() >= it)
    }

    fn with_reporter<T>(&self, work: impl FnOnce(&mut Reporter) -> T) -> T {
        let spare = self.reporters.locked().pop();
        let mut reporter = spare.unwrap_or_else(|| Reporter::new(&self.roads));
        let result = work(&mut reporter);
        self.reporters.locked().push(reporter);
        result
    }
}

/// Keeps a warning from filling the log.
#[derive(Default)]
struct Reminder {
    last: Option<(Instant, Vec<String>)>,
}

impl Reminder {
    fn warn(&mut self, stream: &Stream, lines: Vec<String>) {
        let is_due =
            |(time, said): &(Instant, Vec<String>)| time.elapsed() >= REMINDER && *said != lines;
        if !lines.is_empty() && self.last.as_ref().is_none_or(is_due) {
            lines.iter().for_each(|line| (stream.warn)(line));
            self.last = Some((Instant::now(), lines));
        }
    }

    /// Says how the counts of unused probes stand, once the stream has run for a while.
    fn of_counts(&mut self, stream: &Stream) {
        if stream.started.elapsed() > Duration::from_secs(5) {
            let lines = stream.counts().warnings();
            self.warn(stream, lines);
        }
    }
}
