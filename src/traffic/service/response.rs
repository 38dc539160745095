//! A report as the JSON that the reporter's clients expect.

use serde::Serialize;
use serde_json::{Number, Value, json};

use crate::traffic::Observation;
use crate::traffic::matching::{Report, Tally, Traversal};
use crate::traffic::segments::SegmentId;

#[derive(Serialize)]
struct Response<'a> {
    datastore: Datastore<'a>,
    segment_matcher: SegmentMatcher<'a>,
    shape_used: usize,
    stats: Value,
}

#[derive(Serialize)]
struct Datastore<'a> {
    mode: &'a str,
    reports: Vec<Pair>,
}

#[derive(Serialize)]
struct Pair {
    id: SegmentId,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_id: Option<SegmentId>,
    t0: Number,
    t1: Number,
    length: u32,
    queue_length: u32,
}

#[derive(Serialize)]
struct SegmentMatcher<'a> {
    mode: &'a str,
    segments: Vec<Segment<'a>>,
}

#[derive(Serialize)]
struct Segment<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    segment_id: Option<SegmentId>,
    way_ids: &'a [i64],
    start_time: Number,
    end_time: Number,
    length: i64,
    queue_length: u32,
    internal: bool,
    begin_shape_index: usize,
    end_shape_index: usize,
}

/// Seconds, or -1 for none.
fn seconds(time: Option<i64>) -> Number {
    let seconds = time.and_then(|time| Number::from_f64(time as f64 / 1000.0));
    seconds.unwrap_or_else(|| (-1).into())
}

fn pair(it: &Observation) -> Pair {
    Pair {
        id: it.segment,
        next_id: Some(it.next).filter(|&next| next != SegmentId::INVALID),
        t0: seconds(Some(it.t0)),
        t1: seconds(Some(it.t1)),
        length: it.length,
        queue_length: it.queue_length,
    }
}

fn segment(it: &Traversal) -> Segment<'_> {
    Segment {
        segment_id: it.segment,
        way_ids: &it.way_ids,
        start_time: seconds(it.start_time),
        end_time: seconds(it.end_time),
        length: it.length.map_or(-1, i64::from),
        queue_length: it.queue_length,
        internal: it.is_internal,
        begin_shape_index: it.shape[0],
        end_shape_index: it.shape[1],
    }
}

pub fn json(report: &Report, mode: &str) -> Vec<u8> {
    let tally = |it: Tally| json!({"count": it.count, "length": it.metres as f64 / 1000.0});
    let (stats, reports) = (report.stats, report.observations.iter().map(pair).collect());
    let segments = report.segments.iter().map(segment).collect();
    let response = Response {
        datastore: Datastore { mode, reports },
        segment_matcher: SegmentMatcher { mode, segments },
        shape_used: report.shape_used,
        stats: json!({
            "successful_matches": tally(stats.successful),
            "unreported_matches": tally(stats.unreported),
            "match_errors": {
                "discontinuities": stats.discontinuities,
                "invalid_speeds": stats.invalid_speeds,
                "invalid_times": stats.invalid_times,
            },
            "unassociated_segments": stats.unassociated,
        }),
    };
    let mut json = Vec::with_capacity(512 + 320 * report.segments.len());
    // Neither these types nor a vector can fail.
    let _ = serde_json::to_writer(&mut json, &response);
    json
}
