//! The facts that `mimport report` shows, and the one HTML page that holds them.

mod layer;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;
use serde_json::Value;

use super::durable;
use super::last_run::{self, Failure, Timeline};
use crate::engine::{Outcome, Plan, Project, Status};
pub use layer::{Layer, Shape};

/// A node's further reasons are only counted.
const LISTED_REASONS: usize = 5;

const SCRIPT: &str = concat!(
    include_str!("page/common.js"),
    include_str!("page/graph.js"),
    include_str!("page/timeline.js"),
    include_str!("page/feeds.js"),
    include_str!("page/map.js"),
    include_str!("page/main.js"),
);

#[derive(Serialize)]
pub struct Report {
    project: String,
    made: Timestamp,
    rules: Vec<Rule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeline: Option<Timeline>,
    failures: Vec<Failure>,
    /// These two are left to a caller who knows the formats.
    pub feeds: Vec<Feed>,
    pub layers: Vec<Layer>,
}

/// A rule or an input.
#[derive(Serialize)]
struct Rule {
    name: String,
    description: Option<String>,
    is_input: bool,
    /// Positions in the list of rules.
    needs: Vec<usize>,
    nodes: Vec<Node>,
}

#[derive(Serialize)]
struct Node {
    name: String,
    state: String,
    reasons: Vec<String>,
    /// What its last good run took.
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory: Option<u64>,
}

/// One timetable.
#[derive(Serialize)]
pub struct Feed {
    pub name: String,
    pub format: Value,
    pub first_day: Option<Date>,
    pub last_day: Option<Date>,
    pub stops: usize,
    pub routes: usize,
    /// The first day of `trips_per_day`.
    pub chart_from: Option<Date>,
    pub trips_per_day: Vec<u64>,
    /// As in its `report.json`.
    pub problems: Value,
}

impl Report {
    pub fn new(project: &Project, plan: &Plan) -> Self {
        let (mut failed, mut failures) = (last_run::failures(project), Vec::new());
        let held_up = failed.values().flat_map(|failure| {
            let nodes = failure.holds_up.iter();
            nodes.map(|node| (node.clone(), failure.name.clone()))
        });
        let causes: BTreeMap<String, String> = held_up.collect();
        let mut current = BTreeSet::new();
        let mut nodes = BTreeMap::<&str, Vec<Node>>::new();
        for status in plan.statuses() {
            let mut node = Node::of(status);
            // A node can also become fresh by the undoing of a change.
            let earlier = failed.remove(&node.name).filter(|_| node.state != "fresh");
            if let Some(failure) = earlier.or_else(|| Failure::of(status, None)) {
                node.state.clone_from(&failure.state);
                current.insert(node.name.clone());
                failures.push(failure);
            }
            if let Some(cause) = causes.get(&node.name).filter(|it| current.contains(*it)) {
                node.reasons.insert(0, format!("held up by {cause}"));
            }
            if node.name == status.rule && node.state == "maybe-stale" {
                // Its items, if it has any, are not known until another node has run.
                let items = format!("{}/", status.rule)..format!("{}0", status.rule);
                failures.extend(failed.extract_if(items, |_, _| true).map(|(_, it)| it));
            }
            nodes.entry(status.rule).or_default().push(node);
        }
        let graph = plan.graph(true);
        let rules = graph.nodes.into_iter().map(|(name, description)| Rule {
            is_input: project.is_input(&name),
            description: description.filter(|_| !project.is_input(&name)),
            nodes: nodes.remove(name.as_str()).unwrap_or_default(),
            needs: Vec::new(),
            name,
        });
        let mut rules: Vec<Rule> = rules.collect();
        for (needed, rule) in graph.edges {
            rules[rule].needs.push(needed);
        }
        let folder = project.root().file_name().unwrap_or_default();
        Self {
            project: folder.to_string_lossy().into_owned(),
            made: Timestamp::now(),
            rules,
            timeline: last_run::timeline(project),
            failures,
            feeds: Vec::new(),
            layers: Vec::new(),
        }
    }

    pub fn html(&self) -> Result<String> {
        // Without a `<`, no text of a user's can end the element that holds it.
        let facts = serde_json::to_string(self)?.replace('<', "\\u003c");
        Ok(include_str!("page/index.html")
            .replacen("/*STYLE*/", include_str!("page/style.css"), 1)
            .replacen("/*SCRIPT*/", SCRIPT, 1)
            .replacen("/*FACTS*/", &facts, 1))
    }

    /// Replaces the page at once, so that a web server never sends half of it.
    pub fn write(&self, path: &Path) -> Result<()> {
        let page = self.html()?;
        match path.canonicalize() {
            Ok(real) if real.is_file() => durable::write(&real, page.as_bytes()),
            // A link, a pipe or a device must stay what it is.
            _ if durable::exists(path) => std::fs::write(path, page)
                .with_context(|| format!("cannot write {}", path.display())),
            _ => durable::write(&std::path::absolute(path)?, page.as_bytes()),
        }
    }
}

impl Node {
    fn of(status: Status) -> Self {
        let all = status.reasons();
        let mut reasons = Vec::from_iter(all.iter().take(LISTED_REASONS).map(ToString::to_string));
        if all.len() > LISTED_REASONS {
            reasons.push(format!("and {} more", all.len() - LISTED_REASONS));
        }
        if let Some(Outcome::Waiting(inputs)) = status.outcome {
            reasons.push(format!("waiting for {}", inputs.join(" and ")));
        }
        reasons.extend(status.notes());
        let cost = status.cost();
        Self {
            name: status.to_string(),
            state: status.state().to_owned(),
            reasons,
            seconds: cost.map(|cost| cost.seconds),
            memory: cost.map(|cost| cost.peak_memory),
        }
    }
}
