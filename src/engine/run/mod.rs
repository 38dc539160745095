//! Runs what is stale.

mod assemble;
mod attempt;
mod budget;
mod command;
mod depfile;
mod events;
mod execution;
pub mod guard;
mod hints;
mod hook;
mod log;
mod machine;
mod order;
mod process;
mod queue;
mod scheduler;
pub mod slurm;
mod turn;

use std::sync::atomic::AtomicBool;

use super::config::runner::Runner;
use super::error::Result;
use super::plan::node::Outcome;
use super::plan::status::Status;
use super::plan::{Goal, Plan};
use super::store::lock::Lock;
use super::store::trash::Trash;
use crate::formats::events::Transfer;

/// What a build may use. These win over the project's settings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub jobs: Option<u32>,
    pub memory: Option<u64>,
    /// Start no further node once one has failed.
    pub fail_fast: bool,
    /// [`Runner::Local`] also holds for the rules that name another.
    pub runner: Option<Runner>,
}

/// Hears of a build as it goes, from any of its threads.
pub trait Observer: Sync {
    /// It waits on the cluster as `job`. Said again when Slurm's `reason` for that changes.
    fn queued(&self, _node: Status, _job: &str, _reason: &str) {}
    /// The cluster holds the build up, or has stopped doing so.
    fn delayed(&self, _why: &str) {}
    /// `seconds` is how long its last run took.
    fn started(&self, _node: Status, _command: &str, _seconds: Option<f32>) {}
    fn progressed(&self, _node: Status, _percent: f64) {}
    fn transferred(&self, _node: Status, _transfer: Transfer) {}
    /// An attempt was given up, and another follows.
    fn repeating(&self, _node: Status, _why: &str) {}
    fn ended(&self, _node: Status) {}
}

/// One build, from its plan to its result.
pub struct Build<'a> {
    plan: Plan<'a>,
    lock: &'a Lock<'a>,
}

/// What every running node shares.
struct Context<'a> {
    plan: &'a Plan<'a>,
    lock: &'a Lock<'a>,
    guard: guard::Guard,
    trash: Trash,
    cluster: slurm::Cluster,
    observer: &'a dyn Observer,
    stop: &'a AtomicBool,
}

impl<'a> Build<'a> {
    /// Checks the configuration and the goal, and finds out what is stale.
    pub fn plan(lock: &'a Lock<'a>, goal: &Goal) -> Result<Self> {
        let plan = Plan::advanced(lock.project, goal, |_| {})?;
        let checked = plan
            .check_configuration()
            .and_then(|()| plan.check_waiting());
        // Large inputs may have been read by now, and need not be again.
        checked.inspect_err(|_| _ = plan.save())?;
        Ok(Self { plan, lock })
    }

    pub fn nodes(&self) -> &Plan<'a> {
        &self.plan
    }

    pub fn has_work(&self) -> bool {
        self.plan
            .eventful_statuses()
            .any(|status| status.outcome.is_none())
    }

    /// Runs every node that can run, or until `stop` is set. A node's failure is its outcome, and
    /// no error.
    pub fn run(&self, limits: Limits, observer: &dyn Observer, stop: &AtomicBool) -> Result<()> {
        let Self { plan, lock } = self;
        let settings = &lock.project.settings;
        let jobs = limits.jobs.or(settings.jobs).unwrap_or_else(machine::cores);
        let memory = limits
            .memory
            .or(settings.memory.map(|size| size.0))
            .unwrap_or_else(machine::memory);
        lock.changing(|| {
            let guard = guard::Guard::post(lock)?;
            Trash::during(&lock.project.disk, |trash| {
                let context = Context {
                    plan,
                    lock,
                    guard,
                    trash,
                    cluster: slurm::Cluster::default(),
                    observer,
                    stop,
                };
                scheduler::run(
                    &context,
                    queue::Queue::new(jobs, memory, settings.slurm.jobs),
                    limits,
                );
                context.cluster.close(lock.project);
            });
            Ok(())
        })?;
        plan.nodes()
            .filter(|node| node.node.is_open())
            .for_each(|node| node.node.settle(Outcome::Blocked(None)));
        plan.give_up_on_items();
        Ok(())
    }

    /// Refuses a goal that turned out not to be met: an item that is named but was never listed,
    /// or a required node that is waiting.
    pub fn check_goal(&self) -> Result<()> {
        self.plan
            .check_named()
            .and_then(|()| self.plan.check_waiting())
    }

    /// Saves the index. Failing to costs the next build only time.
    pub fn save(&self) -> Result<()> {
        self.plan.save()
    }
}
