//! What a machine needs in order to run one attempt, and what it reports. Both are plain data, so
//! that it may be another machine than the one that plans.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use jiff::Timestamp;
use regex_lite::Regex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::events::Told;
use super::log::Redactor;
use crate::engine::config::setting::Coverage;
use crate::engine::error::{Error, Result};
use crate::engine::store::outputs::Outputs;

/// Paths are relative to the root.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub site: Site,
    /// What `start_from` copies, and where to.
    pub copies: Vec<(String, String)>,
    pub command: Ways,
    pub check: Ways,
    pub environment: BTreeMap<String, OsString>,
    /// The variables whose values must not be shown.
    pub secrets: Vec<String>,
    pub depfile: Option<String>,
    pub timeout: Option<Duration>,
    pub progress: Option<Pattern>,
    pub coverage: Coverage,
}

/// Where and with what one attempt runs.
#[derive(Serialize, Deserialize)]
pub struct Site {
    pub staging: String,
    pub dest: String,
    pub declared: Vec<String>,
    pub threads: u32,
    pub files: Workspace,
}

/// The files of an attempt, apart from its outputs.
#[derive(Serialize, Deserialize)]
pub struct Workspace {
    pub log: String,
    pub events: String,
    /// For what does not fit on a command line.
    pub overflow: String,
    /// Only if the command asks for `{state}`.
    pub state: Option<String>,
}

/// The ways to start one command, of which the first that works is taken. Without a command, none.
pub type Ways = Vec<Result<Launch>>;

#[derive(Serialize, Deserialize)]
pub struct Launch {
    /// None for mimport itself.
    pub program: Option<String>,
    pub name: String,
    pub arguments: Vec<String>,
    /// Written to a file, whose path is the last argument.
    pub overflow: Option<String>,
}

pub struct Pattern(pub Regex);

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub result: std::result::Result<Made, Setback>,
    /// The end of what was printed.
    pub output: String,
    /// Whether `check` is the command that failed.
    pub has_check_failed: bool,
    /// None if it did not run, or was killed before it could tell.
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Usage {
    pub started: Timestamp,
    pub seconds: f64,
    pub peak_memory: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Made {
    pub told: Told,
    /// None if the command reported `unchanged`.
    pub outputs: Option<Outputs>,
    pub is_synced: bool,
}

/// Why an attempt did not end in a commit.
#[derive(Serialize, Deserialize)]
pub enum Setback {
    Failed(Error),
    /// This input changed while the command ran.
    Disturbed(String),
    /// The cluster failed, and not the command.
    Lost(Error),
    /// It needs more than the memory that was guessed for it, and these mebibytes may do.
    Cramped(Error, u64),
    /// The cluster will not run it, but may without the memory and time that mimport added.
    Padded(Error),
    /// The cluster will not run it, so neither `retries` nor `tolerate` applies.
    Refused(Error),
    Interrupted,
}

impl Order {
    pub fn redactor(&self) -> Redactor {
        let values = self
            .secrets
            .iter()
            .filter_map(|name| self.environment.get(name));
        Redactor::new(values.map(|value| value.as_bytes().to_vec()))
    }
}

impl Usage {
    pub fn since(started: Timestamp) -> Self {
        let elapsed = Timestamp::now().duration_since(started);
        Self {
            started,
            seconds: elapsed.as_micros().max(0) as f64 / 1e6,
            peak_memory: 0,
        }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Setback> for Report {
    fn from(setback: Setback) -> Self {
        Self {
            result: Err(setback),
            output: String::new(),
            has_check_failed: false,
            usage: None,
        }
    }
}

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_str())
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let regex = Regex::new(&String::deserialize(deserializer)?);
        regex.map(Self).map_err(serde::de::Error::custom)
    }
}
