//! The step `schedule`: all feeds in one file.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::transit::schedule;

pub struct Schedule;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {}

impl Definition for Schedule {
    const NAME: &str = "schedule";
    const VERSION: u32 = 1;
    const ABOUT: &str = "Merge feeds into one schedule, with its stations and stop sequences";
    const INPUTS: &[&str] = &["feeds"];
    type Options = Options;

    fn run(request: &Request, _: Options, _: &Events) -> Result<()> {
        schedule::merge(request.paths("feeds"), &request.dir)
    }
}
