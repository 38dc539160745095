//! What is known after each point, and the best chain through all of them.

use std::ops::Range;

use super::Spot;
use crate::maps::geo::Point;
use crate::maps::lines::Lines;

/// The cheapest way to one candidate.
#[derive(Clone, Debug)]
pub(super) struct Arrival {
    pub spot: Spot,
    pub state: u32,
    /// Above that of the layer's first arrival.
    pub cost: u32,
    /// The arrival in the layer before that it continues.
    pub previous: u32,
    /// Nothing after a gap.
    pub start: Option<Spot>,
    /// Positions in the layer's links.
    pub links: Range<u32>,
}

/// The ways to the candidates of one point that may still win. The default one comes before the
/// first point.
#[derive(Clone, Debug, Default)]
pub struct Layer {
    /// The cheapest first.
    pub(super) arrivals: Vec<Arrival>,
    pub(super) links: Vec<u32>,
    /// What the cheapest arrival costs above that of the layer before.
    pub cost: u32,
}

impl Layer {
    /// The layer of a point at which it is known where the traveller was.
    pub fn certain(spot: Spot, state: u32) -> Self {
        let arrival = Arrival {
            spot,
            state,
            cost: 0,
            previous: 0,
            start: None,
            links: 0..0,
        };
        Self {
            arrivals: vec![arrival],
            ..Self::default()
        }
    }

    /// Arrivals are numbered from 0, the cheapest first.
    pub fn arrival_count(&self) -> u32 {
        self.arrivals.len() as u32
    }

    /// The leg to an arrival, and the arrival in the layer before that it continues.
    pub fn leg(&self, arrival: u32) -> (Leg<'_>, u32) {
        let Some(arrival) = self.arrivals.get(arrival as usize) else {
            return Default::default();
        };
        let leg = Leg {
            start: arrival.start,
            end: Some(arrival.spot),
            state: arrival.state,
            links: &self.links[arrival.links.start as usize..arrival.links.end as usize],
        };
        (leg, arrival.previous)
    }

    /// All that later layers depend on. Sequences that reach a point with equal keys continue
    /// alike, and so can share the work.
    pub fn key(&self) -> impl Iterator<Item = [u32; 4]> {
        let arrivals = self.arrivals.iter();
        arrivals.map(|it| [it.state, it.spot.segment, it.spot.share.to_bits(), it.cost])
    }
}

/// How the best chain reaches one point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leg<'a> {
    /// Where it leaves the point before. Nothing if this leg is a gap, or the first.
    pub start: Option<Spot>,
    /// Nothing if the point has no candidate.
    pub end: Option<Spot>,
    /// The state at `end`.
    pub state: u32,
    /// From the link of `start` to that of `end`.
    pub links: &'a [u32],
}

impl Leg<'_> {
    /// Appends the course from `start` to `end`, if there is one. Points may repeat.
    pub fn trace(&self, lines: &Lines, course: &mut Vec<Point>) {
        let Some((start, end)) = self.start.zip(self.end) else {
            return;
        };
        course.push(start.point);
        for (index, &link) in self.links.iter().enumerate() {
            let points = lines.points(link / 2);
            let entry = (index == 0).then_some(start.segment as usize + 1);
            let exit = (index + 1 == self.links.len()).then_some(end.segment as usize + 1);
            let between = |low: Option<usize>, high: Option<usize>| {
                let span = low.unwrap_or(0)..high.unwrap_or(points.len());
                points.get(span).unwrap_or_default().iter()
            };
            match link % 2 {
                0 => course.extend(between(entry, exit)),
                _ => course.extend(between(exit, entry).rev()),
            }
        }
        course.push(end.point);
    }
}

/// The leg to each point, given the layer of each.
pub fn best_sequence<'a>(layers: impl DoubleEndedIterator<Item = &'a Layer>) -> Vec<Leg<'a>> {
    let mut chosen = 0;
    let legs = layers.rev().map(|layer| {
        let leg;
        (leg, chosen) = layer.leg(chosen);
        leg
    });
    let mut legs: Vec<Leg> = legs.collect();
    legs.reverse();
    legs
}
