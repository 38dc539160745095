//! stop_times.txt, read on all cores.
//!
//! A trip's rows may be scattered, so nothing can be finished before the last one. Until then each
//! run of a trip's rows is kept as a piece, whose calls and times are shared with equal pieces.
//! Memory therefore grows with trips and patterns, not with rows.

use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable};
use foldhash::{HashMap, HashSet};

use super::problems::*;
use super::repair::{NO_TIME, TripRows};
use super::sheet::{Columns, Layout, Line};
use super::trips::Trips;
use super::{Loader, shapes, values};
use crate::formats::events::Events;
use crate::formats::table::Rows;
use crate::transit::model::lists::{Distinct, Ids, ListsBuf};
use crate::transit::model::{Builder, Call, Stop, Text, Times};
use crate::transit::report::Problems;

pub const STOP_TIMES: Layout<14> = Layout {
    file: "stop_times.txt",
    is_required: true,
    columns: [
        "trip_id",
        "stop_sequence",
        "stop_id",
        "arrival_time",
        "departure_time",
        "stop_headsign",
        "pickup_type",
        "drop_off_type",
        "shape_dist_traveled",
        "timepoint",
        "location_id",
        "location_group_id",
        "start_pickup_drop_off_window",
        "end_pickup_drop_off_window",
    ],
    required_columns: 2,
};

/// Whether a row is one of GTFS-Flex: it has a zone for a stop, or a window for times.
#[inline]
pub fn is_on_demand(cells: &[&str; 14]) -> bool {
    let [_, _, stop, arrival, departure, .., zone, group, start, end] = cells;
    (stop.is_empty() && zone.len() + group.len() > 0)
        || (start.len() + end.len() > 0 && arrival.len() + departure.len() == 0)
}

/// Rows of one trip on consecutive lines.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Piece {
    trip: u32,
    first_line: u32,
    calls: u32,
    /// Its times count from `start`.
    times: u32,
    start: i32,
}

#[derive(Default)]
pub(super) struct StopTimes {
    pieces: ListsBuf<Piece>,
    calls: Distinct<Call>,
    times: Distinct<Times>,
    on_demand_trips: HashSet<u32>,
    /// For trips with frequencies, the lowest `stop_sequence` of a row that was dropped.
    pub first_lost: HashMap<u32, u32>,
    pub served_stations: Vec<u32>,
}

/// What one block of rows holds. Headsigns have numbers of its own.
#[derive(Default)]
struct Parsed {
    rows: u64,
    bytes: usize,
    last_line: u64,
    /// The trip and first line of each piece, and where it begins in `calls` and `times`.
    pieces: Vec<(u32, u32, usize)>,
    calls: Vec<Call>,
    times: Vec<Times>,
    headsigns: Ids,
    on_demand: Vec<(u32, Option<u32>)>,
    lost: Vec<(u32, u32)>,
    served_stations: Vec<u32>,
}

struct Parser<'a> {
    columns: Columns<14>,
    trips: &'a Trips,
    stops: &'a Ids,
    is_platform: &'a [bool],
}

impl Loader<'_> {
    pub(super) fn read_stop_times(&mut self, trips: &Trips, events: &Events) -> Result<StopTimes> {
        let size = self
            .files
            .archive
            .find(STOP_TIMES.file)
            .map_or(0, |it| it.size);
        let is_platform = self
            .feed
            .stops
            .iter()
            .map(|stop| stop.kind == Stop::PLATFORM);
        let is_platform: Vec<bool> = is_platform.collect();
        let (mut all, mut pieces, mut bytes) = (StopTimes::default(), Vec::new(), 0);
        let (problems, counts) = (&mut self.report.problems, &mut self.report.read);
        self.files
            .open(&STOP_TIMES, problems, |table, columns, problems| {
                let has = |names: &[&str]| names.iter().any(|name| table.column(name).is_some());
                let found = table.written_headers().join(", ");
                let [_, _, stop, arrival, departure, .., zone, group, start, _] =
                    STOP_TIMES.columns;
                for names in [[stop, zone, group], [departure, arrival, start]] {
                    let (file, name) = (STOP_TIMES.file, names[0]);
                    ensure!(
                        has(&names),
                        "{file} has no column {name} (found: {found:.300})"
                    );
                }
                let parser = Parser {
                    columns,
                    trips,
                    stops: &self.stops,
                    is_platform: &is_platform,
                };
                let merge = |(parsed, found): (Parsed, Problems)| {
                    problems.merge(found);
                    counts.stop_times += parsed.rows;
                    bytes += parsed.bytes;
                    events.progress(0.9 * bytes as f64 / size as f64);
                    ensure!(
                        parsed.last_line < u32::MAX.into(),
                        "stop_times.txt has over 4 billion lines"
                    );
                    all.merge(parsed, &mut pieces, self.feed);
                    Ok(())
                };
                table.parse_in_parallel(|rows| parser.parse(rows), merge)
            })?;
        let by_trip = pieces.iter().map(|piece| (piece.trip, *piece));
        all.pieces = ListsBuf::grouped(trips.rows.len(), by_trip);
        Ok(all)
    }
}

impl Parser<'_> {
    fn parse(&self, mut rows: Rows) -> (Parsed, Problems) {
        let (mut parsed, mut problems) = (Parsed::default(), Problems::default());
        parsed.bytes = rows.bytes();
        parsed.calls.reserve(parsed.bytes / 32);
        parsed.times.reserve(parsed.bytes / 32);
        let mut last_trip = None;
        while let Some(row) = rows.next_row() {
            parsed.rows += 1;
            let (cells, mut line) = self.columns.read(row, &mut problems);
            let is_same = |trip: &u32| self.trips.ids.view().get(*trip) == cells[0].as_bytes();
            last_trip =
                (last_trip.filter(is_same)).or_else(|| self.trips.find(cells[0], &mut line));
            if let Some(trip) = last_trip {
                self.parse_row(trip, &cells, &mut line, &mut parsed);
            }
        }
        (parsed, problems)
    }

    #[inline(always)]
    fn parse_row(
        &self,
        trip: u32,
        cells: &[&str; 14],
        line: &mut Line,
        parsed: &mut Parsed,
    ) -> Option<()> {
        let [
            id,
            sequence,
            stop_id,
            arrival,
            departure,
            headsign,
            rest @ ..,
        ] = *cells;
        let [pickup, drop_off, distance, timepoint, ..] = rest;
        let (number, stop) = (values::number(sequence), self.stops.find(stop_id));
        let is_lost = number.is_none() || stop.is_none();
        if is_lost && !is_on_demand(cells) && self.trips.frequencies.contains_key(&trip) {
            // A row without a number may have been the first.
            parsed.lost.push((trip, number.unwrap_or(0)));
        }
        let sequence = line.need(number, BAD_NUMBER, sequence)?;
        if is_on_demand(cells) {
            line.report(ON_DEMAND, id);
            parsed.on_demand.push((trip, stop));
            return None;
        }

        let stop = line.need(stop, UNKNOWN_STOP, stop_id)?;
        if !self.is_platform[stop as usize] {
            line.report(STATION_AS_STOP, stop_id);
            parsed.served_stations.push(stop);
        }
        let is_same_piece = parsed.last_line + 1 == line.number
            && parsed.pieces.last().is_some_and(|piece| piece.0 == trip);
        if !is_same_piece {
            (parsed.pieces).push((trip, line.number as u32, parsed.calls.len()));
        }
        parsed.last_line = line.number;
        let (arrival, departure) = (line.time(arrival), line.time(departure));
        parsed.times.push(Times {
            arrival: arrival.or(departure).unwrap_or(NO_TIME),
            departure: departure.or(arrival).unwrap_or(NO_TIME),
        });
        let headsign = match headsign {
            "" => Text::default(),
            _ => Text(parsed.headsigns.number(headsign) + 1),
        };
        parsed.calls.push(Call {
            stop,
            sequence,
            headsign,
            distance: shapes::distance(distance),
            pickup: line.code(pickup, 3).unwrap_or_default(),
            drop_off: line.code(drop_off, 3).unwrap_or_default(),
            is_estimated: (line.code(timepoint, 1) == Some(0)).into(),
        });
        Some(())
    }
}

fn shifted(times: &Times, seconds: i32) -> Times {
    match times.arrival {
        NO_TIME => *times,
        _ => times.plus(seconds),
    }
}

impl StopTimes {
    fn merge(&mut self, mut parsed: Parsed, pieces: &mut Vec<Piece>, feed: &mut Builder) {
        let own = parsed.headsigns.view();
        let mut headsigns = vec![Text::default()];
        headsigns.extend(own.numbers().map(|number| feed.text(own.text(number))));
        for call in parsed.calls.iter_mut().filter(|_| headsigns.len() > 1) {
            call.headsign = headsigns[call.headsign.0 as usize];
        }
        for (index, &(trip, first_line, first)) in parsed.pieces.iter().enumerate() {
            let next = parsed.pieces.get(index + 1);
            let rows = first..next.map_or(parsed.calls.len(), |next| next.2);
            let times = &mut parsed.times[rows.clone()];
            let start = times[0].arrival.max(0);
            times.iter_mut().for_each(|it| *it = shifted(it, -start));
            pieces.push(Piece {
                trip,
                first_line,
                calls: self.calls.number(&parsed.calls[rows]),
                times: self.times.number(times),
                start,
            });
        }
        for (trip, stop) in parsed.on_demand {
            self.on_demand_trips.insert(trip);
            if let Some(stop) = stop {
                feed.stops[stop as usize].is_on_demand = 1;
            }
        }
        for (trip, sequence) in parsed.lost {
            let first = self.first_lost.entry(trip).or_insert(sequence);
            *first = sequence.min(*first);
        }
        parsed.served_stations.sort_unstable();
        parsed.served_stations.dedup();
        self.served_stations.append(&mut parsed.served_stations);
    }

    /// Replaces `rows` by those of a trip, in file order.
    pub fn gather(&self, trip: u32, rows: &mut TripRows) {
        rows.clear();
        for piece in self.pieces.view().get(trip) {
            let times = self.times.view().get(piece.times);
            let calls = self.calls.view().get(piece.calls);
            rows.calls.extend_from_slice(calls);
            (rows.times).extend(times.iter().map(|times| shifted(times, piece.start)));
            (rows.lines).extend(piece.first_line..piece.first_line + calls.len() as u32);
        }
    }

    pub fn is_on_demand(&self, trip: u32) -> bool {
        self.on_demand_trips.contains(&trip)
    }
}
