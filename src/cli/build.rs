//! `mimport build`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

use anyhow::Result;
use bytesize::ByteSize;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::{FAILURE, Global, INTERRUPTED, display, global, init, output, summary};
use crate::engine::{Build, Goal, Limits, Outcome};

/// Which nodes `build` and `plan` are about.
#[derive(clap::Args)]
pub struct GoalArgs {
    /// Nodes, or rules for all their items [default: all that are not `manual`]
    #[arg(value_name = "NODE")]
    nodes: Vec<String>,
    /// Find the inputs among these files and folders, in place of `discover`
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub from: Vec<PathBuf>,
    /// Rerun the named nodes even if they are fresh
    #[arg(long)]
    force: bool,
    /// Use this node's outputs as they are
    #[arg(long, value_name = "NODE")]
    keep: Vec<String>,
    /// Use downloads as they are, however old, and fetch nothing
    #[arg(long)]
    offline: bool,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    goal: GoalArgs,
    /// Start no further node once one has failed
    #[arg(long)]
    fail_fast: bool,
    /// The cores to use [default: all that the process may]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    jobs: Option<u32>,
    /// The memory to plan with, such as 12GiB [default: all that the process may use]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
}

impl GoalArgs {
    pub fn goal(&self) -> Goal {
        Goal {
            nodes: self.nodes.clone(),
            force: self.force,
            keep: self.keep.clone(),
            offline: self.offline,
        }
    }
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    // While this is set, a signal ends the process at once: before anything runs, and the second
    // time. In between it only sets the flag, which stops the build in good order.
    let stop = Arc::new(AtomicBool::new(true));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, INTERRUPTED.into(), stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    if !args.goal.from.is_empty() && global.existing_file()?.is_none() {
        init::write(&args.goal.from, true, global)?;
    }
    let project = global.project_from(&args.goal.from)?;
    let lock = global::lock(&project)?;
    let start = Instant::now();
    let build = Build::plan(&lock, &args.goal.goal())?;
    let plan = build.nodes();
    summary::warn_of_unused_finds(&project, plan);
    stop.store(false, SeqCst);
    if build.has_work() {
        let limits = Limits {
            jobs: args.jobs,
            memory: args.memory.map(|size| size.0),
            fail_fast: args.fail_fast,
        };
        display::follow(plan, global, |observer| build.run(limits, observer, &stop))?;
    }
    let was_interrupted = stop.swap(true, SeqCst);
    if let Err(error) = build.save() {
        output::warn(format_args!("the next build will be slower: {error}"));
    }
    summary::print(plan, global, start.elapsed(), was_interrupted);
    let has_failed = plan.statuses().any(|status| {
        matches!(
            status.outcome,
            Some(Outcome::Failed(_) | Outcome::Blocked(_))
        )
    });
    let printed = if global.json {
        output::print_nodes(plan)
    } else {
        Ok(())
    };
    let code = match (was_interrupted, has_failed) {
        (true, _) => INTERRUPTED,
        (false, true) => FAILURE,
        (false, false) => {
            build.check_goal()?;
            printed?;
            0
        }
    };
    // The process is about to end, and freeing a large graph node by node takes a while.
    std::mem::forget(build);
    Ok(code)
}
