//! The command line: one file per command.

mod global;
mod query;
mod step;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use global::Global;

/// A declarative build system for map and timetable data.
#[derive(Parser)]
#[command(name = "mimport", version)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Ask built data a question
    #[command(subcommand)]
    Query(query::Query),
    /// Run one built-in step on its own, or list them
    Step(step::Args),
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let Cli { global, command } = Cli::parse();
    let result = match command {
        Command::Query(query) => query::run(query, &global),
        Command::Step(args) => step::run(args, &global),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
