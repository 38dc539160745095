//! Every shortcut that an order can need, whatever the weights: contracting a node joins all its
//! higher neighbours.
//!
//! A node's parent is its lowest higher neighbour. All its higher neighbours are ancestors in
//! that tree, so a search upward only has to walk to the root.

use anyhow::{Result, ensure};

use crate::maps::NONE;
use crate::maps::groups::Groups;

/// Nodes are numbered so that each subtree is a range which ends with its root.
pub struct Chordal {
    /// The higher neighbours of each node, sorted. An *arc* is a position among these items.
    pub higher: Groups<u32>,
    pub parents: Vec<u32>,
}

impl Chordal {
    /// Completes a graph whose nodes are numbered by rank. Also gives each node's new number.
    pub fn complete(
        nodes: usize,
        pairs: impl Iterator<Item = [u32; 2]> + Clone,
    ) -> Result<(Self, Vec<u32>)> {
        let pairs = pairs.map(|[a, b]| (a.min(b), a.max(b)));
        let lower = Groups::by_key(nodes, pairs.clone().map(|(low, high)| (high, low)));
        let (parents, renumbered) = in_postorder(&elimination_tree(&lower));
        drop(lower);
        let pairs = pairs.map(|(low, high)| (renumbered[low as usize], renumbered[high as usize]));
        let given = Groups::by_key(nodes, pairs);

        let mut higher = Groups::default();
        higher.items.reserve(6 * given.items.len());
        let (mut last_seen_by, mut own) = (vec![NONE; nodes], Vec::new());
        // The finished nodes whose parents are still to come.
        let mut waiting = Vec::new();
        for node in 0..nodes as u32 {
            let mut add = |neighbours: &[u32]| {
                let neighbours = neighbours.iter().copied();
                own.extend(neighbours.filter(|&other| {
                    std::mem::replace(&mut last_seen_by[other as usize], node) != node
                }));
            };
            while let Some(child) =
                waiting.pop_if(|child: &mut u32| parents[*child as usize] == node)
            {
                add(&higher[child][1..]);
            }
            add(&given[node]);
            own.sort_unstable();
            higher.push(own.drain(..));
            ensure!(
                higher.items.len() < NONE as usize,
                "the map is too large: contracting it takes over 2³² shortcuts"
            );
            waiting.push(node);
        }
        Ok((Self { higher, parents }, renumbered))
    }

    /// The arc from `low` up to `high`, which must exist.
    #[inline]
    pub fn arc(&self, low: u32, high: u32) -> usize {
        self.higher.span(low).start + self.higher[low].partition_point(|&other| other < high)
    }
}

/// The parent of each node, by Liu's algorithm.
fn elimination_tree(lower: &Groups<u32>) -> Vec<u32> {
    let (mut parents, mut tops) = (vec![NONE; lower.len()], vec![NONE; lower.len()]);
    for node in 0..lower.len() as u32 {
        for &neighbour in &lower[node] {
            let mut at = neighbour;
            while at < node {
                let above = std::mem::replace(&mut tops[at as usize], node);
                if above == NONE {
                    parents[at as usize] = node;
                }
                at = above;
            }
        }
    }
    parents
}

/// The number of nodes in each subtree. Parents must come after their children.
pub fn subtree_sizes(parents: &[u32]) -> Vec<u32> {
    let mut sizes = vec![1; parents.len()];
    for (node, &parent) in parents
        .iter()
        .enumerate()
        .filter(|(_, parent)| **parent != NONE)
    {
        sizes[parent as usize] += sizes[node];
    }
    sizes
}

/// The same tree in postorder, which needs the same shortcuts, and each node's new number.
fn in_postorder(parents: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let (count, sizes) = (parents.len(), subtree_sizes(parents));
    let (mut renumbered, mut new_parents) = (vec![0; count], vec![NONE; count]);
    // The end of the room that is left for each node's children; the last is for the roots.
    let mut room = vec![count as u32; count + 1];
    for node in (0..count).rev() {
        let parent = (parents[node] as usize).min(count);
        let number = room[parent] - 1;
        room[parent] -= sizes[node];
        (room[node], renumbered[node]) = (number, number);
        new_parents[number as usize] = renumbered.get(parent).copied().unwrap_or(NONE);
    }
    (new_parents, renumbered)
}
