//! `mimport query match`: the routes of the vehicles in a file of probes, as GeoJSON.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use serde_json::json;

use super::{Global, points};
use crate::cli::output::{self, Plain};
use crate::cli::traffic::ProbeArgs;
use crate::maps::streets::StreetGraph;
use crate::traffic::matching::{self, Options, Resume, Tracker};

use crate::traffic::traces::{self, Named};

/// So many traces' lines are held at once.
const BATCH: usize = 1024;

#[derive(clap::Args)]
pub struct Args {
    /// The probes: CSV, JSON Lines or GPX, plain or gzip
    #[arg(value_name = "FILE")]
    probes: PathBuf,
    /// auto, bus, motor_scooter, bicycle, or another street profile
    #[arg(long, visible_alias = "profile", default_value = "auto")]
    mode: String,
    #[command(flatten)]
    flags: ProbeArgs,
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let options = args.flags.matching()?;
    let profile = matching::profile_of(&args.mode);
    let graph = StreetGraph::open(&global.built_folder("streets", Some(profile))?)?;

    let (traces, tally) = traces::read_named(&args.probes, &args.flags.reading())?;
    tally
        .warning()
        .map(Plain)
        .into_iter()
        .for_each(output::warn);
    let (mut unmatched, mut separator) = (0, "");
    output::print(|out| {
        write!(out, r#"{{"type":"FeatureCollection","features":["#)?;
        for batch in traces.chunks(BATCH) {
            let features = batch.par_iter().with_min_len(16).map_init(
                || Tracker::new(&graph),
                |tracker, trace| features(tracker, trace, &options),
            );
            for features in features.collect::<Vec<_>>() {
                unmatched += usize::from(features.is_empty());
                for feature in features {
                    write!(out, "{}\n{feature}", std::mem::replace(&mut separator, ","))?;
                }
            }
        }
        writeln!(out, "\n]}}")
    })?;
    if traces.is_empty() {
        output::warn("there is no trace: no vehicle has two probes within --inactivity and --bbox");
    } else if unmatched > 0 {
        output::warn(format_args!(
            "{unmatched} of {} traces move along no street for `{profile}`: they stand still or are off the map",
            traces.len()
        ));
    }
    Ok(())
}

fn features(tracker: &mut Tracker, (vehicle, fixes): &Named, options: &Options) -> Vec<String> {
    let drives = tracker.drives(fixes, options, Resume::default());
    let features = drives.iter().map(|drive| {
        let seconds = |fix: usize| fixes[fix].time as f64 / 1000.0;
        let properties = json!({
            "vehicle": vehicle,
            "start_time": drive.fixes().next().map(seconds),
            "end_time": drive.fixes().next_back().map(seconds),
            "distance": drive.metres(),
            "probes": drive.fixes().len(),
        });
        points::feature(&drive.line(), properties).to_string()
    });
    features.collect()
}
