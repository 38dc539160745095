//! The border of a pedestrian area, and the straight lines across it.
//!
//! A shortest way through an area bends only at corners that stick into it, and only by turning
//! around them. So lines join just these corners and the exits, and must graze each corner.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::maps::geo::{Plane, Point, eastward};

/// Up to this many exits and corners, each is joined to all the others that it sees.
const EXACT_CORNERS: usize = 256;
/// Among more, that still holds for the exits if they are no more than this.
const EXACT_EXITS: usize = 64;
/// Otherwise a corner is joined to the nearest that it sees in each of so many directions. That
/// keeps the number of lines linear, and makes a walk at worst a fifth longer.
const CONES: usize = 32;
/// An area with more exits and corners than this is walked along its border.
const MAX_CORNERS: usize = 50_000;
/// So many consecutive walls share a bounding box.
const RUN: usize = 16;

/// Units of longitude and latitude. They are whole numbers, so tests on them are exact.
type Vector = [f64; 2];

/// A corner of an area. Its wall leads to the next corner, with the inside on the left.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Corner {
    pub point: Point,
    /// Its position among the corners of the area.
    pub next: u32,
    /// The node of the graph that stands here, or `NONE`.
    pub node: u32,
}

pub struct Outline {
    plane: Plane,
    /// For each corner: the corner before, itself, and the next.
    corners: Vec<[Vector; 3]>,
    boxes: Vec<[Vector; 2]>,
}

/// Positive if `point` lies to the left of the line from `a` to `b`.
fn side(a: Vector, b: Vector, point: Vector) -> f64 {
    (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0])
}

fn place(plane: &Plane, point: Point) -> Vector {
    let north = f64::from(point.lat) - f64::from(plane.origin.lat);
    [eastward(plane.origin.lon, point.lon) as f64, north]
}

impl Outline {
    pub fn new(all: &[Corner]) -> Self {
        let plane = Plane::around(all.first().map_or(Point::default(), |first| first.point));
        let places = all.iter().map(|corner| [place(&plane, corner.point); 3]);
        let mut corners: Vec<[Vector; 3]> = places.collect();
        for (index, corner) in all.iter().enumerate() {
            let next = (corner.next as usize).min(all.len() - 1);
            (corners[index][2], corners[next][0]) = (corners[next][1], corners[index][1]);
        }
        let around = |run: &[[Vector; 3]]| {
            let ends = run.iter().flat_map(|corner| &corner[1..]);
            ends.fold([run[0][1]; 2], |[min, max], &[x, y]| {
                [
                    [min[0].min(x), min[1].min(y)],
                    [max[0].max(x), max[1].max(y)],
                ]
            })
        };
        Self {
            plane,
            boxes: corners.chunks(RUN).map(around).collect(),
            corners,
        }
    }

    pub fn contains(&self, point: Point) -> bool {
        let point = place(&self.plane, point);
        let passes_east = |&&[_, a, b]: &&[Vector; 3]| {
            (a[1] > point[1]) != (b[1] > point[1]) && (side(a, b, point) > 0.0) == (b[1] > a[1])
        };
        self.corners.iter().filter(passes_east).count() % 2 == 1
    }

    /// Whether the line from a point inside to another point meets no wall.
    pub fn is_clear(&self, from: Point, to: Point) -> bool {
        let [from, to] = [from, to].map(|point| place(&self.plane, point));
        self.blocker(from, to).is_none()
    }

    pub fn sticks_in(&self, corner: usize) -> bool {
        let [before, here, next] = self.corners[corner];
        side(before, here, next) < 0.0
    }

    /// Radians counterclockwise from east, in which the inside lies from a corner.
    pub fn inward(&self, corner: usize) -> f64 {
        use std::f64::consts::{PI, TAU};
        let [before, here, next] = self.corners[corner];
        let [start, end] = [next, before].map(|to| {
            let [east, north] = self.metres(here, to);
            north.atan2(east)
        });
        (start + (end - start).rem_euclid(TAU) / 2.0 + PI).rem_euclid(TAU) - PI
    }

    /// The pairs of corners that shortest ways through the area need, beside its walls.
    pub fn lines(&self, is_exit: &[bool]) -> Vec<[u32; 2]> {
        let all = 0..self.corners.len();
        let stops: Vec<usize> = all
            .filter(|&it| is_exit[it] || self.sticks_in(it))
            .collect();
        if stops.len() > MAX_CORNERS {
            return Vec::new();
        }
        let exits = is_exit.iter().filter(|&&is_exit| is_exit).count();
        let is_exact = |a: usize, b: usize| {
            stops.len() <= EXACT_CORNERS || (exits <= EXACT_EXITS && (is_exit[a] || is_exit[b]))
        };
        let lines_from = |position: usize| {
            let (from, mut seen) = (stops[position], Vec::new());
            let start = self.corners[from][1];
            // Per cone: the nearest corner seen, and the wall that last hid one.
            let (mut nearest, mut hiding) = ([(f64::MAX, None); CONES], [from; CONES]);
            for step in 1..stops.len() {
                // Neighbours in the list are near on the ground, and rule out most of the rest.
                let ahead = if step % 2 == 1 {
                    step.div_ceil(2)
                } else {
                    stops.len() - step / 2
                };
                let to = stops[(position + ahead) % stops.len()];
                let (end, is_exact) = (self.corners[to][1], is_exact(from, to));
                if (is_exact && to < from) || !self.leaves(from, is_exit[from], end) {
                    continue;
                }
                let [east, north] = self.metres(start, end);
                let (cone, squared) = (cone(east, north), east * east + north * north);
                if (!is_exact && squared >= nearest[cone].0)
                    || !self.leaves(to, is_exit[to], start)
                    || self.blocks(hiding[cone], start, end)
                {
                    continue;
                }
                match self.blocker(start, end) {
                    Some(wall) => hiding[cone] = wall,
                    None if is_exact => seen.push(to),
                    None => nearest[cone] = (squared, Some(to)),
                }
            }
            seen.extend(nearest.iter().filter_map(|nearest| nearest.1));
            let line = move |to: usize| [from.min(to) as u32, from.max(to) as u32];
            seen.into_iter().map(line)
        };
        let positions = (0..stops.len()).into_par_iter().with_min_len(EXACT_EXITS);
        let mut lines: Vec<[u32; 2]> = positions.flat_map_iter(lines_from).collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    }

    fn metres(&self, from: Vector, to: Vector) -> Vector {
        [0, 1].map(|axis| (to[axis] - from[axis]) * self.plane.scale[axis])
    }

    /// Whether a line from a corner starts into the area, and grazes it unless it is an exit.
    fn leaves(&self, corner: usize, is_exit: bool, toward: Vector) -> bool {
        let [before, here, next] = self.corners[corner];
        let [a, b] = [
            side(before, here, toward) > 0.0,
            side(here, next, toward) > 0.0,
        ];
        match is_exit {
            false => a != b,
            true if self.sticks_in(corner) => a || b,
            true => a && b,
        }
    }

    /// Whether the line crosses a wall, or passes right through the corner that starts it.
    fn blocks(&self, wall: usize, from: Vector, to: Vector) -> bool {
        let [_, a, b] = self.corners[wall];
        let side_of_start = side(from, to, a);
        if side_of_start == 0.0 {
            let along = |axis: usize| (a[axis] - from[axis]) * (a[axis] - to[axis]);
            return along(0) + along(1) < 0.0;
        }
        side_of_start * side(from, to, b) < 0.0 && side(a, b, from) * side(a, b, to) < 0.0
    }

    fn blocker(&self, from: Vector, to: Vector) -> Option<usize> {
        let is_near = |&(_, [min, max]): &(usize, &[Vector; 2])| {
            let overlaps = |axis: usize| {
                from[axis].min(to[axis]) <= max[axis] && from[axis].max(to[axis]) >= min[axis]
            };
            overlaps(0) && overlaps(1)
        };
        let runs = self.boxes.iter().enumerate().filter(is_near);
        let mut walls =
            runs.flat_map(|(run, _)| run * RUN..self.corners.len().min((run + 1) * RUN));
        walls.find(|&wall| self.blocks(wall, from, to))
    }
}

/// Which of the cones a direction lies in. They are nearly equal, and need no trigonometry.
fn cone(east: f64, north: f64) -> usize {
    const PER_QUADRANT: usize = CONES / 4;
    let share = north.abs() / (east.abs() + north.abs());
    let quadrant = 2 * usize::from(east < 0.0) + usize::from(north < 0.0);
    quadrant * PER_QUADRANT + ((share * PER_QUADRANT as f64) as usize).min(PER_QUADRANT - 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::maps::search::Dijkstra;

    /// A star whose corners lie at these thousands of units from its centre.
    fn star(radii: &[u32]) -> Vec<Corner> {
        let corner = |(index, &radius): (usize, &u32)| {
            let angle = std::f64::consts::TAU * index as f64 / radii.len() as f64;
            let [lat, lon] =
                [angle.sin(), angle.cos()].map(|it| (it * f64::from(radius) * 1e3) as i32);
            Corner {
                point: Point { lat, lon },
                next: ((index + 1) % radii.len()) as u32,
                node: 0,
            }
        };
        radii.iter().enumerate().map(corner).collect()
    }

    /// Centimetres from the first corner to each, over the walls and these lines.
    fn distances(corners: &[Corner], mut lines: Vec<[u32; 2]>) -> Vec<u32> {
        lines.extend(
            (0..)
                .zip(corners)
                .map(|(index, corner)| [index, corner.next]),
        );
        let mut search = Dijkstra::new(corners.len());
        search.reach(0, 0, None);
        while let Some((corner, far)) = search.settle() {
            for &[a, b] in lines.iter().filter(|line| line.contains(&corner)) {
                let metres = corners[a as usize]
                    .point
                    .distance(corners[b as usize].point);
                search.reach(a + b - corner, far + (metres * 100.0) as u32, None);
            }
        }
        (0..corners.len() as u32)
            .filter_map(|it| search.weight(it))
            .collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(5), ..Default::default() })]
        #[test]
        fn lines_stay_inside_and_lose_no_shortest_way(radii in prop::collection::vec(2..20u32, 5..40)) {
            let corners = star(&radii);
            let outline = Outline::new(&corners);
            let is_exit: Vec<bool> = (0..corners.len()).map(|index| index % 4 == 0).collect();
            let stays_inside = |&[a, b]: &[u32; 2]| {
                let [a, b] = [a, b].map(|corner| corners[corner as usize].point);
                outline.is_clear(a, b) && outline.contains(a.toward(b, 0.5))
            };
            let lines = outline.lines(&is_exit);
            prop_assert!(lines.iter().all(stays_inside));
            let pairs = (0..corners.len() as u32).flat_map(|b| (0..b).map(move |a| [a, b]));
            let best = distances(&corners, pairs.filter(stays_inside).collect());
            let found = distances(&corners, lines);
            prop_assert!((0..corners.len()).step_by(4).all(|exit| found[exit] <= best[exit] + 10));
        }
    }
}
