//! The walks between many points, as far as they take no longer than a limit.

use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::graph::WalkingGraph;
use super::link::{Link, Walker};
use super::profile::{Cost, WalkingProfile};
use super::thin::thin;
use crate::maps::geo::Point;
use crate::maps::groups::Groups;
use crate::maps::search::Dijkstra;

/// Thinning the graph pays if there is a search for every so many nodes.
const NODES_PER_SEARCH: usize = 200;

/// Which walks count as near.
pub struct Reach {
    /// With their names.
    pub profiles: Vec<(String, WalkingProfile)>,
    /// The longest walk, in seconds.
    pub duration: f64,
    /// How far from any way a point may be, in metres.
    pub radius: f64,
}

/// A walk to or from another point, rounded up to seconds and metres.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reached {
    pub point: u32,
    pub seconds: u32,
    pub metres: u32,
}

/// How a point stands to the graph.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Linked,
    /// The ways at it are closed to the profile.
    Closed,
    /// There is no way within the radius.
    Far,
}

/// Two nodes, with the cost from the first to the second and back.
#[derive(Clone, Copy)]
pub(super) struct Tie {
    pub nodes: [u32; 2],
    pub costs: [Cost; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arc {
    head: u32,
    cost: Cost,
}

/// The graph of one profile with the points added. They are its first nodes, and walks start and
/// end there but never pass through.
pub struct Nearby {
    pub standings: Vec<Standing>,
    /// The arcs that leave each node and, if asked for, those that arrive.
    arcs: Vec<Groups<Arc>>,
    first_target: u32,
    /// Hundredths of seconds.
    limit: u32,
    idle_searches: Mutex<Vec<Search>>,
}

struct Search {
    dijkstra: Dijkstra,
    /// The duration and the distance to each node that is reached.
    spent: Vec<[u32; 2]>,
}

impl Reach {
    /// Prepares, for each profile, the walks between the first `sources` points and the others,
    /// there and back. Without `sources`, they lead from each point to all.
    pub(crate) fn prepare(
        &self,
        graph: &WalkingGraph,
        points: &[Point],
        sources: Option<usize>,
    ) -> Vec<Nearby> {
        let searches = sources.unwrap_or(points.len());
        let prepare = |(_, profile): &(_, WalkingProfile)| {
            let walker = Walker { graph, profile };
            let links = points
                .par_iter()
                .map(|&point| walker.link(point, self.radius));
            let links: Vec<Option<Link>> = links.collect();
            let standings = links.iter().map(|link| match link {
                Some(link) if link.is_empty() => Standing::Closed,
                Some(_) => Standing::Linked,
                None => Standing::Far,
            });
            let standings = standings.collect();
            let links: Vec<Link> = links.into_iter().map(Option::unwrap_or_default).collect();
            let mut ties = ties(walker, &links, self.duration / f64::from(profile.pace()));
            drop(links);
            let mut nodes = points.len() + graph.nodes().len();
            if searches * NODES_PER_SEARCH > nodes {
                (nodes, ties) = thin(nodes, points.len(), ties);
            }
            let directions = 0..=usize::from(sources.is_some());
            Nearby {
                standings,
                arcs: directions.map(|back| arcs(nodes, &ties, back)).collect(),
                first_target: sources.unwrap_or(0) as u32,
                limit: (self.duration * 100.0) as u32,
                idle_searches: Mutex::default(),
            }
        };
        self.profiles.par_iter().map(prepare).collect()
    }
}

/// The edges, the legs of the links, and the walks between links that pass no node.
fn ties(walker: Walker, links: &[Link], max_metres: f64) -> Vec<Tie> {
    let (graph, first_node) = (walker.graph, links.len() as u32);
    let tie = |nodes: [u32; 2], costs: [Option<Cost>; 2]| {
        let is_useful = nodes[0] != nodes[1] && costs != [None; 2];
        let costs = costs.map(|cost| cost.unwrap_or(Cost::CLOSED));
        is_useful.then_some(Tie { nodes, costs })
    };
    let shifted = |node: u32| ((node as usize) < graph.nodes().len()).then(|| first_node + node);
    let edges = graph.edges().iter().filter_map(|edge| {
        let costs = [false, true].map(|is_backward| walker.profile.cost(edge, is_backward));
        tie([shifted(edge.nodes[0])?, shifted(edge.nodes[1])?], costs)
    });
    let mut ties = Vec::with_capacity(graph.edges().len() + 5 * links.len());
    ties.extend(edges);
    for (point, link) in (0..).zip(links) {
        let legs = walker.legs(link, false).zip(walker.legs(link, true));
        ties.extend(legs.filter_map(|((node, out), (_, back))| {
            tie(
                [point, shifted(node)?],
                [walker.cost(&out), walker.cost(&back)],
            )
        }));
    }

    // The edge or area of each link. Only links that share one can have a direct walk.
    let mut grounds = Vec::new();
    for (point, link) in (0u32..).zip(links) {
        let edges = link.footholds.iter().map(|it| (false, it.snap.line));
        let areas = link.areas.iter().map(|&area| (true, area));
        grounds.extend(
            edges
                .chain(areas)
                .map(|ground| (ground, link.point.lat, point)),
        );
    }
    grounds.sort_unstable();
    let mut pairs = Vec::new();
    for (index, &(ground, _, a)) in grounds.iter().enumerate() {
        let here = links[a as usize].point;
        let others = grounds[index + 1..].iter().take_while(|&&(other, lat, _)| {
            other == ground && here.distance(Point { lat, ..here }) <= max_metres
        });
        let near =
            others.filter(|other| here.distance(links[other.2 as usize].point) <= max_metres);
        pairs.extend(near.map(|other| [a, other.2]));
    }
    pairs.sort_unstable();
    pairs.dedup();
    ties.par_extend(pairs.into_par_iter().filter_map(|pair| {
        let [a, b] = pair.map(|point| &links[point as usize]);
        let cost = |from, to| walker.direct(from, to).map(|(cost, _)| cost);
        tie(pair, [cost(a, b), cost(b, a)])
    }));
    ties
}

fn arcs(nodes: usize, ties: &[Tie], back: usize) -> Groups<Arc> {
    let arcs = ties.iter().flat_map(|tie| {
        [0, 1].map(|end| {
            let (head, cost) = (tie.nodes[1 - end], tie.costs[end ^ back]);
            (tie.nodes[end], Arc { head, cost })
        })
    });
    Groups::by_key(nodes, arcs.filter(|(_, arc)| arc.cost != Cost::CLOSED))
}

impl Nearby {
    /// The targets that are near a point, in their order; with `back`, by the walk from them.
    pub fn around(&self, point: u32, back: bool) -> Vec<Reached> {
        let arcs = &self.arcs[usize::from(back)];
        let idle = self.idle_searches.lock().ok().and_then(|mut it| it.pop());
        let mut search = idle.unwrap_or_else(|| Search {
            dijkstra: Dijkstra::new(arcs.len()),
            spent: vec![[0; 2]; arcs.len()],
        });
        let mut found = self.search(&mut search, arcs, point);
        if let Ok(mut idle) = self.idle_searches.lock() {
            idle.push(search);
        }
        found.sort_unstable_by_key(|reached| reached.point);
        found
    }

    /// The best walk may last longer than the limit where a worse one does not, and then neither
    /// counts. So the search goes on past the limit, until no node in the queue is within it.
    fn search(&self, search: &mut Search, arcs: &Groups<Arc>, start: u32) -> Vec<Reached> {
        let Search { dijkstra, spent } = search;
        let (mut found, mut within) = (Vec::new(), 1usize);
        dijkstra.clear();
        dijkstra.reach(start, 0, None);
        spent[start as usize] = [0; 2];
        while within > 0
            && let Some((node, weight)) = dijkstra.settle()
        {
            let [duration, distance] = spent[node as usize];
            within -= usize::from(duration <= self.limit);
            if (node as usize) < self.standings.len() && node != start {
                if node >= self.first_target && duration <= self.limit {
                    found.push(Reached {
                        point: node,
                        seconds: duration.div_ceil(100),
                        metres: distance.div_ceil(100),
                    });
                }
                continue;
            }
            let here = Cost {
                weight,
                duration,
                distance,
            };
            for arc in &arcs[node] {
                let (there, was_queued) = (here + arc.cost, dijkstra.weight(arc.head).is_some());
                if dijkstra.reach(arc.head, there.weight, None) {
                    let spent = &mut spent[arc.head as usize];
                    within += usize::from(there.duration <= self.limit);
                    within -= usize::from(was_queued && spent[0] <= self.limit);
                    *spent = [there.duration, there.distance];
                }
            }
        }
        found
    }
}
