//! `mimport step`: one built-in step on its own. Builds run steps through this command too.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use serde_json::{Value, json};

use super::help::steps::describe;
use super::{Cli, Global, output};
use crate::engine::Error;
use crate::formats::events::{self, Events};
use crate::formats::request::{Request, UNNAMED_INPUT};
use crate::steps::{self, Step};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// The step; without it, all steps are listed
    #[arg(value_name = "STEP")]
    name: Option<String>,
    /// An input; the name may be left out for the step's first one
    #[arg(long = "in", value_name = "[NAME=]PATH")]
    inputs: Vec<String>,
    /// An option; the value is TOML, or else text
    #[arg(long = "with", value_name = "NAME=VALUE")]
    options: Vec<String>,
    /// The folder to write into
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The cores to use [default: all]
    #[arg(short = 'j', long, default_value_t = 0, hide_default_value = true)]
    threads: usize,
    /// Print help, with the inputs and options of this step or of all
    #[arg(short, long)]
    help: bool,
    /// Read all of the above from a JSON file, as a build does
    #[arg(long, hide = true)]
    request: Option<PathBuf>,
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let Some(name) = &args.name else {
        return if args.help {
            print_help()
        } else {
            list(global)
        };
    };
    let step = steps::ALL.iter().find(|step| step.name == name);
    let unknown = || {
        Error::config(format!("there is no step `{name}`"))
            .suggest(name, steps::ALL.iter().map(|step| step.name))
    };
    let step = step.ok_or_else(unknown)?;
    if args.help {
        return Ok(output::print(|out| write!(out, "{}", describe(step)))?);
    }
    let mut request = match &args.request {
        Some(path) => serde_json::from_slice(&fs::read(path)?)?,
        None => request_from(&args, step)?,
    };
    if let (Some(paths), Some(first)) = (request.inputs.remove(UNNAMED_INPUT), step.inputs.first())
    {
        request.inputs.insert((*first).to_owned(), paths);
    }
    rayon::ThreadPoolBuilder::new()
        .num_threads(request.threads)
        .build_global()?;
    let events = match std::env::var_os(events::VARIABLE) {
        Some(path) => Events::append_to(Path::new(&path))?,
        None => Events::default(),
    };
    (step.run)(&request, &events)
}

fn request_from(args: &Args, step: &Step) -> Result<Request> {
    let dir = args
        .out
        .clone()
        .ok_or_else(|| Error::config("name a folder with --out"))?;
    let mut request = Request {
        dir,
        threads: args.threads,
        ..Request::default()
    };
    for input in &args.inputs {
        let (name, path) = input
            .split_once('=')
            .filter(|(name, _)| step.inputs.contains(name))
            .unwrap_or((step.inputs.first().unwrap_or(&UNNAMED_INPUT), input));
        let paths = request.inputs.entry(name.to_owned()).or_default();
        paths.push(path.into());
    }
    for option in &args.options {
        let Some((name, text)) = option.split_once('=') else {
            bail!(Error::config(format!("write --with {option}=VALUE")));
        };
        let value = match text.parse::<toml::Value>() {
            Ok(toml::Value::Datetime(_)) | Err(_) => Value::from(text),
            Ok(value) => serde_json::to_value(value)?,
        };
        request.options.insert(name.to_owned(), value);
    }
    (step.check)(&request.options).map_err(|cause| {
        Error::config(format!(
            "the step `{}` cannot take these options: {cause}",
            step.name
        ))
    })?;
    fs::create_dir_all(&request.dir)?;
    Ok(request)
}

fn print_help() -> Result<()> {
    let mut cli = Cli::whole();
    cli.find_subcommand_mut("step")
        .map(clap::Command::print_help)
        .transpose()?;
    let mut steps = steps::ALL.iter();
    Ok(output::print(|out| {
        steps.try_for_each(|step| write!(out, "\n{}", describe(step)))
    })?)
}

fn list(global: &Global) -> Result<()> {
    let mut out = std::io::stdout().lock();
    if global.json {
        let steps = steps::ALL.iter().map(|step| {
            json!({"name": step.name, "version": step.version, "about": step.about, "inputs": step.inputs})
        });
        writeln!(out, "{}", json!({"steps": steps.collect::<Vec<_>>()}))?;
    } else {
        for step in steps::ALL {
            writeln!(out, "{:<12}{}", step.name, step.about)?;
        }
    }
    Ok(())
}
