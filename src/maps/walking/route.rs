//! The best walk from one point to another.

use super::edge::Kind;
use super::link::{Leg, Link, Piece, Walker};
use crate::maps::geo::Point;
use crate::maps::search::Dijkstra;

/// A walk from door to door: the lines between its ends and the nearest ways are part of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Walk {
    /// Seconds.
    pub duration: f64,
    /// Metres.
    pub distance: f64,
    /// Metres; 0 if the graph was built without elevation tiles.
    pub ascent: f64,
    pub descent: f64,
    /// The number of single steps, up or down.
    pub steps: u32,
    /// The number of streets and tracks crossed.
    pub crossings: u32,
    pub points: Vec<Point>,
}

/// Finds walks. It holds the memory for a search, so keep one per thread.
pub struct WalkFinder<'a> {
    walker: Walker<'a>,
    search: Dijkstra,
}

impl<'a> WalkFinder<'a> {
    pub fn new(walker: Walker<'a>) -> Self {
        let search = Dijkstra::new(walker.graph.nodes().len());
        Self { walker, search }
    }

    /// The best walk between two points that the same walker has linked, if there is any.
    pub fn walk(&mut self, from: &Link, to: &Link) -> Option<Walk> {
        let pieces = self.search(from, to)?;
        self.describe(from.point, &pieces)
    }

    /// A*: the weight of a node includes the least that the rest of the walk can take.
    fn search(&mut self, start: &Link, goal: &Link) -> Option<Vec<Piece>> {
        let Self { walker, search } = self;
        let (graph, pace) = (walker.graph, f64::from(walker.profile.pace()));
        // A little under the straight line, because of rounding.
        let rest = |node| (graph.point(node).distance(goal.point) * pace * 99.0) as u32;
        let legs = |link, is_arriving| {
            let legs = walker.legs(link, is_arriving);
            let legs = legs.filter_map(|(node, leg)| Some((node, walker.cost(&leg)?.weight, leg)));
            let mut legs: Vec<(u32, u32, Leg)> = legs.collect();
            legs.sort_by_key(|leg| (leg.0, leg.1));
            legs
        };
        let (first_legs, last_legs) = (legs(start, false), legs(goal, true));
        let best_at = |legs: &[(u32, u32, Leg)], node| {
            let leg = legs.get(legs.partition_point(|leg| leg.0 < node));
            leg.filter(|leg| leg.0 == node).cloned()
        };
        search.clear();
        for &(node, weight, _) in &first_legs {
            let joins = |last: &(u32, _, _)| graph.component(last.0) == graph.component(node);
            if last_legs.iter().any(joins) {
                search.reach(node, weight.saturating_add(rest(node)), None);
            }
        }
        let mut best = walker
            .direct(start, goal)
            .map(|(cost, leg)| (cost.weight, None, leg));
        while let Some((node, estimate)) = search.settle() {
            if best.as_ref().is_some_and(|best| best.0 <= estimate) {
                break;
            }
            let weight = estimate - rest(node);
            if let Some((_, last, leg)) = best_at(&last_legs, node)
                && best
                    .as_ref()
                    .is_none_or(|best| weight.saturating_add(last) < best.0)
            {
                best = Some((weight.saturating_add(last), Some(node), leg));
            }
            for (head, cost, _) in walker.arcs(node, false) {
                let estimate = weight
                    .saturating_add(cost.weight)
                    .saturating_add(rest(head));
                search.reach(head, estimate, Some(node));
            }
        }

        let (_, last_node, last_leg) = best?;
        let mut pieces = Vec::new();
        if let Some(nodes) = last_node.map(|node| search.path(node)) {
            pieces.extend(best_at(&first_legs, nodes[0])?.2);
            for ends in nodes.windows(2) {
                let arcs = walker.arcs(ends[0], false).filter(|arc| arc.0 == ends[1]);
                let (_, _, (edge, is_backward)) = arcs.min_by_key(|arc| arc.1)?;
                let [from, to] = [is_backward, !is_backward].map(|end| walker.end_of(edge, end));
                pieces.push(Piece::Along { edge, from, to });
            }
        }
        pieces.extend(last_leg);
        Some(pieces)
    }

    fn describe(&self, start: Point, pieces: &[Piece]) -> Option<Walk> {
        let cost = self.walker.cost(pieces)?;
        let mut walk = Walk {
            duration: f64::from(cost.duration) / 100.0,
            distance: f64::from(cost.distance) / 100.0,
            points: vec![start],
            ..Walk::default()
        };
        let mut steps = 0.0;
        for piece in pieces {
            let (edge, is_backward, share) = self.walker.resolve(piece);
            let ([ascent, descent], kind) = (edge.climb(is_backward), edge.traits.kind());
            walk.ascent += ascent * share;
            walk.descent += descent * share;
            walk.crossings += u32::from(kind.is_crossing());
            if kind == Kind::Steps {
                steps += f64::from(edge.traits.count) * share;
            }
            match *piece {
                Piece::Straight(_, end) => walk.points.push(end),
                Piece::Along { edge, from, to } => {
                    let line = self.walker.graph.lines.points(edge);
                    let [a, b] = [from, to].map(|mark| line.len().min(mark.passed as usize));
                    match is_backward {
                        _ if share == 0.0 => {}
                        false => walk.points.extend(&line[a.min(b)..b]),
                        true => walk.points.extend(line[b.min(a)..a].iter().rev()),
                    }
                    walk.points.push(to.point);
                }
            }
        }
        walk.steps = steps.round() as u32;
        walk.points.dedup();
        // A line has two points, even if it leads nowhere.
        walk.points.resize(walk.points.len().max(2), start);
        Some(walk)
    }
}
