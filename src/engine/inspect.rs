//! What `show` and `log` tell of a project and its nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value};

use super::config::action::Action;
use super::config::template::Values;
use super::config::{Project, document};
use super::error::Result;
use super::plan::node::{NodeRef, Outcome};
use super::plan::staleness::Reason;
use super::plan::{Goal, Plan};
use super::store::files::Look;
use super::store::layout;
use super::store::stamp::Stamp;
use crate::formats::report;

/// All that is known of one node, or of a rule with items.
#[derive(Serialize)]
pub struct Inspection {
    pub name: String,
    pub description: Option<String>,
    /// Its keys after all merging.
    pub rule: Map<String, Value>,
    pub state: Option<&'static str>,
    pub reasons: Vec<Reason>,
    pub waiting_for: Vec<String>,
    pub error: Option<String>,
    pub fields: Map<String, Value>,
    /// Each item with its state.
    pub items: Vec<(String, &'static str)>,
    pub folder: String,
    pub tools: Vec<String>,
    pub stamp: Option<Value>,
    pub report: Option<Value>,
}

#[derive(Serialize)]
pub struct RuleSummary {
    pub name: String,
    pub description: Option<String>,
    /// How many of its nodes are in each state.
    pub states: BTreeMap<&'static str, usize>,
}

impl Plan<'_> {
    /// Each input with its paths.
    pub fn input_paths_by_name(&self) -> Vec<(&str, Result<&[String]>)> {
        let paths = self.inputs.iter().map(|given| {
            given
                .as_ref()
                .map(|given| given.paths.as_slice())
                .map_err(Clone::clone)
        });
        self.project
            .inputs
            .iter()
            .map(|input| input.name.as_str())
            .zip(paths)
            .collect()
    }

    pub fn rule_summaries(&self) -> Vec<RuleSummary> {
        let summary = |&index: &usize| {
            let rule = &self.project.rules[index];
            let mut states = BTreeMap::new();
            self.statuses_of(index)
                .for_each(|status| *states.entry(status.state()).or_default() += 1);
            RuleSummary {
                name: rule.name.clone(),
                description: rule.description(),
                states,
            }
        };
        self.project.order.iter().map(summary).collect()
    }

    /// The name and folder of each node that runs this step and has been built.
    pub fn built_by(&self, step: &str) -> Vec<(String, PathBuf)> {
        let disk = &self.project.disk;
        let nodes = self.nodes().filter(|node| {
            matches!(&node.spec().action, Action::Step(own) if own.info.name == step)
                && disk.exists(&layout::stamp_of(&node.folder()))
        });
        nodes
            .map(|node| (node.to_string(), disk.absolute(&node.folder())))
            .collect()
    }

    fn named<'a>(&'a self, name: &'a str) -> Result<(usize, Option<NodeRef<'a>>)> {
        self.check_named()?;
        let (rule, item) = self.project.split_name(name)?;
        Ok((
            rule,
            self.nodes_of(rule).find(|node| {
                node.item() == item || node.item().map(layout::encode).as_deref() == item
            }),
        ))
    }

    /// `name` must be in the plan's goal.
    pub fn inspect(&self, name: &str) -> Result<Inspection> {
        let (index, node) = self.named(name)?;
        let (rule, disk) = (&self.project.rules[index], &self.project.disk);
        let item = self.project.split_name(name)?.1;
        let (spec, values) = node.map_or((rule.own(), Values::NONE), |node| {
            (node.spec(), node.values())
        });
        let status = self
            .statuses_of(index)
            .find(|status| status.item == node.and_then(NodeRef::item));
        let outcome = status.and_then(|status| status.outcome);
        let folder = node.map_or_else(
            || self.project.layout.folder(&rule.name, item),
            NodeRef::folder,
        );
        let json =
            |path: &str| serde_json::from_slice(&std::fs::read(disk.absolute(path)).ok()?).ok();
        let each = rule
            .each_entry
            .iter()
            .map(|each| ("each".to_owned(), each.to_json()));
        let tools = node.and_then(|node| {
            self.describe(node, &self.links(node).ok()?, Look::Remembered)
                .ok()
        });
        let fields = node
            .and_then(|node| node.group.items.as_ref())
            .into_iter()
            .flat_map(|items| items.fields());
        let items = self.statuses_of(index).filter(|_| node.is_none());
        Ok(Inspection {
            name: name.to_owned(),
            description: node.map_or_else(
                || rule.description(),
                |_| spec.description.get(values).ok().flatten(),
            ),
            rule: each.chain(document::to_json(&spec.written)).collect(),
            state: status.map(|status| status.state()),
            reasons: status
                .map(|status| status.reasons().to_vec())
                .unwrap_or_default(),
            waiting_for: match outcome {
                Some(Outcome::Waiting(inputs)) => inputs.to_vec(),
                _ => Vec::new(),
            },
            error: status
                .and_then(|status| status.obstacle())
                .map(ToString::to_string),
            fields: fields
                .filter_map(|field| Some((field.to_owned(), values.item?.field(field)?.to_json())))
                .collect(),
            items: items
                .filter_map(|status| Some((status.item?.to_owned(), status.state())))
                .collect(),
            tools: tools
                .iter()
                .flat_map(|description| description.tools.iter())
                .map(|tool| tool.name.clone())
                .collect(),
            stamp: Stamp::read(disk, &folder)
                .ok()
                .and_then(|(stamp, _)| serde_json::to_value(stamp).ok()),
            report: json(&layout::join(&folder, report::FILE)),
            folder,
        })
    }
}

impl Project {
    /// The nodes of a rule that are declared or have run. No input is read to find them.
    pub fn node_names(&self, rule: &str) -> Result<Vec<String>> {
        let plan = Plan::new(self, &Goal::of(vec![rule.to_owned()]))?;
        plan.expand_and_link();
        let declared = plan
            .nodes_of(self.split_name(rule)?.0)
            .map(|node| node.to_string());
        let built = self
            .built_items(rule)?
            .into_iter()
            .map(|item| format!("{rule}/{item}"));
        let tried = self.logs(rule)?.into_iter().map(|(name, _)| name);
        let names: BTreeSet<String> = declared.chain(built).chain(tried).collect();
        Ok(names.into_iter().collect())
    }

    /// The log files of a node, or of all items of a rule, by node name.
    pub fn logs(&self, name: &str) -> Result<Vec<(String, PathBuf)>> {
        let (index, item) = self.split_name(name)?;
        let (rule, layout, disk) = (&self.rules[index], &self.layout, &self.disk);
        let items: Vec<Option<String>> = match (item, &rule.each) {
            (None, Some(_)) => {
                let names = disk.list(&layout.own(&format!("logs/{}", rule.name)))?;
                names
                    .iter()
                    .filter_map(|name| name.strip_suffix(".log"))
                    .map(|item| Some(layout::decode(item).into_owned()))
                    .collect()
            }
            _ => vec![item.map(Into::into)],
        };
        let logs = items.into_iter().map(|item| {
            let name = item
                .as_ref()
                .map_or_else(|| rule.name.clone(), |item| format!("{}/{item}", rule.name));
            (
                name,
                disk.absolute(&layout.log(&layout.folder(&rule.name, item.as_deref()))),
            )
        });
        Ok(logs.filter(|(_, path)| path.exists()).collect())
    }
}
