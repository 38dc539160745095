//! Timing of whole commands, and the rows that the benchmarks print.

// Each benchmark uses its own part of this module.
#![allow(dead_code)]

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub const BINARY: &str = env!("CARGO_BIN_EXE_mimport");

/// What a command cost.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub seconds: f64,
    pub peak_mib: f64,
}

/// Runs a command, which must succeed, with its output discarded.
///
/// GNU time starts it: a child's peak memory begins at that of its parent, which must be small.
pub fn measure(command: &Command) -> Cost {
    let report = tempfile::NamedTempFile::new().unwrap();
    let errors = tempfile::NamedTempFile::new().unwrap();
    let mut timed = Command::new("time");
    timed.args(["-f", "%M", "-o"]).arg(report.path());
    timed.arg(command.get_program()).args(command.get_args());
    timed.envs(
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    timed.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    timed.stdout(Stdio::null()).stderr(errors.reopen().unwrap());
    let start = Instant::now();
    let status = timed.status().expect("the benchmarks need GNU time");
    let seconds = start.elapsed().as_secs_f64();
    assert!(
        status.success(),
        "{command:?}: {}",
        fs::read_to_string(errors.path()).unwrap()
    );
    let kib: f64 = fs::read_to_string(report.path())
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    Cost {
        seconds,
        peak_mib: kib / 1024.0,
    }
}

/// The median cost of `runs` runs.
pub fn median(runs: usize, run: impl FnMut() -> Cost) -> Cost {
    median_of(std::iter::repeat_with(run).take(runs).collect())
}

pub fn median_of(mut costs: Vec<Cost>) -> Cost {
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs[costs.len() / 2]
}

/// `mimport ARGS`, to run in `folder`.
pub fn mimport(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.args(args).current_dir(folder);
    command
}

/// A path inside the real test data.
pub fn data(path: &str) -> PathBuf {
    let folder = env::var_os("MIMPORT_TEST_DATA").expect("set MIMPORT_TEST_DATA");
    std::path::absolute(folder).unwrap().join(path)
}

/// Whether `cargo bench -- WORD...` asks for this case. No word asks for all.
pub fn wanted(case: &str) -> bool {
    let words: Vec<String> = env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    words.is_empty() || words.iter().any(|word| case.contains(word))
}

pub fn print_ratio(case: &str, ours: Cost, peer_name: &str, peer: Cost) {
    println!(
        "{case}: {:.4} s, {:.1} MiB; {peer_name}: {:.4} s, {:.1} MiB; {:.2}x its speed in {:.2}x its memory",
        ours.seconds,
        ours.peak_mib,
        peer.seconds,
        peer.peak_mib,
        peer.seconds / ours.seconds,
        ours.peak_mib / peer.peak_mib,
    );
}
