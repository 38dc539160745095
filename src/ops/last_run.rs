//! What stamps do not tell `report`: the nodes of the last build that ran any, and each node's
//! last failure. Losing either file costs nothing else.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::durable;
use crate::engine::{Outcome, Plan, Project, Status};
use crate::formats::address::masked;

const TIMELINE_FILE: &str = "last-run.json";
const FAILURES_FILE: &str = "failures.json";

#[derive(Serialize, Deserialize)]
pub struct Timeline {
    pub started: Timestamp,
    pub seconds: f64,
    pub was_interrupted: bool,
    pub bars: Vec<Bar>,
    /// The chain of dependent nodes that took longest, as positions among the bars.
    pub critical_path: Vec<usize>,
}

/// One node's run.
#[derive(Serialize, Deserialize)]
pub struct Bar {
    pub name: String,
    pub state: String,
    /// Seconds after the start of the build.
    pub start: f64,
    pub seconds: f32,
    /// Its peak, in bytes.
    pub memory: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub name: String,
    /// The nodes that were blocked or left out because of it.
    pub holds_up: Vec<String>,
    /// `failed` or `tolerated`.
    pub state: String,
    /// None for a node that has not been tried yet, and would fail.
    pub when: Option<Timestamp>,
    pub error: String,
    pub command: Option<String>,
    /// The end of its log.
    pub output: String,
    pub log: Option<String>,
}

impl Failure {
    /// None unless the node failed, or would.
    pub fn of(status: Status, when: Option<Timestamp>) -> Option<Self> {
        let (state, failure) = match status.outcome? {
            Outcome::Failed(failure) => ("failed", &**failure),
            Outcome::Tolerated(tolerated) => ("tolerated", &tolerated.failure),
            _ => return None,
        };
        Some(Self {
            holds_up: Vec::new(),
            name: status.to_string(),
            state: state.to_owned(),
            when,
            // The page is passed around, and people do write passwords into URLs and headers.
            error: masked(&failure.error.to_string()),
            command: failure
                .command
                .as_deref()
                .filter(|_| !status.is_remote())
                .map(masked),
            output: masked(&console::strip_ansi_codes(&failure.output)),
            log: failure.log.clone(),
        })
    }
}

/// Notes what the build that began at `started` did. Call it under the lock.
pub fn record(
    project: &Project,
    plan: &Plan,
    started: Timestamp,
    was_interrupted: bool,
) -> Result<()> {
    let nodes: Vec<Status> = plan.eventful_statuses().filter(Status::has_run).collect();
    if nodes.is_empty() && !was_interrupted {
        return Ok(());
    }
    let now = Timestamp::now();
    let (mut failures, mut bars) = (failures(project), Vec::new());
    let had_failures = !failures.is_empty();
    for status in nodes {
        let (name, cost) = (status.to_string(), status.cost());
        match Failure::of(status, Some(cost.map_or(now, |cost| cost.started))) {
            Some(failure) => failures.insert(name.clone(), failure),
            None => failures.remove(&name),
        };
        bars.extend(cost.map(|cost| Bar {
            name,
            state: status.state().to_owned(),
            start: cost.started.duration_since(started).as_millis().max(0) as f64 / 1000.0,
            seconds: cost.seconds,
            memory: cost.peak_memory,
        }));
    }
    for status in plan.eventful_statuses() {
        if let Some(Outcome::Blocked(Some(by)) | Outcome::LeftOut(by)) = status.outcome
            && let Some(failure) = failures.get_mut(&**by)
        {
            failure.holds_up.push(status.to_string());
        }
    }
    if had_failures || !failures.is_empty() {
        write(project, FAILURES_FILE, &failures)?;
    }
    if bars.is_empty() && !was_interrupted {
        return Ok(());
    }
    bars.sort_by(|a, b| a.start.total_cmp(&b.start));
    let seconds = now.duration_since(started).as_secs_f64();
    let positions: HashMap<&str, usize> =
        bars.iter().map(|bar| bar.name.as_str()).zip(0..).collect();
    let chain = plan.critical_path().into_iter();
    let chain = chain.filter_map(|status| positions.get(status.to_string().as_str()).copied());
    let timeline = Timeline {
        started,
        seconds,
        was_interrupted,
        critical_path: chain.collect(),
        bars,
    };
    write(project, TIMELINE_FILE, &timeline)
}

pub fn timeline(project: &Project) -> Option<Timeline> {
    read(project, TIMELINE_FILE)
}

/// The nodes whose last attempt failed, by name.
pub fn failures(project: &Project) -> BTreeMap<String, Failure> {
    read(project, FAILURES_FILE).unwrap_or_default()
}

/// Without a sync, which would cost more than a short build.
fn write(project: &Project, file: &str, value: &impl Serialize) -> Result<()> {
    Ok(fs::write(
        project.own_file(file),
        serde_json::to_vec(value)?,
    )?)
}

fn read<T: DeserializeOwned>(project: &Project, file: &str) -> Option<T> {
    durable::read_json(&project.own_file(file)).ok()?
}
