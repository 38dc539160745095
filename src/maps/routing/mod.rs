//! Routes and tables on a contracted street graph.
//!
//! ```
//! use mimport::maps::contract::{Speeds, contract};
//! use mimport::maps::routing::Router;
//! use mimport::maps::{osm::Source, profile::Profile, streets};
//!
//! let (graph, hierarchy) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let map = Source::open(&["examples/town/town.osm"])?;
//! let car = Profile::load("car", None, &mut |_| Ok(()))?;
//! streets::build(&map, &car, graph.path(), &|_| {})?;
//! contract(graph.path(), &Speeds::default(), hierarchy.path(), &|_| {})?;
//!
//! // After a build, this folder is data/contract/car.
//! let router = Router::open(hierarchy.path())?;
//! let from = router.locate("47.000,8.001".parse()?, 1000.0).expect("a street is near");
//! let to = router.locate("47.009,8.015".parse()?, 1000.0).expect("a street is near");
//! let route = router.searcher().route(&from, &to).expect("they are joined");
//! assert!((1500.0..2500.0).contains(&route.cost.metres()));
//! # anyhow::Ok(())
//! ```

mod climb;
mod place;
mod route;
mod table;

use std::path::Path;

use anyhow::{Result, ensure};

use super::contract::{Hierarchy, Metric};
use super::streets::StreetGraph;
pub use place::Place;
pub use route::{Route, Searcher};

/// The data of a `contract` node, mapped into memory. Threads can share it.
pub struct Router {
    graph: StreetGraph,
    hierarchy: Hierarchy,
}

impl Router {
    /// Opens the folder of a `contract` node, such as `data/contract/car`.
    pub fn open(folder: &Path) -> Result<Self> {
        let (graph, hierarchy) = (StreetGraph::open(folder)?, Hierarchy::open(folder)?);
        ensure!(
            graph.state_count() == hierarchy.state_count(),
            "the files in {} do not belong together; build them again",
            folder.display()
        );
        Ok(Self { graph, hierarchy })
    }

    pub fn graph(&self) -> &StreetGraph {
        &self.graph
    }

    fn metric(&self) -> Metric<'_> {
        Metric::new(&self.graph, &self.hierarchy.speeds)
    }
}
