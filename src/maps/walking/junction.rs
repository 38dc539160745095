//! Turns one node of the map into street corners, and the crossings between them.
//!
//! The streets and tracks that meet at a node divide the ground around it into sectors. Each
//! sector gets a corner, where its two sidewalks and any paths in it meet. The only way from one
//! corner to the next is a crossing.

use std::f64::consts::TAU;

use smallvec::SmallVec;

use super::draft::Draft;
use super::edge::{Kind, Traits};
use super::tags::{Shape, Spot, Walkway};
use crate::maps::geo::Plane;

/// A track that leaves within this angle of a way lies in it, as a tram does in a street.
const EMBEDDED: f64 = 0.2;
/// At a sharp angle, a corner lies at most this many half widths from the node.
const MAX_REACH: f64 = 2.0;

/// A way that leaves a junction.
pub struct Arm {
    /// Radians counterclockwise from east, from -π to π.
    pub angle: f64,
    pub way: Walkway,
    /// The nodes at which its left and its right side start, seen from the junction.
    pub sides: [u32; 2],
}

impl Arm {
    fn divides(&self) -> bool {
        matches!(self.way.shape, Shape::Road(_))
    }

    fn is_embedded(&self, arms: &[Self]) -> bool {
        let runs_along = |other: &Self| {
            let apart = (self.angle - other.angle).abs();
            other.way.is_walkable() && apart.min(TAU - apart) < EMBEDDED
        };
        self.way.traits.road().is_track() && arms.iter().any(runs_along)
    }
}

/// Adds the junction at the plane's origin, and fills in the `sides` of its arms.
pub fn add(draft: &mut Draft, plane: &Plane, spot: Spot, arms: &mut [Arm]) {
    let divides = |&index: &usize| arms[index].divides() && !arms[index].is_embedded(arms);
    let mut roads: SmallVec<[usize; 8]> = (0..arms.len()).filter(divides).collect();
    roads.sort_by(|&a, &b| arms[a].angle.total_cmp(&arms[b].angle));
    if spot.is_closed && roads.len() <= 2 && (roads.len() < 2 || arms.len() == 2) {
        for arm in arms {
            arm.sides = [draft.add_node(plane.origin); 2];
        }
        return;
    }

    // Sector `n` lies counterclockwise of road `n`.
    let (first, sectors) = (draft.nodes.len() as u32, roads.len().max(1));
    let corner = |sector: usize| first + (sector % sectors) as u32;
    for sector in 0..sectors {
        draft.add_node(match roads.len() {
            0 | 1 => plane.origin,
            _ => plane.point(between(
                &arms[roads[sector]],
                &arms[roads[(sector + 1) % sectors]],
            )),
        });
    }
    for (sector, &road) in roads.iter().enumerate() {
        arms[road].sides = [corner(sector), corner(sector + sectors - 1)];
    }
    add_crossings(draft, spot, arms, &roads);

    for path in 0..arms.len() {
        if arms[path].divides() {
            continue;
        }
        let passed = roads.partition_point(|&road| arms[road].angle <= arms[path].angle);
        let corner = corner(passed + sectors - 1);
        let mut start = corner;
        if spot.is_closed || spot.passage.is_some() {
            start = draft.add_node(draft.nodes[corner as usize]);
        }
        if let Some(kind) = spot.passage.filter(|_| !spot.is_closed) {
            let mut traits = spot.traits.with_kind(kind);
            traits.count = if roads.is_empty() { 1 } else { 2 };
            draft.add_straight([start, corner], traits);
        }
        arms[path].sides = [start; 2];
    }
}

/// Metres east and north to the corner in the sector from one road counterclockwise to the next.
fn between(from: &Arm, to: &Arm) -> [f64; 2] {
    let half_angle = (to.angle - from.angle).rem_euclid(TAU) / 2.0;
    let [a, b] = [from, to].map(|arm| arm.way.traits.road().half_width());
    let reach = a.max(b) / half_angle.sin().max(1.0 / MAX_REACH);
    let (north, east) = (from.angle + half_angle).sin_cos();
    [east * reach, north * reach]
}

fn add_crossings(draft: &mut Draft, spot: Spot, arms: &[Arm], roads: &[usize]) {
    let by_ways = arms.iter().filter_map(|arm| match arm.way.shape {
        Shape::Line { crossing, .. } => crossing,
        _ => None,
    });
    // The kind is mapped on the node, on the way across, or on both with less detail on one.
    let kind = by_ways.chain(spot.crossing).min_by_key(|&kind| kind as u8);
    let mut add = |&road: &usize| {
        let traits = arms[road]
            .way
            .traits
            .crossing(kind.unwrap_or(Kind::Unmarked));
        let is_barred = spot.crossing.is_some() && spot.traits.has(Traits::NO_WHEELCHAIR);
        let traits = traits.with_flag(Traits::NO_WHEELCHAIR, is_barred);
        draft.add_straight(arms[road].sides, traits);
    };
    match roads {
        [] | [_] => {}
        [_, _] if spot.forbids_crossing && arms.len() == 2 => {}
        // Both arms lie between the same two corners.
        [a, b] => add(std::cmp::max_by_key(a, b, |&&road| {
            arms[road].way.traits.road()
        })),
        _ => roads.iter().for_each(add),
    }
}
