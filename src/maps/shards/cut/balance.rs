//! The quad tree that gives no shard much more than so many nodes.

use std::f64::consts::PI;

use rayon::prelude::*;

use crate::maps::geo::Point;
use crate::maps::shards::{QuadTree, Shard, Sharding};

/// No tile is split at this zoom, where it is 600 m wide at the equator.
const MAX_ZOOM: u32 = 16;
/// Below this zoom a tile is split for far fewer nodes, so that only oceans get huge shards.
const MIN_ZOOM: u32 = 5;
const FEW_NODES: u64 = 1000;
/// A tile of the last tree stays as it is while it is within this factor of the limit.
const SLACK: u64 = 2;

/// The number of the point's tile at `MAX_ZOOM`, in the order of the tree.
#[inline]
fn cell(point: Point) -> u32 {
    let spread = |share: f64| {
        let bits = u32::from((share * f64::from(1 << MAX_ZOOM)) as u16);
        let steps = [
            (8, 0x00ff_00ff),
            (4, 0x0f0f_0f0f),
            (2, 0x3333_3333),
            (1, 0x5555_5555),
        ];
        (steps.iter()).fold(bits, |bits, (shift, mask)| (bits | bits << shift) & mask)
    };
    let sine = point.lat_degrees().to_radians().sin();
    let row = 0.5 - ((1.0 + sine) / (1.0 - sine)).ln() / (4.0 * PI);
    spread(point.lon_degrees() / 360.0 + 0.5) << 1 | spread(row)
}

/// Sums the counts of each cell.
fn add_up(mut counts: Vec<(u32, u64)>) -> Vec<(u32, u64)> {
    counts.par_sort_unstable_by_key(|count| count.0);
    let cells = counts.chunk_by(|a, b| a.0 == b.0);
    let total = |same: &[(u32, u64)]| (same[0].0, same.iter().map(|count| count.1).sum());
    cells.map(total).collect()
}

pub fn balance(points: &[Point], max_nodes: u64, last: Option<&QuadTree>) -> QuadTree {
    let counts = points.par_chunks(1 << 16).flat_map_iter(|points| {
        let located = points.iter().filter(|&&point| point != Point::MISSING);
        let cells: Vec<u32> = located.map(|&point| cell(point)).collect();
        let runs = cells.chunk_by(u32::eq);
        add_up(runs.map(|run| (run[0], run.len() as u64)).collect())
    });
    let counts = add_up(counts.collect());
    let (mut open, mut leaves) = (vec![(Shard::ROOT, &counts[..], last)], Vec::new());
    while let Some((tile, mut counts, last)) = open.pop() {
        let limit = match tile.zoom() {
            ..MIN_ZOOM => max_nodes.min(FEW_NODES),
            MAX_ZOOM.. => u64::MAX,
            _ => max_nodes,
        };
        let was_split = last.map(|last| last.is_split(tile));
        let limit = match was_split {
            Some(true) => limit / SLACK,
            Some(false) => limit.saturating_mul(SLACK),
            None => limit,
        };
        if counts.iter().map(|count| count.1).sum::<u64>() <= limit {
            leaves.push(tile);
            continue;
        }
        let shift = 2 * (MAX_ZOOM - 1 - tile.zoom());
        for (number, child) in (0..).zip(tile.children().into_iter().flatten()) {
            let end = counts.partition_point(|count| count.0 >> shift & 3 <= number);
            open.push((
                child,
                &counts[..end],
                last.filter(|_| was_split == Some(true)),
            ));
            counts = &counts[end..];
        }
    }
    QuadTree::with_tiles(leaves)
}
