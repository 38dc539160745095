//! The GTFS loader. A bad row is repaired or dropped, and reported; only what would make the whole
//! timetable wrong refuses it.

pub(super) mod calendar;
pub(super) mod frequencies;
mod problems;
mod repair;
pub(super) mod routes;
pub(super) mod shapes;
pub(super) mod sheet;
pub(super) mod stop_times;
pub(super) mod stops;
pub(super) mod transfers;
pub(super) mod trips;
pub(super) mod values;

use anyhow::{Result, ensure};
use encoding_rs::UTF_8;

use super::import::Source;
use super::model::Builder;
use super::model::lists::Ids;
use super::report::{Problems, Report};
use crate::formats::archive::{Archive, Member};
use sheet::Files;

/// The state of one load. Each id's number is its record's index in the model, except for trips,
/// which can still be dropped when their stop times are read.
struct Loader<'a> {
    files: Files<'a>,
    feed: &'a mut Builder,
    report: &'a mut Report,
    agencies: Ids,
    stops: Ids,
    routes: Ids,
    services: Ids,
    shapes: Ids,
}

pub(super) fn load(source: &Source, feed: &mut Builder, report: &mut Report) -> Result<()> {
    let files = Files {
        archive: source.archive,
        encoding: source.options.encoding.unwrap_or(UTF_8),
    };
    let mut loader = Loader {
        files,
        feed,
        report,
        agencies: Ids::default(),
        stops: Ids::default(),
        routes: Ids::default(),
        services: Ids::default(),
        shapes: Ids::default(),
    };
    let mut shape_problems = Problems::default();
    let read_small_tables = || {
        loader.read_agencies(source.options.timezone.as_deref())?;
        loader.read_stops()?;
        loader.mark_grouped_stops();
        loader.read_routes()?;
        loader.read_feed_info()?;
        loader.read_calendars()
    };
    let read_shapes = || shapes::read(files, &mut shape_problems);
    let (calendar_rows, shapes) = rayon::join(read_small_tables, read_shapes);
    let calendar_rows = calendar_rows?;
    loader.add_shapes(shapes?, &mut shape_problems);
    loader.report.problems.merge(shape_problems);

    let mut trips = loader.read_trips()?;
    ensure!(
        calendar_rows > 0 || trips.rows.is_empty(),
        "neither calendar.txt nor calendar_dates.txt has a row"
    );
    loader.read_frequencies(&mut trips)?;
    let stop_times = loader.read_stop_times(&trips, source.events)?;
    let trip_indexes = loader.add_trips(&trips, &stop_times);
    drop(stop_times);
    loader.read_transfers(|id| trip_indexes[trips.ids.find(id)? as usize].get())
}

/// The files that belong to a feed: those at its root, except other data that lies beside it.
pub(super) fn own_files(archive: &Archive) -> impl Iterator<Item = &Member> {
    archive.files().iter().filter(|file| {
        let name = file.name.to_lowercase();
        let is_other = [".zip", ".pbf", ".osm", ".hgt", ".lua", "import.toml"];
        !name.contains('/') && !is_other.iter().any(|ending| name.ends_with(ending))
    })
}
