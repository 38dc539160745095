//! The `speeds` step.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::maps::streets::StreetGraph;
use crate::traffic::segments::Segments;
use crate::traffic::speeds;

pub struct Speeds;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {}

impl Definition for Speeds {
    const NAME: &str = "speeds";
    const VERSION: u32 = 1;
    const ABOUT: &str = "Turn time tiles into speeds for `contract` and osrm-contract";
    const INPUTS: &[&str] = &["tiles", "segments", "streets"];
    type Options = Options;

    fn run(request: &Request, _: Options, events: &Events) -> Result<()> {
        let segments = Segments::open(request.path("segments")?)?;
        let mut path = request.dir.join("speeds.csv");
        let streets = request.optional_path("streets")?.map(StreetGraph::open);
        // `contract` would make cars as slow as the bicycles that were measured.
        if streets.transpose()?.is_some_and(|it| !it.follows_traffic()) {
            std::fs::write(&path, "")?;
            path.set_file_name("own-speeds.csv");
            events.note("these vehicles do not move with the traffic, so their speeds are in own-speeds.csv")?;
        }
        match speeds::build(request.paths("tiles"), &segments, &path)? {
            0 => Ok(()),
            unknown => events.note(format!(
                "{unknown} segments in the tiles are not on this map, and give no speed"
            )),
        }
    }
}
