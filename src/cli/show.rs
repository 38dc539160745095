//! `mimport show`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use serde_json::{Map, Value, json};

use super::output::{self, Plain};
use super::{Global, summary};
use crate::engine::{Goal, Inbox, Inspection, Plan};
use crate::ops::deliveries;

/// Longer lists are cut, unless `-v` is given.
const LISTED: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// A node, a rule or an input; without it, all inputs and rules are listed
    #[arg(value_name = "NODE")]
    node: Option<String>,
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let project = global.project()?;
    let limit = if global.verbose { usize::MAX } else { LISTED };
    if let Some(inbox) = project
        .inboxes()
        .find(|inbox| args.node.as_ref() == Some(&inbox.input))
    {
        return show_deliveries(inbox, limit, global);
    }
    let nodes = args
        .node
        .clone()
        .filter(|name| !project.is_input(name))
        .map_or_else(|| project.rule_names(), |name| vec![name]);
    let plan = Plan::survey(&project, &Goal::of(nodes))?;
    if let Some((name, paths)) = plan
        .input_paths_by_name()
        .into_iter()
        .find(|(name, _)| args.node.as_deref() == Some(name))
    {
        let paths = paths?;
        if global.json {
            return Ok(output::print_json(&json!({"name": name, "paths": paths}))?);
        }
        return Ok(output::print(|out| {
            section(out, name, paths.to_vec(), limit)
        })?);
    }
    match (
        args.node.map(|name| plan.inspect(&name)).transpose()?,
        global.json,
    ) {
        (Some(node), true) => output::print_json(&node)?,
        (Some(node), false) => output::print(|out| print_node(out, &node, limit))?,
        (None, true) => {
            let inputs = plan
                .input_paths_by_name()
                .into_iter()
                .map(|(name, paths)| match paths {
                    Ok(paths) => json!({"name": name, "paths": paths}),
                    Err(error) => json!({"name": name, "paths": [], "error": error.to_string()}),
                });
            output::print_json(
                &json!({"inputs": inputs.collect::<Vec<_>>(), "rules": plan.rule_summaries()}),
            )?;
        }
        (None, false) => output::print(|out| print_project(out, &plan, limit))?,
    }
    Ok(())
}

fn show_deliveries(inbox: &Inbox, limit: usize, global: &Global) -> Result<()> {
    let receipts = deliveries::receipts(inbox)?;
    if global.json {
        return Ok(output::print_json(
            &json!({"name": inbox.input, "inbox": inbox.folder, "enabled": inbox.is_enabled, "deliveries": receipts}),
        )?);
    }
    Ok(output::print(|out| {
        let state = if inbox.is_enabled {
            ""
        } else {
            " (not enabled)"
        };
        writeln!(
            out,
            "{}: {} deliveries from {}{state}",
            inbox.input,
            receipts.len(),
            inbox.folder.display()
        )?;
        for receipt in &receipts[receipts.len().saturating_sub(limit)..] {
            writeln!(
                out,
                "{}  {}",
                output::time(receipt.time),
                Plain(summary::describe_receipt(receipt))
            )?;
            let files = receipt.files.iter().filter(|_| receipt.refusal.is_none());
            let lines = files.map(|file| {
                format!(
                    "{:<11}{}  ({})",
                    format!("{:?}", file.change).to_lowercase(),
                    file.path,
                    ByteSize(file.size)
                )
            });
            list(out, lines.collect(), limit)?;
        }
        Ok(())
    })?)
}

fn print_project(out: &mut impl Write, plan: &Plan, limit: usize) -> io::Result<()> {
    let (inputs, rules) = (plan.input_paths_by_name(), plan.rule_summaries());
    let names = inputs
        .iter()
        .map(|(name, _)| *name)
        .chain(rules.iter().map(|rule| rule.name.as_str()));
    let width = names.map(|name| name.chars().count()).max().unwrap_or(0) + 2;
    let inputs = inputs.iter().map(|(name, paths)| match paths {
        Ok([]) => format!("{name:<width$}not given"),
        Ok(paths) if paths.len() > limit => format!(
            "{name:<width$}{}, and {} more",
            paths[..limit].join(", "),
            paths.len() - limit
        ),
        Ok(paths) => format!("{name:<width$}{}", paths.join(", ")),
        Err(error) => format!("{name:<width$}{error}"),
    });
    section(out, "inputs", inputs.collect(), usize::MAX)?;
    let rules = rules.iter().map(|rule| {
        let states = output::counts(rule.states.iter().map(|(state, count)| (*state, *count)));
        format!(
            "{:<width$}{states:<20}{}",
            rule.name,
            rule.description.as_deref().unwrap_or_default()
        )
        .trim_end()
        .to_owned()
    });
    section(out, "rules", rules.collect(), usize::MAX)
}

fn print_node(out: &mut impl Write, node: &Inspection, limit: usize) -> io::Result<()> {
    let description = node
        .description
        .iter()
        .map(|text| format!(": {text}"))
        .collect::<String>();
    writeln!(out, "{}", Plain(format_args!("{}{description}", node.name)))?;
    let state = match node.waiting_for.as_slice() {
        [] => node.state.map(String::from),
        inputs => Some(output::waiting_for(inputs)),
    };
    let reasons = node.reasons.iter().map(output::explain);
    section(
        out,
        "state",
        state
            .into_iter()
            .chain(node.error.clone())
            .chain(reasons)
            .collect(),
        limit,
    )?;
    section(out, "rule", as_toml(&node.rule), usize::MAX)?;
    section(out, "item", as_toml(&node.fields), usize::MAX)?;
    section(
        out,
        "items",
        node.items
            .iter()
            .map(|(item, state)| format!("{state:<12}{item}"))
            .collect(),
        limit,
    )?;
    section(out, "tools", node.tools.clone(), limit)?;
    if let Some(stamp) = &node.stamp {
        let time = Duration::try_from_secs_f64(stamp["seconds"].as_f64().unwrap_or(0.0))
            .unwrap_or_default();
        let memory = ByteSize(stamp["peak_memory"].as_u64().unwrap_or(0));
        let started = stamp["started"].as_str().unwrap_or_default();
        section(
            out,
            "last run",
            vec![format!(
                "started {started}, took {} and at most {memory}",
                output::duration(time)
            )],
            limit,
        )?;
        section(
            out,
            "inputs",
            [files(&stamp["inputs"]), files(&stamp["reads"])].concat(),
            limit,
        )?;
        section(
            out,
            &format!("outputs in {}", Plain(&node.folder)),
            files(&stamp["outputs"]),
            limit,
        )?;
    }
    match &node.report {
        Some(Value::Object(report)) => section(
            out,
            "report",
            report.iter().flat_map(report_lines).collect(),
            usize::MAX,
        ),
        other => section(
            out,
            "report",
            other.iter().map(Value::to_string).collect(),
            limit,
        ),
    }
}

fn section(out: &mut impl Write, title: &str, lines: Vec<String>, limit: usize) -> io::Result<()> {
    if !lines.is_empty() {
        writeln!(out, "{title}:")?;
    }
    list(out, lines, limit)
}

fn list(out: &mut impl Write, lines: Vec<String>, limit: usize) -> io::Result<()> {
    lines
        .iter()
        .take(limit)
        .try_for_each(|line| writeln!(out, "  {}", Plain(line)))?;
    match lines.len().checked_sub(limit) {
        Some(more @ 1..) => writeln!(out, "  and {more} more (-v lists all)"),
        _ => Ok(()),
    }
}

fn as_toml(table: &Map<String, Value>) -> Vec<String> {
    let entries = table
        .iter()
        .map(|(key, value)| match toml::Value::try_from(value) {
            Ok(value) => format!("{key} = {value}"),
            Err(_) => format!("{key} = {value}"),
        });
    entries
        .flat_map(|entry| entry.lines().map(String::from).collect::<Vec<_>>())
        .collect()
}

fn files(fingerprints: &Value) -> Vec<String> {
    let line = |(path, fingerprint): (&String, &Value)| match fingerprint["size"].as_u64() {
        Some(size) => format!("{path}  ({})", ByteSize(size)),
        None => format!("{path}  (absent)"),
    };
    fingerprints
        .as_object()
        .into_iter()
        .flatten()
        .map(line)
        .collect()
}

/// One line per value, and one per entry of a list of objects.
fn report_lines((key, value): (&String, &Value)) -> Vec<String> {
    fn inline(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, value)| format!("{key}: {}", inline(value)))
                .collect::<Vec<_>>()
                .join(", "),
            other => console::truncate_str(&other.to_string(), 200, " ...").into_owned(),
        }
    }
    match value
        .as_array()
        .filter(|list| list.iter().any(Value::is_object))
    {
        Some(list) => [format!("{key}:")]
            .into_iter()
            .chain(list.iter().map(|entry| format!("  {}", inline(entry))))
            .collect(),
        None => vec![format!("{key}: {}", inline(value))],
    }
}
