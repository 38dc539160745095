//! The order of contraction, by nested dissection of the junctions.
//!
//! Cutting a set of edges parts the graph of states too, so the far smaller graph of junctions
//! is all that needs to be searched.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::cut::{Cell, Edge, Vertex};
use crate::maps::geo::{Plane, Point};
use crate::maps::streets::StreetGraph;
use crate::maps::{NONE, Progress};

/// Smaller cells are not worth handing to another thread.
const PARALLEL: usize = 256;

/// The rank of each state, `NONE` if it is closed, and the number of ranks.
pub fn rank(graph: &StreetGraph, progress: Progress) -> (Vec<u32>, usize) {
    let mut dissection = Dissection {
        orders_links: graph.has_turn_costs(),
        progress,
        done: AtomicUsize::new(0),
        total: 0,
    };
    let mut order = Vec::with_capacity(graph.state_count());
    let core = dissection.peel(junctions(graph), &mut order);
    let vertices = core.vertices.len();
    dissection.total = vertices * (vertices / PARALLEL).max(2).ilog2() as usize + vertices;
    dissection.dissect(core, &mut order);

    let mut ranks = vec![NONE; graph.state_count()];
    let mut count = 0;
    if graph.has_turn_costs() {
        let open = order.into_iter().filter(|&link| graph.cost(link).is_open());
        for state in open.flat_map(|link| graph.states(link)) {
            ranks[state as usize] = count;
            count += 1;
        }
    } else {
        let mut of_vertex = vec![NONE; graph.vertex_count()];
        for vertex in order {
            of_vertex[vertex as usize] = count;
            count += 1;
        }
        for (state, rank) in (0..).zip(&mut ranks) {
            *rank = of_vertex[graph.tail(graph.link(state)) as usize];
        }
    }
    (ranks, count as usize)
}

fn junctions(graph: &StreetGraph) -> Cell {
    let ends = |edge: u32| {
        let points = graph.lines().points(edge);
        [points.first(), points.last()].map(|point| point.copied().unwrap_or_default())
    };
    // One projection serves the whole map, so it must not be that of a pole.
    let Point { lat, lon } = ends(0)[0];
    let lat = lat.clamp(-600_000_000, 600_000_000);
    let plane = Plane::around(Point { lat, lon });
    let vertices = (0..graph.vertex_count() as u32).map(|id| Vertex { id, place: [0; 2] });
    let mut vertices: Vec<Vertex> = vertices.collect();
    let edges = (0..).zip(graph.edges()).map(|(id, edge)| {
        for (vertex, point) in edge.ends.into_iter().zip(ends(id)) {
            vertices[vertex as usize].place = plane.place(point).map(|metres| metres as i32);
        }
        let is_two_way = graph.cost(2 * id).is_open() && graph.cost(2 * id + 1).is_open();
        Edge {
            id,
            ends: edge.ends,
            capacity: 1 + u8::from(is_two_way && graph.has_turn_costs()),
        }
    });
    let edges = edges.collect();
    Cell { vertices, edges }
}

/// Lists links, or else vertices, from the least important to the most.
struct Dissection<'a> {
    orders_links: bool,
    progress: Progress<'a>,
    done: AtomicUsize,
    total: usize,
}

impl Dissection<'_> {
    /// Takes away dead ends and chains, by merging each vertex that has half its edges or more to
    /// one neighbour into that neighbour. This costs no shortcuts and leaves far less to cut.
    fn peel(&self, mut cell: Cell, order: &mut Vec<u32>) -> Cell {
        loop {
            let (arcs, count) = (cell.arcs(), cell.vertices.len());
            let mut merged_into: Vec<u32> = (0..count as u32).collect();
            // A vertex that takes in another stays for this round, so chains shrink by halves
            // and their shortcuts form a flat tree.
            let mut stays = vec![false; count];
            for vertex in 0..count as u32 {
                let own = &arcs[vertex];
                if stays[vertex as usize] || own.len() > 8 {
                    continue;
                }
                let heads = own.iter().map(|arc| arc.head);
                let takers = heads.clone().filter(|&head| {
                    let shared = heads.clone().filter(|&other| other == head).count();
                    head != vertex && merged_into[head as usize] == head && 2 * shared >= own.len()
                });
                if let Some(taker) = takers.min_by_key(|&head| arcs[head].len()) {
                    merged_into[vertex as usize] = taker;
                    stays[taker as usize] = true;
                } else if own.is_empty() {
                    merged_into[vertex as usize] = NONE;
                }
            }
            let (mut rest, mut positions) = (Cell::default(), vec![NONE; count]);
            for (index, &vertex) in cell.vertices.iter().enumerate() {
                if merged_into[index] == index as u32 {
                    positions[index] = rest.vertices.len() as u32;
                    rest.vertices.push(vertex);
                } else if !self.orders_links {
                    order.push(vertex.id);
                }
            }
            for edge in cell.edges {
                let ends = edge
                    .ends
                    .map(|end| positions[merged_into[end as usize] as usize]);
                if ends[0] != ends[1] {
                    rest.edges.push(Edge { ends, ..edge });
                } else if self.orders_links {
                    order.extend([2 * edge.id, 2 * edge.id + 1]);
                }
            }
            if 50 * rest.vertices.len() >= 49 * count {
                return rest;
            }
            cell = rest;
        }
    }

    fn dissect(&self, cell: Cell, order: &mut Vec<u32>) {
        let count = cell.vertices.len();
        if count <= 3 || cell.edges.is_empty() {
            if self.orders_links {
                order.extend(
                    cell.edges
                        .iter()
                        .flat_map(|edge| [2 * edge.id, 2 * edge.id + 1]),
                );
            } else {
                order.extend(cell.vertices.iter().map(|vertex| vertex.id));
            }
            return;
        }
        let ([near, far], separator) = self.split(cell);
        if count < PARALLEL {
            self.dissect(near, order);
            self.dissect(far, order);
        } else {
            let done = self.done.fetch_add(count, Relaxed) + count;
            (self.progress)((done as f64 / self.total as f64).min(1.0));
            let mut later = Vec::new();
            rayon::join(
                || self.dissect(near, order),
                || self.dissect(far, &mut later),
            );
            order.extend(later);
        }
        order.extend(separator);
    }

    /// The two halves of a cell, and what lies between them.
    fn split(&self, cell: Cell) -> ([Cell; 2], Vec<u32>) {
        let is_far = cell.bisect();
        let side = |vertex: u32| usize::from(is_far[vertex as usize]);
        let cut = cell.edges.iter();
        let cut: Vec<&Edge> = cut
            .filter(|edge| side(edge.ends[0]) != side(edge.ends[1]))
            .collect();
        let mut positions = vec![0; cell.vertices.len()];
        let mut separator = Vec::new();
        if self.orders_links {
            // Links that cross the same way stand together. Then many shortcuts between them
            // would have to cross back first, have no path below them, and cost no work.
            for from in 0..2 {
                let link = |edge: &&Edge| 2 * edge.id + u32::from(side(edge.ends[0]) != from);
                separator.extend(cut.iter().map(link));
            }
        } else {
            let ends = [0, 1].map(|wanted| {
                let ends = cut.iter().flat_map(|edge| edge.ends);
                let mut ends: Vec<u32> = ends.filter(|&end| side(end) == wanted).collect();
                ends.sort_unstable();
                ends.dedup();
                ends
            });
            for &end in &ends[usize::from(ends[1].len() < ends[0].len())] {
                positions[end as usize] = NONE;
                separator.push(cell.vertices[end as usize].id);
            }
        }
        let mut halves = [(); 2].map(|()| Cell {
            vertices: Vec::with_capacity(cell.vertices.len() * 3 / 4),
            edges: Vec::with_capacity(cell.edges.len() * 3 / 4),
        });
        for ((index, &vertex), position) in (0..).zip(&cell.vertices).zip(&mut positions) {
            if *position != NONE {
                let half = &mut halves[side(index)];
                *position = half.vertices.len() as u32;
                half.vertices.push(vertex);
            }
        }
        for &edge in &cell.edges {
            let (sides, ends) = (
                edge.ends.map(side),
                edge.ends.map(|end| positions[end as usize]),
            );
            if sides[0] == sides[1] && !ends.contains(&NONE) {
                halves[sides[0]].edges.push(Edge { ends, ..edge });
            }
        }
        (halves, separator)
    }
}
