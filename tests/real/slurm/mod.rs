//! Builds on a real Slurm cluster. Each test has its own, so that it can break it.

mod building;
mod faults;

use std::fs::{self, File};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use libtest_mimic::Trial;

use crate::cluster::Cluster;
use crate::needs::{Need, trial};
use crate::support::{Run, Space};

const NEEDS: &[Need] = &[
    Need::Succeeds("test -f \"$MIMPORT_TEST_SLURM\""),
    Need::Program("sbatch"),
];

type Tests = &'static [(&'static str, fn())];

pub fn trials() -> Vec<Trial> {
    let of = |tests: Tests| {
        tests
            .iter()
            .map(|(name, test)| trial(&format!("slurm::{name}"), NEEDS, test))
    };
    // These mostly wait for Slurm's timers, and run with `--include-ignored`.
    let slow = of(building::SLOW)
        .chain(of(faults::SLOW))
        .map(|trial| trial.with_ignored_flag(true));
    let needs = [NEEDS, &[Need::Program("osmium"), Need::Program("python3")]].concat();
    let shards = trial(
        "slurm::the_shard_example_gives_the_same_bytes_as_a_local_build",
        &needs,
        building::shards,
    );
    of(building::QUICK)
        .chain([shards])
        .chain(of(faults::QUICK))
        .chain(slow)
        .collect()
}

/// A project and its cluster.
struct Site {
    cluster: Cluster,
    space: Space,
}

/// A build that is under way.
struct Underway<'a> {
    site: &'a Site,
    process: Child,
}

impl Site {
    fn new(config: &str) -> Self {
        Self::with_settings("", config)
    }

    fn with_settings(slurm_conf: &str, config: &str) -> Self {
        Self {
            cluster: Cluster::start(slurm_conf),
            space: Space::with_config(config),
        }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.space.command(args);
        self.cluster.join(&mut command);
        command
    }

    fn build_command(&self, args: &[&str]) -> Command {
        self.command(&[&["build", "--json", "--runner", "slurm"], args].concat())
    }

    fn build(&self, args: &[&str]) -> Run {
        self.start(args).finish()
    }

    fn start(&self, args: &[&str]) -> Underway<'_> {
        self.spawn(&mut self.build_command(args))
    }

    fn spawn(&self, command: &mut Command) -> Underway<'_> {
        let file = |name| File::create(self.cluster.path(name)).unwrap();
        let process = command
            .stdout(file("stdout"))
            .stderr(file("stderr"))
            .spawn()
            .unwrap();
        Underway {
            site: self,
            process,
        }
    }

    /// One field of each job that has not ended.
    fn queue(&self, field: &str) -> Vec<String> {
        let listed = self
            .cluster
            .ask("squeue", &["--noheader", "--array", "--format", field]);
        listed.lines().map(String::from).collect()
    }

    /// The first line of a file, once there is one.
    #[track_caller]
    fn await_line(&self, path: &str) -> String {
        let read = || fs::read_to_string(self.space.path(path)).unwrap_or_default();
        in_time(path, || read().contains('\n'));
        read().lines().next().unwrap().to_owned()
    }

    #[track_caller]
    fn assert_tidy(&self) {
        in_time("the queue is empty", || self.queue("%i").is_empty());
        assert_eq!(self.space.leftovers(), [""; 0]);
        assert!(!self.space.exists("data/.mimport/jobs"));
    }
}

impl Underway<'_> {
    fn printed(&self, stream: &str) -> String {
        fs::read_to_string(self.site.cluster.path(stream)).unwrap()
    }

    #[track_caller]
    fn await_saying(&self, text: &str) {
        in_time(text, || self.printed("stderr").contains(text));
    }

    fn signal(&self, name: &str) {
        signal(name, &self.process.id().to_string());
    }

    #[track_caller]
    fn finish(mut self) -> Run {
        in_time("the build ends", || {
            self.process.try_wait().unwrap().is_some()
        });
        Run {
            code: self.process.wait().unwrap().code(),
            stdout: self.printed("stdout"),
            stderr: self.printed("stderr"),
        }
    }
}

impl Drop for Underway<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.printed("stderr"));
        }
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn signal(name: &str, process: &str) {
    Run::of(Command::new("bash").args(["-c", "kill -s $0 $1", name, process])).success();
}

/// With room for Slurm's timers on a loaded machine.
#[track_caller]
fn in_time(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(240),
            "waited in vain until {what}"
        );
        std::thread::sleep(Duration::from_millis(50));
    }
}
