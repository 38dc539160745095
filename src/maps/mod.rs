//! Maps: reading OpenStreetMap data, street graphs, and routes on them.
//!
//! [`osm`], [`geo`], [`lines`], [`spatial`] and [`search`] serve every kind of network. On them,
//! [`streets`] makes a graph for a [`profile`], [`contract`] prepares it for fast queries, and
//! [`routing`] answers those. [`walking`] is the graph for people on foot, and [`parking`] uses it.

pub mod components;
pub mod contract;
pub mod cost;
pub mod elevation;
pub mod geo;
pub mod groups;
pub mod lines;
pub mod matching;
pub mod osm;
pub mod parking;
pub mod polygons;
pub mod profile;
pub mod routing;
pub mod search;
pub mod shards;
pub mod spatial;
pub mod streets;
pub mod tracks;
pub mod walking;

/// Is told the share of the work that is done, from 0 to 1, by any thread.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

/// Stands for a missing index.
pub(crate) const NONE: u32 = u32::MAX;
