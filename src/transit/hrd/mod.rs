//! The loader of HAFAS raw data (HRD). A bad line or trip is dropped and reported; only what would
//! make the whole timetable wrong refuses it.
//!
//! The master files are read first. Then each trip of FPLAN is parsed (`journey`), split wherever
//! its days differ in stops, tracks or times (`legs`, `times`), and added to the model (`trips`).

mod calendar;
mod categories;
mod clock;
mod day_set;
mod files;
mod journey;
mod legs;
mod line;
mod links;
mod offsets;
mod problems;
mod routes;
mod stops;
mod times;
mod tracks;
mod transfers;
mod trips;
mod version;
mod zones;

use anyhow::Result;

use super::import::Source;
use super::model::Builder;
use super::report::{Problems, Report};
use calendar::Calendar;
use files::Files;
use links::Links;
use routes::Routes;
use stops::Stops;
use tracks::Tracks;
pub use version::Version;
use zones::Zones;

/// The master data that trips refer to.
struct Master<'a> {
    version: &'static Version,
    calendar: &'a Calendar,
    stops: &'a Stops,
    zones: &'a Zones,
    tracks: Tracks<'a>,
    links: Links<'a>,
}

pub(super) fn load(source: &Source, feed: &mut Builder, report: &mut Report) -> Result<()> {
    let (files, options) = (Files::open(source.archive, source.options)?, source.options);
    report.version = Some(files.version.name);
    let mut found = Problems::default();
    let (calendar, stops) = rayon::join(
        || Calendar::read(files, &mut found),
        || Stops::read(files, feed, report),
    );
    let (calendar, stops) = (&calendar?, &stops?);
    report.problems.merge(found);
    feed.info.stated = calendar.period;
    let (default_zone, problems) = (options.timezone.as_deref(), &mut report.problems);
    let zones = &Zones::read(files, calendar, stops, default_zone, feed, problems)?;
    let mut routes = Routes::read(files, options, zones.agency_zone, problems)?;
    transfers::read(files, stops, feed, problems)?;
    let master = Master {
        version: files.version,
        calendar,
        stops,
        zones,
        tracks: Tracks::read(files, calendar, stops, feed, problems)?,
        links: Links::read(files, calendar, stops, problems)?,
    };
    trips::read(files, &master, &mut routes, feed, report, source.events)?;
    routes.finish(feed);
    report.read.routes = feed.routes.len() as u64;
    Ok(())
}
