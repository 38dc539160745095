//! The `streets` step.

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::maps::osm::Source;
use crate::maps::profile::Profile;
use crate::maps::streets;

pub struct Streets;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// `car`, `bus`, `bike`, `foot`, the name of one of your own, or the path of a TOML file.
    profile: String,
    /// The folder of your own profiles.
    folder: Option<PathBuf>,
}

impl Definition for Streets {
    const NAME: &str = "streets";
    const VERSION: u32 = 3;
    const ABOUT: &str = "Make the street graph of a map for one profile";
    const INPUTS: &[&str] = &["osm"];
    type Options = Options;

    fn run(request: &Request, options: Options, events: &Events) -> Result<()> {
        let folder = options.folder.as_deref();
        let profile = Profile::load(&options.profile, folder, &mut |path| events.read(path))?;
        let source = Source::open(request.paths("osm"))?;
        for doubt in profile.check_spelling(&source)? {
            events.note(doubt)?;
        }
        let report = streets::build(&source, &profile, &request.dir, &|it| events.progress(it))?;
        if report.edges == 0 {
            events.note("the map has no street for this profile")?;
        }
        Ok(())
    }
}
