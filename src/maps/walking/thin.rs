//! Shrinks a graph before many searches on it, keeping the best walks between its first nodes.
//!
//! Nodes with few neighbours are replaced by ties between those, as in the first and cheap phase
//! of a contraction hierarchy. On sidewalk graphs that removes most nodes.

use super::nearby::Tie;
use super::profile::Cost;
use crate::maps::NONE;

/// For each round: the most neighbours that a node may have, and how many more ties its removal
/// may add than it takes away.
const ROUNDS: [(usize, usize); 6] = [(2, 0), (3, 0), (4, 0), (5, 1), (7, 3), (12, 5)];

/// A tie as one of its nodes sees it: the cost to the other, and back.
#[derive(Clone, Copy)]
struct Side {
    other: u32,
    costs: [Cost; 2],
}

struct Thinner {
    sides: Vec<Vec<Side>>,
    /// The nodes below this stay, and no walk passes through them.
    kept: u32,
    /// For each neighbour of the node being looked at, its position in that node's sides.
    marks: Vec<u32>,
}

/// The number of nodes that are left, and the ties between them. The first `kept` nodes keep
/// their numbers.
pub fn thin(nodes: usize, kept: usize, ties: Vec<Tie>) -> (usize, Vec<Tie>) {
    let mut degrees = vec![0u32; nodes];
    for node in ties.iter().flat_map(|tie| tie.nodes) {
        degrees[node as usize] += 1;
    }
    let room = |degree| Vec::with_capacity(degree as usize);
    let mut thinner = Thinner {
        sides: degrees.into_iter().map(room).collect(),
        kept: kept as u32,
        marks: vec![NONE; nodes],
    };
    ties.into_iter().for_each(|tie| thinner.add(tie));
    let (mut left, mut shortcuts) = (Vec::from_iter(kept as u32..nodes as u32), Vec::new());
    for (max_degree, slack) in ROUNDS {
        left.retain(|&node| {
            let degree = thinner.sides[node as usize].len();
            let stays =
                degree > max_degree || !thinner.bypass(node, degree + slack, &mut shortcuts);
            if !stays {
                thinner.remove(node);
                shortcuts.iter().for_each(|&tie| thinner.add(tie));
            }
            stays
        });
    }

    let (remaining, mut numbers) = ((0..kept as u32).chain(left), thinner.marks);
    for (number, node) in (0..).zip(remaining.clone()) {
        numbers[node as usize] = number;
    }
    let ties = remaining.clone().flat_map(|node| {
        let (sides, numbers) = (thinner.sides[node as usize].iter(), &numbers);
        sides
            .filter(move |side| node < side.other)
            .map(move |side| Tie {
                nodes: [node, side.other].map(|end| numbers[end as usize]),
                costs: side.costs,
            })
    });
    (remaining.count(), ties.collect())
}

fn best([a, b]: [Cost; 2], [c, d]: [Cost; 2]) -> [Cost; 2] {
    [a.min(c), b.min(d)]
}

/// The costs of one side followed by another.
fn chain(first: [Cost; 2], second: [Cost; 2]) -> [Cost; 2] {
    [first[0] + second[0], first[1] + second[1]]
}

fn reversed([there, back]: [Cost; 2]) -> [Cost; 2] {
    [back, there]
}

impl Thinner {
    fn add(
        &mut self,
        Tie {
            nodes: [a, b],
            costs,
        }: Tie,
    ) {
        for (node, other, costs) in [(a, b, costs), (b, a, reversed(costs))] {
            let sides = &mut self.sides[node as usize];
            match sides.iter_mut().find(|side| side.other == other) {
                Some(side) => side.costs = best(side.costs, costs),
                None => {
                    // Doubling every list would take more memory than all the rest.
                    sides.reserve_exact(if sides.len() == sides.capacity() {
                        2
                    } else {
                        0
                    });
                    sides.push(Side { other, costs });
                }
            }
        }
    }

    fn remove(&mut self, node: u32) {
        for side in std::mem::take(&mut self.sides[node as usize]) {
            let sides = &mut self.sides[side.other as usize];
            if let Some(position) = sides.iter().position(|side| side.other == node) {
                sides.swap_remove(position);
            }
        }
    }

    /// Finds the ties that stand in for a node, unless more than `most` of them are new.
    fn bypass(&mut self, node: u32, most: usize, shortcuts: &mut Vec<Tie>) -> bool {
        let Self { sides, kept, marks } = self;
        let (around, mut added) = (&sides[node as usize], 0);
        shortcuts.clear();
        for (index, from) in around.iter().enumerate().skip(1) {
            let near = &sides[from.other as usize];
            for (position, side) in (0..).zip(near) {
                marks[side.other as usize] = position;
            }
            let side_to = |other: u32| {
                let side = near.get(marks[other as usize] as usize);
                side.filter(|side| side.other == other)
            };
            for to in &around[..index] {
                let direct = side_to(to.other).map(|side| side.costs);
                let others = sides[to.other as usize].iter();
                let others = others.filter(|last| last.other != node && last.other >= *kept);
                let detours = others.filter_map(|last| {
                    Some(chain(side_to(last.other)?.costs, reversed(last.costs)))
                });
                let known = detours.fold(direct.unwrap_or([Cost::CLOSED; 2]), best);
                let costs = chain(reversed(from.costs), to.costs);
                if best(known, costs) != known {
                    let nodes = [from.other, to.other];
                    shortcuts.push(Tie { nodes, costs });
                    added += usize::from(direct.is_none());
                }
            }
            if added > most {
                return false;
            }
        }
        true
    }
}
