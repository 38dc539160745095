//! Failures that a build lives with, and the outputs that may be published in spite of them.

use std::path::PathBuf;

use jiff::Timestamp;

use super::node::{Failure, Flag, NodeRef, Outcome, Tolerated};
use super::{Goal, Plan};
use crate::engine::config::Project;
use crate::engine::error::{Error, Result};
use crate::engine::store::failing::{self, Failing, Streak};
use crate::engine::store::index::Record;
use crate::engine::store::layout;
use crate::engine::store::stamp::Stamp;

const LISTED_NODES: usize = 10;

/// One output of a node.
pub struct BuiltFile {
    /// `NODE/...`, as below the output folder.
    pub name: String,
    pub path: PathBuf,
    pub fingerprint: String,
}

impl Plan<'_> {
    pub(crate) fn streak(&self, node: NodeRef) -> Option<&Streak> {
        (!self.failing.is_empty()).then(|| self.failing.get(&node.to_string()))?
    }

    /// The outcome of a failure that is within its rule's budget.
    pub(crate) fn tolerate(&self, node: NodeRef, failure: Failure) -> Outcome {
        let now = Timestamp::now();
        let since = self.streak(node).map_or(now, |streak| streak.since);
        let age = node
            .spec()
            .tolerate
            .as_ref()
            .and_then(|tolerance| tolerance.age(node.values()).ok());
        let is_recent =
            age.is_some_and(|age| now.duration_since(since).as_secs_f64() < age.as_secs_f64());
        match is_recent.then(|| self.last_good(node)).flatten() {
            // Only an item can be left out.
            None if node.item().is_none() => Outcome::Failed(Box::new(failure)),
            record => Outcome::Tolerated(Box::new(Tolerated {
                failure,
                since,
                record,
            })),
        }
    }

    fn last_good(&self, node: NodeRef) -> Option<Record> {
        let (folder, declared) = (node.folder(), node.spec().out(node.values()).ok()?);
        let (stamp, _) = Stamp::read(&self.project.disk, &folder).ok()?;
        let survey = self.survey_of(node, &folder, &declared);
        let outputs = survey
            .again(stamp.outputs.keys().map(String::as_str))
            .ok()?;
        let is_intact = super::staleness::damage(&stamp, &outputs).is_empty()
            && survey.missing(&outputs).is_none();
        let record = self
            .record(node, outputs)
            .ok()
            .filter(|_| is_intact && self.project.disk.is_folder(&folder))?;
        Some(record.stamped(Default::default(), &stamp, Default::default()))
    }

    /// Notes which nodes began or ceased to fail in this build.
    pub(super) fn save_failing(&self) -> Result<()> {
        let mut failing = if self.is_for_everything && !self.has_unexpanded_rules() {
            Failing::new()
        } else {
            self.failing.clone()
        };
        let is_calm = |rule: &usize| {
            self.failing.is_empty()
                && self
                    .group(*rule)
                    .is_some_and(|group| group.fresh.get().is_some())
        };
        for node in self
            .project
            .order
            .iter()
            .filter(|rule| !is_calm(rule))
            .flat_map(|&rule| self.nodes_of(rule))
        {
            let earlier = self.streak(node);
            let streak = |failure: &Failure, since, is_tolerated| Streak {
                since,
                error: failure.error.to_string(),
                is_tolerated,
                key: failure.key,
            };
            let current = match node.node.outcome.get() {
                _ if node.node.is(Flag::Kept) || self.is_cut_off(node) => earlier.cloned(),
                Some(Outcome::Fresh(_) | Outcome::Ran(_)) => None,
                Some(Outcome::Tolerated(it)) => Some(streak(&it.failure, it.since, true)),
                Some(Outcome::Failed(failure)) => Some(streak(
                    failure,
                    earlier.map_or_else(Timestamp::now, |it| it.since),
                    false,
                )),
                _ => earlier.cloned(),
            };
            match current {
                Some(current) => _ = failing.insert(node.to_string(), current),
                None if earlier.is_some() => _ = failing.remove(&node.to_string()),
                None => {}
            }
        }
        if failing == self.failing {
            Ok(())
        } else {
            failing::save(self.project, &failing)
        }
    }

    /// The outputs of `nodes`, if none of them or of what they need is stale or failed. To have
    /// expired, or to have been tolerated, does not count.
    pub fn built_files(project: &Project, nodes: &[String]) -> Result<Vec<BuiltFile>> {
        let goal = Goal {
            nodes: nodes.to_vec(),
            ..Goal::default()
        };
        let plan = Plan::advanced(project, &goal, |plan| {
            (plan.looks_ahead, plan.is_as_built) = (true, true)
        })?;
        plan.check_configuration()?;
        let unready = plan.statuses().filter_map(|status| {
            let streak = plan
                .failing
                .get(&status.to_string())
                .filter(|streak| !streak.is_tolerated)
                .filter(|_| status.state() == "stale");
            match (status.state(), streak) {
                (_, Some(streak)) => Some(format!("{status} failed: {}", streak.error)),
                ("stale", None) => Some(format!("{status} is stale")),
                _ => None,
            }
        });
        let mut problems: Vec<String> = unready.take(LISTED_NODES).collect();
        if problems.is_empty() {
            let is_named = |name: &str| {
                nodes.iter().any(|named| {
                    named == name
                        || name.split('/').next() == Some(named)
                        || named.split('/').next() == Some(name)
                })
            };
            let lacking = plan.statuses().filter(|status| {
                !["fresh", "tolerated"].contains(&status.state()) && is_named(&status.to_string())
            });
            problems.extend(
                lacking
                    .take(LISTED_NODES)
                    .map(|status| format!("{status} is not built")),
            );
        }
        for &rule in &project.order {
            let named = || plan.nodes_of(rule).filter(|node| node.node.is(Flag::Named));
            if problems.is_empty()
                && named().next().is_some()
                && named().all(|node| node.node.built().is_none())
            {
                problems.push(format!("all of `{}` is left out", project.rules[rule].name));
            }
        }
        if !problems.is_empty() {
            return Err(
                Error::failure(format!("refused to publish: {}", problems.join("; ")))
                    .hint("build until that succeeds"),
            );
        }
        let named = plan.nodes().filter(|node| node.node.is(Flag::Named));
        let files = named
            .filter_map(|node| Some((node.folder(), node.node.built()?)))
            .flat_map(|(folder, record)| {
                record.outputs.files.iter().map(move |file| {
                    let path = layout::join(&folder, &file.name);
                    BuiltFile {
                        name: project.layout.within(&path).unwrap_or(&path).to_owned(),
                        path: project.disk.absolute(&path),
                        fingerprint: file.reading.fingerprint.in_full(),
                    }
                })
            });
        Ok(files.collect())
    }
}
