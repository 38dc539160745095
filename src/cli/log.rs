//! `mimport log`.

use std::fs::{self, File};
use std::io::{self, Write};

use anyhow::Result;
use serde_json::json;

use super::Global;
use super::output::{self, Plain};
use crate::engine::{Goal, Plan};

#[derive(clap::Args)]
pub struct Args {
    /// A node, or a rule for all its items
    #[arg(value_name = "NODE")]
    node: String,
}

pub fn run(Args { node }: Args, global: &Global) -> Result<()> {
    let project = global.project()?;
    let logs = project.logs(&node)?;
    if logs.is_empty() {
        Plan::survey(&project, &Goal::of(vec![node.clone()]))?.check_named()?;
        global.inform(Plain(format_args!(
            "{node} has not run, or printed nothing; `mimport build {node}` runs it if it is stale"
        )));
    }
    if global.json {
        let entries = logs.iter().map(|(name, path)| {
            let text = String::from_utf8_lossy(&fs::read(path)?).into_owned();
            Ok(json!({"name": name, "path": path, "text": text}))
        });
        return Ok(output::print_json(
            &json!({"logs": entries.collect::<io::Result<Vec<_>>>()?}),
        )?);
    }
    Ok(output::print(|out| {
        logs.iter().try_for_each(|(name, path)| {
            if *name != node {
                writeln!(out, "==> {} <==", Plain(name))?;
            }
            io::copy(&mut File::open(path)?, out).map(drop)
        })
    })?)
}
