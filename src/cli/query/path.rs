//! `mimport query path`: the course of one trip, as GeoJSON.

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::{Global, points};
use crate::engine::Error;
use crate::transit::model::{Feed, Mode, Trip};
use crate::transit::path::Paths;
use crate::transit::schedule::{SCHEDULE_FILE, Schedule};

#[derive(clap::Args)]
pub struct Args {
    /// `feed:id`, or an id that only one feed has
    #[arg(allow_negative_numbers = true)]
    trip: String,
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let schedule = Schedule::open(&global.built_folder("schedule", None)?.join(SCHEDULE_FILE))?;
    let paths = Paths::open(&global.built_folder("path", None)?)?;
    let (feed, trip) = find_trip(&schedule, args.trip.trim())?;
    let (id, calls) = (feed.full_id(trip.id), feed.calls(&trip));
    if calls.len() < 2 {
        bail!("the trip {id} has no fixed stops, and so no course");
    }
    let course = paths.find(&feed, &trip).with_context(|| {
        format!("the trip {id} has no course: none of its stops has a position, or `path` is stale")
    })?;
    let shape = paths.shape(course);
    let metres = |centimetres: u64| centimetres as f64 / 100.0;
    let gaps = paths.hops(course).iter().map(|hop| hop.gap());
    let stops = (calls.iter().zip(&shape.stops)).zip([None].into_iter().chain(gaps));
    let stops = stops.map(|((call, &index), gap)| {
        let stop = feed.stop(call.stop);
        json!({
            "stop": feed.full_id(stop.id),
            "name": feed.text(stop.name),
            "index": index,
            "distance": metres(shape.points[index].1),
            "straight": gap,
        })
    });
    let properties = json!({
        "trip": id,
        "route": feed.route_name(trip.route),
        "mode": Mode::of(feed.route(trip.route).route_type).map(Mode::name),
        "distance": shape.stop_distances().last().map(metres),
        "stops": stops.collect::<Vec<_>>(),
    });
    let line: Vec<_> = shape.points.iter().map(|&(point, _)| point).collect();
    points::print(&points::feature(&line, properties))
}

fn find_trip<'a>(schedule: &'a Schedule, text: &str) -> Result<(Feed<'a>, Trip)> {
    let mut found = Vec::new();
    for feed in schedule.feeds() {
        let feed = feed?;
        let find = |id: &str| feed.trips.iter().find(|trip| feed.text(trip.id) == id);
        let own_id = text.strip_prefix(feed.name());
        if let Some(trip) = own_id.and_then(|id| find(id.strip_prefix(':')?)) {
            return Ok((feed, *trip));
        }
        found.extend(find(text).map(|trip| (feed, *trip)));
    }
    match found[..] {
        [] => Err(Error::config(format!("no trip has the id {text:?}"))
            .hint("`mimport query departures STOP` lists trips")
            .into()),
        [only] => Ok(only),
        _ => {
            let ids = found
                .iter()
                .take(5)
                .map(|(feed, trip)| feed.full_id(trip.id));
            let (count, ids) = (found.len(), ids.collect::<Vec<_>>().join(", "));
            Err(Error::config(format!(
                "{count} feeds have a trip {text:?}; name one: {ids}"
            ))
            .into())
        }
    }
}
