//! Writes a feed as a `gtfs.zip`, the same bytes every time.
//!
//! A feed that came from GTFS is rewritten from its source, row by row, so that everything the
//! model lacks survives. Any other is written from the model.

mod from_model;
mod header;
mod output;
mod rewrite;
mod rules;
mod schema;
mod timetable;

use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;

use super::gtfs::sheet::Files;
use super::import::{SOURCES, locate};
use super::schedule::Schedule;
use crate::formats::events::Events;
use output::Output;

/// The `with` of the step `export`.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// For agencies without a web address, which GTFS requires and HRD lacks.
    pub agency_url: String,
}

impl Default for Options {
    fn default() -> Self {
        let agency_url = "https://example.org/".into();
        Self { agency_url }
    }
}

/// Writes the feed in `folder`, which [`super::import`] made, as a zip at `path`.
pub fn export(folder: &Path, options: &Options, path: &Path, events: &Events) -> Result<()> {
    let file = Schedule::open_feed(folder)?;
    let feed = file.feed(0)?;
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
            rewrite::write(&feed, files, options, output, events)
        }
        None => from_model::write(&feed, options, output),
    });
    written.with_context(|| format!("feed {}", feed.name()))
}
