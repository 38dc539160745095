//! `mimport build`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Instant;

use anyhow::Result;

use signal_hook::consts::{SIGINT, SIGTERM};

use super::output::{self, Extras};
use super::{FAILURE, Global, INTERRUPTED, display, global, init, publish, summary};
use crate::engine::{Build, Goal, Limits, Lock, Memory, Outcome, Project, Runner};
use crate::ops::deliveries::{self, Receipt};
use crate::ops::history::Run;
use crate::ops::last_run;
use crate::ops::watch::Lookout;

// Which nodes `build` and `plan` are about.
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
    pub goal: GoalArgs,
    /// Also build the nodes in [publish], and then publish them
    #[arg(long)]
    publish: bool,
    /// Start no further node once one has failed
    #[arg(long)]
    fail_fast: bool,
    /// The cores to use [default: all that the process may]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    jobs: Option<u32>,
    /// The memory to plan with, such as 12GiB [default: all that the process may use]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Memory>,
    /// Where nodes run: `slurm`, or `local` to keep all of them here [default: as in import.toml]
    #[arg(long, value_name = "NAME")]
    runner: Option<Runner>,
}

impl GoalArgs {
    pub fn goal(&self) -> Goal {
        Goal {
            nodes: self.nodes.clone(),
            force: self.force,
            keep: self.keep.clone(),
            offline: self.offline,
            also: Vec::new(),
        }
    }
}

/// While this is set, a signal ends the process at once: before anything runs, and the second
/// time. In between a signal only sets it, which stops the build in good order.
pub type Stop = Arc<AtomicBool>;

/// A signal this soon after another is the same one: `timeout` sends it to the process and then
/// to its group.
const ECHO_MILLISECONDS: u64 = 200;

/// `on_sigterm` is the exit code if that signal ends the process.
pub fn catch_signals(on_sigterm: u8) -> Result<Stop> {
    let stop = Arc::new(AtomicBool::new(true));
    let (start, last) = (Instant::now(), Arc::new(AtomicU64::new(0)));
    for (signal, code) in [(SIGINT, INTERRUPTED), (SIGTERM, on_sigterm)] {
        let (stop, last) = (stop.clone(), last.clone());
        let action = move || {
            let now = ECHO_MILLISECONDS + start.elapsed().as_millis() as u64;
            let is_echo = now.saturating_sub(last.swap(now, SeqCst)) < ECHO_MILLISECONDS;
            if stop.swap(true, SeqCst) && !is_echo {
                signal_hook::low_level::exit(code.into());
            }
        };
        // SAFETY: the action only reads the clock, uses atomics and ends the process.
        unsafe { signal_hook::low_level::register(signal, action) }?;
    }
    Ok(stop)
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let stop = catch_signals(INTERRUPTED)?;
    args.init_if_needed(global)?;
    let project = global.project_from(&args.goal.from)?;
    Round {
        args: &args,
        global,
        stop: &stop,
        lookout: None,
    }
    .run(&project, "command".to_owned())
}

/// One build with all that surrounds it: deliveries before, publishing and the history after.
pub struct Round<'a> {
    pub args: &'a Args,
    pub global: &'a Global,
    pub stop: &'a Stop,
    /// Learns when the next build is due, if one is to follow.
    pub lookout: Option<&'a mut Lookout>,
}

impl Args {
    pub fn init_if_needed(&self, global: &Global) -> Result<()> {
        if !self.goal.from.is_empty() && global.existing_file()?.is_none() {
            init::write(&self.goal.from, true, global)?;
        }
        Ok(())
    }
}

impl Round<'_> {
    pub fn run(mut self, project: &Project, trigger: String) -> Result<u8> {
        if self.args.publish {
            project.publishing()?;
        }
        let lock = global::lock(project)?;
        let mut run = Run::start(trigger);
        let result = self.build(&lock, &mut run);
        run.exit_code = result.as_ref().map_or_else(super::exit_code, |code| *code);
        run.error = result.as_ref().err().map(|error| format!("{error:#}"));
        if let Err(error) = run.record(&lock) {
            output::warn(format_args!(
                "this build is missing from `mimport runs`: {error}"
            ));
        }
        result
    }

    /// The receipts, and whether all went well. Trouble with an inbox never stops the build.
    fn receive(&mut self, lock: &Lock) -> (Vec<Receipt>, bool) {
        let (mut receipts, mut is_fine) = (Vec::new(), true);
        for inbox in lock.project().inboxes() {
            if let Err(error) = deliveries::receive(lock, inbox, &mut receipts) {
                super::report(
                    &error.context(format!("cannot take deliveries for {}", inbox.input)),
                );
                is_fine = false;
                // The same event would set off one build after another.
                self.lookout
                    .iter_mut()
                    .for_each(|lookout| lookout.jammed.push(inbox.input.clone()));
            }
        }
        receipts
            .iter()
            .for_each(|receipt| summary::print_receipt(receipt, self.global));
        is_fine &= receipts.iter().all(|receipt| receipt.refusal.is_none());
        (receipts, is_fine)
    }

    fn build(&mut self, lock: &Lock, run: &mut Run) -> Result<u8> {
        let Self {
            args, global, stop, ..
        } = *self;
        let start = Instant::now();
        let (receipts, are_deliveries_fine) = self.receive(lock);
        run.deliveries = receipts.iter().map(Receipt::name).collect();
        let mut goal = args.goal.goal();
        if args.publish {
            goal.also = lock.project().publishing()?.nodes.clone();
        }
        let build = Build::plan(lock, &goal)?;
        let plan = build.nodes();
        summary::warn_of_unused_finds(lock.project(), plan);
        stop.store(false, SeqCst);
        let limits = Limits {
            jobs: args.jobs,
            memory: args.memory.map(|size| size.0),
            fail_fast: args.fail_fast,
            runner: args.runner,
        };
        let ran = build
            .has_work()
            .then(|| display::follow(plan, global, |observer| build.run(limits, observer, stop)));
        let was_interrupted = stop.swap(true, SeqCst);
        ran.transpose()?;
        if let Err(error) = build.save() {
            output::warn(format_args!("the next build will be slower: {error}"));
        }
        summary::warn_of_doubts(plan);
        summary::print(plan, global, start.elapsed(), was_interrupted);
        run.note_nodes(plan);
        if let Err(error) = last_run::record(lock.project(), plan, run.started, was_interrupted) {
            output::warn(format_args!(
                "this build is missing from `mimport report`: {error}"
            ));
        }
        let has_failed = plan.eventful_statuses().any(|status| {
            matches!(
                status.outcome,
                Some(Outcome::Failed(_) | Outcome::Blocked(_))
            )
        });
        let goal_met = if has_failed {
            Ok(())
        } else {
            build.check_goal()
        };
        let published = (args.publish && !was_interrupted && goal_met.is_ok())
            .then(|| publish::publish(lock, false, global));
        if global.json {
            let published = published
                .as_ref()
                .and_then(|published| published.as_ref().ok());
            // The exit code tells of the build, even if nobody reads this.
            let _ = output::print_nodes(
                plan,
                Extras {
                    deliveries: &receipts,
                    published,
                },
            );
        }
        match &mut self.lookout {
            Some(lookout) => {
                lookout.due = plan
                    .next_due()
                    .map(|(time, node)| (time, format!("refresh of {node}")))
            }
            // The process is about to end, and freeing a large graph node by node takes a while.
            None => std::mem::forget(build),
        }
        if was_interrupted {
            return Ok(INTERRUPTED);
        }
        goal_met?;
        match published {
            // That is no further trouble, and `watch` must not take it for one to retry.
            Some(Err(refusal)) if has_failed => _ = super::report(&refusal),
            other => _ = other.transpose()?,
        }
        Ok(if has_failed || !are_deliveries_fine {
            FAILURE
        } else {
            0
        })
    }
}
