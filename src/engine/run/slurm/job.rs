//! The life of a job: claim an order, wait until its inputs show, carry it out, and report.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::secrets;
use super::spool::{Part, Spool};
use super::visibility::{self, Sighting, View};
use crate::engine::error::{Attempted, Error, Result};
use crate::engine::run::execution::{self, Host};
use crate::engine::run::order::{Order, Report, Setback};
use crate::engine::store::disk::Disk;
use crate::engine::store::layout;
use crate::formats::events::Transfer;

/// The subcommand with which [`Setup::program`](crate::engine::Setup) must call [`run_job`].
pub const JOB_COMMAND: &str = "run-job";

/// The batch script's exit code on a machine that does not show the project.
pub const UNSHARED: i32 = 97;

/// How often a job writes its progress, and looks whether its order still stands.
pub const CONTACT: Duration = Duration::from_secs(2);

/// What a job's command sees of Slurm's variables.
const PASSED_ON: &[&str] = &[
    "SLURM_",
    "SLURMD_",
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
];

#[derive(Serialize, Deserialize)]
pub struct JobOrder {
    pub root: String,
    pub output: String,
    pub order: Order,
    pub inputs: Vec<Sighting>,
    /// The folders of the rules that it refers to, where it may read more than its inputs.
    pub related: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct JobReport {
    pub report: Report,
    /// One for each output.
    pub outputs: Vec<Sighting>,
}

pub type Progress = (Option<f64>, Option<Transfer>);

struct Job {
    spool: Spool,
    number: u64,
    program: PathBuf,
    stop: Arc<AtomicBool>,
    progress: Progress,
    has_news: bool,
    last_contact: Instant,
    /// A staging folder to delete after the report, for which the build waits only briefly.
    abandoned: Option<(Disk, String)>,
}

/// The batch script. Its arguments are the spool, mimport, the latency in seconds, and the numbers
/// of the array's orders. No text of the user's is in it.
pub fn script() -> String {
    format!(
        r#"#!/bin/sh
spool=$1 program=$2 latency=$3 waited=0
shift $((3 + ${{SLURM_ARRAY_TASK_ID:-0}}))
until [ -d "$spool" ] && [ -x "$program" ]; do
    [ $((waited += 1)) -le "$latency" ] || exit {UNSHARED}
    sleep 1
done
exec "$program" {JOB_COMMAND} "$spool" "$1" "$latency" 2>> "$spool/$1.errors"
"#
    )
}

/// The whole life of the job that has the order `number` in `folder`. It succeeds if it could
/// report, whatever the command did. Files may take `latency` seconds to show.
pub fn run_job(folder: &Path, number: u64, latency: u64) -> Result<()> {
    let latency = Duration::from_secs(latency.min(u32::MAX.into()));
    let mut job = Job {
        spool: Spool {
            folder: folder.to_owned(),
        },
        number,
        program: std::env::current_exe().cannot("find", "mimport")?,
        stop: Arc::default(),
        progress: (None, None),
        has_news: false,
        last_contact: Instant::now(),
        abandoned: None,
    };
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, job.stop.clone()).cannot("catch", "signals")?;
    }
    let variable = |name| std::env::var(name).ok();
    let id = match variable("SLURM_ARRAY_JOB_ID").zip(variable("SLURM_ARRAY_TASK_ID")) {
        Some((array, task)) => format!("{array}_{task}"),
        None => variable("SLURM_JOB_ID").unwrap_or_default(),
    };
    match job.spool.claim(number, &id) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => return Ok(()),
        other => other.cannot("write into", folder.display())?,
    }
    let report = job.work(latency).unwrap_or_else(|setback| JobReport {
        report: setback.into(),
        outputs: Vec::new(),
    });
    let part = if report.report.result.is_ok() {
        Part::Made
    } else {
        Part::Failed
    };
    let written = job.spool.write(number, part, &report);
    if let Some((disk, staging)) = job.abandoned {
        let _ = disk.remove(&staging);
    }
    written.cannot("write", "the job's report")
}

impl Job {
    fn work(&mut self, latency: Duration) -> std::result::Result<JobReport, Setback> {
        let (deadline, stop) = (Instant::now() + latency, self.stop.clone());
        let must_stop = || stop.load(Relaxed);
        let await_path = |path: &Path| {
            visibility::wait_until(latency, &must_stop, || {
                path.exists() || {
                    visibility::refresh(&[path.to_owned()]);
                    false
                }
            })
        };
        await_path(&self.spool.path(self.number, Part::Order));
        let JobOrder {
            root,
            output,
            mut order,
            inputs,
            related,
        } = self
            .spool
            .read(self.number, Part::Order)
            .cannot("read", "the job's order")?;
        let mut disk = Disk::open(root.as_ref(), None)?;
        disk.pass_over(&output);
        let unseen = |path: &str| {
            match must_stop() {
            true => Setback::Interrupted,
            false => Error::failure(format!("the job does not see {path} as the build does"))
                .hint("put it on a file system that all machines share, or give the rule runner = \"local\"")
                .into(),
        }
        };
        for folder in order.site.files.state.iter().chain([&order.site.staging]) {
            await_path(&disk.absolute(folder))
                .then_some(())
                .ok_or_else(|| unseen(folder))?;
        }
        // A machine that still remembers a replaced folder would read the old files in it.
        let inside = related.iter().map(|folder| layout::join(folder, "any"));
        let paths = inputs
            .iter()
            .map(|input| input.path.clone())
            .chain(inside)
            .chain([order.site.dest.clone()]);
        visibility::refresh(&Vec::from_iter(paths.map(|path| disk.absolute(&path))));
        for input in &inputs {
            match input.await_view(&disk, deadline, &must_stop) {
                View::Same(_) => {}
                View::Newer => return Err(Setback::Disturbed(input.path.clone())),
                View::Behind => return Err(unseen(&input.path)),
            }
        }
        secrets::unmask(&mut order)?;
        adapt_environment(&mut order);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(order.site.threads as usize);
        pool.build_global().cannot("start", "threads")?;

        let redactor = order.redactor();
        let mut report = execution::perform(&order, &disk, &redactor, self);
        if must_stop() || self.spool.is_revoked(self.number) {
            report.result = Err(Setback::Interrupted);
        }
        let mut outputs = Vec::new();
        match &mut report.result {
            Ok(made) => {
                for file in made.outputs.iter().flat_map(|outputs| &outputs.files) {
                    let path = layout::join(&order.site.staging, &file.name);
                    outputs.extend(Sighting::of(&disk, &path, file.reading.fingerprint)?);
                }
            }
            Err(Setback::Failed(error)) => {
                *error = error.clone().map_text(|text| redactor.clean(text))
            }
            // The command may have made the folder again after the build had given it up.
            Err(_) => self.abandoned = Some((disk, order.site.staging.clone())),
        }
        Ok(JobReport { report, outputs })
    }
}

fn adapt_environment(order: &mut Order) {
    let has_folder = order
        .environment
        .get("TMPDIR")
        .is_some_and(|folder| Path::new(folder).is_dir());
    for (name, value) in
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
    {
        if name == "TMPDIR" && !has_folder {
            order.environment.insert(name, value);
        } else if PASSED_ON.iter().any(|start| name.starts_with(start)) {
            order.environment.entry(name).or_insert(value);
        }
    }
}

impl Host for Job {
    const IS_JOB: bool = true;

    fn program(&self) -> &Path {
        &self.program
    }

    fn progressed(&mut self, percent: Option<f64>, transfer: Option<Transfer>) {
        self.has_news |= transfer.is_some() || (percent.is_some() && percent != self.progress.0);
        self.progress = (percent.or(self.progress.0), transfer.or(self.progress.1));
    }

    fn must_stop(&mut self) -> bool {
        if self.last_contact.elapsed() >= CONTACT {
            self.last_contact = Instant::now();
            if self.spool.is_revoked(self.number) {
                self.stop.store(true, Relaxed);
            } else if std::mem::take(&mut self.has_news) {
                let _ = self
                    .spool
                    .write(self.number, Part::Progress, &self.progress);
            }
        }
        self.stop.load(Relaxed)
    }
}
