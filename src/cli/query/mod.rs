//! `mimport query`: one file per question.

mod columns;
mod departures;
mod matching;
mod parking;
mod path;
mod points;
mod route;
mod table;
mod walk;

use anyhow::Result;

use super::Global;

#[derive(clap::Subcommand)]
pub enum Query {
    /// Find the best route between two points, or for each pair in a file
    Route(route::Args),
    /// Give the durations and distances between many points
    Table(table::Args),
    /// Find the best walk between two points, or for each pair in a file
    Walk(walk::Args),
    /// List the car parks near a point, or the best ones for a trip
    Parking(parking::Args),
    /// List what leaves a stop on one day
    Departures(departures::Args),
    /// Print the course of a trip as GeoJSON
    Path(path::Args),
    /// Match GPS probes to the streets, and print the routes as GeoJSON
    Match(matching::Args),
}

pub fn run(query: Query, global: &Global) -> Result<()> {
    match query {
        Query::Route(args) => route::run(args, global),
        Query::Table(args) => table::run(args, global),
        Query::Walk(args) => walk::run(args, global),
        Query::Parking(args) => parking::run(args, global),
        Query::Departures(args) => departures::run(args, global),
        Query::Path(args) => path::run(args, global),
        Query::Match(args) => matching::run(args, global),
    }
}
