//! The step `parking`: public car parks, with the walks to the stations near them.

use anyhow::Result;

use super::Definition;
use super::transfers::Options;
use crate::formats::events::Events;
use crate::formats::report;
use crate::formats::request::Request;
use crate::maps::osm::Source;
use crate::maps::parking;
use crate::maps::walking::{WalkingGraph, places};

pub struct Parking;

impl Definition for Parking {
    const NAME: &str = "parking";
    const VERSION: u32 = 2;
    const ABOUT: &str = "List a map's public car parks, with the walks to the stations near them";
    const INPUTS: &[&str] = &["osm", "ppr", "stations"];
    type Options = Options;

    fn run(request: &Request, options: Options, events: &Events) -> Result<()> {
        let reach = options.reach(10.0, events)?;
        let graph = WalkingGraph::open(request.path("ppr")?)?;
        let stations = request.optional_path("stations")?.map(places::read);
        let stations = stations.transpose()?.unwrap_or_default();
        let (source, progress) = (Source::open(request.paths("osm"))?, |it| {
            events.progress(it)
        });
        let report = parking::build(&source, &graph, &stations, &reach, &request.dir, &progress)?;
        report::write(&request.dir, &report)
    }
}
