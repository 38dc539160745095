//! Walking: a graph of sidewalks, crossings, steps and squares, and the walks on it.
//!
//! ```
//! use mimport::maps::osm::Source;
//! use mimport::maps::walking::{self, WalkFinder, Walker, WalkingGraph, WalkingProfile};
//!
//! let folder = tempfile::tempdir()?;
//! walking::build(&Source::open(&["examples/town/town.osm"])?, None, folder.path(), &|_| {})?;
//!
//! // After a build, this folder is data/ppr.
//! let graph = WalkingGraph::open(folder.path())?;
//! let profile = WalkingProfile::load("wheelchair", None, &mut |_| Ok(()))?;
//! let walker = Walker { graph: &graph, profile: &profile };
//! let from = walker.link("47.0022,8.0081".parse()?, 1000.0).expect("a way is near");
//! let to = walker.link("47.0068,8.0079".parse()?, 1000.0).expect("a way is near");
//! let walk = WalkFinder::new(walker).walk(&from, &to).expect("they are joined");
//! assert!(walk.crossings > 0);
//! # anyhow::Ok(())
//! ```

mod build;
mod divided;
mod draft;
mod edge;
mod graph;
mod junction;
mod link;
pub(crate) mod nearby;
mod outline;
pub mod places;
mod profile;
mod route;
mod tags;
mod thin;
pub mod transfers;

pub use build::{Report, build};
pub use edge::{Edge, Kind, Road, Traits};
pub use graph::WalkingGraph;
pub use link::{Link, Walker};
pub use nearby::Reach;
pub use profile::WalkingProfile;
pub use route::{Walk, WalkFinder};
