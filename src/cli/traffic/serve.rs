//! `mimport traffic serve`. The environment variables are those of Open Traffic Reporter.

use std::fs;
use std::net::TcpListener;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use serde_json::Value;

use crate::cli::Global;
use crate::engine::Error;
use crate::traffic::matching::{Options, Roads, mode_of, profile_of};
use crate::traffic::segments::Levels;
use crate::traffic::service::{self, Service};

const MAX_THREADS: usize = 1024;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on; 0.0.0.0 is every interface
    #[arg(
        long,
        env = "MATCHER_BIND_ADDR",
        value_name = "ADDRESS",
        default_value = "127.0.0.1"
    )]
    bind: String,
    /// The port to listen on; 0 takes a free one
    #[arg(long, env = "MATCHER_LISTEN_PORT", default_value_t = 8002)]
    port: u16,
    /// The mode of requests that name none
    #[arg(long, env = "TRANSPORT_MODE", default_value = "auto")]
    mode: String,
    /// The report levels of requests that give none
    #[arg(long, env = "REPORT_LEVELS", value_name = "LEVELS")]
    report_levels: Option<Levels>,
    /// The transition levels of requests that give none
    #[arg(long, env = "TRANSITION_LEVELS", value_name = "LEVELS")]
    transition_levels: Option<Levels>,
    /// Segments entered less than this long before a trace's last point are held back
    #[arg(long, env = "THRESHOLD_SEC", value_name = "SECONDS", default_value_t = Options::default().hold_back as u32)]
    hold_back: u32,
    /// How many traces to match at once [default: the cores times --thread-multiplier]
    #[arg(long, env = "THREAD_POOL_COUNT", value_name = "COUNT", value_parser = value_parser!(u16).range(1..=MAX_THREADS as i64))]
    threads: Option<u16>,
    /// How many traces to match at once for each core
    #[arg(long, env = "THREAD_POOL_MULTIPLIER", value_name = "COUNT", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    thread_multiplier: u16,
    /// A valhalla.json from whose `meili` to take the matcher's parameters
    #[arg(long, env = "MATCHER_CONF_FILE", value_name = "FILE")]
    match_config: Option<PathBuf>,
    /// The least error that any point is taken to have
    #[arg(long, env = "MATCHER_SIGMA_Z", value_name = "METRES")]
    sigma_z: Option<f64>,
    /// How readily detours are believed
    #[arg(long, env = "MATCHER_BETA", value_name = "NUMBER")]
    beta: Option<f64>,
    /// About how many times as long as the straight line a route may be
    #[arg(long, env = "MATCHER_DISTANCE_FACTOR", value_name = "NUMBER")]
    distance_factor: Option<f64>,
    /// About how many times as long as the vehicle the profile may take
    #[arg(long, env = "MATCHER_TIME_FACTOR", value_name = "NUMBER")]
    time_factor: Option<f64>,
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let project = global.project()?;
    let segments = project.built_folder("segments", None)?;
    let mut service = Service::default();
    service.mode.clone_from(&args.mode);
    (service.report_levels, service.transition_levels) =
        (args.report_levels, args.transition_levels);
    let entries = fs::read_dir(segments.with_file_name("streets"))
        .into_iter()
        .flatten();
    let profiles = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    for profile in profiles {
        if let Ok(streets) = project.built_folder("streets", Some(&profile)) {
            let options = args.options(mode_of(&profile));
            let options = options.map_err(|cause| Error::config(format!("{cause:#}")))?;
            service.add(Roads::open(&streets, &segments)?, options);
        }
    }
    let modes = service.modes();
    if modes.is_empty() || args.mode != "auto" {
        project.built_folder("streets", Some(profile_of(&args.mode)))?;
    }
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let threads = args
        .threads
        .map_or(cores * usize::from(args.thread_multiplier), usize::from);
    let threads = NonZeroUsize::new(threads.min(MAX_THREADS)).unwrap_or(NonZeroUsize::MIN);
    let listener = TcpListener::bind((args.bind.trim_matches(['[', ']']), args.port));
    let listener = listener
        .with_context(|| format!("cannot listen on port {} of {}", args.port, args.bind))?;
    global.inform(format_args!(
        "listening on http://{}/report for {modes}",
        listener.local_addr()?
    ));
    service::serve(listener, service, threads)
}

impl Args {
    fn options(&self, mode: &str) -> Result<Options> {
        let mut options = Options {
            mode: mode.to_owned(),
            hold_back: self.hold_back.into(),
            ..Options::default()
        };
        if let Some(path) = &self.match_config {
            configure(&mut options, path)
                .with_context(|| format!("--match-config {}", path.display()))?;
        }
        let given = [
            ("sigma_z", self.sigma_z),
            ("beta", self.beta),
            ("max_route_distance_factor", self.distance_factor),
            ("max_route_time_factor", self.time_factor),
        ];
        for (name, value) in given {
            value.map(|value| options.set(name, value)).transpose()?;
        }
        Ok(options)
    }
}

fn configure(options: &mut Options, path: &Path) -> Result<()> {
    let config: Value = serde_json::from_slice(&fs::read(path)?)?;
    let meili = &config["meili"];
    ensure!(meili.is_object(), "it has no object `meili`");
    let tables = [&meili["default"], &meili[&options.mode]];
    let mut tables = tables.into_iter().filter_map(Value::as_object);
    tables.try_for_each(|table| options.take_from(table))
}
