//! `mimport query`: one file per question.

mod departures;

use anyhow::Result;

use super::Global;

#[derive(clap::Subcommand)]
pub enum Query {
    /// List what leaves a stop on one day
    Departures(departures::Args),
}

pub fn run(query: Query, global: &Global) -> Result<()> {
    match query {
        Query::Departures(args) => departures::run(args, global),
    }
}
