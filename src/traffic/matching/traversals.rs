//! Cuts a drive into what it has of each segment.

use smallvec::SmallVec;

use super::drive::{Drive, Span};
use crate::maps::streets::StreetGraph;
use crate::traffic::segments::{Part, SegmentId, Segments};

/// Travel on one segment, inside one junction, or on a stretch of other ways.
#[derive(Clone, Debug, Default)]
pub struct Traversal {
    pub segment: Option<SegmentId>,
    /// Whether it is inside a junction. It then has no segment.
    pub is_internal: bool,
    pub way_ids: SmallVec<[i64; 3]>,
    /// Milliseconds since the epoch; nothing if it was entered, or left, in the middle.
    pub start_time: Option<i64>,
    pub end_time: Option<i64>,
    /// Metres; nothing unless it was driven from end to end.
    pub length: Option<u32>,
    /// Metres before the end at which the vehicle first crawled; 0 if it did not.
    pub queue_length: u32,
    /// The fixes at or before its start and its end.
    pub shape: [usize; 2],
    /// Its start and end on the drive.
    pub(super) at: [i64; 2],
    /// When the vehicle came onto it, be that in the middle.
    pub(super) entered: i64,
    /// Its start and end on the segment, and that one's length.
    within: [u32; 3],
}

/// Appends the traversals of a drive.
pub(super) fn cut(
    graph: &StreetGraph,
    segments: &Segments,
    drive: &Drive,
    all: &mut Vec<Traversal>,
) {
    let (first, mut at) = (all.len(), 0);
    for span in &drive.spans {
        let way = graph.way(span.link / 2).id();
        visit_parts(graph, segments, span, |to, part| {
            let id = part.map(|(part, _)| part.segment);
            let segment = id.filter(|&id| id != SegmentId::INVALID);
            let is_internal = id != segment;
            let within = part.map_or([0; 3], |(part, [from, to])| [from, to, part.length]);
            let end = at + to - span.from;
            let goes_on = |last: &&mut Traversal| {
                (last.segment, last.is_internal) == (segment, is_internal)
                    && (segment.is_none() || last.within[1] == within[0])
            };
            match all[first..].last_mut().filter(goes_on) {
                Some(last) => {
                    (last.at[1], last.within[1]) = (end, within[1]);
                    if last.way_ids.last() != Some(&way) {
                        last.way_ids.push(way);
                    }
                }
                None => all.push(Traversal {
                    segment,
                    is_internal,
                    way_ids: [way].into_iter().collect(),
                    at: [all[first..].last().map_or(0, |last| last.at[1]), end],
                    within,
                    ..Traversal::default()
                }),
            }
        });
        at += span.to - span.from;
    }
    let mut mark = 0;
    for traversal in &mut all[first..] {
        mark = traversal.set_times(drive, mark);
    }
}

/// Visits the pieces of a span, each with its end on the link. One that lies on a part comes with
/// that, and with its own start and end in the part's segment.
fn visit_parts(
    graph: &StreetGraph,
    segments: &Segments,
    span: &Span,
    mut visit: impl FnMut(i64, Option<(&Part, [u32; 2])>),
) {
    let edge = span.link / 2;
    let course = segments.course(graph.way(edge).id(), span.link % 2 == 1);
    let placed = course.and_then(|it| Some((it.parts, it.span(graph.node_ids(edge))?)));
    let Some((parts, [start, end])) = placed.filter(|(_, [start, end])| start < end) else {
        return visit(span.to, None);
    };
    // The graph rounds lengths more coarsely than the segments do.
    let scale = f64::from(end - start) / (10.0 * f64::from(graph.edge(edge).length));
    let [from, to] =
        [span.from, span.to].map(|it| start + (end - start).min((it as f64 * scale + 0.5) as u32));
    let on_link = |at: u32| match at == to {
        true => span.to,
        false => ((f64::from(at - start) / scale) as i64).clamp(span.from, span.to),
    };
    let mut done = from;
    for part in &parts[parts.partition_point(|part| part.to <= from)..] {
        let [low, high] = [part.from.max(done), part.to.min(to)];
        if low >= high {
            break;
        } else if done < low {
            visit(on_link(low), None);
        }
        let within = [low, high].map(|it| part.offset.saturating_add(it - part.from));
        visit(on_link(high), Some((part, within)));
        done = high;
    }
    if done < to {
        visit(span.to, None);
    }
}

impl Traversal {
    /// Takes a mark that is not after its start, and gives the one at its end.
    fn set_times(&mut self, drive: &Drive, mark: usize) -> usize {
        let ([start, end], [from, to, length]) = (self.at, self.within);
        let first = drive.mark_at(mark, start);
        let last = drive.mark_at(first, end);
        let is_timed = |at| drive.marks[0].at < at && at < drive.marks[drive.marks.len() - 1].at;
        let is_loose = self.segment.is_none();
        self.shape = [first, last].map(|mark| drive.marks[mark].fix);
        self.entered = drive.time_at(first, start);
        self.start_time = (is_timed(start) && (is_loose || from == 0)).then_some(self.entered);
        self.end_time =
            (is_timed(end) && (is_loose || to == length)).then(|| drive.time_at(last, end));
        if self.start_time.and(self.end_time).is_some() {
            let metres = |centimetres: i64| ((centimetres + 50) / 100) as u32;
            let whole = metres(if is_loose { end - start } else { length.into() });
            let queue = drive.queue_start(first, last + 1).filter(|&at| at < end);
            self.length = Some(whole);
            self.queue_length = queue.map_or(0, |at| metres(end - at).min(whole));
        }
        last
    }
}
