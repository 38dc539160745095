//! The edges of the graph: which nodes a node refers to, and whether they let it start.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::node::{Expansion, Flag, NodeId, NodeRef, Outcome};
use super::{BATCH, Plan};
use crate::engine::config::each::Each;
use crate::engine::config::items::Items;
use crate::engine::config::reference::{Pattern, Reference, Symbol, Target};
use crate::engine::config::spec::Role;
use crate::engine::config::template::Values;
use crate::engine::error::Result;

/// One node, or all of a rule, that a reference stands for.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The reference's place among the spec's dependencies.
    pub dependency: u32,
    pub rule: u32,
    pub item: Option<u32>,
}

pub enum Readiness {
    Ready,
    /// Only nodes in `after` are still to come.
    OnlyAfter,
    Pending,
    Never(Outcome),
}

impl Link {
    pub fn node(self) -> Option<NodeId> {
        self.item.map(|item| NodeId {
            rule: self.rule,
            item,
        })
    }
}

/// Calls `found` for each item that `pattern` names.
pub fn choose(
    items: &Items,
    reference: &Reference,
    pattern: &Pattern,
    values: Values,
    mut found: impl FnMut(usize),
) -> Result<()> {
    let missing = |name: &str| {
        let owner = reference.written[1..].split('/').next().unwrap_or_default();
        let error = reference
            .span
            .error(format!("`{owner}` has no item `{name}`"));
        if reference.optional {
            Ok(())
        } else {
            Err(error.suggest(name, items.names()))
        }
    };
    if !pattern.is_glob {
        for name in pattern.names(values) {
            match items.position(&name) {
                Some(index) => found(index),
                None => missing(&name)?,
            }
        }
        return Ok(());
    }
    let mut count = 0;
    for glob in pattern.globs(values) {
        let candidates = items.starting_with(glob.prefix()).into_iter();
        count += candidates
            .filter(|&index| glob.matches_name(items.get(index).name()))
            .map(&mut found)
            .count();
    }
    if count == 0 {
        missing(&pattern.template.text(values))
    } else {
        Ok(())
    }
}

impl Plan<'_> {
    /// Follows the references of a rule's wanted nodes, and wants what they lead to.
    pub(super) fn link_rule(&self, rule: usize) {
        let state = &self.rules[rule];
        let Some(group) = self.group(rule) else {
            let each = self.project.rules[rule]
                .each
                .as_ref()
                .filter(|_| state.are_items_wanted.load(Relaxed));
            let Some(reference) = each.and_then(Each::reference) else {
                return;
            };
            let mut links = Vec::new();
            if let Some(source) = reference.rule() {
                self.rules[source].are_items_wanted.store(true, Relaxed);
            }
            if !matches!(each, Some(Each::Inherited(_)))
                && self
                    .link_reference(reference, 0, Values::NONE, &mut links)
                    .is_ok()
            {
                self.want(|_| reference, &links);
            }
            return;
        };
        if state.are_all_wanted.load(Relaxed) && !state.is_wholly_wanted.swap(true, Relaxed) {
            group.nodes.iter().for_each(|node| node.mark(Flag::Wanted));
        }
        let mut needed = self.project.rules[rule]
            .references()
            .filter_map(Reference::rule);
        if needed.all(|needed| self.rules[needed].is_wholly_wanted.load(Relaxed)) {
            return;
        }
        let link = |item| {
            let node = self.node_in(rule, group, item);

            if !node.node.is_open() || node.node.is(Flag::Kept) || node.node.links.get().is_some() {
                return;
            }
            // An error comes up again, and is reported, when the node is examined.
            let Ok(links) = self.links(node) else { return };
            self.want(
                |link| &node.spec().dependencies[link.dependency as usize].reference,
                &links,
            );
            self.keep_if_final(node, links);
        };
        match group.nodes.len() {
            count if count <= BATCH => (0..count).for_each(link),
            count => (0..count)
                .into_par_iter()
                .with_min_len(BATCH)
                .for_each(link),
        }
    }

    /// Stores a node's links for the scheduler. False if they are not final.
    pub(super) fn keep_links(&self, node: NodeRef) -> bool {
        node.node.links.get().is_some()
            || self
                .links(node)
                .is_ok_and(|links| self.keep_if_final(node, links))
    }

    fn keep_if_final(&self, node: NodeRef, links: Cow<[Link]>) -> bool {
        let is_final = links
            .iter()
            .all(|link| self.expansion(link.rule as usize).is_some());
        is_final && node.node.links.set(links.into()).is_ok()
    }

    fn want<'r>(&self, reference_of: impl Fn(&Link) -> &'r Reference, links: &[Link]) {
        for link in links {
            let state = &self.rules[link.rule as usize];
            match link.node().and_then(|id| self.node(id)) {
                Some(node) => node.node.mark(Flag::Wanted),
                None => {
                    state.are_items_wanted.store(true, Relaxed);
                    if matches!(reference_of(link).target, Target::Named { item: None, .. }) {
                        state.are_all_wanted.store(true, Relaxed);
                    }
                }
            }
        }
    }

    /// A rule whose items are not known stands as a whole for those that will be chosen of it.
    pub(crate) fn links<'a>(&self, node: NodeRef<'a>) -> Result<Cow<'a, [Link]>> {
        if let Some(links) = node.node.links.get() {
            return Ok(Cow::Borrowed(links));
        }
        let dependencies = &node.spec().dependencies;
        let mut links = Vec::with_capacity(dependencies.len());
        for (number, dependency) in dependencies.iter().enumerate() {
            self.link_reference(
                &dependency.reference,
                number as u32,
                node.values(),
                &mut links,
            )?;
        }
        Ok(links.into())
    }

    pub(super) fn link_reference(
        &self,
        reference: &Reference,
        dependency: u32,
        values: Values,
        links: &mut Vec<Link>,
    ) -> Result<()> {
        let Target::Named {
            symbol: Symbol::Rule(rule),
            item,
            ..
        } = &reference.target
        else {
            return Ok(());
        };
        let mut add = |item: Option<usize>| {
            links.push(Link {
                dependency,
                rule: *rule as u32,
                item: item.map(|item| item as u32),
            })
        };
        match (self.group(*rule).map(|group| &group.items), item) {
            (Some(Some(items)), Some(pattern)) => {
                choose(items, reference, pattern, values, |item| add(Some(item)))?
            }
            (Some(None), _) => add(Some(0)),
            (None, _) if self.project.rules[*rule].is_skipped() => {}
            (None, Some(pattern)) if pattern.is_unset(values) => {}
            _ => add(None),
        }
        Ok(())
    }

    /// The nodes behind a link; none if its rule has none yet.
    pub(crate) fn linked(&self, link: Link) -> impl Iterator<Item = NodeRef<'_>> {
        let rule = link.rule as usize;
        self.group(rule).into_iter().flat_map(move |group| {
            let items = link.item.map_or(0..group.nodes.len(), |item| {
                item as usize..item as usize + 1
            });
            items.map(move |item| self.node_in(rule, group, item))
        })
    }

    /// The name of the input that `reference` needs, if that is not given.
    pub(super) fn ungiven(&self, reference: &Reference) -> Option<&str> {
        let Some(Symbol::Input(input)) = reference.symbol().filter(|_| !reference.optional) else {
            return None;
        };
        let is_ungiven = self.inputs[input]
            .as_ref()
            .is_ok_and(|given| given.paths.is_empty());
        is_ungiven.then(|| self.project.inputs[input].name.as_str())
    }

    pub(crate) fn readiness(&self, node: NodeRef, links: &[Link]) -> Readiness {
        let dependencies = node.spec().dependencies.iter();
        let references = dependencies.map(|dependency| {
            (
                &dependency.reference,
                !matches!(dependency.role, Role::After),
            )
        });
        match self.readiness_of(references, links) {
            Readiness::Never(Outcome::LeftOut(cause)) if node.item().is_none() => {
                Readiness::Never(Outcome::Blocked(Some(cause)))
            }
            other => other,
        }
    }

    /// `references` come with whether they count toward staleness.
    pub(super) fn readiness_of<'r>(
        &self,
        references: impl Iterator<Item = (&'r Reference, bool)>,
        links: &[Link],
    ) -> Readiness {
        let (mut readiness, mut waiting, mut blocker) = (Readiness::Ready, Vec::new(), None);
        let mut lost = None;
        let mut links = links.iter().peekable();
        for (number, (reference, counts)) in references.enumerate() {
            waiting.extend(self.ungiven(reference).map(String::from));
            let (mut left_out, mut has_rest) = (None, false);
            let mut heed = |outcome: Option<&Outcome>, name: &dyn std::fmt::Display| match outcome {
                Some(Outcome::Tolerated(it)) if it.record.is_none() => {
                    left_out = Some(name.to_string().into())
                }
                Some(Outcome::LeftOut(cause)) => left_out = Some(cause.clone()),
                Some(Outcome::Fresh(_) | Outcome::Ran(_) | Outcome::Tolerated(_)) => {
                    has_rest = true
                }
                Some(Outcome::Waiting(_)) if reference.optional => {}
                Some(Outcome::Waiting(inputs)) => waiting.extend(inputs.iter().cloned()),
                Some(Outcome::Blocked(cause)) => _ = blocker.get_or_insert_with(|| cause.clone()),
                Some(Outcome::Failed(_)) => {
                    _ = blocker.get_or_insert_with(|| Some(name.to_string().into()))
                }
                None if counts => readiness = Readiness::Pending,
                None if matches!(readiness, Readiness::Ready) => readiness = Readiness::OnlyAfter,
                None => {}
            };
            while let Some(&link) = links.next_if(|link| link.dependency == number as u32) {
                let name = &self.project.rules[link.rule as usize].name;
                match self.expansion(link.rule as usize) {
                    Some(Expansion::Nodes(group)) if group.fresh.get().is_some() => {}
                    Some(Expansion::Nodes(_)) => self
                        .linked(link)
                        .for_each(|node| heed(node.node.outcome.get(), &node)),
                    Some(Expansion::Without(outcome)) => heed(Some(outcome), name),
                    None => heed(None, name),
                }
            }
            // Of all items, or of those that a glob matches, any one is enough.
            let is_by_name = matches!(&reference.target, Target::Named { item: Some(item), .. } if !item.is_glob);
            let is_known = is_by_name || !matches!(readiness, Readiness::Pending);
            lost = lost.or(left_out.filter(|_| {
                counts && !reference.optional && is_known && (is_by_name || !has_rest)
            }));
        }
        if !waiting.is_empty() {
            waiting.sort();
            waiting.dedup();
            return Readiness::Never(Outcome::Waiting(waiting.into()));
        }
        blocker
            .map(Outcome::Blocked)
            .or(lost.map(Outcome::LeftOut))
            .map_or(readiness, Readiness::Never)
    }
}
