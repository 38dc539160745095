//! The duration and distance of each arc that is kept, so that tables need not unpack routes.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Metric;
use super::schedule::Schedule;
use super::weights::{Kept, ORIGINAL};
use crate::maps::groups::Groups;
use crate::maps::streets::Cost;

/// Duration and distance, parallel to the arcs of one direction.
pub type Details = Vec<[AtomicU32; 2]>;

pub fn details(
    kept: &[Groups<Kept>; 2],
    schedule: &Schedule,
    metric: &Metric,
    ranks: &[u32],
) -> [Details; 2] {
    let details = kept.each_ref().map(|arcs| {
        let blanks = arcs.items.iter().map(|_| Default::default());
        blanks.collect::<Details>()
    });
    // The halves of a shortest path are shortest paths, so they were kept too.
    let half = |direction: usize, low: u32, high: u32| {
        let arcs = &kept[direction];
        let arc = arcs.span(low).start + arcs[low].partition_point(|arc| arc.head < high);
        let [duration, distance] = details[direction][arc]
            .each_ref()
            .map(|it| it.load(Relaxed));
        Cost {
            weight: 0,
            duration,
            distance,
        }
    };
    let original = |state: u32, head: u32| {
        let turns = metric.graph.turns(state).iter();
        let turns = turns.filter(|turn| ranks[turn.to as usize] == head);
        let turn = turns.map(|turn| turn.cost()).min().unwrap_or_default();
        metric.cost(metric.graph.link(state)) + turn
    };
    let visit = |(): &mut (), node: u32| {
        for (direction, arcs) in kept.iter().enumerate() {
            for (arc, [duration, distance]) in
                arcs[node].iter().zip(&details[direction][arcs.span(node)])
            {
                let (tail, head) = [(node, arc.head), (arc.head, node)][direction];
                let cost = match arc.via & ORIGINAL {
                    0 => half(1, arc.via, tail) + half(0, arc.via, head),
                    _ => original(arc.via & !ORIGINAL, head),
                };
                duration.store(cost.duration, Relaxed);
                distance.store(cost.distance, Relaxed);
            }
        }
    };
    schedule.upward(&|_| {}, || (), visit);
    details
}
