//! Many-to-many costs. Each target leaves its costs at the few high nodes that its best routes
//! come down from, and each source collects them there.

use foldhash::HashMap;
use rayon::prelude::*;

use super::Router;
use super::climb::{Climb, Origin};
use super::place::{Place, Seed, Spots};
use crate::maps::contract::Direction;
use crate::maps::groups::Groups;
use crate::maps::streets::Cost;

/// The targets of a table, ready for any number of sources.
struct Targets<'a> {
    spots: Vec<&'a Spots>,
    /// The bucket of each node that has one.
    bucket_of: HashMap<u32, u32>,
    /// A target's position, then the three numbers of its cost from the node.
    buckets: Groups<[u32; 4]>,
    /// The targets on each edge.
    on_edge: HashMap<u32, Vec<usize>>,
}

impl Router {
    /// The cost from each source to each target, row by row, and [`Cost::CLOSED`] where there is
    /// no route. The work is spread over all cores.
    pub fn table(&self, sources: &[Place], targets: &[Place]) -> Vec<Cost> {
        // Fallbacks are further targets; `moved` says which to use for a second attempt.
        let mut spots: Vec<&Spots> = targets.iter().map(|target| &target.nearest).collect();
        let moved = targets.iter().enumerate().map(|(column, target)| {
            target.fallback.as_deref().map_or(column, |fallback| {
                spots.push(fallback);
                spots.len() - 1
            })
        });
        let moved: Vec<usize> = moved.collect();
        let prepared = self.prepare(spots);

        let mut table = vec![Cost::CLOSED; sources.len() * targets.len()];
        let rows = table.par_chunks_mut(targets.len().max(1)).zip(sources);
        let climb = || Climb::new(&self.hierarchy, Direction::Up);
        rows.with_min_len(16)
            .for_each_init(climb, |climb, (row, source)| {
                let first = self.row(climb, &source.nearest, &prepared);
                let second = source
                    .fallback
                    .as_ref()
                    .map(|spots| self.row(climb, spots, &prepared));
                let second = second.as_ref().unwrap_or(&first);
                for ((cell, &cost), &moved) in row.iter_mut().zip(&first).zip(&moved) {
                    *cell = if cost.is_open() { cost } else { second[moved] };
                }
            });
        table
    }

    fn prepare<'a>(&self, spots: Vec<&'a Spots>) -> Targets<'a> {
        let climb = || Climb::new(&self.hierarchy, Direction::Down);
        let hubs = spots
            .par_iter()
            .with_min_len(16)
            .map_init(climb, |climb, spots| {
                self.hubs(climb, Direction::Down, &self.arrivals(spots))
            });
        let mut hubs: Vec<Vec<(u32, Cost)>> = hubs.collect();
        let mut bucket_of = HashMap::default();
        for (node, _) in hubs.iter_mut().flatten() {
            let next = bucket_of.len() as u32;
            *node = *bucket_of.entry(*node).or_insert(next);
        }
        let entries = hubs.iter().zip(0..).flat_map(|(hubs, target)| {
            let hubs = hubs.iter();
            hubs.map(move |&(bucket, it)| (bucket, [target, it.weight, it.duration, it.distance]))
        });
        let mut on_edge = HashMap::<_, Vec<_>>::default();
        for (target, spots) in spots.iter().enumerate() {
            for spot in spots.iter() {
                on_edge.entry(spot.snap.line).or_default().push(target);
            }
        }
        Targets {
            spots,
            buckets: Groups::by_key(bucket_of.len(), entries),
            bucket_of,
            on_edge,
        }
    }

    fn row(&self, climb: &mut Climb, source: &Spots, targets: &Targets) -> Vec<Cost> {
        let mut row = vec![Cost::CLOSED; targets.spots.len()];
        let near = source
            .iter()
            .filter_map(|spot| targets.on_edge.get(&spot.snap.line));
        for &target in near.flatten() {
            let direct = self.direct(source, targets.spots[target]);
            row[target] = direct.map_or(Cost::CLOSED, |way| way.0);
        }
        for (node, up) in self.hubs(climb, Direction::Up, &self.departures(source)) {
            let Some(&bucket) = targets.bucket_of.get(&node) else {
                continue;
            };
            for &[target, weight, duration, distance] in &targets.buckets[bucket] {
                let cell = &mut row[target as usize];
                if u64::from(up.weight) + u64::from(weight) < u64::from(cell.weight) {
                    *cell = up
                        + Cost {
                            weight,
                            duration,
                            distance,
                        };
                }
            }
        }
        row
    }

    /// The nodes at which a best route from or to the seeds can have its top, with their costs.
    fn hubs(&self, climb: &mut Climb, direction: Direction, seeds: &[Seed]) -> Vec<(u32, Cost)> {
        climb.run(seeds, |_, _| true);
        let mut hubs: Vec<(u32, Cost)> = Vec::with_capacity(64);
        for &node in &climb.reached {
            let cost = |origin| match origin {
                Origin::Seed(index) => seeds.get(index).map(|seed: &Seed| seed.cost),
                Origin::Node(lower) => {
                    let below = hubs.binary_search_by_key(&lower, |hub| hub.0).ok()?;
                    Some(hubs[below].1 + self.hierarchy.cost(direction, lower, node))
                }
            };
            let origin = climb.origin(node).filter(|_| !climb.is_stalled(node));
            let hub = origin.and_then(cost).map(|cost| (node, cost));
            hubs.extend(hub);
        }
        hubs
    }
}
