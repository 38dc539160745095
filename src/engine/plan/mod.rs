//! From a project to a graph of nodes, each known to be fresh, stale or waiting.
//!
//! [`Plan::advance`] does all that can be done without running anything: it expands rules into
//! nodes, follows references from the nodes asked for, and judges each node whose inputs are
//! ready. A build calls it again whenever a node has made the list of another rule's items.

pub mod dag;
pub mod describe;
pub mod discovery;
mod due;
mod expand;
mod goal;
pub mod inputs;
pub mod link;
pub mod node;
mod offers;
mod records;
pub mod sources;
pub mod staleness;
pub mod status;
pub mod tolerance;
pub mod tools;

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use rayon::prelude::*;

use self::discovery::Discovery;
pub use self::goal::Goal;
use self::goal::Wish;
use self::inputs::Given;
use self::link::Readiness;
use self::node::{Expansion, Flag, Fresh, Group, NodeId, NodeRef, OpenParent, Outcome};
use self::staleness::Verdict;
use self::tools::Programs;
use super::config::Project;
use super::error::{Error, Result};
use super::store::failing::{self, Failing};
use super::store::files::{FileCache, Look};
use super::store::fingerprint::Hash;
use super::store::index::Index;
use super::store::listing::Listings;

/// Fewer nodes than this are not worth handing to another thread.
const BATCH: usize = 32;

/// The nodes of a project, and what is known of each.
pub struct Plan<'p> {
    pub(crate) project: &'p Project,
    pub(crate) index: Index<'p>,
    pub(crate) files: FileCache,
    pub(crate) listings: Listings,
    pub(crate) programs: Programs,
    pub(crate) discovery: Discovery,
    pub(crate) inputs: Vec<Result<Given>>,
    rules: Vec<RuleState>,
    is_for_everything: bool,
    is_offline: bool,
    /// Judges what a build left, not what one would do: expiry and tolerated failures do not count.
    is_as_built: bool,
    failing: Failing,
    /// Whether nodes below a stale one are judged on what is known of them.
    pub(crate) looks_ahead: bool,
}

#[derive(Default)]
struct RuleState {
    expansion: OnceLock<Expansion>,
    wishes: Vec<Wish>,
    /// Why a wish cannot be granted.
    refusal: OnceLock<Error>,
    are_items_wanted: AtomicBool,
    are_all_wanted: AtomicBool,
    /// Whether every node is marked as wanted.
    is_wholly_wanted: AtomicBool,
}

impl<'p> Plan<'p> {
    /// What a build of `goal` would do. It changes nothing on disk.
    pub fn forecast(project: &'p Project, goal: &Goal) -> Result<Self> {
        let plan = Self::survey(project, goal)?;
        plan.check_configuration()?;
        Ok(plan)
    }

    /// As [`Self::forecast`], but a broken input or rule only fails the nodes that need it.
    pub fn survey(project: &'p Project, goal: &Goal) -> Result<Self> {
        Self::advanced(project, goal, |plan| plan.looks_ahead = true)
    }

    pub(crate) fn advanced(
        project: &'p Project,
        goal: &Goal,
        adjust: fn(&mut Self),
    ) -> Result<Self> {
        // From inside the pool, each of the many parallel loops starts without a thread being woken.
        rayon::scope(|_| {
            let mut plan = Self::new(project, goal)?;
            adjust(&mut plan);
            plan.advance();
            Ok(plan)
        })
    }

    pub(crate) fn new(project: &'p Project, goal: &Goal) -> Result<Self> {
        let index = Index::of(project);
        let listings = Listings::default();
        let discovery = Discovery::run(project, &index, &listings);
        let mut rules: Vec<RuleState> =
            project.rules.iter().map(|_| RuleState::default()).collect();
        for (rule, wish) in goal.wishes(project)? {
            *rules[rule].are_items_wanted.get_mut() |= wish.wants();
            rules[rule].wishes.push(wish);
        }
        Ok(Self {
            project,
            files: FileCache::load(&index),
            inputs: project
                .inputs
                .iter()
                .map(|input| Given::find(project, input, &discovery, &listings))
                .collect(),
            index,
            listings,
            programs: Programs::default(),
            discovery,
            rules,
            is_for_everything: goal.nodes.is_empty(),
            is_offline: goal.offline,
            looks_ahead: false,
            is_as_built: false,
            failing: failing::load(project),
        })
    }

    pub(crate) fn advance(&self) {
        loop {
            self.expand_and_link();
            for &rule in &self.project.order {
                // A node is examined once, so what follows must wait for this rule's nodes.
                if self.can_expand(rule) {
                    break;
                }
                self.examine_rule(rule);
            }
            if !self.can_grow() {
                return;
            }
        }
    }

    pub(crate) fn expand_and_link(&self) {
        while self.expand_ready_rules() {}
        for &rule in self.project.order.iter().rev() {
            self.link_rule(rule);
        }
    }

    fn examine_rule(&self, rule: usize) {
        let Some(group) = self.group(rule) else {
            return;
        };
        let is_due = |node: &NodeRef| node.node.is_open() && !node.node.is(Flag::Examined);
        let open_parent = || self.project.disk.open_file(&group.parent).ok();
        // The first node fills the memos that the others share.
        let Some(first) = self.nodes_of(rule).find(is_due) else {
            return;
        };
        self.examine(first, &open_parent());
        let rest = (first.id.item as usize + 1..group.nodes.len())
            .into_par_iter()
            .with_min_len(BATCH)
            .with_max_len(2 * BATCH);
        if rest.len() > 0 {
            let rest = rest
                .map(|item| self.node_in(rule, group, item))
                .filter(is_due);
            rest.for_each_init(open_parent, |parent, node| self.examine(node, parent));
        }
        let _ = Fresh::of(&group.nodes).map(|fresh| group.fresh.set(fresh));
    }

    fn examine(&self, node: NodeRef, parent: &OpenParent) {
        match self.outcome_so_far(node, parent) {
            Ok(Some(outcome)) => node.node.settle(outcome),
            Ok(None) if self.keep_links(node) => node.node.mark(Flag::Examined),
            Ok(None) => {}
            // It fails again when it is its turn, where `tolerate` is applied.
            Err(error)
                if !error.is_config()
                    && !self.looks_ahead
                    && node.spec().tolerate.is_some()
                    && self.keep_links(node) =>
            {
                node.node.mark(Flag::Examined)
            }
            Err(error) => node.node.settle(
                if error.is_config() {
                    error.about(&node.to_string())
                } else {
                    error
                }
                .into(),
            ),
        }
    }

    fn outcome_so_far(&self, node: NodeRef, parent: &OpenParent) -> Result<Option<Outcome>> {
        if node.node.is(Flag::Kept) {
            return self.keep(node).map(Some);
        }
        let links = self.links(node)?;
        let readiness = match self.readiness(node, &links) {
            Readiness::Never(outcome) => return Ok(Some(outcome)),
            other => other,
        };
        if node.spec().has_item_settings {
            node.spec().check_item(node.values())?;
        }
        let description = self.describe(node, &links, Look::Remembered)?;
        let is_decided = match readiness {
            Readiness::Ready => true,
            Readiness::OnlyAfter => !self.reads_other_nodes(node),
            _ => false,
        };
        if !is_decided && !self.looks_ahead {
            return Ok(None);
        }
        Ok(match self.judge(&description, parent, is_decided)? {
            Verdict::Fresh(record) => is_decided.then_some(Outcome::Fresh(record)),
            Verdict::Stale(_)
                if let Some(streak) = self.streak(node).filter(|streak| {
                    self.is_as_built
                        && streak.is_tolerated
                        && streak.key.is_none_or(|key| key == description.key())
                }) =>
            {
                Some(self.tolerate(node, Error::failure(&streak.error).into()))
            }
            Verdict::Stale(stale) => {
                let _ = node.node.forecast.set(stale.reasons.into());
                None
            }
        })
    }

    /// The digests of a rule's nodes, if all are fresh.
    fn digests(&self, rule: u32) -> Option<&[Hash]> {
        Some(&self.group(rule as usize)?.fresh.get()?.digests)
    }

    /// Whether all nodes of a rule are fresh, with nothing to tell or to save.
    fn is_silent(&self, rule: usize) -> bool {
        self.group(rule)
            .and_then(|group| group.fresh.get())
            .is_some_and(|fresh| fresh.is_silent)
    }

    pub(crate) fn expansion(&self, rule: usize) -> Option<&Expansion> {
        self.rules[rule].expansion.get()
    }

    pub(crate) fn group(&self, rule: usize) -> Option<&Group> {
        match self.expansion(rule)? {
            Expansion::Nodes(group) => Some(group),
            Expansion::Without(_) => None,
        }
    }

    fn node_in<'a>(&'a self, rule: usize, group: &'a Group, item: usize) -> NodeRef<'a> {
        let id = NodeId {
            rule: rule as u32,
            item: item as u32,
        };
        NodeRef {
            id,
            rule: &self.project.rules[rule],
            group,
            node: &group.nodes[item],
        }
    }

    pub(crate) fn node(&self, id: NodeId) -> Option<NodeRef<'_>> {
        let group = self.group(id.rule as usize)?;
        Some(self.node_in(id.rule as usize, group, id.item as usize))
    }

    pub(crate) fn nodes_of(&self, rule: usize) -> impl Iterator<Item = NodeRef<'_>> {
        let group = self.group(rule).into_iter();
        group.flat_map(move |group| {
            (0..group.nodes.len()).map(move |item| self.node_in(rule, group, item))
        })
    }

    /// Every node, each after those that it needs.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeRef<'_>> {
        self.project
            .order
            .iter()
            .flat_map(|&rule| self.nodes_of(rule))
    }
}
