//! Adds squares and platforms to the graph: their borders, and the lines across them.

use rayon::prelude::*;

use super::Builder;
use crate::maps::NONE;
use crate::maps::geo::Point;
use crate::maps::polygons::Ring;
use crate::maps::walking::edge::Traits;
use crate::maps::walking::outline::{Corner, Outline};

pub struct Area {
    pub rings: Vec<Ring>,
    pub traits: Traits,
}

impl Area {
    pub fn nodes(&self) -> impl Iterator<Item = u32> {
        self.rings.iter().flat_map(|ring| &ring.nodes).copied()
    }

    pub fn corners(&self, points: &[Point]) -> Vec<Corner> {
        let mut corners = Vec::new();
        for Ring { nodes, .. } in &self.rings {
            let first = corners.len();
            corners.extend(nodes.iter().enumerate().map(|(index, &node)| Corner {
                point: points[node as usize],
                next: (first + (index + 1) % nodes.len()) as u32,
                node: NONE,
            }));
        }
        corners
    }
}

impl Builder {
    pub(super) fn add_areas(&mut self) {
        let areas = std::mem::take(&mut self.areas);
        let crossed = areas.par_iter().map(|area| {
            let corners = area.corners(&self.points);
            let outline = Outline::new(&corners);
            let is_exit: Vec<bool> = area.nodes().map(|node| self.is_junction(node)).collect();
            let sticks_in: Vec<bool> = (0..corners.len()).map(|it| outline.sticks_in(it)).collect();
            (corners, sticks_in, outline.lines(&is_exit))
        });
        let crossed: Vec<_> = crossed.collect();
        let mut exits = std::mem::take(&mut self.sides).into_iter();
        for (area, (mut corners, sticks_in, lines)) in areas.iter().zip(crossed) {
            for ((corner, node), sticks_in) in corners.iter_mut().zip(area.nodes()).zip(sticks_in) {
                if self.is_junction(node) {
                    corner.node = exits.next().map_or(NONE, |sides| sides[0]);
                } else if sticks_in {
                    corner.node = self.draft.add_node(corner.point);
                }
            }
            // An area has no direction of its own.
            let mut traits = area.traits;
            traits.flags &= !(Traits::NOT_FORWARD | Traits::NOT_BACKWARD);
            let mut rest = &mut corners[..];
            for ring in &area.rings {
                let (own, others) = rest.split_at_mut(ring.nodes.len());
                self.add_border(ring, own, traits);
                rest = others;
            }
            for line in lines {
                let ends = line.map(|corner| corners[corner as usize].node);
                self.draft.add_straight(ends, traits);
            }
            self.draft.areas.push(corners);
            self.draft.area_traits.push(traits);
        }
    }

    /// Adds the edges along a ring, from each corner that has a node to the next.
    fn add_border(&mut self, ring: &Ring, corners: &mut [Corner], traits: Traits) {
        let first = corners.iter().position(|corner| corner.node != NONE);
        let first = first.unwrap_or_else(|| {
            corners[0].node = self.draft.add_node(corners[0].point);
            0
        });
        let (mut from, mut start) = (corners[first].node, self.runs.len() as u32);
        self.runs.push(ring.nodes[first]);
        for corner in (first + 1..corners.len()).chain(0..=first) {
            self.runs.push(ring.nodes[corner]);
            let (to, end) = (corners[corner].node, self.runs.len() as u32);
            if to != NONE {
                self.draft.add_along([from, to], traits, start..end, 0.0);
                (from, start) = (to, end - 1);
            }
        }
    }
}
