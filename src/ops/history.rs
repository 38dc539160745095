//! The list of past builds: one JSON line each, of which the oldest are dropped.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::Write;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::durable;
use crate::engine::{Lock, Plan, Project};

const FILE: &str = "runs.jsonl";

/// At this size the older half goes, which leaves some thousand builds.
const MAX_BYTES: u64 = 1 << 20;
const LISTED_NODES: usize = 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Run {
    pub started: Timestamp,
    pub seconds: f64,
    /// What set it off: `command`, or for `watch` what happened.
    pub trigger: String,
    /// The deliveries that it took in.
    pub deliveries: Vec<String>,
    pub exit_code: u8,
    /// How many nodes ended in each state.
    pub counts: BTreeMap<String, usize>,
    /// The first nodes that ran, failed or were tolerated.
    pub nodes: BTreeMap<String, Vec<String>>,
    pub error: Option<String>,
}

impl Run {
    pub fn start(trigger: String) -> Self {
        let (counts, nodes) = Default::default();
        Self {
            started: Timestamp::now(),
            seconds: 0.0,
            trigger,
            deliveries: Vec::new(),
            exit_code: 0,
            counts,
            nodes,
            error: None,
        }
    }

    pub fn note_nodes(&mut self, plan: &Plan) {
        self.counts = plan
            .count_states()
            .map(|(state, count)| (state.to_owned(), count))
            .collect();
        for state in ["ran", "failed", "tolerated"]
            .into_iter()
            .filter(|state| self.counts.contains_key(*state))
        {
            let names = plan
                .statuses()
                .filter(|status| status.state() == state)
                .take(LISTED_NODES);
            self.nodes.insert(
                state.to_owned(),
                names.map(|status| status.to_string()).collect(),
            );
        }
    }

    pub fn record(mut self, lock: &Lock) -> Result<()> {
        self.seconds = Timestamp::now().duration_since(self.started).as_millis() as f64 / 1000.0;
        let path = lock.project().own_file(FILE);
        let mut file = OpenOptions::new().create(true).append(true).open(&path)?;
        // The line break comes first, so that a line which was cut short spoils no other.
        file.write_all(&[b"\n", serde_json::to_vec(&self)?.as_slice()].concat())?;
        if file.metadata()?.len() > MAX_BYTES {
            let text = fs::read(&path)?;
            durable::write(
                &path,
                &text[text.len().saturating_sub(MAX_BYTES as usize / 2)..],
            )?;
        }
        Ok(())
    }
}

/// Oldest first.
pub fn runs(project: &Project) -> Vec<Run> {
    let text = fs::read(project.own_file(FILE)).unwrap_or_default();
    text.split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}
