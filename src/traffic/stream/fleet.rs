//! The recent fixes of each vehicle, which are matched once no earlier one is expected.

use foldhash::HashMap;
use rayon::prelude::*;

use super::Stream;
use super::clock::Clock;
use crate::traffic::matching::{Reporter, Resume};
use crate::traffic::observations::Sighting;
use crate::traffic::probes::Vehicle;
use crate::traffic::traces::{continues, rank};
use crate::traffic::{Fix, Observation};

/// Milliseconds of event time between two looks at all vehicles.
const SWEEP_INTERVAL: i64 = 60_000;
/// How many milliseconds a vehicle that stands still can keep a period open, beyond the lateness.
const MAX_HOLD: i64 = 900_000;
/// What the matcher keeps is matched again, so it waits for this many fixes, or this many times more.
const MIN_WINDOW: usize = 64;
const GROWTH: usize = 4;
/// A vehicle takes about as much memory as this many fixes.
const TRACK_WEIGHT: usize = 8;

#[derive(Default)]
struct Track {
    fixes: Vec<Fix>,
    is_unsorted: bool,
    /// The matcher has seen this many of the first fixes, so none can be put between them.
    seen: usize,
    resume: Resume,
    /// The start of the last observation that a flush has given ahead of its time.
    flushed: i64,
    /// The number of its last probe among those of the fleet.
    heard: u64,
}

/// How far to match.
#[derive(Clone, Copy)]
struct Horizon {
    /// No fix before this time is expected any more.
    ripe: i64,
    /// A fix before this time is matched now, however few there are.
    due: i64,
    /// A fix before this time cannot be kept.
    overdue: i64,
}

impl Horizon {
    const END: Self = Self {
        ripe: i64::MAX,
        due: i64::MAX,
        overdue: i64::MAX,
    };
}

pub struct Fleet<'a> {
    stream: &'a Stream<'a>,
    tracks: HashMap<Vehicle, Track>,
    clock: Clock,
    next_sweep: i64,
    probes: u64,
    weight: usize,
    max_weight: usize,
    done: i64,
    /// Those that have not been taken yet.
    pub sightings: Vec<Sighting>,
}

impl<'a> Fleet<'a> {
    /// One of `fleets` that share the buffer.
    pub fn new(stream: &'a Stream<'a>, fleets: usize) -> Self {
        Self {
            stream,
            tracks: HashMap::default(),
            clock: Clock::default(),
            next_sweep: 0,
            probes: 0,
            weight: 0,
            max_weight: stream.options.buffer.get() as usize / fleets.max(1),
            done: 0,
            sightings: Vec::new(),
        }
    }

    /// The start of a period. No observation that starts earlier will be given.
    pub fn done(&self) -> i64 {
        self.done
    }

    #[cfg(feature = "kafka")]
    pub fn is_empty(&self) -> bool {
        self.tracks.is_empty()
    }

    pub fn push(&mut self, vehicle: Vehicle, fix: Fix) {
        if fix.time < self.done {
            self.stream.counts().late_probes += 1;
            return;
        }
        let track = self.tracks.entry(vehicle).or_default();
        let seen = &track.fixes[..track.seen];
        if seen.last().is_some_and(|last| fix.time <= last.time) {
            let is_new = seen.binary_search_by_key(&fix.time, |it| it.time).is_err();
            self.stream.counts().late_probes += u64::from(is_new);
            return;
        }
        if track.fixes.last().is_some_and(|last| fix.time <= last.time) {
            (track.is_unsorted, track.flushed) = (true, 0);
        }
        self.weight += if track.fixes.is_empty() {
            TRACK_WEIGHT + 1
        } else {
            1
        };
        self.probes += 1;
        track.fixes.push(fix);
        track.heard = self.probes;
        self.clock.hear(vehicle, fix.time);

        let ripe = self.clock.now() - i64::from(self.stream.options.lateness) * 1000;
        if ripe >= self.next_sweep {
            self.sweep(ripe);
        }
        if self.weight > self.max_weight {
            self.shed();
        }
    }

    fn sweep(&mut self, ripe: i64) {
        let period = self.stream.tiling.period();
        let start_of = |time: i64| time - time.rem_euclid(period);
        let (due, overdue) = (start_of(ripe), start_of(ripe - MAX_HOLD));
        self.advance(Horizon { ripe, due, overdue }, |_| true);
        let firsts = self.tracks.values().map(|track| track.fixes[0].time);
        self.done = self.done.max(start_of(firsts.fold(ripe, i64::min)));
        self.next_sweep = ripe - ripe % SWEEP_INTERVAL + SWEEP_INTERVAL;
    }

    /// Halves the memory: by no longer waiting for stragglers, and then by ending the stalest traces.
    fn shed(&mut self) {
        let horizon = Horizon {
            ripe: self.clock.now(),
            due: i64::MAX,
            overdue: 0,
        };
        self.advance(horizon, |_| true);
        let weights = self
            .tracks
            .values()
            .map(|it| (it.heard, TRACK_WEIGHT + it.fixes.len()));
        let mut weights: Vec<(u64, usize)> = weights.collect();
        weights.sort_unstable();
        let mut excess = self.weight.saturating_sub(self.max_weight / 2);
        let stalest = weights.iter().take_while(|(_, weight)| {
            let was_over = excess > 0;
            excess = excess.saturating_sub(*weight);
            was_over
        });
        if let Some((count, &(last, _))) = (1..).zip(stalest).last() {
            self.stream.counts().evicted_traces += count;
            self.advance(Horizon::END, |track| track.heard <= last);
        }
    }

    /// Gives what the traces would give if they ended now. They can still go on.
    pub fn flush(&mut self) {
        self.each_track(
            |_| true,
            |track, stream, reporter| {
                track.sort();
                let mut copy = Track {
                    fixes: track.fixes.clone(),
                    ..*track
                };
                let observations = copy.advance(Horizon::END, stream, reporter);
                // What a wrong clock puts far ahead must not hide what is still to come.
                let pieces = track
                    .fixes
                    .chunk_by(|a, b| continues(a.time, b.time, stream.options.probes.max_gap()));
                let end = pieces
                    .map(|piece| piece[piece.len() - 1].time)
                    .next()
                    .unwrap_or(0);
                let starts = observations.iter().map(|it| it.t0).filter(|t0| *t0 <= end);
                track.flushed = starts.fold(track.flushed, i64::max);
                observations
            },
        );
    }

    fn advance(&mut self, horizon: Horizon, is_chosen: impl Fn(&Track) -> bool) {
        let may_be_ripe = |track: &Track| track.is_unsorted || track.fixes[0].time < horizon.ripe;
        self.each_track(
            |track| is_chosen(track) && may_be_ripe(track),
            |track, stream, reporter| track.advance(horizon, stream, reporter),
        );
    }

    fn each_track(
        &mut self,
        is_chosen: impl Fn(&Track) -> bool,
        work: impl Fn(&mut Track, &Stream, &mut Reporter) -> Vec<Observation> + Sync,
    ) {
        let (stream, done, before) = (self.stream, self.done, self.sightings.len());
        let mut chosen =
            Vec::from_iter(self.tracks.iter_mut().filter(|(_, track)| is_chosen(track)));
        let found = chosen.par_chunks_mut(16).flat_map_iter(|tracks| {
            let mut sightings = Vec::new();
            stream.with_reporter(|reporter| {
                for (vehicle, track) in tracks {
                    let new = work(track, stream, reporter)
                        .into_iter()
                        .filter(|it| it.t0 >= done);
                    sightings.extend(new.map(|observation| Sighting {
                        vehicle: **vehicle,
                        observation,
                    }));
                }
            });
            sightings
        });
        self.sightings.par_extend(found);
        stream.counts().observations += (self.sightings.len() - before) as u64;
        self.tracks.retain(|_, track| !track.fixes.is_empty());
        self.weight = self
            .tracks
            .values()
            .map(|it| TRACK_WEIGHT + it.fixes.len())
            .sum();
    }
}

impl Track {
    fn sort(&mut self) {
        if std::mem::take(&mut self.is_unsorted) {
            self.fixes.sort_by_key(rank);
            self.fixes.dedup_by_key(|fix| fix.time);
        }
    }

    /// Cuts traces as the batch does, and matches those that have ended, and enough of one that has not.
    fn advance(
        &mut self,
        horizon: Horizon,
        stream: &Stream,
        reporter: &mut Reporter,
    ) -> Vec<Observation> {
        self.sort();
        let (max_gap, mut observations) = (stream.options.probes.max_gap(), Vec::new());
        let mut ripe = &self.fixes[..self
            .fixes
            .partition_point(|it| it.time < horizon.ripe)
            .max(self.seen)];
        let mut used = 0;
        while let Some(trace) = ripe
            .chunk_by(|a, b| continues(a.time, b.time, max_gap))
            .next()
        {
            let (first, last) = (trace[0].time, trace[trace.len() - 1].time);
            let is_stuck = first < horizon.overdue && self.seen == trace.len();
            let has_ended = trace.len() < ripe.len()
                || !continues(last, horizon.ripe.max(last), max_gap)
                || is_stuck;
            let is_worth_it =
                trace.len() >= MIN_WINDOW.max(GROWTH * self.seen) || first < horizon.due;
            if !has_ended && (!is_worth_it || trace.len() == self.seen) {
                break;
            }
            let mut consumed = if has_ended { trace.len() } else { 0 };
            if trace.len() > 1 {
                let report =
                    reporter.report(trace, &stream.options.matching, self.resume, has_ended);
                observations.extend(
                    report
                        .observations
                        .into_iter()
                        .filter(|it| it.t0 > self.flushed),
                );
                if !has_ended {
                    (consumed, self.resume) = (report.shape_used.min(trace.len()), report.resume);
                }
            }
            if has_ended {
                self.resume = Resume::default();
            }
            (self.seen, used, ripe) = (trace.len() - consumed, used + consumed, &ripe[consumed..]);
        }
        self.fixes.drain(..used);
        self.fixes.shrink_to(2 * self.fixes.len());
        observations
    }
}
