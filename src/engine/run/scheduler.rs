//! Walks the DAG. Each worker thread takes a node, runs it and releases its dependents itself, so
//! no node waits for another thread to wake up.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::Scope;

use foldhash::{HashMap, HashSet};
use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;

use super::budget::Budgets;
use super::queue::{Demand, Grant, Queue};
use super::slurm::{self, Ending, Job, Message};
use super::turn::{self, Past, Stage, Turn};
use super::{Context, Limits, Runner};
use crate::engine::config::setting::Threads;
use crate::engine::error::{Attempted, Result};
use crate::engine::plan::dag::{Dag, Vertex};
use crate::engine::plan::link::Readiness;
use crate::engine::plan::node::{NodeId, NodeRef, Outcome};
use crate::engine::store::index;
use crate::engine::store::stamp::Stamp;
use crate::formats::sync::Locked;

/// What a node that never ran is assumed to take.
const UNKNOWN_SECONDS: f32 = 1.0;

#[derive(Clone, Copy)]
pub enum Task {
    /// Finds out whether it is stale, so that a fresh one does not queue for what it does not need.
    Check(NodeId),
    Run(NodeId),
}

enum Work<'a> {
    Start(Task),
    Resume(Box<Job<'a>>, Ending),
}

struct Scheduler<'a> {
    context: &'a Context<'a>,
    limits: Limits,
    state: Mutex<State<'a>>,
    wake: Condvar,
}

struct State<'a> {
    queue: Queue<Task>,
    /// The way to the thread that deals with the cluster, from the first job on.
    dispatcher: Option<Sender<Message<'a>>>,
    /// What the nodes on the cluster hold.
    away: HashMap<NodeId, Grant>,
    returned: VecDeque<(Box<Job<'a>>, Ending)>,
    /// The nodes that have not ended.
    dag: Dag,
    entries: HashMap<NodeId, Entry>,
    /// For each vertex, how many of those that it needs have not ended.
    unmet: Vec<usize>,
    /// For each vertex, the microseconds of the longest chain that starts with it.
    chains: Vec<u64>,
    queued: HashSet<NodeId>,
    budgets: Budgets,
    may_grow: bool,
    is_halted: bool,
    workers: usize,
    sleeping: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    vertex: NodeIndex,
    /// The seconds and mebibytes of its last run.
    cost: Option<(f32, u32)>,
}

pub(super) fn run<'a>(context: &'a Context<'a>, queue: Queue<Task>, limits: Limits) {
    let has_failure = context
        .plan
        .statuses()
        .any(|status| matches!(status.outcome, Some(Outcome::Failed(_))));
    let state = State {
        queue,
        dispatcher: None,
        away: HashMap::default(),
        returned: VecDeque::new(),
        dag: Dag::new(),
        entries: HashMap::default(),
        unmet: Vec::new(),
        chains: Vec::new(),
        queued: HashSet::default(),
        budgets: Budgets::default(),
        may_grow: false,
        is_halted: limits.fail_fast && has_failure,
        workers: 1,
        sleeping: 0,
    };
    let scheduler = Scheduler {
        context,
        limits,
        state: Mutex::new(state),
        wake: Condvar::new(),
    };
    {
        let mut state = scheduler.lock();
        scheduler.lay_out(&mut state);
        scheduler.grow(&mut state);
    }
    std::thread::scope(|scope| scheduler.work(scope, 0));
    let mut state = scheduler.lock();
    for (node, outcome) in state.budgets.release(context.plan, true) {
        scheduler.settle(&mut state, node, outcome);
    }
}

impl<'a> Scheduler<'a> {
    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.locked()
    }

    fn work<'s>(&'s self, scope: &'s Scope<'s, '_>, worker: usize) {
        let mut state = self.lock();
        loop {
            state.is_halted |= self.context.stop.load(Relaxed);
            let Some((work, grant)) = state.next_work() else {
                if state.queue.is_idle() {
                    state.dispatcher = None;
                    return self.wake.notify_all();
                }
                state.sleeping += 1;
                state = self
                    .wake
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner);
                state.sleeping -= 1;
                continue;
            };
            if state.has_work() {
                self.call_for_help(scope, &mut state);
            }
            let id = work.node();
            let turn = Turn {
                worker,
                runner: if grant.is_local() {
                    Runner::Local
                } else {
                    Runner::Slurm
                },
                share: grant.share,
                cost: state.entries.get(&id).and_then(|entry| entry.cost),
                past: Past::default(),
            };
            drop(state);
            let node = self.context.plan.node(id);
            let stage = node.and_then(|node| match work {
                Work::Start(Task::Check(_)) => turn::check(self.context, node).map(Stage::Ended),
                Work::Start(Task::Run(_)) => Some(turn::take(self.context, node, turn)),
                Work::Resume(job, ending) => Some(turn::resume(*job, ending)),
            });
            state = self.lock();
            let outcome = match stage {
                Some(Stage::Away(job)) => match self.hand_over(scope, &mut state, job) {
                    Ok(()) => {
                        state.queue.leave();
                        state.away.insert(id, grant);
                        continue;
                    }
                    Err(error) => Some(error.into()),
                },
                Some(Stage::Ended(outcome)) => Some(outcome),
                None => None,
            };
            state.queue.release(grant);
            if let Some(node) = node
                && let Some(outcome) = outcome.or_else(|| self.enqueue(&mut state, node, true))
            {
                self.end(&mut state, node, outcome);
            }
        }
    }

    fn hand_over<'s>(
        &'s self,
        scope: &'s Scope<'s, '_>,
        state: &mut State<'a>,
        job: Box<Job<'a>>,
    ) -> Result<()> {
        if state.dispatcher.is_none() {
            let (sender, messages) = mpsc::channel();
            let take_back = move |job, ending| {
                let mut state = self.lock();
                state.returned.push_back((Box::new(job), ending));
                if state.has_work() && state.returned.len() == 1 {
                    self.call_for_help(scope, &mut state);
                }
            };
            std::thread::Builder::new()
                .spawn_scoped(scope, move || {
                    slurm::dispatch(self.context, &messages, &take_back)
                })
                .cannot("start", "a thread")?;
            state.dispatcher = Some(sender);
        }
        let halt = state.is_halted.then_some(Message::Halt);
        for message in halt.into_iter().chain([Message::Submit(job)]) {
            let _ = state.dispatcher.as_ref().map(|it| it.send(message));
        }
        Ok(())
    }

    fn call_for_help<'s>(&'s self, scope: &'s Scope<'s, '_>, state: &mut State) {
        if state.sleeping > 0 {
            return self.wake.notify_one();
        }
        let worker = state.workers;
        // If the system has no thread to spare, those that there are do the work.
        let spawned =
            std::thread::Builder::new().spawn_scoped(scope, move || self.work(scope, worker));
        state.workers += usize::from(spawned.is_ok());
    }

    fn end(&self, state: &mut State, node: NodeRef, outcome: Outcome) {
        let mut decided = Vec::from_iter(
            state
                .budgets
                .hold(self.context.plan, node, outcome)
                .map(|outcome| (node, outcome)),
        );
        loop {
            for (node, outcome) in decided {
                self.settle(state, node, outcome);
                let ended = state.entries.get(&node.id).map(|entry| entry.vertex);
                self.release_dependents(state, Vec::from_iter(ended));
            }
            self.grow(state);
            decided = state.budgets.release(self.context.plan, false);
            if decided.is_empty() {
                return;
            }
        }
    }

    fn settle(&self, state: &mut State, node: NodeRef, outcome: Outcome) {
        if self.limits.fail_fast && matches!(outcome, Outcome::Failed(_)) {
            state.is_halted = true;
            state
                .dispatcher
                .iter()
                .for_each(|it| _ = it.send(Message::Halt));
        }
        node.node.settle(outcome);
        self.context.observer.ended(node.into());
    }

    fn grow(&self, state: &mut State) {
        while state.may_grow && self.context.plan.can_grow() {
            self.context.plan.advance();
            self.lay_out(state);
        }
    }

    /// Makes the DAG of all that is left to do, and queues what needs nothing.
    fn lay_out(&self, state: &mut State) {
        let plan = self.context.plan;
        let dag = plan.dag(|node| node.node.is_open());
        let earlier = std::mem::take(&mut state.entries);
        state.chains = vec![0; dag.node_count()];
        for vertex in dag.node_indices().rev() {
            let mut seconds = 0.0;
            if let Vertex::Node(id) = dag[vertex] {
                let cost = earlier
                    .get(&id)
                    .map_or_else(|| self.last_cost(plan.node(id)?), |entry| entry.cost);
                state.entries.insert(id, Entry { vertex, cost });
                seconds = cost.map_or(UNKNOWN_SECONDS, |(seconds, _)| seconds);
            }
            let after = dag
                .neighbors(vertex)
                .map(|next| state.chains[next.index()])
                .max();
            state.chains[vertex.index()] =
                after.unwrap_or(0).saturating_add((seconds * 1e6) as u64);
        }
        state.unmet = dag
            .node_indices()
            .map(|vertex| dag.neighbors_directed(vertex, Incoming).count())
            .collect();
        let roots: Vec<NodeIndex> = dag.externals(Incoming).collect();
        state.dag = dag;
        state.may_grow = plan.has_unexpanded_rules();
        let ended = roots
            .into_iter()
            .filter(|&vertex| self.take_turn(state, vertex))
            .collect();
        self.release_dependents(state, ended);
    }

    fn last_cost(&self, node: NodeRef) -> Option<(f32, u32)> {
        match node
            .node
            .cached
            .as_ref()
            .filter(|record| record.stamp.is_trusted())
        {
            Some(record) => Some((record.seconds, record.peak_mib)),
            None => Stamp::read(&self.context.lock.project.disk, &node.folder())
                .ok()
                .map(|(stamp, _)| index::cost_of(&stamp)),
        }
    }

    fn release_dependents(&self, state: &mut State, mut ended: Vec<NodeIndex>) {
        while let Some(vertex) = ended.pop() {
            let mut dependents = state.dag.neighbors(vertex).detach();
            let mut ready = Vec::new();
            while let Some(dependent) = dependents.next_node(&state.dag) {
                state.unmet[dependent.index()] -= 1;
                ready.extend((state.unmet[dependent.index()] == 0).then_some(dependent));
            }
            ready.sort_unstable();
            ended.extend(
                ready
                    .into_iter()
                    .filter(|&dependent| self.take_turn(state, dependent)),
            );
        }
    }

    /// Queues a vertex whose needs have all ended. True if it ends at once instead.
    fn take_turn(&self, state: &mut State, vertex: NodeIndex) -> bool {
        let plan = self.context.plan;
        let id = match state.dag[vertex] {
            Vertex::Rule(rule) => return plan.expansion(rule as usize).is_some(),
            Vertex::Node(id) => id,
        };
        let Some((node, links)) = plan
            .node(id)
            .and_then(|node| Some((node, node.node.links.get()?)))
        else {
            return false;
        };
        if !state.queued.insert(id) {
            return false;
        }
        let outcome = match plan.readiness(node, links) {
            Readiness::Never(outcome) => Some(outcome),
            _ => self.enqueue(state, node, node.node.forecast.get().is_some()),
        };
        outcome
            .map(|outcome| self.settle(state, node, outcome))
            .is_some()
    }

    /// Gives an outcome only if the node cannot be queued.
    fn enqueue(&self, state: &mut State, node: NodeRef, is_stale: bool) -> Option<Outcome> {
        let entry = *state.entries.get(&node.id)?;
        let chain = state.chains[entry.vertex.index()];
        match self.demand(node, entry) {
            Ok(demand) if is_stale || state.queue.is_light(&demand) => {
                state.queue.push(Task::Run(node.id), demand, chain)
            }
            Ok(_) => state.queue.push(Task::Check(node.id), Demand::LIGHT, chain),
            Err(error) => return Some(error.into()),
        }
        None
    }

    fn demand(&self, node: NodeRef, entry: Entry) -> Result<Demand> {
        let (spec, values) = (node.spec(), node.values());
        let threads = spec.threads.get(values)?.unwrap_or(Threads::Count(1));
        let runner = Runner::of(
            spec,
            values,
            self.limits.runner,
            &self.context.lock.project.settings,
        )?;
        let measured = entry
            .cost
            .map_or(0, |(_, mebibytes)| u64::from(mebibytes) << 20);
        let memory = spec.memory.get(values)?.map_or(measured, |size| size.0);
        let is_local = runner == Runner::Local;
        Ok(Demand {
            threads: is_local.then_some(threads),
            memory: if is_local { memory } else { 0 },
            pool: spec.pool.get(values)?,
        })
    }
}

impl<'a> State<'a> {
    fn has_work(&mut self) -> bool {
        (!self.returned.is_empty() && self.queue.can_attend())
            || (!self.is_halted && self.queue.can_start())
    }

    fn next_work(&mut self) -> Option<(Work<'a>, Grant)> {
        if self.queue.can_attend()
            && let Some((job, ending)) = self.returned.pop_front()
        {
            let work = Work::Resume(job, ending);
            let grant = self.away.remove(&work.node())?;
            self.queue.attend();
            return Some((work, grant));
        }
        let (task, grant) = (!self.is_halted).then(|| self.queue.start())??;
        Some((Work::Start(task), grant))
    }
}

impl Work<'_> {
    fn node(&self) -> NodeId {
        match self {
            Self::Start(Task::Check(id) | Task::Run(id)) => *id,
            Self::Resume(job, _) => job.attempt.description.node.id,
        }
    }
}
