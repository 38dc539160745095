//! The step `tiles`: time tiles, without what too few vehicles have seen.

use anyhow::Result;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::traffic::tiles;

pub struct Tiles;

impl Definition for Tiles {
    const NAME: &str = "tiles";
    const VERSION: u32 = 1;
    const ABOUT: &str = "Write anonymous time tiles of the travel times on road segments";
    const INPUTS: &[&str] = &["matches"];
    type Options = tiles::Options;

    fn run(request: &Request, options: Self::Options, events: &Events) -> Result<()> {
        let report = tiles::build(request.paths("matches"), &options, &request.dir)?;
        match (report.rows, report.culled, options.privacy) {
            (0, 0, _) => events.note("there is no tile: no trace drove a whole segment on a report level"),
            (0, _, privacy) => events.note(format!(
                "there is no tile: no pair of segments was driven by {privacy} vehicles in one period"
            )),
            _ => Ok(()),
        }
    }
}
