//! The flags that `traffic stream` and `query match` share.

use anyhow::{Context, Result};

use crate::traffic::matching::Options;
use crate::traffic::probes::{self, BoundingBox, Formatter, TimeFormat};

#[derive(clap::Args)]
pub struct ProbeArgs {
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

impl ProbeArgs {
    pub fn reading(&self) -> probes::Options {
        probes::Options {
            formatter: self.formatter.clone(),
            time_format: self.time_format.clone(),
            vehicle: None,
            bbox: self.bbox,
            inactivity: self.inactivity,
        }
    }

    pub fn matching(&self) -> Result<Options> {
        let mut options = Options::default();
        for (name, value) in &self.parameters {
            options.set(name, *value)?;
        }
        Ok(options)
    }
}
