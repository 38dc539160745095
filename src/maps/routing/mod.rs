//! Routes and tables on a contracted street graph.
//!
//! ```no_run
//! use mimport::maps::routing::Router;
//!
//! # fn main() -> anyhow::Result<()> {
//! let router = Router::open("data/contract/car".as_ref())?;
//! let from = router.locate("47.000,8.001".parse()?, 1000.0).expect("a street is near");
//! let to = router.locate("47.009,8.015".parse()?, 1000.0).expect("a street is near");
//! if let Some(route) = router.searcher().route(&from, &to) {
//!     println!("{} s, {} m", route.cost.seconds(), route.cost.metres());
//! }
//! # Ok(())
//! # }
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
