//! The facts that `mimport report` shows, and the one HTML page that holds them.

mod layer;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;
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
    timeline: Option<Run>,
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

#[derive(Serialize)]
struct Run {
    #[serde(flatten)]
    timeline: Timeline,
    /// The chain of dependent nodes that took longest, as positions among the bars.
    critical_path: Vec<usize>,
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
        let mut nodes = BTreeMap::<&str, Vec<Node>>::new();
        for status in plan.statuses() {
            let mut node = Node::of(status);
            // A node can also become fresh by the undoing of a change.
            let earlier = failed.remove(&node.name).filter(|_| node.state != "fresh");
            if let Some(failure) = earlier.or_else(|| Failure::of(status, None)) {
                node.state.clone_from(&failure.state);
                failures.push(failure);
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
            timeline: last_run::timeline(project).map(|timeline| Run::of(timeline, plan)),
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
        durable::write(&std::path::absolute(path)?, self.html()?.as_bytes())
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

impl Run {
    fn of(timeline: Timeline, plan: &Plan) -> Self {
        let bars = timeline.bars.iter().map(|bar| bar.name.as_str());
        let positions: HashMap<&str, usize> = bars.zip(0..).collect();
        let position = |status: Status| positions.get(status.to_string().as_str()).copied();
        let chain = plan.longest_chain(|status| Some(timeline.bars[position(status)?].seconds));
        Self {
            critical_path: chain.into_iter().filter_map(position).collect(),
            timeline,
        }
    }
}
