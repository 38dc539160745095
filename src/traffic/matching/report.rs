//! Which pairs of segments a trace, or a window of one, reports.

use std::time::Instant;

use super::drive::{Drive, LOOK_BACK, Mark};
use super::tracker::{Certainty, Resume, Tracker};
use super::traversals::{self, Traversal};
use super::{Options, Roads};
use crate::traffic::segments::{SegmentId, Segments};
use crate::traffic::{Fix, Observation};

/// Km/h. A faster pair is a wrong match.
const MAX_SPEED: i64 = 160;

/// What was made of a trace.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// In order of travel. The next window repeats none.
    pub observations: Vec<Observation>,
    /// The fixes before this one are not needed again.
    pub shape_used: usize,
    /// For the next window, which starts at `shape_used`.
    pub resume: Resume,
    /// The whole route, with what is held back.
    pub segments: Vec<Traversal>,
    pub stats: Stats,
}

/// A number of whole segments, and their metres.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub count: u64,
    pub metres: u64,
}

/// Counts of all that is not held back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    pub successful: Tally,
    /// Not on a report level.
    pub unreported: Tally,
    pub discontinuities: u64,
    pub invalid_speeds: u64,
    pub invalid_times: u64,
    /// Stretches that are on no segment and in no junction.
    pub unassociated: u64,
}

/// What may follow the fixes.
#[derive(Clone, Copy, PartialEq)]
enum Sequel {
    Nothing,
    /// A window with a [`Resume`], which must report what the whole trace would.
    Resumed,
    /// A window that starts afresh.
    Fresh,
}

/// Turns traces into observations. It is working memory: keep one per thread.
pub struct Reporter {
    tracker: Tracker,
    segments: Segments,
}

impl Reporter {
    pub fn new(roads: &Roads) -> Self {
        Self {
            tracker: Tracker::new(&roads.graph),
            segments: roads.segments.clone(),
        }
    }

    /// Reports on the fixes of one vehicle, sorted by time. Unless the trace is finished, it holds
    /// back all that later fixes could change, so that windows add up to the whole trace.
    pub fn report(
        &mut self,
        fixes: &[Fix],
        options: &Options,
        resume: Resume,
        is_finished: bool,
    ) -> Report {
        let sequel = if is_finished {
            Sequel::Nothing
        } else {
            Sequel::Resumed
        };
        self.run(fixes, options, resume, sequel)
    }

    /// Reports for a caller who keeps only fixes between windows. It holds back no more than
    /// `options.hold_back`, and gives nothing if it is not done by the deadline.
    pub fn report_once(
        &mut self,
        fixes: &[Fix],
        options: &Options,
        is_finished: bool,
        deadline: Instant,
    ) -> Option<Report> {
        let sequel = if is_finished {
            Sequel::Nothing
        } else {
            Sequel::Fresh
        };
        self.tracker.deadline = Some(deadline);
        let report = self.run(fixes, options, Resume::default(), sequel);
        self.tracker.deadline = None;
        (Instant::now() <= deadline).then_some(report)
    }

    fn run(&mut self, fixes: &[Fix], options: &Options, resume: Resume, sequel: Sequel) -> Report {
        let drives = self.tracker.drives(fixes, options, resume);
        let mut report = Report {
            shape_used: fixes.len(),
            ..Report::default()
        };
        let driven = drives.last().and_then(|it| it.fixes().next_back());
        let certainty = match (sequel, driven) {
            (Sequel::Nothing, _) => Certainty::OffRoadUpTo(fixes.len()),
            (Sequel::Fresh, Some(end)) => self.tracker.certainty().at_least(end),
            _ => self.tracker.certainty(),
        };
        let (Certainty::OnRoadUpTo(certain) | Certainty::OffRoadUpTo(certain)) = certainty;
        let horizon = fixes.last().map_or(0, |last| {
            last.time
                .saturating_sub((1000.0 * options.hold_back) as i64)
        });
        // Until a drive says otherwise: the vehicle has not moved since the last one ended.
        (report.shape_used, report.resume) = match certainty {
            Certainty::OffRoadUpTo(fix) => (fix, Resume::default()),
            Certainty::OnRoadUpTo(fix) => (fix, self.tracker.resume_at(fix)),
        };
        for drive in &drives {
            let first = report.segments.len();
            traversals::cut(
                self.tracker.graph(),
                &self.segments,
                drive,
                &mut report.segments,
            );
            let route = &report.segments[first..];
            let [start, end] = [drive.marks[0].fix, drive.marks[drive.marks.len() - 1].fix];
            let mut limit = if end < certain { i64::MAX } else { -1 };
            if (start..=end).contains(&certain) && matches!(certainty, Certainty::OnRoadUpTo(_)) {
                let cut = cut(drive, route, certain, horizon, sequel);
                (report.shape_used, report.resume) = (cut.fix, cut.resume.unwrap_or_default());
                limit = cut.at;
            }
            let joints = report.segments[first.max(1) - 1..].array_windows();
            let joints =
                joints.filter(|[a, b]| a.end_time.or(b.start_time).is_none() && b.at[0] <= limit);
            report.stats.discontinuities += joints.count() as u64;
            pair_up(
                route,
                limit,
                options,
                &mut report.stats,
                &mut report.observations,
            );
        }
        report
    }
}

/// The mark at which the next window starts. This one reports the segments that start up to there,
/// so what follows each of them must be known. The next sees none of them from its start.
fn cut(drive: &Drive, route: &[Traversal], certain: usize, horizon: i64, sequel: Sequel) -> Mark {
    let marks = &drive.marks[..drive.marks.partition_point(|mark| mark.fix <= certain)];
    let margin = if sequel == Sequel::Resumed {
        LOOK_BACK
    } else {
        0
    };
    // A time is read from the mark after its position, so that one must stay as it is.
    let known = marks[marks.len() - 1].at - margin;
    let known = marks
        .iter()
        .rfind(|mark| mark.at <= known)
        .map_or(0, |mark| mark.at);
    let mut kept = route.iter().filter(|it| !it.is_internal);
    let last = kept.rfind(|it| it.at[0] < known && it.entered <= horizon);
    // One that cannot be reported need not be kept whole.
    let bound = last.map_or(0, |last| match last.segment.and(last.start_time) {
        Some(_) => last.at[0],
        None => last.at[1].min(known),
    });
    let mut usable = marks
        .iter()
        .filter(|mark| sequel == Sequel::Fresh || mark.resume.is_some());
    *usable.rfind(|mark| mark.at < bound).unwrap_or(&marks[0])
}

/// Reports the segments of a drive that start at or before `limit`.
fn pair_up(
    route: &[Traversal],
    limit: i64,
    options: &Options,
    stats: &mut Stats,
    observations: &mut Vec<Observation>,
) {
    let mut outside = route.iter().filter(|it| !it.is_internal).peekable();
    while let Some(this) = outside.next().filter(|it| it.at[0] <= limit) {
        let Some(segment) = this.segment else {
            stats.unassociated += 1;
            continue;
        };
        let (Some(length), Some(t0), Some(end), Some(next)) =
            (this.length, this.start_time, this.end_time, outside.peek())
        else {
            continue;
        };
        let onward = next
            .segment
            .filter(|id| options.transition_levels.contains(id.level()));
        let (next, t1) = onward
            .zip(next.start_time)
            .unwrap_or((SegmentId::INVALID, end));
        let tally = if !options.report_levels.contains(segment.level()) {
            &mut stats.unreported
        } else if t1 <= t0 {
            stats.invalid_times += 1;
            continue;
        } else if 3600 * i64::from(length) > MAX_SPEED.saturating_mul(t1.saturating_sub(t0)) {
            stats.invalid_speeds += 1;
            continue;
        } else {
            let queue_length = this.queue_length;
            observations.push(Observation {
                segment,
                next,
                t0,
                t1,
                length,
                queue_length,
            });
            &mut stats.successful
        };
        tally.count += 1;
        tally.metres += u64::from(length);
    }
}
