//! `mimport accept`.

use std::io::Write;

use anyhow::Result;
use serde_json::json;

use super::output::{self, Plain};
use super::{Global, global};
use crate::engine;

#[derive(clap::Args)]
pub struct Args {
    /// Nodes, or rules for all their items
    #[arg(value_name = "NODE", required = true)]
    nodes: Vec<String>,
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let project = global.project()?;
    let accepted = engine::accept(&global::lock(&project)?, &args.nodes)?;
    if global.json {
        return Ok(output::print_json(&json!({"accepted": accepted}))?);
    }
    Ok(output::print(|out| {
        accepted
            .iter()
            .try_for_each(|name| writeln!(out, "accepted {}", Plain(name)))
    })?)
}
