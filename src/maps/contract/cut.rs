//! Splits a part of the map at few streets, by inertial flow: a minimum cut between the quarters
//! at the two ends of a line, with the best of four lines kept.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::maps::NONE;
use crate::maps::groups::Groups;

const LINES: [[i32; 2]; 4] = [[1, 0], [0, 1], [1, 1], [1, -1]];
/// From this many vertices on, the lines are tried at the same time.
const PARALLEL: usize = 8192;

#[derive(Clone, Copy)]
pub struct Vertex {
    pub id: u32,
    pub place: [i32; 2],
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub id: u32,
    /// Positions in the cell's vertices.
    pub ends: [u32; 2],
    /// What cutting it costs: 1 or 2.
    pub capacity: u8,
}

/// A part of the map.
#[derive(Default)]
pub struct Cell {
    pub vertices: Vec<Vertex>,
    pub edges: Vec<Edge>,
}

/// An edge as seen from one of its ends.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Arc {
    pub head: u32,
    /// Twice the edge's position, plus one if it runs against the edge.
    pub link: u32,
}

struct Cut {
    /// Capacity cut for each pair of vertices parted; lower is better.
    sparsity: f64,
    /// The depth of each vertex in the last search, or `NONE` on the far side.
    depths: Vec<u32>,
}

impl Cell {
    pub fn arcs(&self) -> Groups<Arc> {
        let arcs = (0..2 * self.edges.len() as u32).map(|link| {
            let (ends, side) = (self.edges[link as usize / 2].ends, link as usize % 2);
            let head = ends[1 - side];
            (ends[side], Arc { head, link })
        });
        Groups::by_key(self.vertices.len(), arcs)
    }

    /// Which of two sides each vertex is on. There must be two vertices or more.
    pub fn bisect(&self) -> Vec<bool> {
        let arcs = self.arcs();
        let better = |best: Cut, cut: Cut| {
            if cut.sparsity < best.sparsity {
                cut
            } else {
                best
            }
        };
        let best = if self.vertices.len() >= PARALLEL {
            let cuts = LINES
                .par_iter()
                .filter_map(|&line| self.cut(&arcs, line, f64::MAX));
            cuts.reduce_with(better)
        } else {
            LINES.iter().fold(None, |best: Option<Cut>, &line| {
                let bound = best.as_ref().map_or(f64::MAX, |best| best.sparsity);
                self.cut(&arcs, line, bound).or(best)
            })
        };
        let depths = best.into_iter().flat_map(|cut| cut.depths);
        depths.map(|depth| depth == NONE).collect()
    }

    /// The minimum cut along one line, if it is sparser than `bound`.
    fn cut(&self, arcs: &Groups<Arc>, [x, y]: [i32; 2], bound: f64) -> Option<Cut> {
        let count = self.vertices.len();
        let along = self.vertices.iter().zip(0..).map(|(vertex, index)| {
            i64::from(vertex.place[0] * x + vertex.place[1] * y) << 32 | index
        });
        let mut along: Vec<i64> = along.collect();
        let quarter = (count / 4).max(1);
        along.select_nth_unstable(count - quarter);
        along[..count - quarter].select_nth_unstable(quarter - 1);
        let vertices = |keys: &[i64]| keys.iter().map(|&key| key as u32).collect::<Vec<_>>();
        let (sources, sinks) = (
            vertices(&along[..quarter]),
            vertices(&along[count - quarter..]),
        );

        let mut flow = Flow::new(self, arcs, sources, &sinks);
        let pairs = |side: usize| side as f64 * (count - side) as f64;
        let mut total = 0;
        while flow.search() {
            total += flow.augment();
            if f64::from(total) / pairs(count / 2) >= bound {
                return None;
            }
        }
        let far = flow.depths.iter().filter(|&&depth| depth == NONE).count();
        let (sparsity, depths) = (f64::from(total) / pairs(far), flow.depths);
        (sparsity < bound).then_some(Cut { sparsity, depths })
    }
}

/// A maximum flow in the manner of Dinic, except that one search serves paths of all lengths.
struct Flow<'a> {
    arcs: &'a Groups<Arc>,
    spare: Vec<u8>,
    is_sink: Vec<bool>,
    depths: Vec<u32>,
    /// The sources that border on other vertices, then the rest in the order of the search.
    queue: Vec<u32>,
    border: usize,
    reached_sinks: Vec<u32>,
    path: Vec<Arc>,
}

impl<'a> Flow<'a> {
    fn new(cell: &Cell, arcs: &'a Groups<Arc>, mut sources: Vec<u32>, sinks: &[u32]) -> Self {
        let (mut depths, mut is_sink) = (vec![NONE; arcs.len()], vec![false; arcs.len()]);
        sources
            .iter()
            .for_each(|&source| depths[source as usize] = 0);
        sinks.iter().for_each(|&sink| is_sink[sink as usize] = true);
        sources.retain(|&source| {
            arcs[source]
                .iter()
                .any(|arc| depths[arc.head as usize] != 0)
        });
        sources.reserve(arcs.len());
        Self {
            arcs,
            spare: cell
                .edges
                .iter()
                .flat_map(|edge| [edge.capacity; 2])
                .collect(),
            is_sink,
            depths,
            border: sources.len(),
            queue: sources,
            reached_sinks: Vec::new(),
            path: Vec::new(),
        }
    }

    /// Finds the depth of all that can still be reached, and tells whether a sink is among it.
    fn search(&mut self) -> bool {
        for vertex in self
            .queue
            .drain(self.border..)
            .chain(self.reached_sinks.drain(..))
        {
            self.depths[vertex as usize] = NONE;
        }
        let mut next = 0;
        while let Some(&vertex) = self.queue.get(next) {
            next += 1;
            let depth = self.depths[vertex as usize] + 1;
            for arc in &self.arcs[vertex] {
                let head = arc.head as usize;
                if (self.depths[head] == NONE) & (self.spare[arc.link as usize] > 0) {
                    self.depths[head] = depth;
                    match self.is_sink[head] {
                        true => self.reached_sinks.push(arc.head),
                        false => self.queue.push(arc.head),
                    }
                }
            }
        }
        !self.reached_sinks.is_empty()
    }

    /// Walks back from each sink over falling depths, and returns the flow that this adds.
    fn augment(&mut self) -> u32 {
        let mut added = 0;
        for &sink in &self.reached_sinks {
            self.depths[sink as usize] = NONE;
        }
        for &sink in &self.reached_sinks {
            loop {
                let vertex = self.path.last().map_or(sink, |arc| arc.head);
                let depth = self.depths[vertex as usize];
                if depth == 0 {
                    let spare = self
                        .path
                        .iter()
                        .map(|arc| self.spare[arc.link as usize ^ 1]);
                    let amount = spare.min().unwrap_or(0);
                    for arc in self.path.drain(..) {
                        self.spare[arc.link as usize ^ 1] -= amount;
                        self.spare[arc.link as usize] += amount;
                    }
                    added += u32::from(amount);
                    continue;
                }
                let leads_back = |arc: &&Arc| {
                    self.depths[arc.head as usize] < depth && self.spare[arc.link as usize ^ 1] > 0
                };
                if let Some(&arc) = self.arcs[vertex].iter().find(leads_back) {
                    self.path.push(arc);
                } else if self.path.pop().is_some() {
                    self.depths[vertex as usize] = NONE;
                } else {
                    break;
                }
            }
        }
        added
    }
}
