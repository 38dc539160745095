//! Holds failures back until it is known whether their rule stays within `tolerate`, so that the
//! result does not depend on which item happened to fail first.

use std::collections::BTreeMap;

use crate::engine::plan::Plan;
use crate::engine::plan::node::{Failure, Flag, NodeId, NodeRef, Outcome};

#[derive(Default)]
pub struct Budgets(BTreeMap<u32, Account>);

#[derive(Default)]
struct Account {
    held: BTreeMap<u32, Failure>,
    /// How many of the rule's items have failed in this build, or were failing and are not tried.
    failures: usize,
    is_overdrawn: bool,
    /// The items before this one have all ended or are held.
    checked_up_to: usize,
}

/// How many of the items of this node's rule may fail.
fn budget(node: NodeRef) -> usize {
    node.spec()
        .tolerate
        .as_ref()
        .map_or(0, |tolerance| tolerance.budget(node.group.nodes.len()))
}

impl Budgets {
    /// The outcome, unless it is a failure that may yet be tolerated.
    pub fn hold(&mut self, plan: &Plan, node: NodeRef, outcome: Outcome) -> Option<Outcome> {
        match outcome {
            Outcome::Failed(failure) if node.spec().tolerate.is_some() && !failure.is_refusal => {
                // Those that were failing before and are not tried now still count.
                let is_untried =
                    |other: &NodeRef| !other.node.is(Flag::Wanted) && plan.streak(*other).is_some();
                let untried = || {
                    plan.nodes_of(node.id.rule as usize)
                        .filter(is_untried)
                        .count()
                };
                let account = self.0.entry(node.id.rule).or_insert_with(|| Account {
                    failures: untried(),
                    ..Account::default()
                });
                account.held.insert(node.id.item, *failure);
                account.failures += 1;
                account.is_overdrawn |= account.failures > budget(node);
                None
            }
            other => Some(other),
        }
    }

    /// The held nodes that can be decided now. In a build that `is_over`, that is all.
    pub fn release<'a>(&mut self, plan: &'a Plan, is_over: bool) -> Vec<(NodeRef<'a>, Outcome)> {
        let mut decided = Vec::new();
        for (&rule, account) in self
            .0
            .iter_mut()
            .filter(|(_, account)| !account.held.is_empty())
        {
            let nodes = plan
                .group(rule as usize)
                .map_or(&[][..], |group| &group.nodes);
            let is_open =
                |item: usize| nodes[item].is_open() && !account.held.contains_key(&(item as u32));
            account.checked_up_to = (account.checked_up_to..nodes.len())
                .find(|&item| is_open(item))
                .unwrap_or(nodes.len());
            if account.checked_up_to < nodes.len() && !is_over && !account.is_overdrawn {
                continue;
            }
            for (item, mut failure) in std::mem::take(&mut account.held) {
                let Some(node) = plan.node(NodeId { rule, item }) else {
                    continue;
                };
                let budget = budget(node);
                if account.failures <= budget {
                    decided.push((node, plan.tolerate(node, failure)));
                } else {
                    failure.excess = Some((account.failures, budget));
                    decided.push((node, Outcome::Failed(Box::new(failure))));
                }
            }
        }
        decided
    }
}
