//! Made-up drives, and the probes that they send.

#![allow(dead_code)]

use std::fmt::Write;

use mimport::maps::geo::{Plane, Point};
use mimport::traffic::matching::{Options, Reporter, Resume};
use mimport::traffic::{Fix, Observation};
use serde_json::{Value, json};

/// 2026-01-05 08:00 UTC, in seconds.
pub const START: f64 = 1_767_600_000.0;

/// Numbers that depend only on the seed.
pub struct Dice(pub u64);

impl Dice {
    /// From 0 to 1.
    pub fn share(&mut self) -> f64 {
        self.0 = xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes());
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.share() * count as f64) as usize
    }

    /// A point nearby, with this standard deviation in metres on each axis.
    pub fn blur(&mut self, point: Point, metres: f64) -> Point {
        let radius = metres * (-2.0 * (1.0 - self.share()).ln()).sqrt();
        let (east, north) = (std::f64::consts::TAU * self.share()).sin_cos();
        Plane::around(point).point([radius * east, radius * north])
    }
}

/// Where a vehicle truly was, by seconds after [`START`].
#[derive(Clone, Default)]
pub struct Trip(pub Vec<(f64, Point)>);

impl Trip {
    pub fn drive(mut self, points: impl IntoIterator<Item = Point>, kmh: f64) -> Self {
        for point in points {
            let time = self
                .0
                .last()
                .map(|(time, last)| time + 3.6 * last.distance(point) / kmh);
            self.0.push((time.unwrap_or(0.0), point));
        }
        self
    }

    pub fn wait(mut self, seconds: f64) -> Self {
        let (time, point) = self.0[self.0.len() - 1];
        self.0.push((time + seconds, point));
        self
    }

    /// A probe every so many seconds, with Gaussian noise.
    pub fn probes(&self, interval: usize, noise: f64, dice: &mut Dice) -> Vec<Fix> {
        let seconds = (0..self.0[self.0.len() - 1].0.ceil() as usize).step_by(interval);
        let fixes = seconds.map(|second| {
            let next = self.0.partition_point(|it| it.0 <= second as f64);
            let [(start, from), (end, to)] = [self.0[next - 1], self.0[next]];
            let point = from.toward(to, (second as f64 - start) / (end - start));
            Fix {
                time: 1000 * (START as i64 + second as i64),
                point: dice.blur(point, noise),
                accuracy: noise.max(1.0) as f32,
            }
        });
        fixes.collect()
    }

    /// A probe every second, without noise.
    pub fn exact(&self) -> Vec<Fix> {
        self.probes(1, 0.0, &mut Dice(0))
    }
}

/// A file of probes in which the vehicles are `v0`, `v1` and so on.
pub fn csv(traces: &[Vec<Fix>]) -> String {
    let mut text = String::from("vehicle,time,lat,lon,accuracy\n");
    for (vehicle, fixes) in traces.iter().enumerate() {
        for fix in fixes {
            let seconds = fix.time / 1000;
            writeln!(text, "v{vehicle},{seconds},{},{}", fix.point, fix.accuracy).unwrap();
        }
    }
    text
}

/// A request to `/report`, for the levels 0 and 1.
pub fn request(fixes: &[Fix]) -> Value {
    let trace = fixes.iter().map(|fix| {
        let [lon, lat] = fix.point.coordinates();
        json!({"lat": lat, "lon": lon, "time": fix.time / 1000, "accuracy": fix.accuracy})
    });
    json!({
        "uuid": "v",
        "trace": trace.collect::<Value>(),
        "match_options": {"mode": "auto", "report_levels": [0, 1], "transition_levels": [0, 1]},
    })
}

pub fn all_levels() -> Options {
    let levels = "0,1,2".parse().unwrap();
    Options {
        report_levels: levels,
        transition_levels: levels,
        ..Options::default()
    }
}

/// The observations on all levels of a trace that arrives so many fixes at a time.
pub fn in_windows(reporter: &mut Reporter, fixes: &[Fix], step: usize) -> Vec<Observation> {
    let (mut observations, mut used, mut resume) = (Vec::new(), 0, Resume::default());
    for end in (step..fixes.len()).step_by(step).chain([fixes.len()]) {
        let report = reporter.report(&fixes[used..end], &all_levels(), resume, end == fixes.len());
        observations.extend(report.observations);
        (used, resume) = (used + report.shape_used, report.resume);
    }
    assert_eq!(used, fixes.len());
    observations
}
