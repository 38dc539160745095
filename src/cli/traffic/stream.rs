//! `mimport traffic stream`. The flags are those of Open Traffic Reporter's stream.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::value_parser;

use super::ProbeArgs;
use crate::cli::output::{self, Plain};
use crate::cli::{Global, build};
use crate::engine::Error;
use crate::formats::request::Request;
use crate::traffic::matching::{self, Roads};

use crate::traffic::segments::Levels;
use crate::traffic::stream::{self, Stream};
use crate::traffic::tiles::{self, Destination, Source};

#[derive(clap::Args)]
pub struct Args {
    /// Where tiles go: a folder, or an http://, https:// or s3:// URL
    #[arg(short, long, value_name = "PLACE")]
    output_location: String,
    /// A header for each request to it; the value may hold {secret.NAME}
    #[arg(long = "header", value_name = "NAME=VALUE", value_parser = pair)]
    headers: Vec<(String, String)>,
    #[command(flatten)]
    flags: ProbeArgs,
    /// auto, bus, motor_scooter, bicycle, or another street profile
    #[arg(short, long, default_value = "auto")]
    mode: String,
    /// The levels of the segments to report
    #[arg(short, long, value_name = "LEVELS", default_value_t)]
    reports: Levels,
    /// The levels that are named as the next segment
    #[arg(short = 'x', long, value_name = "LEVELS", default_value_t)]
    transitions: Levels,

    /// How many distinct vehicles a pair of segments needs in a tile
    #[arg(short, long, value_name = "VEHICLES", default_value_t = tiles::Options::default().privacy)]
    privacy: NonZeroU32,
    /// The period that a tile covers; also -q
    #[arg(long, value_name = "SECONDS", default_value_t = tiles::Options::default().quantisation)]
    quantisation: NonZeroU32,
    /// Who the data is from, for the column `source` and the files' names
    #[arg(short, long, value_name = "NAME", default_value_t = tiles::Options::default().source)]
    source: Source,
    /// How long after its end, by the probes' times, a period closes
    #[arg(long, value_name = "SECONDS", default_value_t = 900)]
    lateness: u32,
    /// After this long without a probe, write the open tiles as they stand
    #[arg(short = 'i', long, value_name = "SECONDS", default_value_t = 120, value_parser = value_parser!(u64).range(1..))]
    flush_interval: u64,
    /// Write the open tiles and end after this long
    #[arg(short, long, value_name = "SECONDS")]
    duration: Option<u64>,
    /// The most probes to hold in memory
    #[arg(long, value_name = "PROBES", default_value = "2000000")]
    buffer: NonZeroU32,
    /// Where tiles from standard input wait while the output location is down
    #[arg(long, value_name = "DIR", default_value = "undelivered-tiles")]
    undelivered: PathBuf,
    /// The cores to use [default: all]
    #[arg(short, long, default_value_t = 0, hide_default_value = true)]
    jobs: usize,
    /// Has no effect, since matching happens in this process
    #[arg(short = 'u', long, value_name = "URL")]
    reporter_url: Option<String>,
    #[command(flatten, next_help_heading = "Kafka")]
    kafka: Kafka,
}

#[derive(clap::Args)]
struct Kafka {
    /// Read from these brokers instead of standard input
    #[arg(short, long, value_name = "HOST:PORT,...", requires = "topics")]
    bootstrap: Option<String>,
    /// The topic of probes, keyed by vehicle, and one for observations; one between them is not used
    #[arg(short, long, value_name = "PROBES,OBSERVATIONS", requires = "bootstrap", value_parser = topics)]
    topics: Option<(String, String)>,
    /// The consumers that share the work [default: mimport-SOURCE-MODE]
    #[arg(long, value_name = "NAME", requires = "bootstrap")]
    group: Option<String>,
    /// A property for librdkafka
    #[arg(short = 'X', long = "property", value_name = "NAME=VALUE", requires = "bootstrap", value_parser = pair)]
    properties: Vec<(String, String)>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

fn topics(text: &str) -> Result<(String, String), &'static str> {
    match Vec::from_iter(text.split(',').map(str::trim))[..] {
        [first, last] | [first, _, last]
            if first != last && !first.is_empty() && !last.is_empty() =>
        {
            Ok((first.to_owned(), last.to_owned()))
        }
        _ => {
            Err("name two topics: that of the probes, and another through which observations pass")
        }
    }
}

/// The reporter's `-f FORMATTER` and `-q SECONDS` are `--file` and `--quiet` everywhere else. Their values
/// tell which is meant.
pub fn spell_out(mut words: Vec<OsString>) -> Vec<OsString> {
    let start = words.windows(2).position(|it| it == ["traffic", "stream"]);
    for index in start.map_or(0..0, |start| start + 2..words.len()) {
        let word = words[index].to_string_lossy().into_owned();
        let Some((flag, attached)) = word.split_at_checked(2) else {
            continue;
        };
        let next = words
            .get(index + 1)
            .map(|it| it.to_string_lossy().into_owned());
        let value = Some(attached)
            .filter(|it| !it.is_empty())
            .or(next.as_deref())
            .unwrap_or_default();
        let long = match flag {
            "-q" if value.starts_with(|it: char| it.is_ascii_digit()) => "--quantisation",
            "-f" if !value.ends_with(".toml") && !PathBuf::from(value).exists() => "--formatter",
            _ => continue,
        };
        let mark = if attached.is_empty() { "" } else { "=" };
        words[index] = format!("{long}{mark}{attached}").into();
    }
    words
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let misuse = |error: anyhow::Error| Error::config(format!("{error:#}"));
    let options = args.options().map_err(misuse)?;
    let project = global.project()?;
    let streets = project.built_folder("streets", Some(matching::profile_of(&args.mode)))?;
    let roads = Roads::open(&streets, &project.built_folder("segments", None)?)?;
    let secrets = |name: &str| Request::default().secret(name);
    let destination = Destination::open(
        &args.output_location,
        &args.headers,
        stream::PATIENCE,
        &secrets,
    );
    let destination = destination.map_err(misuse)?;
    rayon::ThreadPoolBuilder::new()
        .num_threads(args.jobs)
        .build_global()?;

    if args.reporter_url.is_some() {
        global.inform("--reporter-url has no effect: matching happens in this process");
    }
    global.inform(format_args!(
        "writing to {destination} what {} vehicles drive within {} s, once it is {} s old",
        args.privacy, args.quantisation, args.lateness
    ));
    let stop = build::catch_signals(crate::cli::FAILURE)?;
    stop.store(false, Ordering::Relaxed);
    let warn = |text: &str| output::warn(Plain(text));
    let stream = Stream::new(options, roads, destination, &stop, &warn);
    let result = match args.kafka.bootstrap {
        Some(_) => consume(&stream, args),
        None => {
            if std::io::stdin().is_terminal() {
                global.inform("reading probes from standard input");
            }
            stream.read(std::io::stdin(), &args.undelivered)
        }
    };
    let summary = stream.summary();
    summary.warnings().iter().for_each(|line| warn(line));
    if global.json {
        output::print_json(&summary)?;
    }
    result?;
    let (
        probes,
        tiles::Report {
            tiles,
            rows,
            culled,
        },
    ) = (summary.tally.probes, summary.written);
    global.inform(format_args!(
        "{probes} probes gave {tiles} tiles with {rows} rows; {culled} rows were culled"
    ));
    Ok(())
}

#[cfg(feature = "kafka")]
fn consume(
    stream: &Stream,
    Args {
        kafka,
        source,
        mode,
        ..
    }: Args,
) -> Result<()> {
    let (probes_topic, observations_topic) = kafka.topics.unwrap_or_default();
    let mode = matching::mode_of(&mode);
    stream.consume(&stream::kafka::Options {
        bootstrap: kafka.bootstrap.unwrap_or_default(),
        probes_topic,
        observations_topic,
        group: kafka
            .group
            .unwrap_or_else(|| format!("mimport-{source}-{mode}")),
        properties: kafka.properties,
    })
}

#[cfg(not(feature = "kafka"))]
fn consume(_: &Stream, _: Args) -> Result<()> {
    let error = Error::config("this mimport was built without Kafka");
    Err(error.hint("install it with `cargo install --path . --features kafka`, or pipe the probes to standard input").into())
}

impl Args {
    fn options(&self) -> Result<stream::Options> {
        if self.quantisation.get() < 60 {
            bail!("--quantisation must be at least 60 seconds");
        }

        let matching = matching::Options {
            mode: matching::mode_of(&self.mode).to_owned(),
            report_levels: self.reports,
            transition_levels: self.transitions,
            ..self.flags.matching()?
        };
        matching.check()?;
        Ok(stream::Options {
            probes: self.flags.reading(),
            matching,
            tiles: tiles::Options {
                privacy: self.privacy,
                quantisation: self.quantisation,
                source: self.source.clone(),
            },
            lateness: self.lateness,
            flush_interval: Duration::from_secs(self.flush_interval),
            duration: self.duration.map(Duration::from_secs),
            buffer: self.buffer,
        })
    }
}
