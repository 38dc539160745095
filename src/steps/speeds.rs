//! The `speeds` step.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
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
    const INPUTS: &[&str] = &["tiles", "segments"];
    type Options = Options;

    fn run(request: &Request, _: Options, events: &Events) -> Result<()> {
        let segments = Segments::open(request.path("segments")?)?;
        match speeds::build(request.paths("tiles"), &segments, &request.dir)? {
            0 => Ok(()),
            unknown => events.note(format!(
                "{unknown} segments in the tiles are not on this map, and give no speed"
            )),
        }
    }
}
