//! A map in pieces: [`cut`] writes one file for each [`Shard`] of a [`Sharding`], and a
//! [`DynamicMap`] reads them as one map, loading neighbours as its features need them.
//!
//! ```
//! use mimport::maps::osm::{ObjectType, Source};
//! use mimport::maps::shards::{Division, DynamicMap, Folder, Policy, Sharding, Slippy, cut};
//!
//! # let temporary = tempfile::tempdir()?;
//! # let path = temporary.path();
//! let town = Source::open_with_metadata(&["examples/town/town.osm"])?;
//! let all = cut(&town, Division::Given(&Slippy::new(16)?), path, &|_| ())?;
//!
//! // Start from one shard, and follow the roads that leave it.
//! let folder = Folder::new(path);
//! let sharding = folder.sharding()?;
//! let start = sharding.shard_at("47.0,8.0".parse()?);
//! let policy = Policy::finite().following(|it| it.tags().get("highway").is_some());
//! let mut map = DynamicMap::open(sharding, folder, start, policy)?;
//!
//! let corner = map.feature(ObjectType::Node, 11)?.expect("it is at the start");
//! let road = &map.parents(&corner)?[0];
//! assert_eq!(map.loaded(), [start]);
//!
//! // The road ends in another shard, which is loaded to see what meets it there.
//! let end = road.nodes().pop().expect("a road has nodes");
//! assert!(map.parents(&end)?.len() > 1);
//! assert!((2..all.len()).contains(&map.loaded().len()));
//! # anyhow::Ok(())
//! ```

mod area;
mod cut;
mod dynamic;
mod ids;
mod quad_tree;
mod shard;
mod sharding;

pub use area::{Area, Bounds};
pub use cut::{Division, Written, cut};
pub use dynamic::{DynamicMap, Feature, Fetcher, Folder, Loading, Policy, Remote, Start};
pub use quad_tree::QuadTree;
pub use shard::Shard;
pub use sharding::{Sharding, Slippy};

use super::geo::Point;
use super::osm::Way;

/// The most shards that a map is cut into.
pub const MAX_SHARDS: usize = 1_000_000;

/// A way's line: the positions of its nodes, or else those that it carries itself.
#[inline]
fn trace(way: Way, mut node: impl FnMut(i64) -> Option<Point>) -> impl Iterator<Item = Point> {
    way.nodes.iter().enumerate().map(move |(index, &id)| {
        let known = node(id).filter(|&point| point != Point::MISSING);
        known
            .or_else(|| way.points.get(index).copied())
            .unwrap_or(Point::MISSING)
    })
}
