//! The `matches` step.

use anyhow::Result;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::traffic::matching::{self, Roads};
use crate::traffic::traces::Day;

pub struct Matches;

impl Definition for Matches {
    const NAME: &str = "matches";
    const VERSION: u32 = 1;
    const ABOUT: &str = "Match a day's traces to the streets, and time them over segments";
    const INPUTS: &[&str] = &["traces", "streets", "segments"];
    type Options = matching::Options;

    fn run(request: &Request, options: Self::Options, events: &Events) -> Result<()> {
        options.check()?;
        let roads = Roads::open(request.path("streets")?, request.path("segments")?)?;
        let (day, dir) = (Day::open(request.paths("traces"))?, &request.dir);
        let summary = matching::match_day(&day, &roads, &options, dir, &|it| events.progress(it))?;
        let (lost, all) = (summary.unmatched_traces, summary.traces);
        if 2 * lost > all {
            events.note(format!(
                "{lost} of {all} traces move along no street for `{}`: they stand still or are off the map",
                options.mode
            ))?;
        }
        crate::formats::report::write(dir, &summary)
    }
}
