//! What a plan says of each node, for those who show it.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;

use super::Plan;
use super::dag::Vertex;
use super::node::{Expansion, Flag, NodeRef, Outcome};
use super::staleness::Reason;
use crate::engine::config::reference::Symbol;
use crate::engine::config::template;
use crate::engine::error::Error;
use crate::formats::kinds::Verdict;

/// A node, or a rule that has none yet.
#[derive(Clone, Copy)]
pub struct Status<'a> {
    pub rule: &'a str,
    pub item: Option<&'a str>,
    /// None until it has ended.
    pub outcome: Option<&'a Outcome>,
    node: Option<NodeRef<'a>>,
    /// In a forecast, nothing has failed or is blocked yet.
    is_forecast: bool,
}

/// What one run of a node took.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub started: jiff::Timestamp,
    pub seconds: f32,
    /// In bytes.
    pub peak_memory: u64,
}

/// The nodes with their names and descriptions, and the pairs of which the second needs the first.
pub struct Graph {
    pub nodes: Vec<(String, Option<String>)>,
    pub edges: BTreeSet<(usize, usize)>,
}

impl<'a> From<NodeRef<'a>> for Status<'a> {
    fn from(node: NodeRef<'a>) -> Self {
        Self {
            rule: &node.rule.name,
            item: node.item(),
            outcome: node.node.outcome.get(),
            node: Some(node),
            is_forecast: false,
        }
    }
}

impl<'a> Status<'a> {
    pub fn reasons(&self) -> &'a [Reason] {
        match self.outcome {
            Some(Outcome::Ran(ran)) => &ran.reasons,
            Some(Outcome::Failed(failure)) => &failure.reasons,
            Some(Outcome::Tolerated(tolerated)) => &tolerated.failure.reasons,
            Some(_) => &[],
            None => self
                .node
                .and_then(|node| node.node.forecast.get())
                .map_or(&[], |reasons| reasons),
        }
    }

    /// Its state as `plan` and `build` print it.
    pub fn state(&self) -> &'static str {
        match self.outcome {
            None if self.reasons().is_empty() => "maybe-stale",
            None => "stale",
            Some(Outcome::Failed(_)) if self.is_forecast => "stale",
            Some(Outcome::Blocked(_)) if self.is_forecast => "maybe-stale",
            Some(Outcome::Fresh(_)) => "fresh",
            Some(Outcome::Ran(_)) => "ran",
            Some(Outcome::Waiting(_)) => "waiting",
            Some(Outcome::Blocked(_)) => "blocked",
            Some(Outcome::Failed(_)) => "failed",
            Some(Outcome::Tolerated(_) | Outcome::LeftOut(_)) => "tolerated",
        }
    }

    /// How many are in each state that occurs, with `fresh` more that are fresh.
    pub fn count(
        statuses: impl Iterator<Item = Self>,
        fresh: usize,
    ) -> impl Iterator<Item = (&'static str, usize)> {
        let states = [
            "fresh",
            "ran",
            "stale",
            "maybe-stale",
            "failed",
            "tolerated",
            "blocked",
            "waiting",
        ];
        let mut counts = states.map(|state| (state, 0));
        counts[0].1 = fresh;
        for state in statuses.map(|status| status.state()) {
            counts
                .iter_mut()
                .filter(|(known, _)| *known == state)
                .take(1)
                .for_each(|(_, count)| *count += 1);
        }
        counts.rotate_left(1);
        counts.into_iter().filter(|(_, count)| *count > 0)
    }

    /// Whether this build tried it, to whatever end.
    pub fn has_run(&self) -> bool {
        use Outcome::{Failed, Ran, Tolerated};
        matches!(self.outcome, Some(Ran(_) | Failed(_) | Tolerated(_)))
    }

    /// Whether its step talks to other machines.
    pub fn is_remote(&self) -> bool {
        self.node.is_some_and(|node| node.spec().is_remote)
    }

    /// Of its run in this build, or else of its last good one.
    pub fn cost(&self) -> Option<Cost> {
        match self.outcome {
            Some(Outcome::Failed(failure)) => return failure.cost,
            Some(Outcome::Tolerated(tolerated)) => return tolerated.failure.cost,
            _ => {}
        }
        let node = self.node?.node;
        let record = node.built().or(node.cached.as_ref())?;
        Some(Cost {
            started: jiff::Timestamp::from_millisecond(record.started).ok()?,
            seconds: record.seconds,
            peak_memory: u64::from(record.peak_mib) << 20,
        })
    }

    /// Why it failed, or would.
    pub fn obstacle(&self) -> Option<&'a Error> {
        match self.outcome? {
            Outcome::Failed(failure) => Some(&failure.error),
            _ => None,
        }
    }

    /// What it has to say in today's summary.
    pub fn notes(&self) -> Vec<String> {
        let record = self.node.and_then(|node| node.node.built());
        if matches!(self.outcome, Some(Outcome::Fresh(_)))
            && record.is_none_or(|record| record.extras.is_none())
        {
            return Vec::new();
        }
        let dated = record.map(|record| record.notes()).unwrap_or_default();
        let dated = dated
            .into_iter()
            .filter(|note| note.holds_on(template::today()))
            .map(|note| note.note);
        match self.outcome {
            Some(Outcome::Ran(ran)) => ran.notes.iter().cloned().chain(dated).collect(),
            _ => dated.collect(),
        }
    }
}

impl fmt::Display for Status<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.rule)?;
        self.item.iter().try_for_each(|item| write!(out, "/{item}"))
    }
}

impl Plan<'_> {
    /// The nodes asked for and those that they need, each after what it needs.
    pub fn statuses(&self) -> impl Iterator<Item = Status<'_>> {
        self.project
            .order
            .iter()
            .flat_map(|&rule| self.statuses_of(rule))
    }

    /// As [`Self::statuses`], without the rules in which every node is fresh and has no note.
    pub fn eventful_statuses(&self) -> impl Iterator<Item = Status<'_>> {
        let eventful = self
            .project
            .order
            .iter()
            .filter(|&&rule| !self.is_silent(rule));
        eventful.flat_map(|&rule| self.statuses_of(rule))
    }

    /// How many nodes are in each state that occurs.
    pub fn count_states(&self) -> impl Iterator<Item = (&'static str, usize)> {
        let calm = self
            .project
            .order
            .iter()
            .filter(|&&rule| self.is_silent(rule))
            .filter_map(|&rule| self.digests(rule as u32));
        Status::count(self.eventful_statuses(), calm.map(<[_]>::len).sum())
    }

    pub(crate) fn statuses_of(&self, rule: usize) -> impl Iterator<Item = Status<'_>> {
        let whole = Status {
            rule: &self.project.rules[rule].name,
            item: None,
            outcome: None,
            node: None,
            is_forecast: false,
        };
        let whole = match self.expansion(rule) {
            _ if !self.rules[rule].are_items_wanted.load(Relaxed) => None,
            None => Some(whole),
            Some(Expansion::Without(outcome)) => Some(Status {
                outcome: Some(outcome),
                ..whole
            }),
            Some(Expansion::Nodes(_)) => None,
        };
        whole
            .into_iter()
            .chain(
                self.nodes_of(rule)
                    .filter(|node| node.node.is(Flag::Wanted))
                    .map(Status::from),
            )
            .map(|status| Status {
                is_forecast: self.looks_ahead,
                ..status
            })
    }

    /// The rules that `rule` refers to and that are not finished.
    pub fn holding_up(&self, rule: &str) -> Vec<&str> {
        let references = self
            .project
            .rules
            .iter()
            .filter(|known| known.name == rule)
            .flat_map(|rule| rule.references());
        let needed: BTreeSet<usize> = references
            .filter_map(|reference| reference.rule())
            .collect();
        let unfinished = needed.into_iter().filter(|&rule| {
            self.statuses_of(rule)
                .any(|status| status.outcome.is_none())
        });
        unfinished
            .map(|rule| self.project.rules[rule].name.as_str())
            .collect()
    }

    /// Each file or folder in `discover`, with what it was taken for.
    pub fn discovered(&self) -> &[(String, Verdict)] {
        &self.discovery.found
    }

    /// Of the nodes that ran in this build, the chain of dependent ones that took longest.
    pub fn critical_path(&self) -> Vec<Status<'_>> {
        let dag = self.dag(|node| Status::from(node).has_run());
        let status = |index| match dag[index] {
            Vertex::Node(id) => self.node(id).map(Status::from),
            Vertex::Rule(_) => None,
        };
        // The length of the longest chain that ends at each vertex, and the vertex before.
        let mut chains: Vec<(f32, Option<NodeIndex>)> = Vec::new();
        let longest = |chains: &[(f32, _)], ends: &mut dyn Iterator<Item = NodeIndex>| {
            ends.max_by(|a, b| chains[a.index()].0.total_cmp(&chains[b.index()].0))
        };
        for index in dag.node_indices() {
            let before = longest(&chains, &mut dag.neighbors_directed(index, Incoming));
            let so_far = before.map_or(0.0, |before| chains[before.index()].0);
            let cost = status(index).and_then(|status| status.cost());
            chains.push((so_far + cost.map_or(0.0, |cost| cost.seconds), before));
        }
        let end = longest(&chains, &mut dag.node_indices());
        let chain = std::iter::successors(end, |index| chains[index.index()].1);
        let mut chain: Vec<Status> = chain.filter_map(status).collect();
        chain.reverse();
        chain
    }

    /// The wanted nodes and their inputs; with `by_rule`, all items of a rule as one.
    pub fn graph(&self, by_rule: bool) -> Graph {
        let dag = self.dag(|node| node.node.is(Flag::Wanted));
        let mut nodes = indexmap::IndexMap::new();
        let mut edges = BTreeSet::new();
        // What each vertex stands for in the picture.
        let mut shown: Vec<Vec<usize>> = Vec::new();
        for index in dag.node_indices() {
            let mut needed: Vec<usize> = dag
                .neighbors_directed(index, Incoming)
                .flat_map(|needed| shown[needed.index()].clone())
                .collect();
            let (number, node) = match dag[index] {
                Vertex::Node(id) => (id.rule as usize, self.node(id)),
                Vertex::Rule(rule) => (rule as usize, None),
            };
            let rule = &self.project.rules[number];
            if node.is_none()
                && (self.group(number).is_some() || self.statuses_of(number).next().is_none())
            {
                needed.sort_unstable();
                needed.dedup();
                shown.push(needed);
                continue;
            }
            let single = node.filter(|_| !by_rule);
            let name = single.map_or_else(|| rule.name.clone(), |node| node.to_string());
            let (this, _) = nodes.insert_full(
                name,
                single.map_or_else(
                    || rule.description(),
                    |node| node.spec().description.get(node.values()).ok().flatten(),
                ),
            );
            for reference in rule.references() {
                if let Some(Symbol::Input(input)) = reference.symbol() {
                    needed.push(
                        nodes
                            .insert_full(
                                self.project.inputs[input].name.clone(),
                                Some("input".to_owned()),
                            )
                            .0,
                    );
                }
            }

            edges.extend(needed.into_iter().map(|needed| (needed, this)));
            shown.push(vec![this]);
        }
        Graph {
            nodes: nodes.into_iter().collect(),
            edges,
        }
    }
}
