//! `mimport init`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use super::Global;
use super::output::{self, Plain};
use crate::engine::{self, Error, Goal, Plan, Project, Setup};
use crate::formats::kinds::Verdict;

const EXAMPLE: &str = r#"
# Any command can be a rule:
#
# [rules.sorted]
# in  = "names.txt"
# out = "names.txt"
# run = "sort -o {out} {in}"
"#;

#[derive(clap::Args)]
pub struct Args {
    /// The files and folders that hold the inputs [default: this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub struct Draft {
    packs: BTreeSet<&'static str>,
    discover: Vec<String>,
    text: String,
    passed_over: Vec<String>,
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let file = global.new_file();
    if file.exists() {
        return Err(Error::config(format!("{} exists already", file.display()))
            .hint("edit it, or delete it first")
            .into());
    }
    let Draft {
        packs, discover, ..
    } = write(&args.paths, false, global)?;
    if global.json {
        output::print_json(&json!({"file": file, "include": packs, "discover": discover}))?;
    }
    Ok(())
}

pub fn write(paths: &[PathBuf], needs_inputs: bool, global: &Global) -> Result<Draft> {
    let (file, (draft, _)) = (global.new_file(), draft(paths, global)?);
    if needs_inputs && draft.packs.is_empty() {
        let message = format!(
            "found nothing to import in {}{}",
            draft.discover.join(", "),
            draft.passed_over.concat()
        );
        return Err(Error::config(message)
            .hint("give OSM maps, GTFS or HRD timetables, GPS probes or OSRM profiles")
            .into());
    }
    let written =
        File::create_new(&file).and_then(|mut file| file.write_all(draft.text.as_bytes()));
    written.with_context(|| format!("cannot write {}", file.display()))?;
    let packs = Vec::from_iter(draft.packs.iter().copied()).join(", ");
    global.inform(format_args!(
        "wrote {}{}{packs}",
        file.display(),
        if packs.is_empty() { "" } else { " with " }
    ));
    Ok(draft)
}

/// The import.toml that suits what is in `paths`, and the project that it describes.
pub fn draft(paths: &[PathBuf], global: &Global) -> Result<(Draft, Project)> {
    let (file, here) = (global.new_file(), [PathBuf::from(".")]);
    let places = if paths.is_empty() { &here } else { paths };
    let blank = Project::from_text(
        &file,
        String::new(),
        Setup {
            overrides: Vec::new(),
            ..global.setup(places)?
        },
    )?;
    let plan = Plan::forecast(&blank, &Goal::default())?;
    let (mut packs, mut passed_over) = (BTreeSet::new(), Vec::new());
    for (path, verdict) in plan.discovered() {
        match verdict {
            Verdict::Is(kind) => packs.extend(engine::packs().find(|pack| *pack == kind.pack())),
            Verdict::PassedOver(why) | Verdict::Damaged(why) if passed_over.len() < 10 => {
                passed_over.push(format!("\n{}", Plain(format_args!("{path}: {why}"))));
            }
            _ => {}
        }
    }
    let is_wanted = !paths.is_empty() || !packs.is_empty();
    let discover = places
        .iter()
        .filter(|_| is_wanted)
        .map(|path| engine::place(blank.root(), path));
    let discover = discover.collect::<engine::Result<Vec<String>>>()?;
    let list = |entries: Vec<String>| toml::Value::from(entries).to_string();
    let text = format!(
        "# `mimport build` builds what is stale, and `mimport plan --explain` says why.\ninclude  = {}\ndiscover = {}\n{EXAMPLE}",
        list(packs.iter().copied().map(String::from).collect()),
        list(
            discover
                .iter()
                .map(|path| engine::as_reference(path))
                .collect()
        ),
    );
    let project = Project::from_text(&file, text.clone(), global.setup(paths)?)?;
    Ok((
        Draft {
            packs,
            discover,
            text,
            passed_over,
        },
        project,
    ))
}
