//! One plain line per event, for logs and pipes.

use std::sync::Mutex;
use std::time::Duration;

use indexmap::IndexMap;

use super::bytes_and_rate;
use crate::cli::Global;
use crate::cli::output::{self, Plain};
use crate::engine::{Observer, Outcome, Status};
use crate::formats::events::Transfer;
use crate::formats::sync::Locked;

pub struct Lines<'a> {
    global: &'a Global,
    /// The last progress printed for each node.
    percents: Mutex<IndexMap<String, u32>>,
}

impl<'a> Lines<'a> {
    pub fn new(global: &'a Global) -> Self {
        Self {
            global,
            percents: Mutex::default(),
        }
    }
}

impl Observer for Lines<'_> {
    fn queued(&self, node: Status, job: &str, reason: &str) {
        if reason.is_empty() {
            self.global
                .inform(format_args!("queued {} as job {job}", Plain(node)));
        } else if self.global.verbose {
            output::tell(Plain(format_args!("queued {node}: {reason}")));
        }
    }

    fn delayed(&self, why: &str) {
        self.global.inform(Plain(why));
    }

    fn started(&self, node: Status, command: &str, _: Option<f32>) {
        self.global.inform(format_args!("running {}", Plain(node)));
        if self.global.verbose {
            command
                .lines()
                .for_each(|line| output::tell(format_args!("  {}", Plain(line))));
        }
    }

    fn progressed(&self, node: Status, percent: f64) {
        let percent = percent as u32;
        if self.global.verbose
            && self.percents.locked().insert(node.to_string(), percent) != Some(percent)
        {
            output::tell(format_args!("progress {} {percent}%", Plain(node)));
        }
    }

    fn transferred(&self, node: Status, transfer: Transfer) {
        if self.global.verbose {
            output::tell(format_args!(
                "progress {} {}",
                Plain(node),
                bytes_and_rate(transfer)
            ));
        }
    }

    fn repeating(&self, node: Status, why: &str) {
        self.global
            .inform(Plain(format_args!("repeating {node}: {why}")));
    }

    fn ended(&self, node: Status) {
        match node.outcome {
            Some(Outcome::Ran(ran)) => {
                let time = output::duration(
                    Duration::try_from_secs_f32(ran.seconds()).unwrap_or_default(),
                );
                self.global
                    .inform(format_args!("finished {} in {time}", Plain(node)));
            }
            Some(Outcome::Tolerated(_)) => self
                .global
                .inform(format_args!("tolerated {}", Plain(node))),
            Some(Outcome::Failed(_)) => self.global.inform(format_args!("failed {}", Plain(node))),
            _ => {}
        }
        if self.global.verbose {
            node.reasons()
                .iter()
                .for_each(|reason| output::tell(format_args!("  {}", output::explain(reason))));
        }
    }
}
