//! From the fixes of one vehicle to the roads that it drove, and on to observations of segments.
//!
//! A [`Tracker`] finds the likeliest way past the fixes with the search of [`crate::maps::matching`]
//! and gives it as drives. A [`Reporter`] cuts those into segments and picks the pairs to report.
//! Batch, stream and `/report` all go through it.

mod batch;
mod drive;
mod model;
mod options;
mod report;
mod tracker;
mod traversals;

use std::path::Path;

use anyhow::Result;

use super::segments::Segments;
use crate::maps::streets::StreetGraph;
pub use batch::{Summary, match_day};
pub use drive::Drive;
pub use options::Options;
pub use report::{Report, Reporter, Stats, Tally};
pub use tracker::{Resume, Tracker};
pub use traversals::Traversal;

/// The modes of Open Traffic Reporter whose street profiles have other names.
const RENAMED: [(&str, &str); 2] = [("auto", "car"), ("bicycle", "bike")];

/// The street profile of a mode. Any profile's own name is a mode, too.
pub fn profile_of(mode: &str) -> &str {
    let mut renamed = RENAMED.iter();
    renamed.find(|it| it.0 == mode).map_or(mode, |it| it.1)
}

/// The mode that reports give for a street profile.
pub fn mode_of(profile: &str) -> &str {
    let mut renamed = RENAMED.iter();
    renamed
        .find(|it| it.1 == profile)
        .map_or(profile, |it| it.0)
}

/// The streets of one mode, and the segments of the same map.
#[derive(Clone)]
pub struct Roads {
    graph: StreetGraph,
    segments: Segments,
}

impl Roads {
    /// Opens the folders of a `streets` node and a `segments` node.
    pub fn open(streets: &Path, segments: &Path) -> Result<Self> {
        Ok(Self {
            graph: StreetGraph::open(streets)?,
            segments: Segments::open(segments)?,
        })
    }
}
