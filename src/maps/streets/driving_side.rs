//! The side of the road that traffic keeps to. Maps seldom say, but their roundabouts show it.

use foldhash::HashMap;

use super::network::Network;
use crate::maps::geo::{Plane, Point};
use crate::maps::profile::Side;

/// Votes are counted in squares of a quarter of a degree, and in wider ones where those have none.
const CELL_SIZES: [i32; 3] = [2_500_000, 20_000_000, i32::MAX];

/// Clockwise bends of roundabouts less anticlockwise ones, by cell.
pub struct DrivingSides(HashMap<[i32; 3], i64>);

fn cells(point: Point) -> [[i32; 3]; 3] {
    CELL_SIZES.map(|size| [size, point.lat / size, point.lon / size])
}

impl DrivingSides {
    pub fn infer(network: &Network) -> Self {
        let map = &network.map;
        let mut votes = HashMap::<_, i64>::default();
        for (way, (_, street)) in (0..).zip(&map.ways) {
            if !street.kind.is_roundabout() || street.kind.rules.speed[1] > 0.0 {
                continue;
            }
            for nodes in map.way_nodes[way].windows(3) {
                let points = [0, 1, 2].map(|index| map.points[nodes[index] as usize]);
                if !points.contains(&Point::MISSING) {
                    let plane = Plane::around(points[0]);
                    let ([ax, ay], [bx, by]) = (plane.place(points[1]), plane.place(points[2]));
                    for cell in cells(points[0]) {
                        *votes.entry(cell).or_default() += (ay * bx).total_cmp(&(ax * by)) as i64;
                    }
                }
            }
        }
        // Most maps have no left-hand traffic at all, and then nothing needs looking up.
        if votes.values().all(|&clockwise| clockwise <= 0) {
            votes.clear();
        }
        Self(votes)
    }

    pub fn at(&self, point: Point) -> Side {
        match cells(point).iter().find_map(|cell| self.0.get(cell)) {
            Some(1..) => Side::Left,
            _ => Side::Right,
        }
    }
}
