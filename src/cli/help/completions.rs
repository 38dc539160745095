//! `mimport completions`: a short script that has the shell ask mimport at each Tab, so that the
//! names of nodes complete too.

use std::ffi::OsStr;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory, FromArgMatches};
use clap_complete::env::{CompleteEnv, Shells};
use clap_complete::{ArgValueCompleter, CompletionCandidate};

use crate::cli::{Cli, Global, output};
use crate::steps;

/// Set by the script, to the shell's name.
const VARIABLE: &str = "MIMPORT_COMPLETE";

#[derive(clap::Args)]
pub struct Args {
    /// The shell to print the script for
    #[arg(value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: String,
}

pub fn run(Args { shell }: Args) -> Result<()> {
    let shells = Shells::builtins();
    let shell = shells.completer(&shell).context("unknown shell")?;
    let name = "mimport";
    Ok(output::print(|out| {
        shell.write_registration(VARIABLE, name, name, name, out)
    })?)
}

/// If it is the script that calls, answers it and ends the process.
pub fn answer_shell() {
    CompleteEnv::with_factory(|| with_names(Cli::whole()))
        .var(VARIABLE)
        .complete();
}

fn with_names(command: Command) -> Command {
    let complete = |arg: Arg| match arg
        .get_value_names()
        .and_then(<[_]>::first)
        .map(AsRef::as_ref)
    {
        Some("NODE") => arg.add(ArgValueCompleter::new(|typed: &OsStr| {
            fitting(typed, nodes)
        })),
        Some("STEP") => arg.add(ArgValueCompleter::new(|typed: &OsStr| {
            fitting(typed, step_names)
        })),
        _ => arg,
    };
    command.mut_args(complete).mut_subcommands(with_names)
}

fn fitting(typed: &OsStr, names: fn(&str) -> Result<Vec<String>>) -> Vec<CompletionCandidate> {
    let typed = typed.to_string_lossy();
    let names = names(&typed).unwrap_or_default().into_iter();
    // Some shells insert a name as it is, so none is offered that they would take for code.
    let is_plain = |name: &String| {
        name.chars()
            .all(|c| c.is_alphanumeric() || "/._-+,@%".contains(c))
    };
    names
        .filter(|name| name.starts_with(&*typed) && is_plain(name))
        .map(CompletionCandidate::new)
        .collect()
}

fn step_names(_: &str) -> Result<Vec<String>> {
    Ok(steps::ALL.iter().map(|step| step.name.to_owned()).collect())
}

/// The rules, or after a slash that rule's nodes.
fn nodes(typed: &str) -> Result<Vec<String>> {
    let words = std::env::args_os().skip_while(|word| word != "--").skip(1);
    let matches = Cli::command()
        .ignore_errors(true)
        .try_get_matches_from(words)?;
    let global = Global::from_arg_matches(&matches)?;
    global.enter_folder()?;
    let project = global.project()?;
    Ok(match typed.split_once('/') {
        Some((rule, _)) => project.node_names(rule)?,
        None => project.rule_names(),
    })
}
