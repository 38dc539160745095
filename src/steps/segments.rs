//! The `segments` step.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::maps::osm::Source;
use crate::traffic::segments;

pub struct Segments;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {}

impl Definition for Segments {
    const NAME: &str = "segments";
    const VERSION: u32 = 1;
    const ABOUT: &str = "Cuts the roads of a map into segments with OSMLR-style ids";
    const INPUTS: &[&str] = &["osm"];
    type Options = Options;

    fn run(request: &Request, _: Options, events: &Events) -> Result<()> {
        let source = Source::open(request.paths("osm"))?;
        if segments::build(&source, &request.dir, &|it| events.progress(it))? == 0 {
            events.note("the map has no road for motor vehicles, and so no segment")?;
        }
        Ok(())
    }
}
