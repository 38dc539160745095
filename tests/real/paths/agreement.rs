//! How far computed courses are from the shapes that operators publish.

use std::collections::BTreeSet;
use std::path::Path;

use mimport::maps::geo::{Plane, Point, length};
use mimport::transit::model::{Mode, Position};
use mimport::transit::path::{Gap, Paths};
use mimport::transit::schedule::Schedule;

type Metres = [f64; 2];

fn apart(a: Metres, b: Metres) -> f64 {
    length([a[0] - b[0], a[1] - b[1]])
}

/// The Fréchet distance of each hop on the map, for each distinct course and shape of a feed.
/// Subways do not count, as operators draw them straight.
pub fn hop_distances(data: &Path, feed: &str) -> Vec<f64> {
    let schedule = Schedule::open(&data.join("schedule/schedule.raw")).unwrap();
    let feed = schedule.feed(schedule.find_feed(feed).unwrap()).unwrap();
    let paths = Paths::open(&data.join("path")).unwrap();
    let point = |Position { lat, lon }| Point { lat, lon };
    let (mut seen, mut distances) = (BTreeSet::new(), Vec::new());
    for trip in feed.trips {
        let Some((course, shape)) = paths.find(&feed, trip).zip(trip.shape.get()) else {
            continue;
        };
        let is_subway = Mode::of(feed.route(trip.route).route_type) == Some(Mode::Subway);
        if is_subway || !seen.insert((course, shape)) {
            continue;
        }
        let stops = feed
            .calls(trip)
            .iter()
            .map(|call| point(feed.stop(call.stop).position));
        let plane = Plane::around(stops.clone().next().unwrap());
        let stops: Vec<Metres> = stops.map(|stop| plane.place(stop)).collect();
        let theirs = sample(
            &plane,
            feed.shape_points
                .get(shape)
                .iter()
                .map(|it| point(it.position)),
        );
        let cuts = cut(&theirs, &stops);
        for (index, &hop) in paths.hops(course).iter().enumerate() {
            let is_at_stop = |stop: usize| apart(theirs[cuts[stop]], stops[stop]) <= 100.0;
            let is_on_map = matches!(hop.gap(), None | Some(Gap::NoRoute));
            if is_on_map && is_at_stop(index) && is_at_stop(index + 1) {
                let ours = sample(&plane, paths.points(hop).iter().copied());
                distances.push(frechet(&ours, &theirs[cuts[index]..=cuts[index + 1]]));
            }
        }
    }
    distances
}

/// Points of a line, at most 10 m apart.
fn sample(plane: &Plane, line: impl Iterator<Item = Point>) -> Vec<Metres> {
    let (mut samples, mut last) = (Vec::new(), None);
    for point in line {
        let from: Point = last.replace(point).unwrap_or(point);
        let steps = (from.distance(point) / 10.0) as u32 + 1;
        let shares = (1..=steps).map(|step| f64::from(step) / f64::from(steps));
        samples.extend(shares.map(|share| plane.place(from.toward(point, share))));
    }
    samples
}

/// A sample for each stop, in order, with the least sum of distances.
fn cut(line: &[Metres], stops: &[Metres]) -> Vec<usize> {
    // For each sample: the least sum with the latest stop at or before it, and that stop's sample.
    let mut rows = vec![vec![(0.0, 0); line.len()]];
    for &stop in stops {
        let mut best = (f64::MAX, 0);
        let row = rows[rows.len() - 1]
            .iter()
            .enumerate()
            .map(|(index, before)| {
                let sum = before.0 + apart(line[index], stop);
                best = if sum < best.0 { (sum, index) } else { best };
                best
            });
        rows.push(row.collect());
    }
    let mut index = line.len() - 1;
    let cuts = rows[1..].iter().rev().map(|row| {
        index = row[index].1;
        index
    });
    let mut cuts: Vec<usize> = cuts.collect();
    cuts.reverse();
    cuts
}

fn frechet(a: &[Metres], b: &[Metres]) -> f64 {
    let mut row = vec![f64::MAX; b.len()];
    for (index, &on_a) in a.iter().enumerate() {
        let mut earlier = if index == 0 { 0.0 } else { f64::MAX };
        for (cell, &on_b) in row.iter_mut().zip(b) {
            let value = apart(on_a, on_b).max(cell.min(earlier));
            earlier = value.min(std::mem::replace(cell, value));
        }
    }
    row[b.len() - 1]
}
