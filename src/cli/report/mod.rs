//! `mimport report`.

mod exhibits;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::Global;
use super::output::{self, Plain};
use crate::engine::{Goal, Plan};
use crate::ops::report::Report;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the page; - is standard output [default: report.html in the output folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let project = global.project()?;
    let plan = Plan::survey(&project, &Goal::of(project.rule_names()))?;
    let mut report = Report::new(&project, &plan);
    (report.feeds, report.layers) = (exhibits::feeds(&plan), exhibits::layers(&plan));
    let path = match args.output {
        None if global.json => return Ok(output::print_json(&report)?),
        None => project.output_folder().join("report.html"),
        Some(path) => path,
    };
    if ["-", "/dev/stdout"]
        .iter()
        .any(|it| path.as_os_str() == *it)
    {
        let page = report.html()?;
        return Ok(output::print(|out| out.write_all(page.as_bytes()))?);
    }
    report.write(&path)?;
    Ok(match global.json {
        true => output::print_json(&json!({"page": path.to_string_lossy()})),
        false => output::print(|out| writeln!(out, "{}", Plain(path.display()))),
    }?)
}
