//! `mimport graph`.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::json;

use super::Global;
use super::output::{self, Plain};
use crate::engine::{Goal, Graph, Plan};

#[derive(clap::Args)]
pub struct Args {
    /// Only these nodes and what they need
    #[arg(value_name = "NODE")]
    nodes: Vec<String>,
    #[arg(long, value_enum, default_value_t = Format::Dot)]
    format: Format,
    /// Show all items of a rule as one
    #[arg(long)]
    rules: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Dot,
    Mermaid,
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let project = global.project()?;
    let nodes = if args.nodes.is_empty() {
        project.rule_names()
    } else {
        args.nodes
    };
    let plan = Plan::forecast(&project, &Goal::of(nodes))?;
    let graph = plan.graph(args.rules);
    if global.json {
        let nodes: Vec<_> = graph
            .nodes
            .iter()
            .map(|(name, description)| json!({"name": name, "description": description}))
            .collect();
        let edges: Vec<_> = graph
            .edges
            .iter()
            .map(|&(from, to)| json!({"from": graph.nodes[from].0, "to": graph.nodes[to].0}))
            .collect();
        return Ok(output::print_json(
            &json!({"nodes": nodes, "edges": edges}),
        )?);
    }
    Ok(output::print(|out| match args.format {
        Format::Dot => dot(out, &graph),
        Format::Mermaid => mermaid(out, &graph),
    })?)
}

fn dot(out: &mut impl Write, Graph { nodes, edges }: &Graph) -> io::Result<()> {
    let escape = |text: &str| {
        Plain(text)
            .to_string()
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
    };
    writeln!(
        out,
        "digraph mimport {{\n  rankdir=LR;\n  node [shape=box];"
    )?;
    for (name, description) in nodes {
        let label = description
            .iter()
            .map(|text| format!(" [label=\"{}\\n{}\"]", escape(name), escape(text)));
        writeln!(out, "  \"{}\"{};", escape(name), label.collect::<String>())?;
    }
    for &(from, to) in edges {
        writeln!(
            out,
            "  \"{}\" -> \"{}\";",
            escape(&nodes[from].0),
            escape(&nodes[to].0)
        )?;
    }
    writeln!(out, "}}")
}

fn mermaid(out: &mut impl Write, Graph { nodes, edges }: &Graph) -> io::Result<()> {
    let entity = |c: char| {
        if c.is_alphanumeric() || " /-_.,".contains(c) {
            c.to_string()
        } else {
            format!("#{};", u32::from(c))
        }
    };
    let escape = |text: &str| text.chars().map(entity).collect::<String>();
    writeln!(out, "flowchart LR")?;
    for (number, (name, description)) in nodes.iter().enumerate() {
        let description = description
            .iter()
            .map(|text| format!("<br>{}", escape(text)))
            .collect::<String>();
        writeln!(out, "  n{number}[\"{}{description}\"]", escape(name))?;
    }
    edges
        .iter()
        .try_for_each(|(from, to)| writeln!(out, "  n{from} --> n{to}"))
}
