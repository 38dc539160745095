//! Makes the rows of the files that were loaded agree with the model: what it dropped goes, and
//! what it repaired is written as repaired.

use foldhash::{HashMap, HashSet};

use super::Options;
use super::drawn::Drawn;
use super::from_model::{agency_cells, degrees, vouched_days};
use super::header::Header;
use super::output::{Clock, Compact, OrEmpty};
use super::rules::{Draft, IdSets};
use super::schema;
use crate::transit::gtfs::calendar::{self, CALENDAR, DATES, FEED_INFO};
use crate::transit::gtfs::frequencies::{self, FREQUENCIES};
use crate::transit::gtfs::routes::{AGENCIES, ROUTES};
use crate::transit::gtfs::shapes::{self, SHAPES};
use crate::transit::gtfs::sheet::{Layout, Line};
use crate::transit::gtfs::stop_times::{self, STOP_TIMES};
use crate::transit::gtfs::stops::STOPS;
use crate::transit::gtfs::transfers::{self, TRANSFERS};
use crate::transit::gtfs::trips::TRIPS;
use crate::transit::gtfs::values;
use crate::transit::model::lists::Ids;
use crate::transit::model::{Call, Feed, Period, Text, Trip};
use crate::transit::report::Problems;

/// Edits a row, and tells whether it stays.
pub type Fix<'a> = Box<dyn FnMut(&mut Draft) -> bool + 'a>;

const LOADED: [(&str, &[&str]); 11] = [
    (AGENCIES.file, &AGENCIES.columns),
    (STOPS.file, &STOPS.columns),
    (ROUTES.file, &ROUTES.columns),
    (CALENDAR.file, &CALENDAR.columns),
    (DATES.file, &DATES.columns),
    (SHAPES.file, &SHAPES.columns),
    (TRIPS.file, &TRIPS.columns),
    (STOP_TIMES.file, &STOP_TIMES.columns),
    (FREQUENCIES.file, &FREQUENCIES.columns),
    (TRANSFERS.file, &TRANSFERS.columns),
    (FEED_INFO.file, &FEED_INFO.columns),
];

/// The columns that the loader reads, if it reads this file.
pub fn loaded_columns(file: &str) -> Option<&'static [&'static str]> {
    LOADED.iter().find(|it| it.0 == file).map(|it| it.1)
}

/// The model, with its records found by id.
pub struct Timetable<'a> {
    feed: &'a Feed<'a>,
    drawn: &'a Drawn<'a>,
    options: &'a Options,
    routes: Ids,
    services: Ids,
    shapes: Ids,
    trips: Ids,
}

/// A [`Fix`] from a function that gets the loader's cells and where they are.
fn fix<'a, const N: usize>(
    layout: &Layout<N>,
    header: &Header,
    mut fix: impl FnMut([&str; N], [usize; N], &mut Draft, &mut Line) -> Option<()> + 'a,
) -> Fix<'a> {
    let (file, at) = (
        layout.file,
        layout.columns.map(|name| header.position(name)),
    );
    // The feed's report has them already.
    let mut problems = Problems::default();
    Box::new(move |draft| {
        let mut line = Line {
            file,
            number: 0,
            problems: &mut problems,
        };
        fix(
            at.map(|column| draft.original(column)),
            at,
            draft,
            &mut line,
        )
        .is_some()
    })
}

impl<'a> Timetable<'a> {
    pub fn new(feed: &'a Feed<'a>, drawn: &'a Drawn<'a>, options: &'a Options) -> Self {
        let numbered = |texts: &mut dyn Iterator<Item = Text>| {
            let mut ids = Ids::default();
            texts.for_each(|id| _ = ids.insert(feed.text(id)));
            ids
        };
        Self {
            feed,
            drawn,
            options,
            routes: numbered(&mut feed.routes.iter().map(|it| it.id)),
            services: numbered(&mut feed.services.iter().map(|it| it.id)),
            shapes: numbered(&mut feed.shapes.iter().map(|it| it.id)),
            trips: numbered(&mut feed.trips.iter().map(|it| it.id)),
        }
    }

    /// The cells of each agency, in the loader's order.
    pub fn agencies(&self) -> impl Iterator<Item = [&'a str; 4]> {
        let agencies = self.feed.agencies.iter();
        agencies.map(|agency| agency_cells(self.feed, agency, self.options))
    }

    /// The columns that a file must have, even if its source lacks them.
    pub fn added_columns(&self, file: &str) -> &'static [&'static str] {
        match file {
            "agency.txt" if self.agencies().any(|[id, ..]| !id.is_empty()) => &AGENCIES.columns,
            "agency.txt" => &AGENCIES.columns[1..],
            "routes.txt" if self.feed.agencies.len() > 1 => &["agency_id"],
            "stop_times.txt" if self.drawn.is_empty() => &["arrival_time", "departure_time"],
            "stop_times.txt" => &["arrival_time", "departure_time", "shape_dist_traveled"],
            "trips.txt" if !self.drawn.is_empty() => &["shape_id"],
            "shapes.txt" if !self.drawn.is_empty() => &SHAPES.columns,
            _ => &[],
        }
    }

    pub fn fix<'b>(&'b self, file: &str, header: &Header, written: &'b IdSets) -> Fix<'b> {
        let feed = self.feed;
        match file {
            "agency.txt" => fix(&AGENCIES, header, |[id, ..], at, draft, _| {
                let cells = self.agencies().find(|cells| cells[0] == id)?;
                at.into_iter()
                    .zip(cells)
                    .for_each(|(at, cell)| draft.set(at, cell));
                Some(())
            }),
            "stops.txt" => self.fix_stops(header),
            "routes.txt" => fix(&ROUTES, header, |cells, at, draft, line| {
                line.has(&cells[..2]).then_some(())?;
                let route = feed.route(self.routes.find(cells[0])?);
                draft.set(at[1], route.route_type);
                if !cells[2].is_empty() || feed.agencies.len() > 1 {
                    draft.set(at[2], feed.text(feed.agency(route.agency).id));
                }
                Some(())
            }),
            "calendar.txt" => fix(&CALENDAR, header, |cells, at, draft, line| {
                calendar::rule(cells, line)?;
                let period = feed.days(self.services.find(cells[0])?).period;
                draft.set(at[1], Compact(period.first));
                draft.set(at[2], Compact(period.last));
                (!period.is_empty()).then_some(())
            }),
            "calendar_dates.txt" => fix(&DATES, header, |cells, _, _, line| {
                let (day, is_added) = calendar::exception(cells, line)?;
                let days = feed.days(self.services.find(cells[0])?);
                let matters = feed.info.window == Period::ALL || days.period.contains(day);
                (if is_added {
                    days.contains(day)
                } else {
                    matters
                })
                .then_some(())
            }),
            "shapes.txt" => {
                let mut seen = HashSet::default();
                fix(&SHAPES, header, move |cells, _, _, _| {
                    let (shape, (sequence, _)) =
                        (self.shapes.find(cells[0])?, shapes::point(cells)?);
                    (!self.drawn.replaces(shape)).then_some(())?;
                    let has_repeats = feed.shapes.get(shape as usize)?.has_repeats == 1;
                    (!has_repeats || seen.insert((shape, sequence))).then_some(())
                })
            }
            "trips.txt" => fix(
                &TRIPS,
                header,
                |[id, ..], [_, _, _, shape_at, ..], draft, _| {
                    if let Some(shape) = self.drawn.of_trip(self.trips.find(id)?) {
                        draft.set(shape_at, &shape.id);
                    }
                    Some(())
                },
            ),
            "stop_times.txt" => self.fix_stop_times(header),
            "frequencies.txt" => fix(&FREQUENCIES, header, |cells, at, draft, line| {
                self.trips.find(cells[0])?;
                let start = frequencies::frequency(cells, line)?.start;
                // One spelling, so that a repeated start is seen as such.
                draft.set(at[1], Clock(start));
                Some(())
            }),
            "transfers.txt" => fix(&TRANSFERS, header, |cells, _, _, line| {
                transfers::kind(cells, line).map(drop)
            }),
            "feed_info.txt" => fix(&FEED_INFO, header, |_, at, draft, _| {
                let days = at.into_iter().zip(vouched_days(feed.info));
                days.for_each(|(at, day)| draft.set(at, day));
                Some(())
            }),
            "translations.txt" => self.fix_translations(header, written),
            _ => Box::new(|_| true),
        }
    }

    fn fix_stops(&self, header: &Header) -> Fix<'_> {
        fix(&STOPS, header, |cells, at, draft, _| {
            let [id, _, lat, lon, kind, _, zone, ..] = cells;
            let [_, _, lat_at, lon_at, kind_at, parent_at, zone_at, ..] = at;
            let stop = self.feed.stop(self.feed.find_stop(id)?);
            if values::position(lat, lon).is_none() {
                let [lat, lon] = degrees(stop.position);
                draft.set(lat_at, lat);
                draft.set(lon_at, lon);
            }
            if !kind.is_empty() {
                draft.set(kind_at, stop.kind);
            }
            if stop.parent.get().is_none() {
                draft.set(parent_at, "");
            }
            if !zone.is_empty() && zone != self.feed.text(stop.zone) {
                draft.set(zone_at, OrEmpty(values::zone_name(zone)));
            }
            Some(())
        })
    }

    fn fix_stop_times(&self, header: &Header) -> Fix<'_> {
        let feed = self.feed;
        let mut current: Option<(u32, Trip, bool)> = None;
        let mut repeats: HashMap<(u32, u32), usize> = HashMap::default();
        fix(&STOP_TIMES, header, move |cells, at, draft, _| {
            let [
                id,
                sequence,
                stop,
                arrival,
                departure,
                ..,
                timepoint,
                _,
                _,
                _,
                _,
            ] = cells;
            let [
                _,
                sequence_at,
                _,
                arrival_at,
                departure_at,
                ..,
                distance_at,
                timepoint_at,
                _,
                _,
                _,
                _,
            ] = at;
            let is_same = |it: &(u32, Trip, bool)| self.trips.view().get(it.0) == id.as_bytes();
            current = current.filter(is_same).or_else(|| {
                let index = self.trips.find(id)?;
                let trip = feed.trip(index);
                Some((index, trip, has_repeats(feed.calls(&trip))))
            });
            let ((index, trip, has_repeats), sequence) =
                (current.as_ref()?, values::number(sequence)?);
            let drawn = self.drawn.of_trip(*index);
            if drawn.is_some() && !draft.original(distance_at).is_empty() {
                draft.set(distance_at, "");
            }
            if stop_times::is_on_demand(&cells) {
                return Some(());
            }
            (!stop.is_empty()).then_some(())?;
            let calls = feed.calls(trip);
            let mut position = calls.partition_point(|call| call.sequence < sequence);
            if *has_repeats {
                let earlier = repeats.entry((*index, sequence)).or_default();
                position += *earlier;
                *earlier += 1;
                draft.set(sequence_at, position + 1);
            }
            // An on-demand trip has rows outside its timed part.
            let is_timed_part = calls
                .get(position)
                .is_some_and(|it| it.sequence == sequence);
            let Some(times) = feed.times_at(trip, position).filter(|_| is_timed_part) else {
                return Some(());
            };
            if let Some(distance) = drawn.and_then(|it| it.distances.get(position)) {
                draft.set(distance_at, distance);
            }
            let given = [arrival, departure].map(values::time);
            if given == [None, None] {
                if values::number(timepoint) == Some(1) {
                    draft.set(timepoint_at, 0);
                }
            } else if given != [Some(times.arrival), Some(times.departure)] {
                draft.set(arrival_at, Clock(times.arrival));
                draft.set(departure_at, Clock(times.departure));
            }
            Some(())
        })
    }

    fn fix_translations<'b>(&'b self, header: &Header, written: &'b IdSets) -> Fix<'b> {
        let at = ["table_name", "record_id", "record_sub_id"].map(|name| header.position(name));
        Box::new(move |draft| {
            let [table, id, sequence] = at.map(|column| draft.get(column));
            let Some(kind) = schema::translated_id(table).filter(|_| !id.is_empty()) else {
                return true;
            };
            let has_call = |trip: u32| {
                let calls = self.feed.calls(&self.feed.trip(trip));
                let is_it = |call: &Call| Some(call.sequence) == values::number(sequence);
                calls.is_empty() || (calls.iter().any(is_it) && !has_repeats(calls))
            };
            written.get(kind).is_some_and(|ids| ids.find(id).is_some())
                && (table != "stop_times" || self.trips.find(id).is_some_and(has_call))
        })
    }
}

/// Whether a trip's rows need new numbers.
fn has_repeats(calls: &[Call]) -> bool {
    !calls.is_sorted_by(|a, b| a.sequence < b.sequence)
}
