//! Matches all traces of a day, on all cores.

use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use serde::Serialize;

use super::{Options, Reporter, Resume, Roads, mode_of};
use crate::formats::pipeline;
use crate::formats::sync::Locked;
use crate::maps::Progress;
use crate::traffic::observations::Writer;
use crate::traffic::traces::{Day, Trace};

/// About this many fixes are one core's work at a time.
const BLOCK: usize = 8192;

/// What became of a day's traces.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Summary {
    pub probes: u64,
    pub traces: u64,
    /// Those that moved along no road.
    pub unmatched_traces: u64,
    pub observations: u64,
    pub discontinuities: u64,
    /// Pairs that were dropped for an impossible speed or time.
    pub invalid_pairs: u64,
}

/// Writes the observations of a day into `dir`, in the order of its traces.
pub fn match_day(
    day: &Day,
    roads: &Roads,
    options: &Options,
    dir: &Path,
    progress: Progress,
) -> Result<Summary> {
    let mut writer = Writer::create(dir, mode_of(&options.mode))?;
    let (mut traces, mut summary) = (day.traces(), Summary::default());
    let reporters = (0..rayon::current_num_threads()).map(|_| Mutex::new(Reporter::new(roads)));
    let reporters: Vec<_> = reporters.collect();
    let next = || {
        let (mut block, mut fixes) = (Vec::new(), 0);
        while fixes < BLOCK
            && let Some(trace) = traces.next()
        {
            fixes += trace.fixes.len();
            block.push(trace);
        }
        Ok((fixes > 0).then_some(block))
    };
    let report = |block: Vec<Trace>| {
        let mut reporter = reporters[rayon::current_thread_index().unwrap_or(0)].locked();
        let reports = block.into_iter().map(|Trace { vehicle, fixes }| {
            let report = reporter.report(&fixes, options, Resume::default(), true);
            (
                vehicle,
                fixes.len(),
                report.segments.is_empty(),
                report.stats,
                report.observations,
            )
        });
        reports.collect::<Vec<_>>()
    };
    pipeline::in_order(next, report, |reports| {
        for (vehicle, probes, is_unmatched, stats, observations) in reports {
            writer.push(vehicle, &observations)?;
            summary.probes += probes as u64;
            summary.traces += 1;
            summary.unmatched_traces += u64::from(is_unmatched);
            summary.observations += stats.successful.count;
            summary.discontinuities += stats.discontinuities;
            summary.invalid_pairs += stats.invalid_speeds + stats.invalid_times;
        }
        progress(summary.probes as f64 / day.probes() as f64);
        Ok(())
    })?;
    writer.finish().map(|()| summary)
}
