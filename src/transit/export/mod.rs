//! Writes a feed as a `gtfs.zip`, the same bytes every time.
//!
//! A feed that came from GTFS is rewritten from its source, row by row, so that everything the
//! model lacks survives. Any other is written from the model.

mod drawn;
mod from_model;
mod header;
mod output;
mod rewrite;
mod rules;
mod schema;
mod timetable;
mod walks;

use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;

use super::gtfs::sheet::Files;
use super::import::{SOURCES, locate};
use super::path::Paths;
use super::schedule::Schedule;
use crate::formats::events::Events;
use drawn::Drawn;
use output::Output;
use walks::Walks;

/// The `with` of the step `export`.
#[derive(Debug, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// For agencies without a web address, which GTFS requires and HRD lacks.
    pub agency_url: String,
    /// The longest walk that is added to transfers.txt, in seconds; 0 adds none.
    pub max_transfer: u32,
    /// The profile whose walks are added.
    pub walking_profile: String,
    /// What becomes of a feed's own shapes where there are paths.
    pub shapes: Shapes,
}

/// What becomes of a feed's own shapes where there are paths. Trips without one get a path anyway.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Deserialize, serde::Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Shapes {
    #[default]
    Keep,
    Replace,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            agency_url: "https://example.org/".into(),
            max_transfer: 300,
            walking_profile: "default".into(),
            shapes: Shapes::default(),
        }
    }
}

/// Writes the feed in `folder`, which [`super::import`] made, as a zip at `path`.
/// `transfers` is a `transfers.csv`.
pub fn export(
    folder: &Path,
    paths: Option<&Paths>,
    transfers: Option<&Path>,
    options: &Options,
    path: &Path,
    events: &Events,
) -> Result<()> {
    let file = Schedule::open_feed(folder)?;
    let feed = file.feed(0)?;
    let mut walks = Walks::read(&feed, transfers, options)?;
    let drawn = Drawn::new(&feed, paths, options);
    let folder = folder
        .parent()
        .filter(|_| folder.is_file())
        .unwrap_or(folder);
    let mut sources = SOURCES.iter().map(|name| folder.join(name));
    let written = Output::write(path, |output| match sources.find(|it| it.exists()) {
        Some(source) => {
            let choice = Some(feed.text(feed.info.choice)).filter(|it| !it.is_empty());
            let encoding = Encoding::for_label(feed.text(feed.info.encoding).as_bytes());
            let files = Files {
                archive: &locate(&source, choice)?.1.archive,
                encoding: encoding.unwrap_or(UTF_8),
            };
            if files.archive.find("pathways.txt").is_some() {
                walks.leave_stations_alone();
            }
            rewrite::write(&feed, &drawn, &walks, files, options, output, events)
        }
        None => from_model::write(&feed, &drawn, &walks, options, output),
    });
    written.with_context(|| format!("feed {}", feed.name()))
}
