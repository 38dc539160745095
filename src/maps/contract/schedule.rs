//! Visits the nodes of the elimination tree in parallel, with children before parents or the
//! other way round.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::chordal::subtree_sizes;
use crate::maps::{NONE, Progress};

/// Subtrees up to this share of all nodes are left to one thread.
const TASKS: usize = 256;

pub struct Schedule {
    /// The ranges within one wave do not depend on each other.
    waves: Vec<Vec<Range<u32>>>,
}

impl Schedule {
    /// The tree must be in postorder.
    pub fn new(parents: &[u32]) -> Self {
        let (sizes, small) = (subtree_sizes(parents), (parents.len() / TASKS).max(16));
        let mut wave_of = vec![0; parents.len()];
        let mut waves: Vec<Vec<Range<u32>>> = Vec::new();
        for (node, &parent) in (0..).zip(parents) {
            let (wave, size) = (wave_of[node as usize], sizes[node as usize]);
            let is_large = |node: u32| node == NONE || sizes[node as usize] as usize > small;
            if !is_large(parent) {
                continue;
            }
            if parent != NONE {
                // A node can carry on the range of the child that comes just before it.
                let after = wave + usize::from(parent != node + 1 || wave == 0);
                wave_of[parent as usize] = wave_of[parent as usize].max(after);
            }
            waves.resize(waves.len().max(wave + 1), Vec::new());
            let first = if wave == 0 { node + 1 - size } else { node };
            match waves[wave].last_mut() {
                Some(last) if last.end == first && (wave > 0 || last.len() < small) => {
                    last.end = node + 1;
                }
                _ => waves[wave].push(first..node + 1),
            }
        }
        Self { waves }
    }

    /// Visits each node after all below it. `scratch` makes a task's working memory.
    pub fn upward<S>(
        &self,
        progress: Progress,
        scratch: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, u32) + Sync,
    ) {
        self.run(self.waves.iter(), progress, |nodes| {
            let mut scratch = scratch();
            nodes.for_each(|node| visit(&mut scratch, node));
        });
    }

    /// Visits each node after all above it.
    pub fn downward(&self, progress: Progress, visit: impl Fn(u32) + Sync) {
        self.run(self.waves.iter().rev(), progress, |nodes| {
            nodes.rev().for_each(&visit)
        });
    }

    fn run<'a>(
        &self,
        waves: impl Iterator<Item = &'a Vec<Range<u32>>>,
        progress: Progress,
        task: impl Fn(Range<u32>) + Sync,
    ) {
        let (total, done) = (
            self.waves.iter().map(Vec::len).sum::<usize>(),
            AtomicUsize::new(0),
        );
        for wave in waves {
            wave.par_iter().with_max_len(1).for_each(|nodes| {
                task(nodes.clone());
                progress((done.fetch_add(1, Relaxed) + 1) as f64 / total as f64);
            });
        }
    }
}
