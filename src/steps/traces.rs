//! The step `traces`: probes sorted by day, vehicle and time.

use anyhow::{Result, ensure};

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::traffic::{probes, traces};

pub struct Traces;

impl Definition for Traces {
    const NAME: &str = "traces";
    const VERSION: u32 = 1;
    const ABOUT: &str = "Sort GPS probes by day, vehicle and time";
    const INPUTS: &[&str] = &["probes"];
    type Options = probes::Options;

    fn run(request: &Request, options: Self::Options, events: &Events) -> Result<()> {
        let files = request.paths("probes");
        ensure!(!files.is_empty(), "the input `probes` is missing");
        let tally = traces::build(files, &options, &request.dir, &|it| events.progress(it))?.tally;
        if tally.probes == 0 {
            events.note(
                "every probe lies outside `bbox`, which is min_lat,min_lon,max_lat,max_lon",
            )?;
        }
        tally
            .warning()
            .map_or(Ok(()), |warning| events.note(warning))
    }
}
