//! Weighs all possible shortcuts, and finds those that are needed.
//!
//! Each direction of an arc has one word: the weight in the high half, and what the arc stands
//! for in the low half. Taking the minimum of words then tracks both without a branch. A node's
//! arcs are written by one thread, and the schedule orders all reads after it; the atomics only
//! let the compiler know that the sharing is sound.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::chordal::Chordal;
use super::schedule::Schedule;
use crate::maps::groups::Groups;
use crate::maps::{NONE, Progress};

/// Marks a `via` that is a state of the graph. Any other is the node that a shortcut skips.
pub const ORIGINAL: u32 = 1 << 31;
/// The low half of a word whose arc is no shortest path. It loses every tie.
const DROPPED: u64 = u32::MAX as u64;
const WEIGHT: u64 = !DROPPED;
/// Two of these add up without overflow. It is 248 days.
const INFINITE: u64 = (i32::MAX as u64) << 32;

/// An arc before contraction.
pub struct Step {
    pub ends: [u32; 2],
    pub weight: u32,
    pub state: u32,
}

/// An arc of the finished hierarchy, between a node and the higher `head`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Kept {
    pub head: u32,
    pub weight: u32,
    pub via: u32,
}

pub struct Weights<'a> {
    chordal: &'a Chordal,
    /// By arc: toward the higher node, and back from it.
    words: [Vec<AtomicU64>; 2],
}

impl<'a> Weights<'a> {
    pub fn new(chordal: &'a Chordal, steps: Vec<Step>) -> Self {
        let words = [(); 2].map(|()| {
            let arcs = chordal.higher.items.par_iter();
            arcs.map(|_| AtomicU64::new(INFINITE | DROPPED))
                .collect::<Vec<_>>()
        });
        steps.into_par_iter().for_each(|step| {
            let [tail, head] = step.ends;
            let arc = chordal.arc(tail.min(head), tail.max(head));
            let word = u64::from(step.weight) << 32 | u64::from(ORIGINAL | step.state);
            words[usize::from(head < tail)][arc].fetch_min(word, Relaxed);
        });
        Self { chordal, words }
    }

    /// Gives each arc the weight of its best path over lower nodes.
    pub fn add_shortcuts(&self, schedule: &Schedule, progress: Progress) {
        let Chordal { higher, parents } = self.chordal;
        // Higher neighbours are ancestors, so their depths tell them apart in a small array.
        let mut depths = vec![0u32; parents.len()];
        for (node, &parent) in parents
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, it)| **it != NONE)
        {
            depths[node] = depths[parent as usize] + 1;
        }
        let height = depths.iter().max().map_or(0, |&depth| depth as usize);
        let nodes = 0..parents.len() as u32;
        // For each node, the arcs that come up to it and are not their tail's last.
        let lower = nodes.flat_map(|low| {
            let arcs = higher.span(low);
            (arcs.start + 1..arcs.end)
                .map(move |next| (higher.items[next - 1], [low, next as u32 - 1]))
        });
        let lower = Groups::by_key(parents.len(), lower);

        let visit = |best: &mut Vec<u64>, node: u32| {
            let (own, heads) = (higher.span(node), &higher[node]);
            for (direction, words) in self.words.iter().enumerate() {
                for (&head, word) in heads.iter().zip(&words[own.clone()]) {
                    best[depths[head as usize] as usize] = word.load(Relaxed);
                }
                for &[low, arc] in &lower[node] {
                    let first = self.words[1 - direction][arc as usize].load(Relaxed) & WEIGHT;
                    if first == INFINITE {
                        continue;
                    }
                    let (first, onward) = (
                        first | u64::from(low),
                        arc as usize + 1..higher.span(low).end,
                    );
                    for (&head, word) in higher.items[onward.clone()].iter().zip(&words[onward]) {
                        let best = &mut best[depths[head as usize] as usize];
                        *best = (*best).min(first + (word.load(Relaxed) & WEIGHT));
                    }
                }
                for (&head, word) in heads.iter().zip(&words[own.clone()]) {
                    word.store(best[depths[head as usize] as usize], Relaxed);
                }
            }
        };
        schedule.upward(progress, || vec![0; height], visit);
    }

    /// Gives each arc the weight of the shortest path over any nodes, and drops it if that is less.
    pub fn drop_detours(&self, schedule: &Schedule, progress: Progress) {
        let (higher, [up, down]) = (&self.chordal.higher, &self.words);
        schedule.downward(progress, |node| {
            let own = higher.span(node);
            // In each triangle, the arc between the two higher nodes is final already.
            for near in own.clone().rev() {
                let (fars, across) = (near + 1..own.end, higher.span(higher.items[near]));
                let (near, is_dense) = ([&up[near], &down[near]], fars.len() == across.len());
                let far_arcs = up[fars.clone()].iter().zip(&down[fars.clone()]);
                if is_dense {
                    let cross_arcs = up[across.clone()].iter().zip(&down[across]);
                    relax_triangles(near, far_arcs.zip(cross_arcs));
                } else {
                    let mut across = across.clone().zip(&higher.items[across]);
                    let cross_arcs = higher.items[fars].iter().filter_map(|far| {
                        let (arc, _) = across.find(|(_, head)| *head == far)?;
                        Some((&up[arc], &down[arc]))
                    });
                    relax_triangles(near, far_arcs.zip(cross_arcs));
                }
            }
        });
    }

    /// The arcs that are left: upward from each node, and downward to it.
    pub fn into_kept(self) -> [Groups<Kept>; 2] {
        let higher = &self.chordal.higher;
        self.words.map(|words| {
            Groups::generate(higher.len(), |node, kept| {
                for (&head, word) in higher[node].iter().zip(&words[higher.span(node)]) {
                    let word = word.load(Relaxed);
                    if word < INFINITE && word & DROPPED != DROPPED {
                        let (weight, via) = ((word >> 32) as u32, word as u32);
                        kept.push(Kept { head, weight, via });
                    }
                }
            })
        })
    }
}

/// The words of an arc: upward, then downward.
type Both<'a> = (&'a AtomicU64, &'a AtomicU64);

/// Takes a node's arc to a near neighbour, and for each farther one the arc to it and the arc
/// across to it from the near one. Either neighbour may be best reached by way of the other.
#[inline]
fn relax_triangles<'a>(
    near: [&AtomicU64; 2],
    triangles: impl Iterator<Item = (Both<'a>, Both<'a>)>,
) {
    let [mut to_near, mut from_near] = near.map(|word| word.load(Relaxed));
    let (out, back) = (to_near | DROPPED, from_near | DROPPED);
    for ((up, down), (rise, fall)) in triangles {
        let (rise, fall) = (rise.load(Relaxed) & WEIGHT, fall.load(Relaxed) & WEIGHT);
        let (to_far, from_far) = (up.load(Relaxed), down.load(Relaxed));
        to_near = to_near.min((to_far | DROPPED) + fall);
        from_near = from_near.min((from_far | DROPPED) + rise);
        up.store(to_far.min(out + rise), Relaxed);
        down.store(from_far.min(back + fall), Relaxed);
    }
    near[0].store(to_near, Relaxed);
    near[1].store(from_near, Relaxed);
}
