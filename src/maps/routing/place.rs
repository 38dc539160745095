//! Where on the graph a point is, and the ways to leave and to reach that spot.

use smallvec::SmallVec;

use super::Router;
use crate::maps::contract::Position;
use crate::maps::geo::Point;
use crate::maps::lines::Snap;
use crate::maps::streets::Cost;

/// How many metres further a point may be moved, off a scrap of street that leads nowhere.
const DETOUR: f64 = 200.0;

/// A point, snapped onto the streets.
#[derive(Clone, Debug)]
pub struct Place {
    pub(super) nearest: Spots,
    /// If the nearest street is in a small component, the nearest in a large one. It is used
    /// only when there is no route otherwise.
    pub(super) fallback: Option<Box<Spots>>,
}

/// Equally near spots: several at a junction.
pub(super) type Spots = SmallVec<[Spot; 1]>;

#[derive(Clone, Copy, Debug)]
pub(super) struct Spot {
    pub snap: Snap,
    pub position: Position,
}

/// A way between a spot and the start of a state.
#[derive(Clone, Copy)]
pub(super) struct Seed {
    pub state: u32,
    pub cost: Cost,
    /// The link on which the spot lies.
    pub link: u32,
    pub spot: Spot,
}

impl Place {
    /// The nearest spot on a street.
    pub fn snap(&self) -> Snap {
        self.nearest[0].snap
    }

    /// The spots to try for a route, in order, until there is one.
    pub(super) fn attempts<'a>(&'a self, to: &'a Self) -> impl Iterator<Item = [&'a Spots; 2]> {
        let moved = [self, to].map(|place| place.fallback.as_deref().unwrap_or(&place.nearest));
        let can_move = self.fallback.is_some() || to.fallback.is_some();
        [[&self.nearest, &to.nearest]]
            .into_iter()
            .chain(can_move.then_some(moved))
    }
}

impl Spot {
    fn links(&self) -> [u32; 2] {
        [0, 1].map(|direction| self.snap.line.wrapping_mul(2) + direction)
    }
}

impl Router {
    /// Snaps a point onto the nearest street within `radius` metres, if there is one.
    pub fn locate(&self, point: Point, radius: f64) -> Option<Place> {
        let (graph, lines) = (&self.graph, self.graph.lines());
        let spots = |radius, wanted: &dyn Fn(u32) -> bool| {
            let snaps = lines.nearest(point, radius, |edge| {
                graph.way(edge).is_public() && wanted(edge)
            });
            let spots = snaps.into_iter().map(|snap| {
                let position = Position::of(&snap, lines);
                Spot { snap, position }
            });
            Some(spots.collect::<Spots>()).filter(|spots| !spots.is_empty())
        };
        let nearest = spots(radius, &|_| true)?;
        let is_cut_off = !nearest
            .iter()
            .any(|spot| graph.is_well_connected(spot.snap.line));
        let radius = radius.min(nearest[0].snap.distance + DETOUR);
        let fallback = is_cut_off.then(|| spots(radius, &|edge| graph.is_well_connected(edge)));
        let fallback = fallback.flatten().map(Box::new);
        Some(Place { nearest, fallback })
    }

    /// To the end of a spot's link and through a turn. Starting a search only there means that
    /// going round the block, back onto the same link, is a path like any other.
    pub(super) fn departures(&self, spots: &Spots) -> Vec<Seed> {
        let mut seeds = Vec::with_capacity(8);
        for &spot in spots {
            for (link, end) in spot
                .links()
                .into_iter()
                .zip(Position::ENDS.into_iter().rev())
            {
                let rest = self.metric().between(link, spot.position, end);
                seeds.extend(self.graph.turns(link).iter().map(|turn| {
                    let (state, cost) = (turn.to, rest + turn.cost());
                    Seed {
                        state,
                        cost,
                        link,
                        spot,
                    }
                }));
            }
        }
        seeds.retain(|seed| seed.cost.is_open());
        seeds
    }

    /// From the start of each state on a spot's link.
    pub(super) fn arrivals(&self, spots: &Spots) -> Vec<Seed> {
        let mut seeds = Vec::new();
        for &spot in spots {
            for (link, start) in spot.links().into_iter().zip(Position::ENDS) {
                let cost = self.metric().between(link, start, spot.position);
                seeds.extend(self.graph.states(link).map(|state| Seed {
                    state,
                    cost,
                    link,
                    spot,
                }));
            }
        }
        seeds.retain(|seed| seed.cost.is_open());
        seeds
    }

    /// The best way that stays on one link: its cost, the link and its two spots.
    pub(super) fn direct(&self, from: &Spots, to: &Spots) -> Option<(Cost, u32, [Spot; 2])> {
        let pairs = from
            .iter()
            .flat_map(|&from| to.iter().map(move |&to| [from, to]));
        let pairs = pairs.filter(|[from, to]| from.snap.line == to.snap.line);
        let ways = pairs.flat_map(|spots @ [from, to]| {
            let cost = |link| self.metric().between(link, from.position, to.position);
            from.links().map(|link| (cost(link), link, spots))
        });
        ways.filter(|way| way.0.is_open()).min_by_key(|way| way.0)
    }
}
