//! The step `traces`: probes sorted by day, vehicle and time.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::traffic::{probes, traces};

pub struct Traces;

impl Definition for Traces {
    const NAME: &str = "traces";
    const VERSION: u32 = 2;
    const ABOUT: &str = "Sort GPS probes by day, vehicle and time";
    const INPUTS: &[&str] = &["probes"];
    type Options = probes::Options;

    fn run(request: &Request, options: Self::Options, events: &Events) -> Result<()> {
        let files = request.paths("probes");
        ensure!(!files.is_empty(), "the input `probes` is missing");
        // Such as Hadoop's `_SUCCESS`.
        let is_marker = |file: &&PathBuf| {
            let name = file.file_name().unwrap_or_default().as_encoded_bytes();
            name.starts_with(b"_") && file.metadata().is_ok_and(|it| it.len() == 0)
        };
        let files = &Vec::from_iter(files.iter().filter(|it| !is_marker(it)).cloned());
        let tally = traces::build(files, &options, &request.dir, &|it| events.progress(it))?.tally;
        let source = tally
            .vehicles_from
            .as_deref()
            .unwrap_or_default()
            .to_lowercase();
        if options.vehicle.is_none() && ["trip", "trac"].iter().any(|it| source.starts_with(it)) {
            events.note("each trip or track counts as a vehicle, so one driver can pass `privacy` alone; use lasting ids, or set `vehicle`")?;
        }
        if tally.probes == 0 && tally.outside_bbox > 0 {
            events.note(
                "every probe lies outside `bbox`, which is min_lat,min_lon,max_lat,max_lon",
            )?;
        }
        tally
            .warning()
            .map_or(Ok(()), |warning| events.note(warning))
    }
}
