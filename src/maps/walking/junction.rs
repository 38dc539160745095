//! Turns one node of the map into street corners, and the crossings between them.
//!
//! The streets and tracks that meet at a node divide the ground around it into sectors. Each
//! sector gets a corner, where its two sidewalks and any paths in it meet. The only way from one
//! corner to the next is a crossing.

use std::f64::consts::{PI, TAU};

use smallvec::SmallVec;

use super::draft::Draft;
use super::edge::{Kind, Road, Traits};
use super::tags::{Shape, Spot, Walkway};
use crate::maps::geo::Plane;

/// A track that leaves within this angle of a way lies in it, as a tram does in a street.
const EMBEDDED: f64 = 0.2;
/// A path within this angle of straight ahead continues a main road that ends.
const AHEAD: f64 = PI / 4.0;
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

    /// Radians to another direction, the short way round.
    fn apart(&self, angle: f64) -> f64 {
        let apart = (self.angle - angle).abs();
        apart.min(TAU - apart)
    }

    fn is_embedded(&self, arms: &[Self]) -> bool {
        let runs_along =
            |other: &Self| other.way.is_walkable() && self.apart(other.angle) < EMBEDDED;
        self.way.traits.road().is_track() && arms.iter().any(runs_along)
    }
}

/// A line from the node that divides two sectors.
#[derive(Clone, Copy)]
struct Border {
    angle: f64,
    road: Road,
    /// Nothing where it only continues a street that ends.
    arm: Option<usize>,
}

/// The borders, sorted by angle.
fn borders(arms: &[Arm]) -> SmallVec<[Border; 8]> {
    let roads = arms
        .iter()
        .enumerate()
        .filter(|(_, arm)| arm.divides() && !arm.is_embedded(arms));
    let border = |(index, arm): (usize, &Arm)| Border {
        angle: arm.angle,
        road: arm.way.traits.road(),
        arm: Some(index),
    };
    let mut borders: SmallVec<[Border; 8]> = roads.map(border).collect();
    // A street keeps its two sides to its end, unless it turns into a path.
    if let [only] = borders[..] {
        let angle = only.angle - PI.copysign(only.angle);
        let goes_on =
            |arm: &Arm| !arm.divides() && (only.road == Road::Minor || arm.apart(angle) < AHEAD);
        if !only.road.is_track() && !arms.iter().any(goes_on) {
            borders.push(Border {
                angle,
                arm: None,
                ..only
            });
        }
    }
    borders.sort_by(|a, b| a.angle.total_cmp(&b.angle));
    borders
}

/// Adds the junction at the plane's origin, and fills in the `sides` of its arms.
pub fn add(draft: &mut Draft, plane: &Plane, spot: Spot, arms: &mut [Arm]) {
    let borders = borders(arms);
    // A closed node on a street that goes on, and has a path beside it, closes only the path.
    if spot.is_closed && (borders.len() < 2 || arms.len() == 2) {
        for arm in arms {
            arm.sides = [draft.add_node(plane.origin); 2];
        }
        return;
    }

    // Sector `n` lies counterclockwise of border `n`.
    let (first, sectors) = (draft.nodes.len() as u32, borders.len().max(1));
    let corner = |sector: usize| first + (sector % sectors) as u32;
    for sector in 0..sectors {
        draft.add_node(match sectors {
            1 => plane.origin,
            _ => plane.point(between(borders[sector], borders[(sector + 1) % sectors])),
        });
    }
    for (sector, border) in borders.iter().enumerate() {
        if let Some(road) = border.arm {
            arms[road].sides = [corner(sector), corner(sector + sectors - 1)];
        }
    }
    add_crossings(draft, spot, arms, &borders);

    for path in arms.iter_mut().filter(|arm| !arm.divides()) {
        let passed = borders.partition_point(|border| border.angle <= path.angle);
        let corner = corner(passed + sectors - 1);
        let mut start = corner;
        if spot.is_closed || spot.passage.is_some() {
            start = draft.add_node(draft.nodes[corner as usize]);
        }
        if let Some(kind) = spot.passage.filter(|_| !spot.is_closed) {
            let mut traits = spot.traits.with_kind(kind);
            traits.count = if borders.is_empty() { 1 } else { 2 };
            draft.add_straight([start, corner], traits);
        }
        path.sides = [start; 2];
    }
}

/// Metres east and north to the corner in the sector from one border counterclockwise to the next.
fn between(from: Border, to: Border) -> [f64; 2] {
    let half_angle = (to.angle - from.angle).rem_euclid(TAU) / 2.0;
    let [a, b] = [from, to].map(|border| border.road.half_width());
    let reach = a.max(b) / half_angle.sin().max(1.0 / MAX_REACH);
    let (north, east) = (from.angle + half_angle).sin_cos();
    [east * reach, north * reach]
}

fn add_crossings(draft: &mut Draft, spot: Spot, arms: &[Arm], borders: &[Border]) {
    let by_ways = arms.iter().filter_map(|arm| match arm.way.shape {
        Shape::Line { crossing, .. } => crossing,
        _ => None,
    });
    // The kind is mapped on the node, on the way across, or on both with less detail on one.
    let kind = by_ways.chain(spot.crossing).min_by_key(|&kind| kind as u8);
    let add = |road: usize| {
        let traits = arms[road]
            .way
            .traits
            .crossing(kind.unwrap_or(Kind::Unmarked));
        let is_barred = spot.crossing.is_some() && spot.traits.has(Traits::NO_WHEELCHAIR);
        let traits = traits.with_flag(Traits::NO_WHEELCHAIR, is_barred);
        draft.add_straight(arms[road].sides, traits);
    };
    let roads = borders.iter().filter_map(|border| border.arm);
    match borders.len() {
        0 | 1 => {}
        2 if spot.forbids_crossing && arms.len() == 2 => {}
        // Both lie between the same two corners.
        2 => roads
            .max_by_key(|&road| arms[road].way.traits.road())
            .into_iter()
            .for_each(add),
        _ => roads.for_each(add),
    }
}
