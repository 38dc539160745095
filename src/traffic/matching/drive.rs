//! An unbroken part of a matched route, and when the vehicle was where on it.
//!
//! Positions are centimetres from the start of the drive.

use super::model::Model;
use super::tracker::Resume;
use crate::maps::geo::{Plane, Point, length};
use crate::maps::matching::{Leg, Spot};
use crate::traffic::Fix;

/// How far behind the last matched fix a later one may be placed. Noise can carry a matched fix
/// past the junction at which the vehicle goes on waiting.
pub(super) const LOOK_BACK: i64 = 3000;
/// A queue is slower than this many metres a second, over at least this many milliseconds.
const QUEUE_SPEED: i64 = 2;
const QUEUE_TIME: i64 = 5000;

/// What is driven of one link, in centimetres from its start.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub link: u32,
    pub from: i64,
    pub to: i64,
}

/// A fix on the route.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub fix: usize,
    pub time: i64,
    pub at: i64,
    /// Set if matching from this fix on gives the same marks from here on.
    pub resume: Option<Resume>,
}

/// An unbroken part of a matched route.
#[derive(Default)]
pub struct Drive {
    pub(super) spans: Vec<Span>,
    /// At least two, in order of both time and position.
    pub(super) marks: Vec<Mark>,
    /// Each point with its position.
    line: Vec<(Point, i64)>,
    length: i64,
}

/// The drives of a chain of matched fixes.
pub(super) fn along(model: &Model, fixes: &[Fix], chain: &[(usize, Leg)]) -> Vec<Drive> {
    let (mut drives, mut course) = (Vec::<Drive>::new(), Vec::new());
    let mut before: Option<(usize, Option<Spot>)> = None;
    for &(fix, ref leg) in chain {
        let from = before.replace((fix, leg.end));
        let is_driven = |&(from, _): &(usize, _)| {
            let (mut metres, mut seconds) = (0.0, 0.0);
            for span in spans(model, leg) {
                let (cost, driven) = (
                    model.graph.cost(span.link),
                    (span.to - span.from) as f64 / 100.0,
                );
                metres += driven;
                seconds += cost.seconds() * driven / cost.metres().max(0.1);
            }
            leg.start.is_some() && model.is_drivable(&fixes[from], &fixes[fix], metres, seconds)
        };
        match drives.last_mut().zip(from.filter(is_driven)) {
            Some((drive, (from, spot))) => {
                let turns_round = leg.start != spot;
                let earliest = drive.length - if turns_round { 0 } else { LOOK_BACK };
                drive.extend(model, leg, &mut course);
                drive.place(model, fixes, from + 1..fix, earliest);
            }
            None => drives.push(Drive::default()),
        }
        if let Some(drive) = drives.last_mut() {
            drive.marks.push(Mark {
                fix,
                time: fixes[fix].time,
                at: drive.length,
                resume: Some(Resume::after(leg)),
            });
        }
    }
    drives.retain(|drive| drive.length > 0);
    drives.iter_mut().for_each(Drive::order_marks);
    drives
}

fn spans(model: &Model, leg: &Leg) -> impl Iterator<Item = Span> {
    leg.links.iter().enumerate().map(|(index, &link)| {
        let whole = 10 * i64::from(model.graph.edge(link / 2).length);
        let at = |spot: Spot| (whole as f64 * f64::from(spot.share) + 0.5) as i64;
        let from = leg.start.filter(|_| index == 0).map_or(0, at);
        let to = leg.end.filter(|_| index + 1 == leg.links.len());
        let to = to.map_or(whole, at).max(from);
        Span { link, from, to }
    })
}

impl Drive {
    /// The course. No point repeats the one before.
    pub fn line(&self) -> Vec<Point> {
        let mut line: Vec<Point> = self.line.iter().map(|it| it.0).collect();
        line.dedup();
        line
    }

    pub fn metres(&self) -> f64 {
        self.length as f64 / 100.0
    }

    /// The positions in the trace of the fixes that lie on it.
    pub fn fixes(&self) -> impl ExactSizeIterator<Item = usize> + DoubleEndedIterator {
        self.marks.iter().map(|mark| mark.fix)
    }

    fn extend(&mut self, model: &Model, leg: &Leg, course: &mut Vec<Point>) {
        let start = self.length;
        for span in spans(model, leg).filter(|span| span.from < span.to) {
            self.length += span.to - span.from;
            match self.spans.last_mut() {
                Some(last) if (last.link, last.to) == (span.link, span.from) => last.to = span.to,
                _ => self.spans.push(span),
            }
        }
        course.clear();
        leg.trace(model.graph.lines(), course);
        course.dedup();
        let plane = Plane::around(course.first().copied().unwrap_or_default());
        let (mut last, mut metres) = ([0.0; 2], 0.0);
        for &point in course.iter().skip(usize::from(!self.line.is_empty())) {
            let here = plane.place(point);
            metres += length([here[0] - last[0], here[1] - last[1]]);
            last = here;
            self.line
                .push((point, self.length.min(start + (100.0 * metres) as i64)));
        }
        // Rounding must not carry over into the next leg, which a window may start with.
        if let Some(end) = self.line.last_mut() {
            end.1 = self.length;
        }
    }

    /// Marks the fixes between two matched ones where they are nearest to the line, from the
    /// position `earliest` on.
    fn place(
        &mut self,
        model: &Model,
        fixes: &[Fix],
        between: std::ops::Range<usize>,
        earliest: i64,
    ) {
        if between.is_empty() {
            return;
        }
        let first = self.line.iter().rposition(|it| it.1 <= earliest);
        let plane = Plane::around(fixes[between.start].point);
        let line = self.line[first.unwrap_or(0)..].iter();
        let line: smallvec::SmallVec<[_; 32]> = line.map(|it| (plane.place(it.0), it.1)).collect();
        for index in between.filter(|&it| fixes[it].time < fixes[it + 1].time) {
            let (fix, [x, y]) = (&fixes[index], plane.place(fixes[index].point));
            let mut nearest = (model.radius(fix).powi(2), None);
            for &[([ax, ay], from), ([bx, by], to)] in line.array_windows() {
                let ([dx, dy], [px, py]) = ([bx - ax, by - ay], [x - ax, y - ay]);
                let share = ((px * dx + py * dy) / (dx * dx + dy * dy).max(1e-9)).clamp(0.0, 1.0);
                let squared = (px - share * dx).powi(2) + (py - share * dy).powi(2);
                if squared < nearest.0 {
                    nearest = (squared, Some(from + (share * (to - from) as f64) as i64));
                }
            }
            self.marks.extend(nearest.1.map(|at| Mark {
                fix: index,
                time: fix.time,
                at: at.max(earliest),
                resume: None,
            }));
        }
    }

    /// Moves marks that are out of order to their mean, which is the least change that orders
    /// them (isotonic regression). So the fixes of a waiting vehicle gather where it waits.
    fn order_marks(&mut self) {
        let mut least_later = i64::MAX;
        for mark in self.marks.iter_mut().rev() {
            // A window that started here would lack the line on which a later mark lies.
            mark.resume = mark.resume.filter(|_| mark.at <= least_later);
            least_later = least_later.min(mark.at);
        }
        // The sum of positions and the number of marks.
        let mut pools = Vec::<(i64, i64)>::with_capacity(self.marks.len());
        for mark in &self.marks {
            let (mut sum, mut count) = (mark.at, 1);
            while let Some(last) = pools.pop_if(|last| last.0 * count > sum * last.1) {
                (sum, count) = (sum + last.0, count + last.1);
            }
            pools.push((sum, count));
        }
        let mut marks = self.marks.iter_mut();
        for (sum, count) in pools {
            for mark in marks.by_ref().take(count as usize) {
                if count > 1 {
                    (mark.at, mark.resume) = (sum / count, None);
                }
            }
        }
    }

    /// The last mark at or before a position, or else the first. The search starts at `from`.
    pub(super) fn mark_at(&self, from: usize, at: i64) -> usize {
        from + self.marks[from + 1..]
            .iter()
            .take_while(|it| it.at <= at)
            .count()
    }

    /// When the vehicle left a position, given the mark at it.
    pub(super) fn time_at(&self, mark: usize, at: i64) -> i64 {
        let from = self.marks[mark];
        let to = self.marks.get(mark + 1).unwrap_or(&from);
        let share = (at - from.at).max(0) as f64 / (to.at - from.at).max(1) as f64;
        from.time
            .saturating_add((share * to.time.saturating_sub(from.time) as f64 + 0.5) as i64)
    }

    /// The middle of the first crawl between two marks.
    pub(super) fn queue_start(&self, first: usize, last: usize) -> Option<i64> {
        let marks = &self.marks[first..self.marks.len().min(last + 1)];
        let mut ahead = marks.iter().peekable();
        for from in marks {
            let elapsed = |to: &Mark| to.time.saturating_sub(from.time);
            while ahead.next_if(|to| elapsed(to) < QUEUE_TIME).is_some() {}
            let to = ahead.peek()?;
            if 10 * (to.at - from.at) / QUEUE_SPEED < elapsed(to) {
                return Some(from.at + (to.at - from.at) / 2);
            }
        }
        None
    }
}
