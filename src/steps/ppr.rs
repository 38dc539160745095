//! The step `ppr`: the pedestrian graph.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::report;
use crate::formats::request::Request;
use crate::maps::elevation::Terrain;
use crate::maps::osm::Source;
use crate::maps::walking;

pub struct Ppr;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {}

impl Definition for Ppr {
    const NAME: &str = "ppr";
    const VERSION: u32 = 2;
    const ABOUT: &str = "Make the pedestrian graph of a map, with heights from SRTM tiles";
    const INPUTS: &[&str] = &["osm", "dem"];
    type Options = Options;

    fn run(request: &Request, _: Options, events: &Events) -> Result<()> {
        let tiles = request.paths("dem");
        let terrain = (!tiles.is_empty())
            .then(|| Terrain::open(tiles))
            .transpose()?;
        let source = Source::open(request.paths("osm"))?;
        let report = walking::build(&source, terrain, &request.dir, &|it| events.progress(it))?;
        if report.edges == 0 {
            events.note("the map has no way for people on foot")?;
        }
        if let Some(flat @ 1..) = report.edges_without_height {
            let all = report.edges;
            events.note(format!(
                "{flat} of {all} edges count as level: they lie outside the elevation tiles, or in voids"
            ))?;
        }
        report::write(&request.dir, &report)
    }
}
