//! The best route between two places.

use super::Router;
use super::climb::{Climb, Origin};
use super::place::{Place, Seed, Spot, Spots};
use crate::maps::contract::Direction;
use crate::maps::geo::Point;
use crate::maps::lines::Snap;
use crate::maps::search::Dijkstra;
use crate::maps::streets::{Cost, StreetGraph};

/// A route on the graph.
#[derive(Clone, Debug)]
pub struct Route {
    pub cost: Cost,
    /// The links in order. The first and the last are travelled only in part.
    pub links: Vec<u32>,
    /// Where it starts and ends.
    pub ends: [Snap; 2],
}

impl Route {
    /// Its line, of at least two points.
    pub fn points(&self, graph: &StreetGraph) -> Vec<Point> {
        let [from, to] = self.ends;
        let mut line = vec![from.point];
        for (index, &link) in self.links.iter().enumerate() {
            let points = graph.lines().points(link / 2);
            let after = |snap: Snap| snap.segment as usize + 1;
            let mut cuts = [
                (index == 0).then(|| after(from)),
                (index + 1 == self.links.len()).then(|| after(to)),
            ];
            let is_reversed = link % 2 == 1;
            cuts.rotate_left(usize::from(is_reversed));
            let part = points.get(cuts[0].unwrap_or(0)..cuts[1].unwrap_or(points.len()));
            let part = part.unwrap_or_default().iter();
            if is_reversed {
                line.extend(part.rev());
            } else {
                line.extend(part);
            }
        }
        line.dedup();
        if line.len() == 1 || line.last() != Some(&to.point) {
            line.push(to.point);
        }
        line
    }

    fn direct((cost, link, spots): (Cost, u32, [Spot; 2])) -> Self {
        Self {
            cost,
            links: vec![link],
            ends: spots.map(|spot| spot.snap),
        }
    }
}

/// The working memory for routes. Keep one for each thread.
pub struct Searcher<'a> {
    router: &'a Router,
    forward: Climb<'a>,
    backward: Climb<'a>,
}

/// A route before its shortcuts are unpacked.
enum Found {
    Direct(Route),
    Climbed {
        cost: Cost,
        nodes: Vec<u32>,
        seeds: [Seed; 2],
    },
}

impl Searcher<'_> {
    /// What the best route costs. This is faster than [`Searcher::route`].
    pub fn cost(&mut self, from: &Place, to: &Place) -> Option<Cost> {
        match self.find(from, to)? {
            Found::Direct(Route { cost, .. }) | Found::Climbed { cost, .. } => Some(cost),
        }
    }

    pub fn route(&mut self, from: &Place, to: &Place) -> Option<Route> {
        let (cost, nodes, [first, last]) = match self.find(from, to)? {
            Found::Direct(route) => return Some(route),
            Found::Climbed { cost, nodes, seeds } => (cost, nodes, seeds),
        };
        let states = self.router.hierarchy.unpack(&nodes)?.into_iter();
        let between = states.map(|state| self.router.graph.link(state));
        Some(Route {
            cost,
            links: [first.link]
                .into_iter()
                .chain(between)
                .chain([last.link])
                .collect(),
            ends: [first.spot.snap, last.spot.snap],
        })
    }

    fn find(&mut self, from: &Place, to: &Place) -> Option<Found> {
        from.attempts(to)
            .find_map(|[from, to]| self.between(from, to))
    }

    fn between(&mut self, from: &Spots, to: &Spots) -> Option<Found> {
        let router = self.router;
        let direct = router.direct(from, to);
        let (departures, arrivals) = (router.departures(from), router.arrivals(to));
        let (mut best, mut top) = (direct.map_or(u32::MAX, |way| way.0.weight), None);
        self.forward.run(&departures, |_, weight| weight < best);
        self.backward.run(&arrivals, |node, weight| {
            let total = self
                .forward
                .weight(node)
                .map(|other| other.saturating_add(weight));
            if let Some(total) = total.filter(|&total| total < best) {
                (best, top) = (total, Some(node));
            }
            weight < best
        });
        let Some(top) = top else {
            return direct.map(|way| Found::Direct(Route::direct(way)));
        };

        let (mut nodes, mut cost) = (vec![top], Cost::default());
        let mut descend = |climb: &Climb, direction, seeds: &[Seed]| {
            nodes.reverse();
            let mut at = top;
            loop {
                match climb.origin(at)? {
                    Origin::Seed(index) => return seeds.get(index).copied(),
                    Origin::Node(lower) => {
                        cost = cost + router.hierarchy.cost(direction, lower, at);
                        nodes.push(lower);
                        at = lower;
                    }
                }
            }
        };
        let first = descend(&self.forward, Direction::Up, &departures)?;
        let last = descend(&self.backward, Direction::Down, &arrivals)?;
        let (cost, seeds) = (first.cost + cost + last.cost, [first, last]);
        cost.is_open()
            .then_some(Found::Climbed { cost, nodes, seeds })
    }
}

impl Router {
    pub fn searcher(&self) -> Searcher<'_> {
        Searcher {
            router: self,
            forward: Climb::new(&self.hierarchy, Direction::Up),
            backward: Climb::new(&self.hierarchy, Direction::Down),
        }
    }

    /// The weight of the best route by Dijkstra's algorithm, without the hierarchy. It is slow,
    /// and there to check the hierarchy against.
    pub fn plain_weight(&self, from: &Place, to: &Place) -> Option<u32> {
        let (graph, metric) = (&self.graph, self.metric());
        from.attempts(to).find_map(|[from, to]| {
            let mut best = self.direct(from, to).map_or(u32::MAX, |way| way.0.weight);
            let (mut search, arrivals) = (Dijkstra::new(graph.state_count()), self.arrivals(to));
            for seed in self.departures(from) {
                search.reach(seed.state, seed.cost.weight, None);
            }
            while let Some((state, weight)) = search.settle().filter(|next| next.1 < best) {
                for seed in arrivals.iter().filter(|seed| seed.state == state) {
                    best = best.min(weight.saturating_add(seed.cost.weight));
                }
                let along = metric.cost(graph.link(state));
                for turn in graph.turns(state) {
                    let step = (along + turn.cost()).weight;
                    search.reach(turn.to, weight.saturating_add(step), Some(state));
                }
            }
            (best != u32::MAX).then_some(best)
        })
    }
}
