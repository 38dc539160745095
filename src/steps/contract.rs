//! The `contract` step.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::maps::contract::{self, Speeds};
use crate::maps::streets::StreetGraph;

pub struct Contract;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {}

impl Definition for Contract {
    const NAME: &str = "contract";
    const VERSION: u32 = 1;
    const ABOUT: &str = "Prepare a street graph for fast routes and tables";
    const INPUTS: &[&str] = &["streets", "speeds"];
    type Options = Options;

    fn run(request: &Request, _: Options, events: &Events) -> Result<()> {
        let streets = request.path("streets")?;
        let mut speeds = Speeds::default();
        // Speeds are measured in cars, and must not make people walk at 50 km/h.
        if StreetGraph::open(streets)?.follows_traffic() {
            for path in request.paths("speeds") {
                speeds.read(path)?;
            }
        }
        if speeds.keeps_all_routes() {
            events.note(
                "every row of the speed files has a blank rate, so they change durations but not \
                 the choice of routes; if that is not meant, remove the last separator",
            )?;
        }
        let report = contract::contract(streets, &speeds, &request.dir, &|it| events.progress(it))?;
        if report.changed_links == 0 && !speeds.is_empty() {
            events.note("no row of the speed files names two adjacent nodes of a street")?;
        }
        Ok(())
    }
}
