//! The step `feed`: one GTFS or HRD timetable into the model.

use anyhow::Result;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::transit;

pub struct Feed;

impl Definition for Feed {
    const NAME: &str = "feed";
    const VERSION: u32 = 3;
    const ABOUT: &str = "Load, check and filter one GTFS or HRD timetable";
    const INPUTS: &[&str] = &["timetable"];
    type Options = transit::Options;

    fn run(request: &Request, options: Self::Options, events: &Events) -> Result<()> {
        transit::import(request.path("timetable")?, &options, &request.dir, events).map(drop)
    }
}
