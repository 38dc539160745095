//! `mimport query parking`.

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

use super::walk::{self, tenths};
use super::{Global, columns};
use crate::cli::output;
use crate::maps::geo::Point;
use crate::maps::parking::{Lot, Lots};
use crate::maps::routing::Router;
use crate::maps::walking::{WalkFinder, Walker};

/// How far from a street or way the ends of a trip and the lots may be, in metres.
const SNAP_RADIUS: f64 = 1000.0;

#[derive(clap::Args)]
pub struct Args {
    /// Where to look, or with --to where the drive starts
    #[arg(value_name = "LAT,LON", allow_hyphen_values = true)]
    point: Point,
    /// Rank the lots near this destination by the drive to them plus the walk from them
    #[arg(long, value_name = "LAT,LON", allow_hyphen_values = true)]
    to: Option<Point>,
    /// How far a lot may be from the point, or from the destination
    #[arg(long, value_name = "METRES", default_value_t = 2000)]
    radius: u32,
    /// The most lots to list
    #[arg(long, default_value_t = 10)]
    limit: usize,
    /// The walking profile
    #[arg(long, default_value = "default", requires = "to")]
    profile: String,
    /// The street profile to drive by
    #[arg(long, value_name = "PROFILE", default_value = "car", requires = "to")]
    drive: String,
}

/// Seconds.
#[derive(Clone, Copy, Serialize)]
struct Trip {
    duration: f64,
    drive: f64,
    walk: f64,
}

#[derive(Serialize)]
struct Found {
    lat: f64,
    lon: f64,
    /// Metres in a straight line to the point, or to the destination.
    distance: f64,
    #[serde(flatten)]
    trip: Option<Trip>,
    #[serde(flatten)]
    lot: Lot,
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let lots = Lots::open(&global.built_folder("parking", None)?)?;
    let centre = args.to.unwrap_or(args.point);
    let near = lots.near(centre, args.radius.into());
    let ranked = match args.to {
        Some(to) => by_time(&near, to, &args, global)?,
        None => near.iter().map(|&(number, _)| (number, None)).collect(),
    };
    let found = ranked.into_iter().take(args.limit).map(|(number, trip)| {
        let lot = lots.get(number)?;
        Ok(Found {
            lat: lot.point.lat_degrees(),
            lon: lot.point.lon_degrees(),
            distance: tenths(centre.distance(lot.point)),
            trip,
            lot,
        })
    });
    let found: Vec<Found> = found.collect::<Result<_>>()?;
    if found.is_empty() && args.limit > 0 {
        let reachable = if near.is_empty() {
            ""
        } else {
            " that can be reached"
        };
        let radius = args.radius;
        global.inform(format!(
            "there is no public car park{reachable} within {radius} m of {centre}; try --radius"
        ));
    }
    if global.json {
        output::print_json(&found)?;
    } else if !found.is_empty() {
        let header = [
            "Total", "Drive", "Walk", "Distance", "Name", "Type", "Spaces", "Fee", "P+R",
            "Position",
        ];
        let rows: Vec<[String; 10]> = found.iter().map(cells).collect();
        output::print(|out| columns::print(header, &rows, out))?;
    }
    Ok(())
}

fn by_time(
    near: &[(u32, Point)],
    to: Point,
    args: &Args,
    global: &Global,
) -> Result<Vec<(u32, Option<Trip>)>> {
    let router = Router::open(&global.built_folder("contract", Some(&args.drive))?)?;
    let (graph, profile) = &walk::open(&args.profile, global)?;
    let walker = Walker { graph, profile };
    let too_far =
        |point| format!("{point} is over {SNAP_RADIUS} m from any street; write points as LAT,LON");
    let start = router
        .locate(args.point, SNAP_RADIUS)
        .with_context(|| too_far(args.point))?;
    let goal = walker.link(to, SNAP_RADIUS).with_context(|| too_far(to))?;
    let trips = near.par_iter().map_init(
        || (router.searcher(), WalkFinder::new(walker)),
        |(searcher, finder), &(number, at)| {
            let drive = tenths(
                searcher
                    .cost(&start, &router.locate(at, SNAP_RADIUS)?)?
                    .seconds(),
            );
            let walk = tenths(finder.walk(&walker.link(at, SNAP_RADIUS)?, &goal)?.duration);
            let duration = tenths(drive + walk);
            Some((
                number,
                Trip {
                    duration,
                    drive,
                    walk,
                },
            ))
        },
    );
    let mut trips: Vec<(u32, Trip)> = trips.flatten().collect();
    trips.sort_by(|a, b| a.1.duration.total_cmp(&b.1.duration));
    Ok(trips
        .into_iter()
        .map(|(number, trip)| (number, Some(trip)))
        .collect())
}

fn cells(found: &Found) -> [String; 10] {
    let Found { lot, trip, .. } = found;
    let minutes = |part: fn(Trip) -> f64| trip.map(|trip| format!("{:.1} min", part(trip) / 60.0));
    let word = |is_so| String::from(if is_so { "yes" } else { "no" });
    [
        minutes(|trip| trip.duration),
        minutes(|trip| trip.drive),
        minutes(|trip| trip.walk),
        Some(format!("{:.0} m", found.distance)),
        lot.name.clone(),
        lot.kind.clone(),
        lot.capacity.map(|spaces| spaces.to_string()),
        lot.fee.map(word),
        lot.park_ride.then(|| word(true)),
        Some(lot.point.to_string()),
    ]
    .map(Option::unwrap_or_default)
}
