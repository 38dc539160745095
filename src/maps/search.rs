//! Dijkstra's algorithm on any graph with numbered nodes. The caller supplies the arcs:
//!
//! ```
//! use mimport::maps::search::Dijkstra;
//!
//! let arcs = [vec![(1, 5), (2, 9)], vec![(2, 1)], vec![]];
//! let mut search = Dijkstra::new(arcs.len());
//! search.reach(0, 0, None);
//! while let Some((node, weight)) = search.settle() {
//!     for &(head, step) in &arcs[node as usize] {
//!         search.reach(head, weight + step, Some(node));
//!     }
//! }
//! assert_eq!((search.weight(2), search.path(2)), (Some(6), vec![0, 1, 2]));
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::NONE;

/// The working memory of a search. Reuse it: clearing costs only as much as the last search did.
pub struct Dijkstra {
    /// Each node's weight and predecessor. The weight is inverted, so that untouched memory,
    /// which costs nothing to allocate, means "not reached".
    labels: Vec<[u32; 2]>,
    reached: Vec<u32>,
    queue: BinaryHeap<Reverse<u64>>,
}

impl Dijkstra {
    pub fn new(nodes: usize) -> Self {
        Self {
            labels: vec![[0; 2]; nodes],
            reached: Vec::new(),
            queue: BinaryHeap::new(),
        }
    }

    pub fn clear(&mut self) {
        for node in self.reached.drain(..) {
            self.labels[node as usize] = [0; 2];
        }
        self.queue.clear();
    }

    /// Offers a way to `node`, and tells whether it is the best so far. A weight of `u32::MAX`
    /// and a node that is out of range are ignored.
    #[inline]
    pub fn reach(&mut self, node: u32, weight: u32, from: Option<u32>) -> bool {
        let label = self.labels.get_mut(node as usize);
        let Some(label) = label.filter(|label| weight < !label[0]) else {
            return false;
        };
        if label[0] == 0 {
            self.reached.push(node);
        }
        *label = [!weight, from.unwrap_or(NONE)];
        self.queue
            .push(Reverse(u64::from(weight) << 32 | u64::from(node)));
        true
    }

    /// The nearest node that is not settled yet, with its weight.
    #[inline]
    pub fn settle(&mut self) -> Option<(u32, u32)> {
        loop {
            let Reverse(entry) = self.queue.pop()?;
            let (node, weight) = (entry as u32, (entry >> 32) as u32);
            if self.weight(node) == Some(weight) {
                return Some((node, weight));
            }
        }
    }

    /// The best weight so far, which is final once the node is settled.
    #[inline]
    pub fn weight(&self, node: u32) -> Option<u32> {
        let [inverted, _] = *self.labels.get(node as usize)?;
        (inverted != 0).then_some(!inverted)
    }

    pub fn predecessor(&self, node: u32) -> Option<u32> {
        let [inverted, from] = *self.labels.get(node as usize)?;
        (inverted != 0 && from != NONE).then_some(from)
    }

    /// The nodes from a start to `node`.
    pub fn path(&self, node: u32) -> Vec<u32> {
        let backward = std::iter::successors(Some(node), |&node| self.predecessor(node));
        let mut path: Vec<u32> = backward.collect();
        path.reverse();
        path
    }
}
