//! The spots at which a traveller may have been.

use bytemuck::{Pod, Zeroable};

use super::Network;
use crate::maps::geo::{Plane, Point, line_length};
use crate::maps::lines::{Lines, Snap};

/// A place on a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Spot {
    pub link: u32,
    /// How far along the link, from 0 to 1.
    pub share: f32,
    /// The segment of the edge's line that it lies on.
    pub segment: u32,
    pub point: Point,
}

impl Spot {
    /// The spot of a snap, facing along its line.
    fn of(lines: &Lines, snap: &Snap) -> Self {
        let length = line_length(lines.points(snap.line)).max(f64::MIN_POSITIVE);
        Self {
            link: 2 * snap.line,
            share: (lines.offset(snap) / length).min(1.0) as f32,
            segment: snap.segment,
            point: snap.point,
        }
    }

    /// The same place, facing the other way.
    pub fn reversed(self) -> Self {
        Self {
            link: self.link ^ 1,
            share: 1.0 - self.share,
            ..self
        }
    }
}

/// How a point looks from a spot nearby.
#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub link: u32,
    /// Metres to the point.
    pub distance: f64,
    /// Metres by which the point lies to the right of the direction of travel; negative if left.
    pub rightward: f64,
    /// The direction of travel: a vector of length 1, east and north.
    pub direction: [f64; 2],
}

impl Sighting {
    /// Both directions of the line that `point` was snapped onto.
    pub fn both(lines: &Lines, point: Point, snap: &Snap) -> [Self; 2] {
        let plane = Plane::around(point);
        let ends = lines.points(snap.line).iter().skip(snap.segment as usize);
        let mut ends = ends.map(|&end| plane.place(end));
        let ([ax, ay], [bx, by]) = ends.next().zip(ends.next()).unwrap_or_default();
        let length = (bx - ax).hypot(by - ay).max(f64::MIN_POSITIVE);
        let [east, north] = [(bx - ax) / length, (by - ay) / length];
        [(0, 1.0), (1, -1.0)].map(|(against, sign)| Self {
            link: 2 * snap.line + against,
            distance: snap.distance,
            rightward: sign * (ay * east - ax * north),
            direction: [sign * east, sign * north],
        })
    }
}

/// A spot, and the cost of supposing that the traveller was there.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub spot: Spot,
    pub cost: u32,
}

/// A point with its candidates, which may be none.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub point: Point,
    pub candidates: Vec<Candidate>,
}

impl Observation {
    /// Makes a candidate of each open direction of each snap, such as those of [`Lines::within`].
    pub fn new(
        network: &impl Network,
        point: Point,
        snaps: &[Snap],
        cost: impl Fn(&Sighting) -> u32,
    ) -> Self {
        let mut candidates = Vec::with_capacity(2 * snaps.len());
        for snap in snaps {
            let along = Spot::of(network.lines(), snap);
            let sightings = Sighting::both(network.lines(), point, snap);
            for (spot, sighting) in [along, along.reversed()].into_iter().zip(sightings) {
                if network.weight(spot.link).is_some() {
                    let cost = cost(&sighting);
                    candidates.push(Candidate { spot, cost });
                }
            }
        }
        Self { point, candidates }
    }
}
