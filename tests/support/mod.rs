//! A temporary project folder in which tests run the real binary.

// Each test binary uses its own part of this module.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_mimport");

/// A file or folder of this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Settings for a property test that draws the same cases every time.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_time: 20_000,
        ..proptest::test_runner::Config::with_cases(cases)
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(30),
            "waited in vain until {what}"
        );
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Whether the process with this number exists and is no zombie.
pub fn is_alive(process: &str) -> bool {
    fs::read_to_string(format!("/proc/{}/stat", process.trim()))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

/// A program whose processes each get 2 GiB of memory, and so many minutes on two threads.
/// The time on the clock is far longer, so that a busy machine fails no test.
pub fn capped(program: impl AsRef<std::ffi::OsStr>, minutes: u32) -> Command {
    let (kib, seconds) = (2 << 20, 60 * minutes);
    let script = format!(
        "ulimit -c 0 -d {kib} -t {seconds}; exec timeout -s KILL {} \"$@\"",
        10 * seconds
    );
    let mut command = Command::new("bash");
    command.args(["-c", &script, "capped"]).arg(program);
    command.env("RAYON_NUM_THREADS", "2").stdin(Stdio::null());
    command
}

pub struct Space {
    folder: TempDir,
}

impl Space {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
        }
    }

    pub fn within(folder: &str) -> Self {
        Self {
            folder: TempDir::new_in(folder).unwrap(),
        }
    }

    pub fn with_config(config: &str) -> Self {
        let space = Self::new();
        space.write("import.toml", config);
        space
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Writes an executable shell script.
    pub fn script(&self, path: &str, body: &str) -> &Self {
        self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// Every file below a folder, by its path in there.
    pub fn tree(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let top = self.path(folder);
        let files = walkdir::WalkDir::new(&top)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        let name = |path: &Path| path.strip_prefix(&top).unwrap().display().to_string();
        files
            .map(|file| (name(file.path()), fs::read(file.path()).unwrap()))
            .collect()
    }

    /// The temporary files and folders that are still there.
    pub fn leftovers(&self) -> Vec<String> {
        let paths = walkdir::WalkDir::new(self.root())
            .into_iter()
            .flatten()
            .map(|entry| entry.path().display().to_string());
        paths
            .filter(|path| path.contains("/.mimport-") || path.contains("/.mimport/running"))
            .collect()
    }

    /// The content of a file, once it holds a whole line.
    #[track_caller]
    pub fn await_file(&self, path: &str) -> String {
        eventually(path, || {
            fs::read_to_string(self.path(path)).is_ok_and(|text| text.ends_with('\n'))
        });
        self.read(path)
    }

    /// Copies a file, or a folder with all below it, to `to`.
    pub fn copy(&self, from: &Path, to: &str) -> &Self {
        if from.is_dir() {
            for entry in fs::read_dir(from).unwrap() {
                let entry = entry.unwrap();
                let to = format!("{to}/{}", entry.file_name().display());
                self.copy(&entry.path(), &to);
            }
        } else {
            self.write(to, fs::read(from).unwrap());
        }
        self
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    #[track_caller]
    pub fn read_json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn remove(&self, path: &str) -> &Self {
        let path = self.path(path);
        if path.symlink_metadata().unwrap().is_dir() {
            fs::remove_dir_all(path).unwrap();
        } else {
            fs::remove_file(path).unwrap();
        }
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args).current_dir(self.root());
        command.stdin(Stdio::null());
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        self.command(args)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Runs under [`capped`], and asserts that it ends by itself and without a panic.
    #[track_caller]
    pub fn run_capped(&self, args: &[&str]) -> Run {
        let mut command = capped(BINARY, 1);
        Run::of(command.args(args).current_dir(self.root())).ends_in_order()
    }

    /// Builds, which must succeed, and gives the sorted names of the nodes that ran.
    #[track_caller]
    pub fn build(&self, args: &[&str]) -> Vec<String> {
        let args = [&["build", "--json"], args].concat();
        self.run(&args).success().nodes("ran")
    }
}

/// How a command ended.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    /// Asserts that neither it nor a node crashed.
    #[track_caller]
    pub fn ends_in_order(self) -> Self {
        let signs = ["panicked", "memory allocation", "overflowed its stack"];
        let has_crashed = signs.iter().any(|sign| self.stderr.contains(sign));
        assert!(matches!(self.code, Some(0..=2)) && !has_crashed, "{self:?}");
        self
    }

    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} in\n{}",
            self.stderr
        );
        self
    }

    /// Asserts that standard output holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "no {text:?} in\n{}",
            self.stdout
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// One node's entry in `plan --json` or `build --json`.
    #[track_caller]
    pub fn node(&self, name: &str) -> Value {
        let json = self.json();
        let entry = json["nodes"]
            .as_array()
            .unwrap()
            .iter()
            .find(|node| node["name"] == name);
        entry
            .unwrap_or_else(|| panic!("no {name} in {json}"))
            .clone()
    }

    /// The sorted names of the nodes in `state`, from `plan --json` or `build --json`.
    #[track_caller]
    pub fn nodes(&self, state: &str) -> Vec<String> {
        let json = self.json();
        let nodes = json["nodes"].as_array().unwrap().iter();
        let mut names: Vec<String> = nodes
            .filter(|node| node["state"] == state)
            .map(|node| node["name"].as_str().unwrap().to_owned())
            .collect();
        names.sort();
        names
    }
}
