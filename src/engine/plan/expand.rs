//! Expands a rule into its nodes, once its items can be known.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::Plan;
use super::describe::Shared;
use super::inputs::find_paths;
use super::link::{Link, Readiness};
use super::node::{Expansion, Group, Node, Outcome};
use crate::engine::config::each::Each;
use crate::engine::config::items::Items;
use crate::engine::config::lists;
use crate::engine::config::reference::{Reference, Symbol, Target};
use crate::engine::config::rule::Rule;
use crate::engine::config::setting::Setting;
use crate::engine::config::template::{Placeholder, Values};
use crate::engine::error::{Error, Result};

/// Whether a rule's items can be listed.
enum Turn {
    Now(Vec<Link>),
    Later,
    Never(Outcome),
}

impl Plan<'_> {
    fn unexpanded(&self) -> impl Iterator<Item = usize> {
        self.project
            .order
            .iter()
            .copied()
            .filter(|&rule| self.expansion(rule).is_none())
    }

    pub(crate) fn has_unexpanded_rules(&self) -> bool {
        self.unexpanded().next().is_some()
    }

    /// Where the lists of items that were read so far could have been meant otherwise.
    pub fn doubts(&self) -> BTreeSet<&str> {
        let rules = 0..self.rules.len();
        let lists = rules.filter_map(|rule| self.group(rule)?.items.as_ref());
        lists
            .flat_map(|it| &it.doubts)
            .map(String::as_str)
            .collect()
    }

    /// Ends the rules whose items a stopped build never came to know.
    pub(crate) fn give_up_on_items(&self) {
        self.unexpanded().for_each(|rule| {
            _ = self.rules[rule]
                .expansion
                .set(Expansion::Without(Outcome::Blocked(None)))
        });
    }

    /// Whether [`Plan::advance`] would find a further rule's items.
    pub(crate) fn can_grow(&self) -> bool {
        self.project.order.iter().any(|&rule| self.can_expand(rule))
    }

    pub(super) fn can_expand(&self, rule: usize) -> bool {
        self.expansion(rule).is_none() && !matches!(self.turn(rule), Turn::Later)
    }

    /// Whether there were any.
    pub(super) fn expand_ready_rules(&self) -> bool {
        let turns = self.unexpanded().map(|rule| (rule, self.turn(rule)));
        let ready: Vec<(usize, Turn)> = turns
            .filter(|(_, turn)| !matches!(turn, Turn::Later))
            .collect();
        let has_grown = !ready.is_empty();
        ready.into_par_iter().for_each(|(rule, turn)| {
            let expansion = match turn {
                Turn::Now(links) => self
                    .expand(rule, &links)
                    .map_or_else(|error| Expansion::Without(error.into()), Expansion::Nodes),
                Turn::Never(outcome) => Expansion::Without(outcome),
                Turn::Later => return,
            };
            let _ = self.rules[rule].expansion.set(expansion);
        });
        has_grown
    }

    fn turn(&self, index: usize) -> Turn {
        let rule = &self.project.rules[index];
        let Some(reference) = rule.each.as_ref().and_then(Each::reference) else {
            return Turn::Now(Vec::new());
        };
        let mut links = Vec::new();
        if let Err(error) = self.link_reference(reference, 0, Values::NONE, &mut links) {
            return Turn::Never(error.about(&rule.name).into());
        }
        let readiness = match (
            &rule.each,
            reference.rule().map(|source| self.expansion(source)),
        ) {
            (Some(Each::Inherited(_)), Some(Some(Expansion::Nodes(_)))) => Readiness::Ready,
            _ => self.readiness_of([(reference, true)].into_iter(), &links),
        };
        match readiness {
            Readiness::Ready => Turn::Now(links),
            Readiness::Never(Outcome::Waiting(inputs)) => {
                let mut all = [inputs.into_vec(), self.lacking(rule)].concat();
                all.sort();
                all.dedup();
                Turn::Never(Outcome::Waiting(all.into()))
            }
            Readiness::Never(Outcome::LeftOut(cause)) => Turn::Never(Outcome::Blocked(Some(cause))),
            Readiness::Never(outcome) => Turn::Never(outcome),
            _ => match self.lacking(rule) {
                inputs if inputs.is_empty() => Turn::Later,
                inputs => Turn::Never(Outcome::Waiting(inputs.into())),
            },
        }
    }

    /// The inputs that every item of a rule would be waiting for.
    fn lacking(&self, rule: &Rule) -> Vec<String> {
        let references = rule
            .own()
            .dependencies
            .iter()
            .map(|dependency| &dependency.reference);
        references
            .filter_map(|reference| self.ungiven(reference))
            .map(String::from)
            .collect()
    }

    fn expand(&self, index: usize, links: &[Link]) -> Result<Group> {
        let rule = &self.project.rules[index];
        let items = rule
            .each
            .as_ref()
            .map(|each| self.items(rule, each, links))
            .transpose();
        let items = items.map_err(|error| {
            let error = error.about(&rule.name).at(rule
                .each_entry
                .as_ref()
                .map_or(&rule.span, |each| &each.span));
            // A bad list from a node must not keep that node from being rebuilt, or the rest.
            if self.project.has_growing_items(rule) {
                error.into_failure()
            } else {
                error
            }
        })?;
        let nodes = match &items {
            Some(items) if !rule.overrides.is_empty() => items
                .names()
                .map(|name| Node::new(rule.spec_number(name)))
                .collect(),
            _ => (0..items.as_ref().map_or(1, |items| items.len()))
                .map(|_| Node::new(0))
                .collect(),
        };
        let mut group = Group {
            parent: match items {
                Some(_) => self.project.layout.folder(&rule.name, None),
                None => self.project.layout.output.clone(),
            },
            items,
            nodes,
            shared: rule
                .specs
                .iter()
                .map(|spec| Shared::of(self.project, rule, spec))
                .collect::<Result<_>>()?,
            needs_saving: false,
            fresh: Default::default(),
        };
        self.load_records(rule, &mut group);
        self.grant_wishes(index, &group);
        Ok(group)
    }

    fn items(&self, rule: &Rule, each: &Each, links: &[Link]) -> Result<Arc<Items>> {
        let items = match each {
            Each::Listed(items) => items.clone(),
            Each::Inherited(reference) => self.inherited(reference)?,
            Each::Rows(reference) => match self.listed_files(reference, links)?.as_slice() {
                [] => Arc::default(),
                [(path, _)] => {
                    let fields: Vec<&str> = rule.fields().map(|(field, _)| field).collect();
                    let file = self.project.disk.absolute(path);
                    Arc::new(lists::read(&file, path, &fields)?)
                }
                many => {
                    return Err(Error::config(format!(
                        "`each` takes one table, and this names {}",
                        many.len()
                    )));
                }
            },
            Each::Files(reference, naming) => {
                let named = self.listed_files(reference, links)?.into_iter().filter_map(
                    |(path, matched)| {
                        let name = naming.name(&path[matched..])?.to_owned();
                        Some((name, self.project.disk.relative(&path)))
                    },
                );
                Arc::new(Items::of_files(named.collect(), naming.groups())?)
            }
        };
        check_fields(rule, &items)?;
        if rule.fields().next().is_some() && items.has_lists() {
            for (index, name) in items.names().enumerate() {
                let spec = &rule.specs[rule.spec_number(name)];
                spec.check_combinations(Values::of(Some(items.get(index))))?;
            }
        }
        if !self.project.has_growing_items(rule)
            && let Some((name, span)) = rule
                .overrides
                .iter()
                .find(|(name, _)| items.position(name).is_none() && !rule.skips(name))
        {
            return Err(span
                .error(format!("there is no item `{name}`"))
                .suggest(name, items.names()));
        }
        if rule
            .specs
            .iter()
            .all(|spec| matches!(spec.skip, Setting::Fixed(None | Some(false))))
        {
            return Ok(items);
        }
        let is_kept = |(index, name)| {
            let skip = rule.specs[rule.spec_number(name)]
                .skip
                .get(Values::of(Some(items.get(index))))?;
            Ok(skip != Some(true))
        };
        let kept = items
            .names()
            .enumerate()
            .map(is_kept)
            .collect::<Result<Vec<bool>>>()?;
        Ok(Arc::new(items.filtered(&kept)))
    }

    fn inherited(&self, reference: &Reference) -> Result<Arc<Items>> {
        let items = match reference.symbol() {
            Some(Symbol::Input(input)) => self.inputs[input]
                .as_ref()
                .map_err(Error::clone)?
                .items
                .clone()?,
            _ => reference
                .rule()
                .and_then(|rule| self.group(rule)?.items.clone())
                .unwrap_or_default(),
        };
        let Target::Named {
            item: Some(pattern),
            ..
        } = &reference.target
        else {
            return Ok(items);
        };
        let mut kept = vec![false; items.len()];
        super::link::choose(&items, reference, pattern, Values::NONE, |index| {
            kept[index] = true
        })?;
        Ok(Arc::new(items.filtered(&kept)))
    }

    /// The paths that `each` names, each with the place in it where the written pattern starts.
    fn listed_files(&self, reference: &Reference, links: &[Link]) -> Result<Vec<(String, usize)>> {
        match &reference.target {
            Target::Path(pattern) => {
                let paths = find_paths(
                    self.project,
                    &self.listings,
                    reference,
                    pattern,
                    Values::NONE,
                )?;
                Ok(paths.into_iter().map(|path| (path, 0)).collect())
            }
            Target::Named { .. } => self.files_inside(reference, links, Values::NONE),
        }
    }
}

fn check_fields(rule: &Rule, items: &Items) -> Result<()> {
    let known = || items.fields().chain(["name"]);
    match rule
        .fields()
        .find(|(field, _)| !items.is_empty() && !known().any(|known| known == *field))
    {
        Some((field, span)) => {
            let name = Placeholder::Field(field.to_owned());
            Err(span
                .error(format!("`{{{name}}}`: no item has the field `{field}`"))
                .suggest(field, known()))
        }
        None => Ok(()),
    }
}
