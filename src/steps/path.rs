//! The step `path`: the course of every stop sequence.

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::maps::osm::Source;
use crate::maps::profile::Profile;
use crate::maps::streets::{self, StreetGraph};
use crate::transit::path;
use crate::transit::schedule::SequenceFile;

pub struct Path;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// The folder of your own street profiles, for when no street graph is given.
    folder: Option<PathBuf>,
}

impl Definition for Path {
    const NAME: &str = "path";
    const VERSION: u32 = 2;
    const ABOUT: &str = "Find the course of every trip over roads, rails or water";
    const INPUTS: &[&str] = &["osm", "streets", "sequences"];
    type Options = Options;

    fn run(request: &Request, options: Options, events: &Events) -> Result<()> {
        let source = Source::open(request.paths("osm"))?;
        let sequences = SequenceFile::open(request.path("sequences")?)?;
        let graph = match request.optional_path("streets")? {
            Some(folder) => StreetGraph::open(folder)?,
            // A project may want no routes for buses, but its buses still need their streets.
            None => {
                let folder = options.folder.as_deref();
                let profile = Profile::load("bus", folder, &mut |path| events.read(path))?;
                let scratch = tempfile::tempdir_in(&request.dir)?;
                streets::build(&source, &profile, scratch.path(), &|_| {})?;
                StreetGraph::open(scratch.path())?
            }
        };
        let progress = |share| events.progress(share);
        let total = path::build(&source, &graph, &sequences, &request.dir, &progress)?.total;
        if total.straight > 0 {
            let (straight, hops) = (total.straight, total.hops);
            events.note(format!(
                "{straight} of {hops} hops are straight lines; `mimport show path` says why"
            ))?;
        }
        Ok(())
    }
}
