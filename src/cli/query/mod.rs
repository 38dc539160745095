//! `mimport query`: one file per question.

mod departures;
mod points;
mod route;
mod table;

use anyhow::Result;

use super::Global;

#[derive(clap::Subcommand)]
pub enum Query {
    /// Find the best route between two points, or for each pair in a file
    Route(route::Args),
    /// Give the durations and distances between many points
    Table(table::Args),
    /// List what leaves a stop on one day
    Departures(departures::Args),
}

pub fn run(query: Query, global: &Global) -> Result<()> {
    match query {
        Query::Route(args) => route::run(args, global),
        Query::Table(args) => table::run(args, global),
        Query::Departures(args) => departures::run(args, global),
    }
}
