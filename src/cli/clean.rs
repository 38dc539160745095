//! `mimport clean`.

use std::io::Write;

use anyhow::Result;
use serde_json::json;

use super::output::{self, Plain};
use super::{Global, global};
use crate::engine::{Cleaning, Error, Selection};

#[derive(clap::Args)]
pub struct Args {
    /// Nodes, or rules for all their items
    #[arg(value_name = "NODE")]
    nodes: Vec<String>,
    /// Also all that is made from those nodes
    #[arg(long, requires = "nodes")]
    dependents: bool,
    /// What no rule declares any more
    #[arg(long)]
    orphans: bool,
    /// Every node, except those that go only when named
    #[arg(long)]
    all: bool,
    /// Only list what would be deleted
    #[arg(short = 'n', long)]
    dry_run: bool,
}

pub fn run(
    Args {
        nodes,
        dependents,
        orphans,
        all,
        dry_run,
    }: Args,
    global: &Global,
) -> Result<()> {
    if nodes.is_empty() && !orphans && !all {
        return Err(Error::config("say what to clean")
            .hint("name nodes, or give --orphans or --all")
            .into());
    }
    let project = global.project()?;
    let lock = (!dry_run).then(|| global::lock(&project)).transpose()?;
    let cleaning = Cleaning::choose(
        &project,
        &Selection {
            nodes,
            dependents,
            orphans,
            all,
        },
    )?;
    lock.iter().try_for_each(|lock| cleaning.delete(lock))?;
    let (nodes, spared) = (cleaning.nodes(), cleaning.spared());
    for name in &spared {
        global.inform(Plain(format_args!(
            "kept {name}, which its inputs could not make again; name it to delete it"
        )));
    }
    if global.json {
        return Ok(output::print_json(
            &json!({"deleted": nodes, "kept": spared, "dry_run": dry_run}),
        )?);
    }
    if nodes.is_empty() {
        global.inform("nothing to delete");
    }
    let verb = if dry_run { "would delete" } else { "deleted" };
    Ok(output::print(|out| {
        nodes
            .iter()
            .try_for_each(|name| writeln!(out, "{verb} {}", Plain(name)))
    })?)
}
