//! One node's turn: judge it, and make attempts until one is committed or none is left.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::attempt::Attempt;
use super::order::{Report, Setback};
use super::slurm::{Ending, Job};
use super::{Context, Runner};
use crate::engine::error::{Error, Result};
use crate::engine::plan::describe::Description;
use crate::engine::plan::node::{NodeRef, Outcome};
use crate::engine::plan::staleness::Verdict;
use crate::engine::store::files::Look;

const MAX_RETRY_PAUSE: Duration = Duration::from_secs(30);

/// How often a node is tried again after the cluster lost it, beside its own `retries`.
const MAX_LOSSES: u32 = 3;

/// What the scheduler grants a node, and how its attempts have gone.
#[derive(Clone, Copy)]
pub struct Turn {
    pub worker: usize,
    pub runner: Runner,
    /// The cores granted here; on a cluster, how many nodes share it.
    pub share: u32,
    /// The seconds and mebibytes of its last run.
    pub cost: Option<(f32, u32)>,
    pub past: Past,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Past {
    failures: u32,
    losses: u32,
    was_disturbed: bool,
    /// The mebibytes to ask for, after fewer were not enough.
    pub memory: Option<u64>,
    /// Whether to ask for no more than the rule says, after more was refused.
    pub is_frugal: bool,
}

pub(super) enum Stage<'a> {
    Ended(Outcome),
    /// No thread waits for a job. Once it has ended, [`resume`] goes on.
    Away(Box<Job<'a>>),
}

impl Past {
    pub fn pause(self) -> Duration {
        match self.failures {
            0 => Duration::ZERO,
            failures => {
                (Duration::from_millis(50) * 2u32.pow(failures.min(12))).min(MAX_RETRY_PAUSE)
            }
        }
    }
}

pub(super) fn look_again<'a>(context: &'a Context, node: NodeRef<'a>) -> Result<Description<'a>> {
    context
        .plan
        .describe(node, &context.plan.links(node)?, Look::Again)
}

fn judge<'a>(context: &'a Context, node: NodeRef<'a>) -> Result<(Description<'a>, Verdict)> {
    let description = look_again(context, node)?;
    let may_be_fresh = node
        .node
        .cached
        .as_ref()
        .is_some_and(|record| record.key == description.key());
    let parent = may_be_fresh
        .then(|| context.lock.project.disk.open_file(&node.group.parent).ok())
        .flatten();
    let verdict = context.plan.judge(&description, &parent, true)?;
    Ok((description, verdict))
}

/// The node's outcome, unless it has to run.
pub(super) fn check(context: &Context, node: NodeRef) -> Option<Outcome> {
    match judge(context, node) {
        Ok((_, Verdict::Fresh(record))) => Some(Outcome::Fresh(record)),
        Ok((_, Verdict::Stale(_))) => None,
        Err(error) => Some(error.into_failure().into()),
    }
}

pub(super) fn take<'a>(context: &'a Context<'a>, node: NodeRef<'a>, mut turn: Turn) -> Stage<'a> {
    loop {
        let mut attempt = match next_attempt(context, node, turn) {
            Ok(Continue(attempt)) => attempt,
            Ok(Break(outcome)) => return Stage::Ended(outcome),
            Err(error) => return Stage::Ended(error.into_failure().into()),
        };
        let report = match turn.runner {
            Runner::Local => attempt.run_here(),
            Runner::Slurm => match context.cluster.prepare(&mut attempt) {
                Ok(ticket) => return Stage::Away(Box::new(Job { attempt, ticket })),
                Err(setback) => Err(setback),
            },
        };
        turn = match settle(attempt, report.unwrap_or_else(Report::from)) {
            Continue(turn) => turn,
            Break(outcome) => return Stage::Ended(outcome),
        };
    }
}

pub(super) fn resume<'a>(job: Job<'a>, ending: Ending) -> Stage<'a> {
    let (context, node) = (job.attempt.context, job.attempt.description.node);
    let report = job.collect(ending);
    match settle(job.attempt, report) {
        Continue(turn) => take(context, node, turn),
        Break(outcome) => Stage::Ended(outcome),
    }
}

fn next_attempt<'a>(
    context: &'a Context<'a>,
    node: NodeRef<'a>,
    turn: Turn,
) -> Result<ControlFlow<Outcome, Attempt<'a>>> {
    let (description, stale) = match judge(context, node)? {
        (_, Verdict::Fresh(record)) => return Ok(Break(Outcome::Fresh(record))),
        (description, Verdict::Stale(stale)) => (description, stale),
    };
    if context.plan.is_cut_off(node) {
        let why = stale
            .reasons
            .first()
            .map(ToString::to_string)
            .unwrap_or_default();
        let error = Error::failure(format!(
            "it is stale ({why}), and --offline forbids fetching it"
        ));
        return Err(error.hint(format!(
            "build without --offline, or use what is there with --keep {node}"
        )));
    }
    let dest = node.folder();
    make_room(context, node, &dest)?;
    Ok(Continue(Attempt::new(
        context,
        description,
        stale,
        dest,
        turn,
    )))
}

/// The node's outcome, or the turn with which it is tried again.
fn settle(mut attempt: Attempt, report: Report) -> ControlFlow<Outcome, Turn> {
    let (context, node, mut turn) = (attempt.context, attempt.description.node, attempt.turn);
    let retries = node
        .spec()
        .retries
        .get(node.values())
        .ok()
        .flatten()
        .unwrap_or(0);
    let result = attempt.conclude(report);
    let (past, mut pause_for) = (&mut turn.past, Duration::ZERO);
    let why = match result {
        Ok(ran) => return Break(Outcome::Ran(Box::new(ran))),
        Err(Setback::Interrupted) => return Break(Outcome::Blocked(None)),
        Err(Setback::Disturbed(path)) if !past.was_disturbed => {
            past.was_disturbed = true;
            format!("{path} changed while it ran")
        }
        Err(Setback::Disturbed(path)) => {
            let error = Error::failure(format!(
                "{path} changed while it ran, and again in a second run"
            ));
            let hint = "wait until the file is complete; a command must not change its inputs, but can work on a copy from `start_from`";
            return Break(attempt.fail(error.hint(hint)));
        }
        Err(Setback::Lost(error)) if past.losses < MAX_LOSSES => {
            past.losses += 1;
            error.to_string()
        }
        Err(Setback::Cramped(error, mebibytes)) => {
            past.memory = Some(mebibytes);
            format!("{error}; now with {mebibytes} MiB")
        }
        Err(Setback::Padded(error)) => {
            past.is_frugal = true;
            format!("{error}; now without guessed memory or spare time")
        }
        Err(Setback::Refused(error)) => {
            let mut outcome = attempt.fail(error);
            if let Outcome::Failed(failure) = &mut outcome {
                failure.is_refusal = true;
            }
            return Break(outcome);
        }
        Err(Setback::Failed(error) | Setback::Lost(error)) if past.failures < retries => {
            past.failures += 1;
            pause_for = past.pause();
            format!("{error}; retry {} of {retries}", past.failures)
        }
        Err(Setback::Failed(error) | Setback::Lost(error)) => return Break(attempt.fail(error)),
    };
    context
        .observer
        .repeating(node.into(), &attempt.redactor.clean(&why));
    // A job's pause takes no thread: it is submitted later.
    if turn.runner == Runner::Local {
        pause(context, pause_for);
    }
    Continue(turn)
}

fn pause(context: &Context, length: Duration) {
    let start = Instant::now();
    while start.elapsed() < length && !context.stop.load(Relaxed) {
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Makes sure that the node's folder is mimport's to replace.
fn make_room(context: &Context, node: NodeRef, dest: &str) -> Result<()> {
    let (lock, parent) = (context.lock, &node.group.parent);
    if node.item().is_some() {
        lock.made.retire(parent, &lock.unique_name())?;
    }
    if lock.made.may_replace(dest) {
        return Ok(());
    }
    Err(Error::failure(format!(
        "{dest} exists, but mimport did not make it and will not replace it"
    ))
    .hint(format!(
        "move it away, or keep it as the node's output with `mimport accept {node}`"
    )))
}
