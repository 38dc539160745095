//! The step `export`: one feed as a GTFS zip.

use anyhow::Result;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::transit::export;
use crate::transit::path::Paths;

pub struct Export;

impl Definition for Export {
    const NAME: &str = "export";
    const VERSION: u32 = 3;
    const ABOUT: &str = "Write one feed as a valid, reproducible gtfs.zip";
    const INPUTS: &[&str] = &["feed", "path", "transfers"];
    type Options = export::Options;

    fn run(request: &Request, options: Self::Options, events: &Events) -> Result<()> {
        let path = request.dir.join("gtfs.zip");
        let transfers = request.optional_path("transfers")?;
        let paths = request
            .optional_path("path")?
            .map(Paths::open)
            .transpose()?;
        export::export(
            request.path("feed")?,
            paths.as_ref(),
            transfers,
            &options,
            &path,
            events,
        )
    }
}
