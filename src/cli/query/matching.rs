//! `mimport query match`: the routes of the vehicles in a file of probes, as GeoJSON.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::json;

use super::{Global, points};
use crate::cli::output::{self, Plain};
use crate::maps::streets::StreetGraph;
use crate::traffic::matching::{self, Options, Resume, Tracker};
use crate::traffic::probes::{self, BoundingBox, Formatter, TimeFormat};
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
    /// How to read a line, as in '@json@id@lat@lon@time@accuracy' [default: by the usual names]
    #[arg(long, value_name = "STRING")]
    formatter: Option<Formatter>,
    /// How times are written, as in 'dd/MM/yyyy HH:mm:ss'
    #[arg(long, value_name = "PATTERN")]
    time_format: Option<TimeFormat>,
    /// Keep only the probes in this area
    #[arg(
        long,
        value_name = "MIN_LAT,MIN_LON,MAX_LAT,MAX_LON",
        allow_hyphen_values = true
    )]
    bbox: Option<BoundingBox>,
    /// A longer gap ends a trace [default: 120]
    #[arg(long, value_name = "SECONDS")]
    inactivity: Option<u32>,
    /// A parameter of the matcher, as for the step `matches`
    #[arg(long = "with", value_name = "NAME=NUMBER", value_parser = parameter)]
    parameters: Vec<(String, f64)>,
}

fn parameter(text: &str) -> Result<(String, f64)> {
    let pair = text.split_once('=');
    let pair = pair.and_then(|(name, value)| Some((name.trim(), value.trim().parse().ok()?)));
    let (name, value) = pair.context("write NAME=NUMBER, such as gps_accuracy=20")?;
    Options::default().set(name, value)?;
    Ok((name.to_owned(), value))
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let mut options = Options::default();
    for (name, value) in &args.parameters {
        options.set(name, *value)?;
    }
    let profile = matching::profile_of(&args.mode);
    let graph = StreetGraph::open(&global.built_folder("streets", Some(profile))?)?;
    let reading = probes::Options {
        formatter: args.formatter,
        time_format: args.time_format,
        bbox: args.bbox,
        inactivity: args.inactivity,
        ..probes::Options::default()
    };
    let (traces, tally) = traces::read_named(&args.probes, &reading)?;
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
