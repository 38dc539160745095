//! trips.txt, and the joining of trips with their stop times.

use anyhow::Result;
use foldhash::HashMap;

use super::Loader;
use super::problems::*;
use super::repair::TripRows;
use super::sheet::{Layout, Line};
use super::stop_times::{STOP_TIMES, StopTimes};
use crate::transit::model::lists::Ids;
use crate::transit::model::{Frequency, Maybe, Stop, Trip};

pub const TRIPS: Layout<10> = Layout {
    file: "trips.txt",
    is_required: true,
    columns: [
        "trip_id",
        "route_id",
        "service_id",
        "shape_id",
        "trip_headsign",
        "trip_short_name",
        "block_id",
        "direction_id",
        "wheelchair_accessible",
        "bikes_allowed",
    ],
    required_columns: 3,
};

/// The rows of trips.txt, by the number of their id.
#[derive(Default)]
pub struct Trips {
    pub ids: Ids,
    /// Each trip and its line; nothing for one that is dropped.
    pub rows: Vec<Option<(Trip, u32)>>,
    pub frequencies: HashMap<u32, Vec<Frequency>>,
}

impl Trips {
    /// The number of a trip that another table names, unless it is unknown or dropped.
    pub fn find(&self, id: &str, line: &mut Line) -> Option<u32> {
        let trip = line.need(self.ids.find(id), UNKNOWN_TRIP, id)?;
        let is_kept = self.rows[trip as usize].is_some();
        line.need(is_kept.then_some(trip), OF_DROPPED_TRIP, id)
    }
}

impl Loader<'_> {
    pub(super) fn read_trips(&mut self) -> Result<Trips> {
        let mut trips = Trips::default();
        let mut parse = |cells: [&str; 10], line: &mut Line| {
            let [
                id,
                route,
                service,
                shape,
                headsign,
                short_name,
                block,
                codes @ ..,
            ] = cells;
            let [direction, wheelchair, bikes] = codes;
            let route = line.need(self.routes.find(route), UNKNOWN_ROUTE, route)?;
            let service = line.need(self.services.find(service), UNKNOWN_SERVICE, service)?;
            let find_shape = || line.need(self.shapes.find(shape), UNKNOWN_SHAPE, shape);
            Some(Trip {
                shape: (!shape.is_empty()).then(find_shape).flatten().into(),
                id: self.feed.text(id),
                route,
                service,
                headsign: self.feed.text(headsign),
                short_name: self.feed.text(short_name),
                block: self.feed.text(block),
                direction: line.code(direction, 1).map(u32::from).into(),
                wheelchair: line.code(wheelchair, 2).unwrap_or_default().into(),
                bikes: line.code(bikes, 2).unwrap_or_default().into(),
                ..Trip::default()
            })
        };
        let problems = &mut self.report.problems;
        self.report.read.trips = self.files.each_row(&TRIPS, problems, |cells, line| {
            if line.has(&cells[..1])
                && line
                    .need(trips.ids.insert(cells[0]), DUPLICATE, cells[0])
                    .is_some()
            {
                let trip = parse(cells, line);
                trips.rows.push(trip.map(|trip| (trip, line.number as u32)));
            }
            Ok(())
        })?;
        Ok(trips)
    }

    /// Adds the trips that can run to the model, and gives the index that each got.
    pub(super) fn add_trips(&mut self, trips: &Trips, stop_times: &StopTimes) -> Vec<Maybe> {
        let problems = &mut self.report.problems;
        let mut rows = TripRows::default();
        let mut indexes = vec![Maybe::default(); trips.rows.len()];
        for (number, row) in (0..).zip(&trips.rows) {
            let Some((trip, line)) = *row else { continue };
            let id = trips.ids.view().text(number);
            stop_times.gather(number, &mut rows);
            rows.sort(id, problems);
            if stop_times.is_on_demand(number) {
                for call in &rows.calls {
                    self.feed.stops[call.stop as usize].is_on_demand = 1;
                }
                rows.keep_timed_part();
            } else if rows.calls.len() < 2 {
                problems.add(TOO_FEW_STOPS, TRIPS.file, line.into(), id);
                if let Some(line) = rows.lines.first() {
                    problems.add(OF_DROPPED_TRIP, STOP_TIMES.file, (*line).into(), id);
                }
                continue;
            }
            // Frequencies give the times at the first stop. From another, every run would be early.
            let first = rows.calls.first().zip(stop_times.first_lost.get(&number));
            let has_lost_start = first.is_some_and(|(first, lost)| *lost < first.sequence);
            if has_lost_start {
                problems.add(LOST_START, TRIPS.file, line.into(), id);
            }
            if !has_lost_start && rows.repair(id, problems) {
                let frequencies = trips.frequencies.get(&number).map_or(&[][..], |it| it);
                let index = (self.feed).add_trip(trip, &rows.calls, &rows.times, frequencies);
                indexes[number as usize] = Maybe::some(index);
            } else {
                for line in &rows.lines {
                    problems.add(OF_DROPPED_TRIP, STOP_TIMES.file, (*line).into(), id);
                }
            }
        }
        self.turn_served_stations_into_stops(&stop_times.served_stations);
        indexes
    }

    /// That makes the feed valid, unless the station has platforms.
    fn turn_served_stations_into_stops(&mut self, served: &[u32]) {
        let stops = &mut self.feed.stops;
        let mut is_parent = vec![false; stops.len()];
        for parent in stops.iter().filter_map(|stop| stop.parent.get()) {
            is_parent[parent as usize] = true;
        }
        for stop in served.iter().map(|stop| *stop as usize) {
            if !is_parent[stop] && stops[stop].kind != Stop::BOARDING_AREA {
                stops[stop].kind = Stop::PLATFORM;
            }
        }
    }
}
