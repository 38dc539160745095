//! `mimport runs`.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::Global;
use super::output::{self, Plain};
use crate::ops::history::{self, Run};

#[derive(clap::Args)]
pub struct Args {
    /// How many of the latest builds to list
    #[arg(short = 'n', long, default_value_t = 20)]
    limit: usize,
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let runs = history::runs(&global.project()?);
    let runs = &runs[runs.len().saturating_sub(args.limit)..];
    if global.json {
        return Ok(output::print_json(&json!({"runs": runs}))?);
    }
    if runs.is_empty() {
        global.inform("there has been no build yet");
    }
    Ok(output::print(|out| {
        runs.iter()
            .try_for_each(|run| writeln!(out, "{}", Plain(line(run))))
    })?)
}

fn line(run: &Run) -> String {
    let result = match run.exit_code {
        0 => "ok",
        super::INTERRUPTED => "stopped",
        _ => "failed",
    };
    let counts = output::counts(
        run.counts
            .iter()
            .map(|(state, count)| (state.as_str(), *count)),
    );
    let error = run
        .error
        .as_deref()
        .and_then(|error| error.lines().next())
        .unwrap_or_default();
    let deliveries = if run.deliveries.is_empty() {
        String::new()
    } else {
        format!(" [{}]", run.deliveries.join(", "))
    };
    let separator = if counts.is_empty() || error.is_empty() {
        ""
    } else {
        "; "
    };
    let length = output::duration(Duration::try_from_secs_f64(run.seconds).unwrap_or_default());
    format!(
        "{}  {result:<8}{length:>11}  {}{deliveries}: {counts}{separator}{error}",
        output::time(run.started),
        run.trigger
    )
}
