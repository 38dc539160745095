//! Joins a point to the pedestrian graph.

use smallvec::SmallVec;

use super::edge::{Edge, Kind, Traits};
use super::graph::WalkingGraph;
use super::outline::Outline;
use super::profile::{Cost, WalkingProfile};
use crate::maps::NONE;
use crate::maps::geo::{Plane, Point, line_length};
use crate::maps::lines::Snap;

/// Metres beyond the nearest way within which another may stand in for it, if the nearest is
/// closed to the walker or is a tunnel that the point probably lies above.
const LEEWAY: f64 = 20.0;
/// Likewise, if the nearest way is cut off from the rest.
const ISLAND_LEEWAY: f64 = 150.0;
/// A point that is within this many metres as near to both sides of a street is on neither.
const MID_STREET: f64 = 1.0;

/// A spot on an edge from which a point is reached in a straight line.
#[derive(Clone, Copy)]
pub struct Foothold {
    pub snap: Snap,
    /// How far along the whole edge, from 0 to 1.
    pub share: f64,
    /// The straight line.
    pub access: Edge,
}

/// The ways into the graph from one point.
#[derive(Default)]
pub struct Link {
    pub(super) point: Point,
    pub(super) footholds: SmallVec<[Foothold; 2]>,
    /// The areas that it lies in.
    pub(super) areas: Vec<u32>,
    /// The nodes of those that it sees, with the line to each.
    sights: Vec<(u32, Edge)>,
}

/// A piece of a walk.
#[derive(Clone, Copy)]
pub enum Piece {
    /// A line outside the graph, and where it ends.
    Straight(Edge, Point),
    /// A part of an edge.
    Along { edge: u32, from: Mark, to: Mark },
}

/// A position on an edge.
#[derive(Clone, Copy)]
pub struct Mark {
    pub share: f64,
    /// The number of the edge's points that lie before it.
    pub passed: u32,
    pub point: Point,
}

/// The pieces that join a point to a node, or to another point.
pub type Leg = SmallVec<[Piece; 3]>;

impl Foothold {
    fn mark(&self) -> Mark {
        Mark {
            share: self.share,
            passed: self.snap.segment + 1,
            point: self.snap.point,
        }
    }
}

impl Link {
    /// Metres to the nearest way that the walker can use; 0 inside an area.
    pub fn distance(&self) -> f64 {
        let foothold = self.footholds.first().filter(|_| self.areas.is_empty());
        foothold.map_or(0.0, |foothold| foothold.snap.distance)
    }

    /// Whether the nearest ways are all closed to the walker.
    pub fn is_empty(&self) -> bool {
        self.footholds.is_empty() && self.areas.is_empty()
    }
}

/// A graph as one profile walks it.
#[derive(Clone, Copy)]
pub struct Walker<'a> {
    pub graph: &'a WalkingGraph,
    pub profile: &'a WalkingProfile,
}

impl Walker<'_> {
    /// Links a point to the ways within `radius` metres. Nothing if there is no way at all; an
    /// empty link if this walker cannot use the nearest ones.
    pub fn link(&self, point: Point, radius: f64) -> Option<Link> {
        let mut link = Link {
            point,
            ..Link::default()
        };
        let nearest = self.nearest_ways(point, radius);
        let is_below = |snap: &Snap| self.traits(snap.line).has(Traits::UNDERGROUND);
        self.enter_areas(&mut link, nearest.iter().flatten().any(is_below));
        for &snap in nearest.iter().flatten() {
            self.add_foothold(&mut link, snap);
        }
        if let Some(snap) = nearest.iter().flatten().next()
            && (link.footholds.iter()).all(|it| self.graph.is_on_island(it.snap.line))
        {
            let wanted = |edge| !self.graph.is_on_island(edge) && self.allows(edge);
            let radius = snap.distance + ISLAND_LEEWAY;
            for snap in self.graph.lines.nearest(point, radius, wanted) {
                self.add_foothold(&mut link, snap);
            }
        }
        (nearest.is_some() || !link.is_empty()).then_some(link)
    }

    fn traits(&self, edge: u32) -> Traits {
        self.graph.edge(edge).traits
    }

    fn allows(&self, edge: u32) -> bool {
        self.profile.allows(self.traits(edge))
    }

    fn nearest_ways(&self, point: Point, radius: f64) -> Option<SmallVec<[Snap; 2]>> {
        let lines = &self.graph.lines;
        let mut found = lines.nearest(point, radius, |_| true);
        let radius = found.first()?.distance + LEEWAY;
        let is_platform = |snap: &Snap| self.traits(snap.line).kind() == Kind::Platform;
        let is_above = |edge| !self.traits(edge).has(Traits::UNDERGROUND);
        let is_at_platform = found.iter().any(is_platform);
        found.retain(|snap| self.allows(snap.line));
        // Whoever cannot use a platform does not get to its stop by the street beside it.
        if is_at_platform {
            return Some(found);
        }
        if found.is_empty() {
            found = lines.nearest(point, radius, |edge| self.allows(edge));
        }
        if found.iter().any(|snap| !is_above(snap.line)) {
            let above = lines.nearest(point, radius, |edge| is_above(edge) && self.allows(edge));
            found = if above.is_empty() { found } else { above };
        }
        Some(found)
    }

    /// Adds a foothold and, on a street, the one across from it.
    fn add_foothold(&self, link: &mut Link, snap: Snap) {
        let (lines, traits) = (&self.graph.lines, self.traits(snap.line));
        let other_side = match traits {
            _ if traits.has(Traits::LEFT_OF_PAIR) => snap.line + 1,
            _ if traits.has(Traits::RIGHT_OF_PAIR) => snap.line.wrapping_sub(1),
            _ => NONE,
        };
        let radius = snap.distance + 4.0 * traits.road().half_width();
        let across =
            (other_side != NONE).then(|| lines.nearest(link.point, radius, |it| it == other_side));
        for spot in [snap].iter().chain(across.iter().flatten().take(1)) {
            let is_in_street = spot.distance < 2.0 * traits.road().half_width();
            let is_between = is_in_street && spot.distance < snap.distance + MID_STREET;
            let access = match spot.line == snap.line || is_between {
                true => Traits::default(),
                false => traits.crossing(Kind::Unmarked),
            };
            let length = line_length(lines.points(spot.line)).max(f64::MIN_POSITIVE);
            link.footholds.push(Foothold {
                snap: *spot,
                share: (lines.offset(spot) / length).min(1.0),
                access: Edge::loose(link.point.distance(spot.point), access),
            });
        }
    }

    fn area_traits(&self, area: u32) -> Traits {
        let traits = self.graph.area_traits.get(area as usize);
        traits.copied().unwrap_or_default()
    }

    fn enter_areas(&self, link: &mut Link, is_underground: bool) {
        let (graph, point) = (self.graph, link.point);
        graph
            .area_index
            .search(&Plane::around(point), 0.0, |&area, _| {
                let (traits, corners) = (self.area_traits(area), &graph.areas[area]);
                if !self.profile.allows(traits)
                    || (traits.has(Traits::UNDERGROUND) && !is_underground)
                {
                    return;
                }
                let outline = Outline::new(corners);
                if !outline.contains(point) {
                    return;
                }
                link.areas.push(area);
                let seen = corners
                    .iter()
                    .filter(|it| it.node != NONE && outline.is_clear(point, it.point));
                let line = |node| Edge::loose(point.distance(graph.point(node)), traits);
                link.sights
                    .extend(seen.map(|corner| (corner.node, line(corner.node))));
            });
    }

    /// The open edges from a node, or those to it: their other node, their cost, their number,
    /// and whether they are walked backward.
    #[inline]
    pub(super) fn arcs(
        &self,
        node: u32,
        is_arriving: bool,
    ) -> impl Iterator<Item = (u32, Cost, (u32, bool))> {
        self.graph.arcs(node).filter_map(move |(index, is_end)| {
            let (edge, is_backward) = (self.graph.edge(index), is_end != is_arriving);
            let cost = self.profile.cost(&edge, is_backward)?;
            Some((edge.nodes[usize::from(!is_end)], cost, (index, is_backward)))
        })
    }

    /// The start or the end of an edge.
    pub(super) fn end_of(&self, edge: u32, is_end: bool) -> Mark {
        Mark {
            share: f64::from(u8::from(is_end)),
            passed: if is_end { u32::MAX } else { 0 },
            point: self
                .graph
                .point(self.graph.edge(edge).nodes[usize::from(is_end)]),
        }
    }

    /// The nodes that a link leads to, with the leg from its point to each, or the one back.
    pub(super) fn legs(&self, link: &Link, is_arriving: bool) -> impl Iterator<Item = (u32, Leg)> {
        let ends = link
            .footholds
            .iter()
            .flat_map(|it| [(it, false), (it, true)]);
        let along = ends.map(move |(foothold, is_end)| {
            let (edge, access) = (foothold.snap.line, foothold.access);
            let (here, there) = (foothold.mark(), self.end_of(edge, is_end));
            let along = |from, to| Piece::Along { edge, from, to };
            let leg = match is_arriving {
                false => [Piece::Straight(access, here.point), along(here, there)],
                true => [along(there, here), Piece::Straight(access, link.point)],
            };
            let node = self.graph.edge(edge).nodes[usize::from(is_end)];
            (node, Leg::from_slice(&leg))
        });
        along.chain(link.sights.iter().map(move |&(node, line)| {
            let end = if is_arriving {
                link.point
            } else {
                self.graph.point(node)
            };
            (node, Leg::from_slice(&[Piece::Straight(line, end)]))
        }))
    }

    /// The best walk that passes no node: along one edge, or straight across one area.
    pub(super) fn direct(&self, from: &Link, to: &Link) -> Option<(Cost, Leg)> {
        let pairs = from.footholds.iter();
        let pairs = pairs.flat_map(|a| to.footholds.iter().map(move |b| (a, b)));
        let along = pairs
            .filter(|(a, b)| a.snap.line == b.snap.line)
            .map(|(a, b)| {
                Leg::from_buf([
                    Piece::Straight(a.access, a.snap.point),
                    Piece::Along {
                        edge: a.snap.line,
                        from: a.mark(),
                        to: b.mark(),
                    },
                    Piece::Straight(b.access, to.point),
                ])
            });
        let is_clear = |area| Outline::new(&self.graph.areas[area]).is_clear(from.point, to.point);
        let shared = from
            .areas
            .iter()
            .filter(|&&area| to.areas.contains(&area) && is_clear(area));
        let across = shared.map(|&area| {
            let line = Edge::loose(from.point.distance(to.point), self.area_traits(area));
            Leg::from_slice(&[Piece::Straight(line, to.point)])
        });
        let stay = (from.point == to.point).then(Leg::new);
        let legs = along.chain(across).chain(stay);
        let costed = legs.filter_map(|leg| Some((self.cost(&leg)?, leg)));
        costed.min_by_key(|(cost, _)| *cost)
    }

    /// The edge of a piece, whether it is walked backward, and the share of it that is walked.
    pub(super) fn resolve(&self, piece: &Piece) -> (Edge, bool, f64) {
        match *piece {
            Piece::Straight(line, _) => (line, false, 1.0),
            Piece::Along { edge, from, to } => {
                let share = to.share - from.share;
                (self.graph.edge(edge), share < 0.0, share.abs())
            }
        }
    }

    /// Nothing if a piece is closed.
    pub(super) fn cost(&self, pieces: &[Piece]) -> Option<Cost> {
        pieces
            .iter()
            .try_fold(Cost::default(), |sum, piece| match self.resolve(piece) {
                (_, _, 0.0) => Some(sum),
                (edge, is_backward, share) => {
                    Some(sum + self.profile.cost(&edge, is_backward)?.times(share))
                }
            })
    }
}
