//! Properties of the reporter, on random drives and on nonsense.

use std::fs;

use mimport::maps::geo::Point;
use mimport::traffic::Fix;
use mimport::traffic::matching::{Reporter, Resume, Roads};
use mimport::traffic::segments::SegmentId;

use super::trip::{Dice, Trip, all_levels, in_windows};
use super::{built, points};
use crate::streets::sketch::{Project, Sketch};

const NODES: &str = "abcdefghijklmnop";

fn grid() -> Project {
    let sketch = Sketch::new(&["a b c d", "e f g h", "", "i j k l", "m n o p"]);
    built(
        sketch
            .way("abcdhlp", "highway=primary")
            .streets("efgh ijkl mnop aeim bfjn cgko"),
    )
}

fn open(project: &Project) -> anyhow::Result<Reporter> {
    let [streets, segments] =
        ["data/streets/car", "data/segments"].map(|it| project.space.path(it));
    Ok(Reporter::new(&Roads::open(&streets, &segments)?))
}

/// A walk with waits, U-turns, outliers, repeated times and excursions off the map.
fn wander(project: &Project, dice: &mut Dice) -> Vec<Fix> {
    let (nodes, mut at, mut trip) = (points(project, NODES), 5usize, Trip::default());
    for _ in 0..60 {
        trip = trip.drive([nodes[at]], 15.0 + 40.0 * dice.share());
        trip = match dice.below(30) {
            0..3 => trip.wait(90.0 * dice.share()),
            3 => trip.drive([dice.blur(nodes[at], 600.0), nodes[at]], 40.0),
            _ => trip,
        };
        let next =
            (0..16usize).filter(|it| (it % 4).abs_diff(at % 4) + (it / 4).abs_diff(at / 4) == 1);
        let next = Vec::from_iter(next);
        at = next[dice.below(next.len())];
    }
    let (interval, noise) = [(1, 5.0), (3, 8.0), (10, 10.0), (30, 20.0)][dice.below(4)];
    let mut fixes = trip.probes(interval, noise, dice);
    for index in 1..fixes.len() {
        match dice.below(100) {
            0 => fixes[index].point = dice.blur(fixes[index].point, 200.0),
            1 => fixes[index].time = fixes[index - 1].time,
            _ => {}
        }
    }
    fixes
}

#[test]
fn windows_give_the_observations_of_the_whole_trace() {
    let (project, mut dice) = (grid(), Dice(1));
    let (mut reporter, mut same, mut all) = (open(&project).unwrap(), 0, 0);
    for _ in 0..100 {
        let fixes = wander(&project, &mut dice);
        let whole = in_windows(&mut reporter, &fixes, fixes.len());
        for [a, b] in whole.array_windows() {
            assert!(a.t0 < a.t1 && a.t1 <= b.t0);
            assert!(a.t1 < b.t0 || [b.segment, SegmentId::INVALID].contains(&a.next));
        }
        let parts = in_windows(&mut reporter, &fixes, 3 + dice.below(40));
        same += whole.iter().filter(|it| parts.contains(it)).count();
        all += whole.len().max(parts.len());
    }
    assert!(all > 2000 && same * 1000 >= all * 995, "{same} of {all}");
}

#[test]
fn no_trace_causes_a_panic() {
    let (project, mut dice) = (grid(), Dice(2));
    let (mut reporter, centre) = (open(&project).unwrap(), points(&project, "f")[0]);
    for _ in 0..2000 {
        let mut time = [i64::MIN, 0, i64::MAX - 100_000][dice.below(3)];
        let fixes = (0..dice.below(12)).map(|_| {
            time = time.saturating_add([0, 1, 5000, 60_000, i64::MAX / 3][dice.below(5)]);
            let pole = Point::from_degrees(90.0, -180.0).unwrap();
            let point = [
                centre,
                pole,
                dice.blur(centre, 30.0),
                dice.blur(centre, 300.0),
            ][dice.below(4)];
            let accuracy = [0.0, -1.0, 5.0, f32::NAN, f32::INFINITY][dice.below(5)];
            Fix {
                time,
                point,
                accuracy,
            }
        });
        let fixes = Vec::from_iter(fixes);
        let observations = in_windows(&mut reporter, &fixes, 1 + dice.below(12));
        assert!(observations.iter().all(|it| it.t0 < it.t1));
    }
}

#[test]
fn a_damaged_file_causes_no_panic() {
    let (project, mut dice) = (grid(), Dice(3));
    let (fixes, mut opened) = (wander(&project, &mut dice), 0);
    for file in ["data/segments/segments.bin", "data/streets/car/streets.bin"] {
        let whole = fs::read(project.space.path(file)).unwrap();
        for _ in 0..300 {
            let mut bytes = whole.clone();
            for _ in 0..4 {
                bytes[dice.below(whole.len())] = [0, 255, dice.below(256) as u8][dice.below(3)];
            }
            project.space.write(file, bytes);
            if let Ok(mut reporter) = open(&project) {
                reporter.report(
                    &fixes[..fixes.len().min(300)],
                    &all_levels(),
                    Resume::default(),
                    false,
                );
                opened += 1;
            }
        }
        project.space.write(file, whole);
    }
    assert!(opened > 50);
}
