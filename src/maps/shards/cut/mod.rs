//! Cuts a map into shards.
//!
//! A first pass notes where the nodes are. Ways and relations are then dealt out, and last the
//! nodes, as only then is it known which of them other shards need too.

mod balance;
mod routing;
mod spool;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::{QuadTree, Shard, Sharding};
use crate::maps::Progress;
use crate::maps::osm::Source;
use routing::{Positions, Router};
use spool::Spool;

/// How [`cut`] divides the map.
#[derive(Clone, Copy)]
pub enum Division<'a> {
    Given(&'a dyn Sharding),
    /// A quad tree whose tiles are split while they hold over `max_nodes` nodes. A tile of the
    /// `last` tree stays whole up to twice as many, and stays split down to half as many.
    Balanced {
        max_nodes: u64,
        last: Option<&'a QuadTree>,
    },
}

/// A shard's file, and how many objects it holds.
#[derive(Clone, Copy, Debug)]
pub struct Written {
    pub shard: Shard,
    pub nodes: u64,
    pub ways: u64,
    pub relations: u64,
}

/// Writes every shard that is not empty into `folder`, with `tree.txt` and `shards.geojson`.
///
/// - A node is in the shard of its position, and wherever one of its ways is.
/// - A way is in every shard that its line touches.
/// - A relation is wherever one of its ways or relations is, and in the shards of its nodes' positions.
/// - What has no position is in the shard of the first node that has one.
///
/// To keep versions, times and authors, open the source [with metadata](Source::open_with_metadata).
pub fn cut(
    source: &Source,
    division: Division,
    folder: &Path,
    progress: Progress,
) -> Result<Vec<Written>> {
    let mut spool = Spool::new(folder)?;
    let (map, positions) = Positions::read(source, &|share| progress(0.25 * share))?;
    let balanced;
    let sharding = match division {
        Division::Given(sharding) => sharding,
        Division::Balanced { max_nodes, last } => {
            balanced = balance::balance(&positions.points, max_nodes, last);
            &balanced
        }
    };
    let mut router = Router::new(&map, sharding, &positions, &mut spool);
    let ways = router.deal_ways(&positions, &|share| progress(0.25 + 0.3 * share))?;
    router.deal_relations(&positions, &ways)?;
    drop((positions, ways));
    router.deal_nodes(&|share| progress(0.6 + 0.35 * share))?;
    let written = spool.write(folder)?;

    // Empty land is left out of a given sharding, which could have billions of tiles.
    let occupied = QuadTree::with_tiles(written.iter().map(|it| it.shard));
    let files = [
        (QuadTree::FILE, occupied.to_string()),
        ("shards.geojson", geojson(&written)),
    ];
    for (name, text) in files {
        fs::write(folder.join(name), text).with_context(|| format!("cannot write {name}"))?;
    }
    Ok(written)
}

fn geojson(written: &[Written]) -> String {
    let features = written.iter().map(|it| {
        let [west, south, east, north] = it.shard.degrees().map(|it| (it * 1e7).round() / 1e7);
        let ring = [[west, south], [east, south], [east, north], [west, north], [west, south]];
        let properties = json!({
            "shard": it.shard.to_string(), "nodes": it.nodes, "ways": it.ways, "relations": it.relations,
        });
        let geometry = json!({"type": "Polygon", "coordinates": [ring]});
        json!({"type": "Feature", "properties": properties, "geometry": geometry}).to_string()
    });
    let features = Vec::from_iter(features).join(",\n");
    format!("{{\"type\":\"FeatureCollection\",\"features\":[\n{features}\n]}}\n")
}
