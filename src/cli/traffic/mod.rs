//! `mimport traffic`: live probes.

mod flags;
mod serve;
mod stream;

use anyhow::Result;

pub use self::flags::ProbeArgs;
pub use self::stream::spell_out;
use super::Global;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Answer Open Traffic Reporter's /report over HTTP
    Serve(serve::Args),
    /// Turn probes from standard input or Kafka into anonymous time tiles
    Stream(Box<stream::Args>),
}

pub fn run(command: Command, global: &Global) -> Result<()> {
    match command {
        Command::Serve(args) => serve::run(args, global),
        Command::Stream(args) => stream::run(*args, global),
    }
}
