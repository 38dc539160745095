//! The network of each mode, weighted by how likely a line is to use each way.
//!
//! Weights and costs are in decimetres of an ordinary main road or track.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::survey::Survey;
use crate::maps::groups::Groups;
use crate::maps::lines::Lines;
use crate::maps::matching::Network;
use crate::maps::streets::StreetGraph;
use crate::maps::tracks::{Kind, TrackGraph};
use crate::transit::model::Mode;

/// The factors for a way in one of the line's route relations, and for one that is in nobody's.
const OWN_ROUTE: f32 = 0.7;
const UNSERVED: f32 = 1.1;
/// The metres that a bus would go to avoid each of these.
const U_TURN: f64 = 250.0;
const TURN_SECOND: f64 = 5.0;
const PRIVATE_ROAD: f64 = 100.0;

/// The cost that equals travelling this far.
pub fn metres(metres: f64) -> u32 {
    (10.0 * metres) as u32
}

/// What a mode travels on.
pub trait Ways: Sync {
    fn lines(&self) -> &Lines;
    fn edge_count(&self) -> usize;
    fn state_count(&self) -> usize;
    /// The OSM id of an edge's way. It never decreases from one edge to the next.
    fn way(&self, edge: u32) -> i64;
    fn link(&self, state: u32) -> u32;
    /// A link's length, and by what factor of at least 1 it is avoided; nothing if it is closed.
    fn rate(&self, link: u32) -> Option<Rating>;
    /// Visits the next states, with the weight of the turn and a further one unless it is known
    /// that the line goes there.
    fn turns(&self, state: u32, visit: impl FnMut(u32, u32, u32));
    /// The cost of stopping on this edge, wherever the stop is.
    fn stop_cost(&self, edge: u32) -> u32;
}

/// Each factor is at least 1.
pub struct Rating {
    decimetres: f32,
    /// For the sort of way, which a route relation overrules.
    doubt: f32,
    /// For the direction, which holds in any case.
    penalty: f32,
}

/// The graph for buses, and the barred links that they use all the same. Maps often record a ban
/// on traffic without the exception for buses.
pub struct Streets<'a> {
    graph: &'a StreetGraph,
    exempt: HashSet<u32>,
    /// For each link, the turns into and out of exempt links, which the graph lacks.
    turns: Groups<u32>,
}

impl<'a> Streets<'a> {
    pub fn new(graph: &'a StreetGraph, survey: &Survey) -> Self {
        let served: HashSet<i64> = survey.served_ways(Mode::Bus).collect();
        let links = 0..2 * graph.edges().len() as u32;
        let is_exempt = |&link: &u32| {
            let way = graph.way(link / 2);
            let is_main = || matches!(way.class(), Some("primary" | "secondary" | "tertiary"));
            way.signs().is_barred[link as usize % 2]
                && (served.contains(&way.id()) || way.signs().bars_vehicles && is_main())
        };
        let exempt: HashSet<u32> = links.clone().filter(is_exempt).collect();
        // Links are joined by node, because the barriers on an exempt way are part of its ban.
        let tail_node = |link: u32| {
            let nodes = graph.node_ids(link / 2);
            [nodes.first(), nodes.last()][link as usize % 2].copied()
        };
        let both_ways = exempt.iter().flat_map(|&link| [link, link ^ 1]);
        let mut touching: HashMap<_, Vec<u32>> =
            both_ways.map(|it| (tail_node(it), vec![])).collect();
        for link in links {
            if let Some(at_node) = touching.get_mut(&tail_node(link)) {
                at_node.push(link);
            }
        }
        let is_usable = |link: u32| graph.cost(link).is_open() || exempt.contains(&link);
        let mut turns = Vec::new();
        for at_node in touching.values() {
            for (&back, &exit) in at_node
                .iter()
                .flat_map(|a| at_node.iter().map(move |b| (a, b)))
            {
                let is_new = exempt.contains(&(back ^ 1)) || exempt.contains(&exit);
                if is_new && exit != back && is_usable(exit) {
                    turns.push((back ^ 1, exit));
                }
            }
        }
        let turns = Groups::by_key(2 * graph.edges().len(), turns.into_iter());
        Self {
            graph,
            exempt,
            turns,
        }
    }
}

impl Ways for Streets<'_> {
    fn lines(&self) -> &Lines {
        self.graph.lines()
    }

    fn edge_count(&self) -> usize {
        self.graph.edges().len()
    }

    fn state_count(&self) -> usize {
        self.graph.state_count()
    }

    fn way(&self, edge: u32) -> i64 {
        self.graph.way(edge).id()
    }

    #[inline]
    fn link(&self, state: u32) -> u32 {
        self.graph.link(state)
    }

    fn rate(&self, link: u32) -> Option<Rating> {
        let (cost, way) = (self.graph.cost(link), self.graph.way(link / 2));
        (cost.is_open() || self.exempt.contains(&link)).then_some(())?;
        let dislike = (cost.weight as f32 / cost.duration.max(1) as f32).max(1.0);
        let class = match way.class() {
            Some("motorway" | "trunk" | "primary") => 1.0,
            Some("secondary") => 1.05,
            Some("tertiary") | None => 1.2,
            Some("unclassified" | "residential") => 1.45,
            Some("living_street") => 2.5,
            Some(_) => 1.8,
        };
        let is_for_buses = way.signs().is_dedicated || !cost.is_open();
        Some(Rating {
            decimetres: self.graph.edge(link / 2).length as f32,
            doubt: if is_for_buses {
                1.1
            } else {
                class * dislike.sqrt()
            },
            penalty: 1.0,
        })
    }

    #[inline]
    fn turns(&self, state: u32, mut visit: impl FnMut(u32, u32, u32)) {
        let back = self.graph.link(state) ^ 1;
        for turn in self.graph.turns(state) {
            let cost = turn.cost();
            let weight = match self.graph.link(turn.to) == back {
                true => metres(U_TURN),
                false => metres(TURN_SECOND * cost.seconds()),
            };
            // The profile all but bans entering a private road, where buses do have stops.
            let is_private = cost.weight > cost.duration;
            visit(
                turn.to,
                weight,
                u32::from(is_private) * metres(PRIVATE_ROAD),
            );
        }
        if (back as usize) < self.turns.len() {
            for &exit in &self.turns[back ^ 1] {
                visit(exit, 0, 0);
            }
        }
    }

    fn stop_cost(&self, _: u32) -> u32 {
        0
    }
}

pub struct Tracks<'a>(pub &'a TrackGraph, pub Mode);

impl Tracks<'_> {
    /// By what factor the mode avoids an edge. Timetables and maps often disagree on what is a
    /// tram, a subway or a train, so related tracks serve where the mode's own are missing.
    fn foreignness(&self, edge: u32) -> Option<f32> {
        use Kind::*;
        Some(match (self.1, self.0.edges[edge as usize].track.kind) {
            (Mode::Rail, Rail | NarrowGauge)
            | (Mode::Subway, Subway)
            | (Mode::Tram | Mode::CableTram, Tram)
            | (Mode::Monorail, Monorail)
            | (Mode::Funicular, Funicular)
            | (Mode::AerialLift, Cable)
            | (Mode::Ferry, FerryRoute) => 1.0,
            (Mode::Rail | Mode::Subway | Mode::Tram, LightRail) => 1.1,
            (Mode::Rail, Subway | Tram | Monorail | Funicular)
            | (Mode::Subway, Rail | NarrowGauge | Monorail | Funicular)
            | (Mode::Tram, Rail | NarrowGauge | Subway | Monorail | Funicular)
            | (Mode::CableTram, Funicular | LightRail)
            | (Mode::Monorail, LightRail | Subway)
            | (Mode::Funicular, Rail | NarrowGauge | LightRail | Tram)
            | (Mode::Ferry, Waterway) => 2.0,
            (Mode::Rail | Mode::Subway | Mode::Tram, Construction) => 3.0,
            _ => return None,
        })
    }
}

impl Ways for Tracks<'_> {
    fn lines(&self) -> &Lines {
        &self.0.lines
    }

    fn edge_count(&self) -> usize {
        self.0.edges.len()
    }

    fn state_count(&self) -> usize {
        self.0.turns.len()
    }

    fn way(&self, edge: u32) -> i64 {
        self.0.edges[edge as usize].way
    }

    fn link(&self, state: u32) -> u32 {
        state
    }

    fn rate(&self, link: u32) -> Option<Rating> {
        let edge = self.0.edges[link as usize / 2];
        let is_wrong_way = edge.track.wrong_way == Some(link % 2) && self.1 != Mode::AerialLift;
        Some(Rating {
            decimetres: 10.0 * edge.metres,
            doubt: self.foreignness(link / 2)? * if edge.track.is_minor { 1.5 } else { 1.0 },
            penalty: if is_wrong_way { 2.5 } else { 1.0 },
        })
    }

    fn turns(&self, state: u32, mut visit: impl FnMut(u32, u32, u32)) {
        for &[next, bend] in &self.0.turns[state] {
            // A right angle counts as 80 m.
            visit(next, bend * bend / 10, 0);
        }
    }

    fn stop_cost(&self, edge: u32) -> u32 {
        metres(400.0 * f64::from(self.foreignness(edge).unwrap_or(1.0) - 1.0))
    }
}

/// The ways of a mode, with the weights that all its lines share.
pub struct ModeNetwork<W> {
    pub ways: W,
    /// Of each link, for any line and for one whose route relation has it; `u32::MAX` if closed.
    weights: Vec<[u32; 2]>,
    /// Whether a route relation of the mode has each edge.
    is_served: Vec<bool>,
}

impl<W: Ways> ModeNetwork<W> {
    pub fn new(ways: W, survey: &Survey, mode: Mode) -> Self {
        let served: HashSet<i64> = survey.served_ways(mode).collect();
        let edges = (0..ways.edge_count() as u32).into_par_iter();
        let is_served: Vec<bool> = edges.map(|it| served.contains(&ways.way(it))).collect();
        let links = (0..2 * ways.edge_count() as u32).into_par_iter();
        let weights = links.map(|link| {
            let Some(rating) = ways.rate(link) else {
                return [u32::MAX; 2];
            };
            let doubt = match is_served[link as usize / 2] {
                true => rating.doubt.sqrt(),
                false => rating.doubt * UNSERVED,
            };
            let factors = [doubt, OWN_ROUTE];
            factors.map(|factor| (rating.decimetres * rating.penalty * factor).ceil() as u32)
        });
        let weights = weights.collect();
        Self {
            ways,
            weights,
            is_served,
        }
    }

    /// The network of a line that has these route relations, which may be none.
    pub fn for_line(&self, survey: &Survey, routes: &[u32]) -> LineNetwork<'_, W> {
        let ways = routes.iter().flat_map(|&route| survey.ways_of(route));
        LineNetwork {
            mode: self,
            own: ways.copied().collect(),
        }
    }
}

pub struct LineNetwork<'a, W> {
    pub mode: &'a ModeNetwork<W>,
    /// The ids of the ways in its route relations.
    own: HashSet<i64>,
}

impl<W: Ways> LineNetwork<'_, W> {
    #[inline]
    fn is_own(&self, link: u32) -> bool {
        !self.own.is_empty()
            && self.mode.is_served.get(link as usize / 2) == Some(&true)
            && self.own.contains(&self.mode.ways.way(link / 2))
    }
}

impl<W: Ways> Network for LineNetwork<'_, W> {
    fn lines(&self) -> &Lines {
        self.mode.ways.lines()
    }

    #[inline]
    fn link(&self, state: u32) -> u32 {
        self.mode.ways.link(state)
    }

    #[inline]
    fn weight(&self, link: u32) -> Option<u32> {
        let weights = self.mode.weights.get(link as usize)?;
        Some(weights[usize::from(self.is_own(link))]).filter(|&weight| weight != u32::MAX)
    }

    #[inline]
    fn turns(&self, state: u32, mut visit: impl FnMut(u32, u32)) {
        self.mode.ways.turns(state, |next, weight, doubt| {
            let is_doubtful = doubt > 0 && !self.is_own(self.link(next));
            visit(next, weight + u32::from(is_doubtful) * doubt);
        });
    }

    fn least_weight_per_metre(&self) -> f64 {
        10.0 * if self.own.is_empty() {
            1.0
        } else {
            f64::from(OWN_ROUTE)
        }
    }
}
