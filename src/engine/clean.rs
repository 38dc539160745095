//! Chooses nodes to delete, and deletes them.

use std::collections::{BTreeSet, HashSet};

use petgraph::Direction::Incoming;

use super::config::Project;
use super::config::reference::Symbol;
use super::config::template::Placeholder;
use super::error::{Error, Result};
use super::plan::dag::Vertex;
use super::plan::{Goal, Plan};
use super::store::lock::Lock;
use super::store::made::Made;
use super::store::stamp::Stamp;
use super::store::{commit, layout};

/// Which nodes to clean.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub nodes: Vec<String>,
    /// Also all that is made from `nodes`.
    pub dependents: bool,
    /// What no rule declares any more.
    pub orphans: bool,
    pub all: bool,
}

/// The nodes that a [`Selection`] comes to.
pub struct Cleaning<'p> {
    project: &'p Project,
    made: Made<'p>,
    folders: BTreeSet<String>,
    /// Those that could not be made again from their inputs, and were not named.
    spared: BTreeSet<String>,
}

impl<'p> Cleaning<'p> {
    /// Changes nothing on disk.
    pub fn choose(project: &'p Project, selection: &Selection) -> Result<Self> {
        let mut cleaning = Self {
            project,
            made: Made::of(project),
            folders: BTreeSet::new(),
            spared: BTreeSet::new(),
        };
        for name in &selection.nodes {
            cleaning.add_named(name)?;
        }
        let mut unnamed = Vec::new();
        if selection.all {
            unnamed = cleaning.on_disk()?;
        } else if selection.orphans || selection.dependents {
            let plan = Plan::survey(
                project,
                &Goal {
                    nodes: project.rule_names(),
                    ..Goal::default()
                },
            )?;
            if selection.orphans {
                unnamed.extend(
                    cleaning
                        .on_disk()?
                        .into_iter()
                        .filter(|folder| cleaning.is_orphan(&plan, folder)),
                );
            }
            if selection.dependents {
                unnamed.append(&mut cleaning.dependents(&plan, &selection.nodes)?);
            }
        }
        for folder in unnamed {
            if !cleaning.folders.contains(&folder) {
                let is_spared = cleaning.is_irreplaceable(&folder);
                if is_spared {
                    &mut cleaning.spared
                } else {
                    &mut cleaning.folders
                }
                .insert(folder);
            }
        }
        Ok(cleaning)
    }

    /// The names of the nodes to delete.
    pub fn nodes(&self) -> Vec<String> {
        self.folders
            .iter()
            .map(|folder| self.name(folder))
            .collect()
    }

    /// The names of the nodes that stay because they go only when named.
    pub fn spared(&self) -> Vec<String> {
        self.spared.iter().map(|folder| self.name(folder)).collect()
    }

    pub fn delete(&self, lock: &Lock) -> Result<()> {
        let Project { disk, layout, .. } = self.project;
        let deleted = lock.changing(|| {
            for folder in &self.folders {
                commit::delete(disk, folder, &lock.unique_name())?;
                disk.remove(&layout.log(folder))?;
                disk.remove(&layout.state(folder))?;
                // Only a rule's folder that is empty now goes.
                let _ = std::fs::remove_dir(disk.absolute(layout::split(folder).0));
            }
            Ok(())
        });
        deleted.and(lock.made.forget_deleted())
    }

    fn split<'f>(&self, folder: &'f str) -> (&'f str, Option<std::borrow::Cow<'f, str>>) {
        let name = self.project.layout.within(folder).unwrap_or(folder);
        name.split_once('/').map_or((name, None), |(rule, item)| {
            (rule, Some(layout::decode(item)))
        })
    }

    fn name(&self, folder: &str) -> String {
        match self.split(folder) {
            (rule, Some(item)) => format!("{rule}/{item}"),
            (rule, None) => rule.to_owned(),
        }
    }

    /// The node at a rule's folder, or else those in it.
    fn of_rule(&self, folder: &str) -> Result<Vec<String>> {
        if self.made.is_node(folder) {
            Ok(vec![folder.to_owned()])
        } else {
            self.made.nodes_in(folder)
        }
    }

    fn on_disk(&self) -> Result<Vec<String>> {
        let Project { disk, layout, .. } = self.project;
        let mut folders = self.made.nodes_in(&layout.output)?;
        for name in disk
            .list(&layout.output)?
            .iter()
            .filter(|name| !name.starts_with('.'))
        {
            let folder = layout::join(&layout.output, name);
            // Another project's output folder may lie in this one's.
            if !self.made.is_node(&folder) && !disk.exists(&layout::join(&folder, ".mimport")) {
                folders.append(&mut self.made.nodes_in(&folder)?);
            }
        }
        Ok(folders)
    }

    fn add_named(&mut self, name: &str) -> Result<()> {
        let project = self.project;
        let (rule, item) = name.split_once('/').map_or((name, None), |(rule, item)| {
            (rule, Some(item).filter(|item| !item.is_empty()))
        });
        let rule_folder = project.layout.folder(&layout::encode(rule), None);
        let folder = project.layout.folder(&layout::encode(rule), item);
        let found = match item {
            _ if rule.is_empty() => Vec::new(),
            None => self.of_rule(&folder)?,
            Some(_) => Vec::from_iter(
                (self.made.is_node(&folder) && !self.made.is_node(&rule_folder))
                    .then(|| folder.clone()),
            ),
        };
        if found.is_empty() {
            // It is not built, or else misspelt.
            let (index, _) = project.split_name(name)?;
            if item.is_some() {
                Plan::survey(
                    project,
                    &Goal {
                        nodes: vec![name.to_owned()],
                        ..Goal::default()
                    },
                )?
                .check_named()?;
            }
            if (item.is_some() || project.rules[index].each.is_none())
                && !self.made.may_replace(&folder)
            {
                return Err(Error::failure(format!(
                    "{folder} exists, but mimport did not make it and will not delete it"
                ))
                .hint(format!(
                    "delete it yourself, or make it the node's output with `mimport accept {name}`"
                )));
            }
        }
        self.folders.extend(found);
        Ok(())
    }

    fn is_orphan(&self, plan: &Plan, folder: &str) -> bool {
        let (name, item) = self.split(folder);
        let Some(&Symbol::Rule(index)) = self.project.symbols.get(name) else {
            return true;
        };
        let rule = &self.project.rules[index];
        // While a rule's items are not known, any may still be one of them.
        let items = plan.group(index).and_then(|group| group.items.as_ref());
        rule.is_skipped()
            || rule.each.is_some() != item.is_some()
            || item
                .zip(items)
                .is_some_and(|(item, items)| items.position(&item).is_none())
    }

    fn dependents(&self, plan: &Plan, names: &[String]) -> Result<Vec<String>> {
        let named: HashSet<_> = names
            .iter()
            .filter_map(|name| self.project.split_name(name).ok())
            .collect();
        let dag = plan.dag(|_| true);
        let (mut is_reached, mut reached) = (Vec::new(), HashSet::new());
        let mut folders = Vec::new();
        for index in dag.node_indices() {
            let (rule, node) = match dag[index] {
                Vertex::Node(id) => (id.rule as usize, plan.node(id)),
                Vertex::Rule(rule) => (rule as usize, None),
            };
            let is_named = |(named_rule, item): &(usize, Option<&str>)| {
                *named_rule == rule
                    && (item.is_none() || node.is_none_or(|node| node.item() == *item))
            };
            let is_listed_by_one = || {
                plan.listers(rule)
                    .into_iter()
                    .flat_map(|link| plan.linked(link))
                    .any(|lister| reached.contains(&lister.id))
            };
            let is_dependent = dag
                .neighbors_directed(index, Incoming)
                .any(|needed| is_reached[needed.index()])
                || is_listed_by_one();
            is_reached.push(is_dependent || named.iter().any(is_named));
            match node {
                Some(node) if is_reached[index.index()] => {
                    reached.insert(node.id);
                    folders.extend(Some(node.folder()).filter(|folder| self.made.is_node(folder)));
                }
                None if is_dependent && plan.group(rule).is_none() => {
                    folders.append(
                        &mut self.of_rule(
                            &self
                                .project
                                .layout
                                .folder(&self.project.rules[rule].name, None),
                        )?,
                    );
                }
                _ => {}
            }
        }
        Ok(folders)
    }

    /// By its rule, or if that is gone, by its stamp.
    fn is_irreplaceable(&self, folder: &str) -> bool {
        let (name, item) = self.split(folder);
        match self.project.symbols.get(name) {
            Some(&Symbol::Rule(index)) => {
                let rule = &self.project.rules[index];
                let spec = &rule.specs[item.map_or(0, |item| rule.spec_number(&item))];
                spec.is_remote || spec.uses(&Placeholder::Previous)
            }
            _ => Stamp::read(&self.project.disk, folder)
                .is_ok_and(|(stamp, _)| stamp.is_irreplaceable()),
        }
    }
}
