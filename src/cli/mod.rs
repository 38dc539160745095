//! The command line: one file per command.

mod accept;
mod build;
mod clean;
mod display;
mod global;
mod graph;
mod help;
mod init;
mod log;
mod output;
mod plan;
mod publish;
mod query;
mod report;
mod runs;
mod show;
mod step;
mod summary;
mod traffic;
mod usage;
mod watch;

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::global::Global;
use crate::engine;

const FAILURE: u8 = 1;
const MISUSE: u8 = 2;
const INTERRUPTED: u8 = 130;
const EXIT_CODES: [(u8, &str); 4] = [
    (0, "Success"),
    (
        FAILURE,
        "A node failed, or a delivery or a publish was refused",
    ),
    (MISUSE, "Bad usage or configuration"),
    (INTERRUPTED, "Interrupted"),
];

/// A declarative build system for map and timetable data.
///
/// It reads inputs and rules from import.toml, and reruns only what is stale by content. Start
/// with `mimport build --from FOLDER` on a folder of maps and timetables, or with `mimport init`.
#[derive(Parser)]
#[command(name = "mimport", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Everywhere")]
    global: Global,
}

impl Cli {
    /// With the arguments of every command, to look through.
    fn whole() -> clap::Command {
        let mut command = <Self as clap::CommandFactory>::command();
        command.build();
        command
    }
}

// Only the command that is given has its arguments set up. A doc comment on a struct of
// arguments would then replace the command's own.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run what is stale
    Build(build::Args),
    /// Say what a build would do, and change nothing
    Plan(plan::Args),
    /// Delete nodes' stamps and outputs
    Clean(clean::Args),
    /// Stamp existing outputs as current, without running
    Accept(accept::Args),
    /// Write a short import.toml, with the packs that suit the given files
    Init(init::Args),
    /// Show the project, or a node's merged rule, stamp and report
    Show(show::Args),
    /// Print the output of a node's last run
    Log(log::Args),
    /// Print the graph as DOT or Mermaid
    Graph(graph::Args),
    /// Write one HTML page on the graph, the last run, the feeds and the map
    Report(report::Args),
    /// Build whenever an input, the configuration or a delivery changes
    Watch(watch::Args),
    /// List past builds
    Runs(runs::Args),
    /// Switch the published symlink to the built nodes
    Publish(publish::Args),
    /// Switch the published symlink back
    Rollback,
    /// Ask built data a question
    #[command(subcommand)]
    Query(query::Query),
    /// Turn live GPS probes into travel times
    #[command(subcommand)]
    Traffic(traffic::Command),
    /// Run one built-in step on its own, or list them
    Step(step::Args),
    /// Print a script that completes commands, options and node names in a shell
    Completions(help::completions::Args),
    /// Print the man page; read it with `mimport man | man -l -`
    Man,
    /// Print a JSON Schema with which editors complete and check import.toml
    Schema,
    #[command(name = engine::GUARD_COMMAND, hide = true)]
    Guard { scratch: PathBuf },
    #[command(name = engine::JOB_COMMAND, hide = true)]
    Job {
        folder: PathBuf,
        number: u64,
        latency: u64,
    },
}

/// Runs the command that the process was given, and gives the exit code.
pub fn main() -> u8 {
    help::completions::answer_shell();
    let words = traffic::spell_out(std::env::args_os().collect());
    let Cli { global, command } =
        Cli::try_parse_from(&words).unwrap_or_else(|error| usage::with_tip(error, &words).exit());
    run(command, &global).unwrap_or_else(|error| report(&error))
}

fn run(command: Command, global: &Global) -> Result<u8> {
    global.enter_folder()?;
    match command {
        Command::Build(args) => return build::run(args, global),
        Command::Plan(args) => return plan::run(args, global),
        Command::Watch(args) => return watch::run(args, global),
        Command::Runs(args) => runs::run(args, global)?,
        Command::Publish(args) => publish::run(args, global)?,
        Command::Rollback => publish::rollback(global)?,
        Command::Clean(args) => clean::run(args, global)?,
        Command::Accept(args) => accept::run(args, global)?,
        Command::Init(args) => init::run(args, global)?,
        Command::Show(args) => show::run(args, global)?,
        Command::Log(args) => log::run(args, global)?,
        Command::Graph(args) => graph::run(args, global)?,
        Command::Report(args) => report::run(args, global)?,
        Command::Completions(args) => help::completions::run(args)?,
        Command::Man => help::man::run()?,
        Command::Schema => help::schema::run()?,
        Command::Query(query) => query::run(query, global)?,
        Command::Traffic(command) => traffic::run(command, global)?,
        Command::Step(args) => step::run(args, global)?,
        Command::Guard { scratch } => engine::stand_guard(&scratch),
        Command::Job {
            folder,
            number,
            latency,
        } => engine::run_job(&folder, number, latency)?,
    }
    Ok(0)
}

/// Prints an error and gives the exit code.
fn report(error: &anyhow::Error) -> u8 {
    let is_closed_pipe = |cause: &(dyn std::error::Error + 'static)| {
        let kind = cause.downcast_ref::<io::Error>().map(io::Error::kind);
        let kind = kind.or_else(|| cause.downcast_ref::<serde_json::Error>()?.io_error_kind());
        kind == Some(ErrorKind::BrokenPipe)
    };
    // As with `| head`: the reader has all that it wants.
    if error.chain().any(is_closed_pipe) {
        return 0;
    }
    match error
        .chain()
        .next()
        .and_then(|outermost| outermost.downcast_ref::<engine::Error>())
    {
        Some(error) => output::tell(error.render(console::colors_enabled_stderr())),
        None => output::complain(format_args!("{error:#}")),
    }
    exit_code(error)
}

fn exit_code(error: &anyhow::Error) -> u8 {
    if error.downcast_ref().is_some_and(engine::Error::is_config) {
        MISUSE
    } else {
        FAILURE
    }
}
