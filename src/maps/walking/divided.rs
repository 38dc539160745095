//! Finds divided roads. Their halves are mapped as one-way streets, and have no sidewalk toward
//! each other unless the map says so.

use super::edge::{Kind, Road, Traits};
use super::tags::{Shape, Walkway};
use crate::maps::geo::{Plane, Point, length};

/// The halves of a road lie from 3 to this many metres apart.
const MAX_GAP: f64 = 30.0;
/// Metres between the samples along a street.
const SPACING: f64 = 20.0;
/// A cell of the grid in units of latitude and longitude: wider than the gap up to 70° north.
const CELL: [i32; 2] = [3000, 8000];
/// Segments longer than this many samples are errors in the map.
const MAX_SAMPLES: usize = 500;

#[derive(Clone, Copy)]
struct Sample {
    cell: [i32; 2],
    point: Point,
    /// A unit vector, east and north.
    heading: [f32; 2],
    road: Road,
}

impl Sample {
    fn new(from: Point, to: Point, share: f64, road: Road) -> Self {
        let (point, ahead) = (from.toward(to, share), Plane::around(from).place(to));
        Self {
            cell: [point.lat.div_euclid(CELL[0]), point.lon.div_euclid(CELL[1])],
            point,
            heading: ahead.map(|part| (part / length(ahead).max(1e-9)) as f32),
            road,
        }
    }
}

/// Whether a way could be half of a divided road.
pub fn is_candidate(traits: Traits) -> bool {
    traits.has(Traits::ONE_WAY_TRAFFIC) && traits.road() >= Road::Tertiary
}

/// Samples of all such ways, sorted by cell.
pub struct Halves(Vec<Sample>);

impl Halves {
    pub fn new(segments: impl Iterator<Item = ([Point; 2], Road)>) -> Self {
        let samples = segments.flat_map(|([from, to], road)| {
            let count = ((from.distance(to) / SPACING).ceil() as usize).min(MAX_SAMPLES);
            (0..count)
                .map(move |index| Sample::new(from, to, (index as f64 + 0.5) / count as f64, road))
        });
        let mut samples: Vec<Sample> = samples.collect();
        samples.sort_unstable_by_key(|sample| sample.cell);
        Self(samples)
    }

    /// Takes the assumed sidewalk from the side of a way that faces its other half.
    pub fn clear_median(&self, way: &mut Walkway, segment: [Point; 2]) {
        if let Shape::Road(sides) = &mut way.shape
            && is_candidate(way.traits)
            && way.traits.has(Traits::ASSUMED)
        {
            for (side, is_median) in sides
                .iter_mut()
                .zip(self.beside(segment, way.traits.road()))
            {
                *side = side.map(|kind| if is_median { Kind::Roadside } else { kind });
            }
        }
    }

    /// Whether the opposite traffic runs to the left of a segment, and whether to its right.
    fn beside(&self, [from, to]: [Point; 2], road: Road) -> [bool; 2] {
        let here = Sample::new(from, to, 0.5, road);
        let (plane, [east, north]) = (Plane::around(here.point), here.heading.map(f64::from));
        let mut found = [false; 2];
        for row in here.cell[0] - 1..=here.cell[0] + 1 {
            let first = self
                .0
                .partition_point(|it| it.cell < [row, here.cell[1] - 1]);
            let near = self.0[first..].iter();
            for other in near.take_while(|it| it.cell <= [row, here.cell[1] + 1]) {
                let ([x, y], [other_east, other_north]) =
                    (plane.place(other.point), other.heading.map(f64::from));
                let (ahead, left) = (x * east + y * north, y * east - x * north);
                let is_opposite = other_east * east + other_north * north < -0.7;
                let is_abreast =
                    ahead.abs() <= SPACING / 2.0 && (3.0..MAX_GAP).contains(&left.abs());
                found[usize::from(left < 0.0)] |= other.road == road && is_opposite && is_abreast;
            }
        }
        found
    }
}
