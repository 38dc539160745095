//! One half of a search in the hierarchy. All that can be reached upward lies on the way to the
//! top of the elimination tree, so this needs no priority queue.

use super::place::Seed;
use crate::maps::contract::{Direction, Hierarchy};

/// Marks the origin of a label as a position among the seeds, not a node.
const SEED: u32 = 1 << 31;

pub struct Climb<'a> {
    hierarchy: &'a Hierarchy,
    direction: Direction,
    /// Weight and origin of each node in one word. It is inverted, so that untouched memory,
    /// which costs nothing to allocate, means "not reached".
    labels: Vec<u64>,
    /// The nodes that were reached, from the lowest to the highest.
    pub reached: Vec<u32>,
    /// The next node of each branch that has not joined another yet, the lowest last.
    branches: Vec<u32>,
}

/// Where a label came from.
pub enum Origin {
    Seed(usize),
    Node(u32),
}

impl<'a> Climb<'a> {
    pub fn new(hierarchy: &'a Hierarchy, direction: Direction) -> Self {
        Self {
            hierarchy,
            direction,
            labels: vec![0; hierarchy.node_count()],
            reached: Vec::new(),
            branches: Vec::new(),
        }
    }

    /// Searches from the seeds. `expands` is shown each node that is reached, with its weight,
    /// and says whether to go on from there.
    pub fn run(&mut self, seeds: &[Seed], mut expands: impl FnMut(u32, u32) -> bool) {
        for node in self.reached.drain(..) {
            self.labels[node as usize] = 0;
        }
        for (index, seed) in (SEED..).zip(seeds) {
            if let Some(node) = self.hierarchy.node(seed.state) {
                let label = &mut self.labels[node as usize];
                *label = (*label).max(!(u64::from(seed.cost.weight) << 32 | u64::from(index)));
                self.add_branch(node);
            }
        }
        while let Some(node) = self.branches.pop() {
            if let Some(weight) = self.weight(node) {
                self.reached.push(node);
                if expands(node, weight) {
                    self.relax(node, weight);
                }
            }
            if let Some(parent) = self.hierarchy.parent(node) {
                self.add_branch(parent);
            }
        }
    }

    #[inline]
    fn relax(&mut self, node: u32, weight: u32) {
        let labels = &mut self.labels[..];
        for arc in self.hierarchy.arcs(self.direction, node) {
            if let Some(label) = labels.get_mut(arc.head as usize) {
                let weight = u64::from(weight.saturating_add(arc.weight));
                *label = (*label).max(!(weight << 32 | u64::from(node)));
            }
        }
    }

    #[inline]
    fn add_branch(&mut self, node: u32) {
        if self.branches.last().is_none_or(|&lowest| node < lowest) {
            self.branches.push(node);
        } else if let Err(position) = self.branches.binary_search_by(|other| node.cmp(other)) {
            self.branches.insert(position, node);
        }
    }

    #[inline]
    pub fn weight(&self, node: u32) -> Option<u32> {
        let label = *self.labels.get(node as usize)?;
        (label != 0).then_some((!label >> 32) as u32)
    }

    /// How a node was reached. Only a damaged file gives nothing.
    pub fn origin(&self, node: u32) -> Option<Origin> {
        match !*self.labels.get(node as usize)? as u32 {
            from if from < node => Some(Origin::Node(from)),
            seed => Some(Origin::Seed(seed.checked_sub(SEED)? as usize)),
        }
    }

    /// Whether coming down from a higher node is shorter, so that no best route climbs to here.
    pub fn is_stalled(&self, node: u32) -> bool {
        let weight = |node: u32| {
            self.labels
                .get(node as usize)
                .map_or(u64::MAX, |label| !label)
                >> 32
        };
        let mut arcs = self.hierarchy.arcs(self.direction.opposite(), node).iter();
        let own = weight(node);
        arcs.any(|arc| weight(arc.head) + u64::from(arc.weight) < own)
    }
}
