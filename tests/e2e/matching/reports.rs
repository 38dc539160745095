//! What `/report` says about a trace.

use mimport::traffic::Fix;
use serde_json::{Value, json};

use super::trip::{Dice, START, request};
use super::{avenue, built, drive, points, segments_of, serve};
use crate::streets::sketch::{Project, Sketch};

fn finished(fixes: &[Fix]) -> Value {
    let mut request = request(fixes);
    request["finished"] = true.into();
    request
}

/// The reported pairs, as `ab>bc`.
fn pairs(project: &Project, answer: &Value) -> String {
    let segments = segments_of(project);
    let name = |id: &Value| {
        segments
            .iter()
            .find(|it| it.1["segment_id"] == *id)
            .map_or("", |it| &it.0)
    };
    let reports = answer["datastore"]["reports"].as_array().unwrap().iter();
    let reports = reports.map(|it| format!("{}>{}", name(&it["id"]), name(&it["next_id"])));
    reports.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    let error = found.as_f64().unwrap() - expected;
    assert!(error.abs() <= tolerance, "{found}, not {expected}");
}

#[test]
fn whole_segments_are_timed_and_partial_ones_are_not() {
    let project = built(avenue());
    let answer = serve(&project).report(&finished(&drive(&project, "abcde", 36.0).exact()));
    assert_eq!(pairs(&project, &answer), "bc>cd cd>de");
    let (report, segments) = (
        &answer["datastore"]["reports"][0],
        &answer["segment_matcher"]["segments"],
    );
    assert_near(&report["t0"], START + 33.396, 0.02);
    assert_near(&report["t1"], START + 66.792, 0.02);
    let whole = json!({
        "segment_id": report["id"], "way_ids": [1], "internal": false, "length": 334, "queue_length": 0,
        "start_time": report["t0"], "end_time": report["t1"], "begin_shape_index": 33, "end_shape_index": 66,
    });
    assert_eq!(segments[1], whole);
    for (index, open_end) in [(0, "start_time"), (3, "end_time")] {
        assert_eq!(
            [&segments[index][open_end], &segments[index]["length"]],
            [-1, -1]
        );
    }
    let stats = json!({
        "successful_matches": {"count": 2, "length": 0.668},
        "unreported_matches": {"count": 0, "length": 0.0},
        "match_errors": {"discontinuities": 0, "invalid_speeds": 0, "invalid_times": 0},
        "unassociated_segments": 0,
    });
    assert_eq!(answer["stats"], stats);
    assert_eq!(
        [
            &answer["datastore"]["mode"],
            &answer["segment_matcher"]["mode"]
        ],
        ["auto"; 2]
    );
}

#[test]
fn levels_decide_what_is_reported_and_what_is_named_as_next() {
    let project = built(avenue());
    let (server, mut request) = (
        serve(&project),
        finished(&drive(&project, "abcim", 36.0).exact()),
    );
    for (report, transition, expected, unreported) in [
        (json!([0, 1]), json!([0, 1]), "bc>ci ci>", 0),
        (json!([0]), json!([0]), "bc>", 1),
        (json!([1]), json!([2]), "ci>im", 1),
    ] {
        request["match_options"]["report_levels"] = report;
        request["match_options"]["transition_levels"] = transition;
        let answer = server.report(&request);
        assert_eq!(pairs(&project, &answer), expected);
        assert_eq!(answer["stats"]["unreported_matches"]["count"], unreported);
    }
}

#[test]
fn a_junction_counts_for_the_segment_before_and_a_side_street_spoils_it() {
    let sketch = Sketch::new(&["a b n c  f  g", " pj  q de", "  k"])
        .way("abnc", "highway=primary")
        .way("cdefc", "highway=primary junction=roundabout")
        .way("fg", "highway=primary")
        .way("bjk", "highway=tertiary")
        .way("jp", "highway=service")
        .streets("nq");
    let project = built(sketch);
    let server = serve(&project);
    let trip = drive(&project, "abncdefg", 36.0);
    let answer = server.report(&finished(&trip.exact()));
    assert_eq!(pairs(&project, &answer), "bnc>fg");
    assert_near(
        &answer["datastore"]["reports"][0]["t1"],
        START + trip.0[6].0,
        0.05,
    );
    let inside = &answer["segment_matcher"]["segments"][2];
    assert!(inside["internal"] == true && inside.get("segment_id").is_none());
    for (nodes, unassociated) in [("abnq", 0), ("abjp", 1)] {
        let answer = server.report(&finished(&drive(&project, nodes, 36.0).exact()));
        assert_eq!(pairs(&project, &answer), "");
        assert_eq!(answer["stats"]["unassociated_segments"], unassociated);
    }
}

#[test]
fn the_parts_of_a_long_road_are_the_same_for_every_mode() {
    let sketch = Sketch::new(&["a            b                 c", "             d"]);
    let project = built(
        sketch
            .way("abc", "highway=secondary")
            .way("bd", "highway=cycleway"),
    );
    project.space.build(&["streets/bike"]);
    let (server, mut request) = (
        serve(&project),
        finished(&drive(&project, "cba", 18.0).exact()),
    );
    let by_car = server.report(&request);
    request["match_options"]["mode"] = "bicycle".into();
    let by_bike = server.report(&request);
    assert_eq!(by_bike["datastore"]["mode"], "bicycle");
    assert_eq!(pairs(&project, &by_bike), pairs(&project, &by_car));
    for answer in [by_car, by_bike] {
        assert_eq!(
            answer["stats"]["successful_matches"],
            json!({"count": 2, "length": 1.726})
        );
        assert_near(&answer["datastore"]["reports"][1]["t0"], START + 345.1, 0.1);
    }
}

#[test]
fn a_wait_counts_for_the_segment_on_which_it_happens_and_is_a_queue() {
    let project = built(avenue());
    let server = serve(&project);
    let [c, d] = points(&project, "cd").try_into().unwrap();
    for seed in 0..8 {
        let trip = drive(&project, "abc", 30.0 + seed as f64).drive([c.toward(d, 0.97)], 36.0);
        let trip = trip.wait(60.0).drive(points(&project, "def"), 36.0);
        let answer = server.report(&finished(&trip.probes(1, 5.0, &mut Dice(seed))));
        assert_eq!(pairs(&project, &answer), "bc>cd cd>de de>ef");
        let reports = &answer["datastore"]["reports"];
        assert_near(&reports[1]["t1"], START + trip.0[5].0, 4.0);
        assert_near(&reports[1]["queue_length"], 12.0, 10.0);
        assert_eq!(reports[0]["queue_length"], 0);
    }
}

#[test]
fn impossible_speeds_and_breaks_are_counted() {
    let project = built(avenue());
    let server = serve(&project);
    let answer = server.report(&finished(&drive(&project, "abcde", 170.0).exact()));
    assert_eq!(pairs(&project, &answer), "");
    assert_eq!(answer["stats"]["match_errors"]["invalid_speeds"], 2);
    let mut fixes = drive(&project, "abcdefg", 36.0).exact();
    fixes[80..110]
        .iter_mut()
        .for_each(|fix| fix.point.lat += 100_000);
    let answer = server.report(&finished(&fixes));
    assert_eq!(pairs(&project, &answer), "bc>cd ef>fg");
    assert_eq!(answer["stats"]["match_errors"]["discontinuities"], 1);
    let nowhere = server.report(&request(&fixes[80..110]));
    assert_eq!(nowhere["segment_matcher"]["segments"], json!([]));
    assert!(nowhere["shape_used"].as_u64().unwrap() > 20);
}

#[test]
fn the_tail_is_held_back_and_shape_used_loses_and_repeats_nothing() {
    let project = built(avenue());
    let (server, trip) = (serve(&project), drive(&project, "abcdefg", 36.0));
    // The segments start at 33, 67 and 100 s.
    for (seconds, expected, shape_used) in
        [(10, "", 0), (110, "bc>cd", 66), (120, "bc>cd cd>de", 100)]
    {
        let answer = server.report(&request(&trip.exact()[..seconds]));
        assert_eq!(pairs(&project, &answer), expected);
        assert_eq!(answer["shape_used"], shape_used);
    }
    for (interval, step) in [(1, 7), (1, 45), (10, 3), (45, 2)] {
        let fixes = trip.probes(interval, 0.0, &mut Dice(0));
        let (mut used, mut found) = (0, String::new());
        for end in (step..fixes.len()).step_by(step) {
            let answer = server.report(&request(&fixes[used..end]));
            found += &(pairs(&project, &answer) + " ");
            used += answer["shape_used"].as_u64().unwrap() as usize;
        }
        found += &pairs(&project, &server.report(&finished(&fixes[used..])));
        assert_eq!(
            Vec::from_iter(found.split_whitespace()),
            ["bc>cd", "cd>de", "de>ef", "ef>fg"]
        );
    }
}
