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
}

impl Layer {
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
        let Some(arrival) = layer.arrivals.get(std::mem::take(&mut chosen)) else {
            return Leg::default();
        };
        chosen = arrival.previous as usize;
        Leg {
            start: arrival.start,
            end: Some(arrival.spot),
            links: &layer.links[arrival.links.start as usize..arrival.links.end as usize],
        }
    });
    let mut legs: Vec<Leg> = legs.collect();
    legs.reverse();
    legs
}
