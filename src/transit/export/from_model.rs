//! GTFS from the model alone, which converts any timetable that can be loaded.

use anyhow::Result;

use super::Options;
use super::drawn::Drawn;
use super::output::{Clock, Compact, OrEmpty, Output, TableWriter};
use super::walks::Walks;
use crate::transit::gtfs::calendar::{CALENDAR, DATES};
use crate::transit::gtfs::frequencies::FREQUENCIES;
use crate::transit::gtfs::routes::{AGENCIES, ROUTES};
use crate::transit::gtfs::shapes::SHAPES;
use crate::transit::gtfs::sheet::Layout;
use crate::transit::gtfs::stop_times::STOP_TIMES;
use crate::transit::gtfs::stops::STOPS;
use crate::transit::gtfs::transfers::TRANSFERS;
use crate::transit::gtfs::trips::TRIPS;
use crate::transit::model::*;

/// More than a row of stop times or shape points takes.
pub const ROW_BYTES: u64 = 120;

/// Cells are in the order of the loader's layouts.
struct Writer<'a> {
    feed: &'a Feed<'a>,
    drawn: &'a Drawn<'a>,
    output: &'a Output,
}

pub fn write(
    feed: &Feed,
    drawn: &Drawn,
    walks: &Walks,
    options: &Options,
    output: &Output,
) -> Result<()> {
    let writer = Writer {
        feed,
        drawn,
        output,
    };
    writer.agencies(options)?;
    writer.stops()?;
    writer.routes()?;
    writer.calendars()?;
    writer.trips()?;
    writer.stop_times()?;
    writer.frequencies()?;
    writer.transfers(walks)?;
    writer.shapes()?;
    writer.feed_info(options)
}

/// Latitude and longitude.
pub fn degrees(position: Position) -> [OrEmpty<f64>; 2] {
    let (lat, lon) = position.degrees().unzip();
    [OrEmpty(lat), OrEmpty(lon)]
}

/// The cells of [`AGENCIES`].
pub fn agency_cells<'a>(feed: &Feed<'a>, agency: &Agency, options: &'a Options) -> [&'a str; 4] {
    let url = Some(feed.text(agency.url)).filter(|url| !url.is_empty());
    let name = feed.first_text([agency.name, agency.id, feed.info.name]);
    let (id, zone) = (feed.text(agency.id), feed.text(agency.zone));
    [id, name, url.unwrap_or(&options.agency_url), zone]
}

/// The id of what an optional index names.
fn id_of<'a, T>(feed: &Feed<'a>, records: &[T], index: Maybe, id: fn(&T) -> Text) -> &'a str {
    let record = index.get().and_then(|index| records.get(index as usize));
    feed.text(record.map(id).unwrap_or_default())
}

impl Writer<'_> {
    fn table<const N: usize>(&self, layout: &Layout<N>) -> Result<TableWriter<'_>> {
        self.output.table(layout.file, 0, &layout.columns)
    }

    fn agencies(&self, options: &Options) -> Result<()> {
        let (feed, mut table) = (self.feed, self.table(&AGENCIES)?);
        for agency in feed.agencies {
            table.texts(agency_cells(feed, agency, options).into_iter())?;
        }
        Ok(())
    }

    fn stops(&self) -> Result<()> {
        let (feed, mut table) = (self.feed, self.table(&STOPS)?);
        for stop in feed.stops {
            let [lat, lon] = degrees(stop.position);
            table.values(&[
                &feed.text(stop.id),
                &feed.first_text([stop.name, stop.id]),
                &lat,
                &lon,
                &stop.kind,
                &id_of(feed, feed.stops, stop.parent, |it| it.id),
                &feed.text(stop.zone),
                &feed.text(stop.platform),
                &stop.wheelchair,
            ])?;
        }
        Ok(())
    }

    fn routes(&self) -> Result<()> {
        let (feed, mut table) = (self.feed, self.table(&ROUTES)?);
        for route in feed.routes {
            table.values(&[
                &feed.text(route.id),
                &route.route_type,
                &feed.text(feed.agency(route.agency).id),
                &feed.text(route.short_name),
                &feed.text(route.long_name),
                &feed.text(route.color),
                &feed.text(route.text_color),
            ])?;
        }
        Ok(())
    }

    fn calendars(&self) -> Result<()> {
        let (feed, mut table) = (self.feed, self.table(&CALENDAR)?);
        let services = || {
            (0..)
                .zip(feed.services)
                .map(|(at, it)| (feed.text(it.id), feed.days(at)))
        };
        for (id, days) in services() {
            // A service without any day still needs a row, or its trips would refer to nothing.
            let (Period { first, last }, weekdays) = match days.period.is_empty() {
                true if !days.exceptions.is_empty() => continue,
                true => (Period::new(Day(0), Day(0)), 0),
                false => (days.period, days.weekdays),
            };
            let dates = [first, last].map(|day| Compact(day).to_string());
            let flags = (0..7).map(|day| ["0", "1"][usize::from(weekdays >> day & 1)]);
            table.texts([id, &dates[0], &dates[1]].into_iter().chain(flags))?;
        }
        drop(table);
        let mut table = self.table(&DATES)?;
        for (id, days) in services() {
            for day in days.exceptions {
                let kind = if days.rule_contains(*day) { 2 } else { 1 };
                table.values(&[&id, &Compact(*day), &kind])?;
            }
        }
        Ok(())
    }

    fn trips(&self) -> Result<()> {
        let (feed, mut table) = (self.feed, self.table(&TRIPS)?);
        for (index, trip) in (0..)
            .zip(feed.trips)
            .filter(|(_, it)| !feed.calls(it).is_empty())
        {
            let own_shape = id_of(feed, feed.shapes, trip.shape, |it| it.id);
            table.values(&[
                &feed.text(trip.id),
                &feed.text(feed.route(trip.route).id),
                &id_of(feed, feed.services, Maybe::some(trip.service), |it| it.id),
                &self.drawn.of_trip(index).map_or(own_shape, |it| &it.id),
                &feed.text(trip.headsign),
                &feed.text(trip.short_name),
                &feed.text(trip.block),
                &OrEmpty(trip.direction.get()),
                &trip.wheelchair,
                &trip.bikes,
            ])?;
        }
        Ok(())
    }

    fn stop_times(&self) -> Result<()> {
        let feed = self.feed;
        let rows: usize = feed.trips.iter().map(|trip| feed.calls(trip).len()).sum();
        let (size, columns) = (rows as u64 * ROW_BYTES, &STOP_TIMES.columns[..10]);
        let mut table = self.output.table(STOP_TIMES.file, size, columns)?;
        for (index, trip) in (0..).zip(feed.trips) {
            let (id, calls) = (feed.text(trip.id), feed.calls(trip));
            let mut drawn = self
                .drawn
                .of_trip(index)
                .into_iter()
                .flat_map(|it| &it.distances);
            let is_numbered = calls.is_sorted_by(|a, b| a.sequence < b.sequence);
            for (position, (call, times)) in (1..).zip(calls.iter().zip(feed.times(trip))) {
                let own_distance = OrEmpty(call.distance.get());
                table.values(&[
                    &id,
                    if is_numbered {
                        &call.sequence
                    } else {
                        &position
                    },
                    &feed.text(feed.stop(call.stop).id),
                    &Clock(times.arrival),
                    &Clock(times.departure),
                    &feed.text(call.headsign),
                    &call.pickup,
                    &call.drop_off,
                    match drawn.next() {
                        Some(distance) => distance,
                        None => &own_distance,
                    },
                    &u8::from(call.is_estimated == 0),
                ])?;
            }
        }
        Ok(())
    }

    fn frequencies(&self) -> Result<()> {
        let feed = self.feed;
        if feed.trips.iter().all(|it| feed.frequencies(it).is_empty()) {
            return Ok(());
        }
        let mut table = self.table(&FREQUENCIES)?;
        for trip in feed.trips {
            for it in feed.frequencies(trip) {
                let (id, start, end) = (feed.text(trip.id), Clock(it.start), Clock(it.end));
                table.values(&[&id, &start, &end, &it.headway, &it.is_exact])?;
            }
        }
        Ok(())
    }

    fn transfers(&self, walks: &Walks) -> Result<()> {
        if self.feed.transfers.is_empty() {
            return walks.write_table(self.output);
        }
        let (feed, mut table) = (self.feed, self.table(&TRANSFERS)?);
        for transfer in feed.transfers {
            let [from, to] = [transfer.from, transfer.to].map(|end| {
                [
                    id_of(feed, feed.stops, end.stop, |it| it.id),
                    id_of(feed, feed.routes, end.route, |it| it.id),
                    id_of(feed, feed.trips, end.trip, |it| it.id),
                ]
            });
            let (kind, seconds) = (transfer.kind, OrEmpty(transfer.seconds.get()));
            table.values(&[
                &from[0], &to[0], &from[1], &to[1], &from[2], &to[2], &kind, &seconds,
            ])?;
        }
        walks.write_rows(|[from, to, kind, seconds]| {
            table.texts([from, to, "", "", "", "", kind, seconds].into_iter())
        })
    }

    fn shapes(&self) -> Result<()> {
        let feed = self.feed;
        let shapes = || {
            (0..)
                .zip(feed.shapes)
                .filter(|(at, _)| !self.drawn.replaces(*at))
                .map(|(at, it)| (it.id, feed.shape_points.get(at)))
        };
        let rows: usize = shapes().map(|(_, points)| points.len()).sum();
        if rows == 0 {
            return self.drawn.write_table(self.output);
        }
        let size = rows as u64 * ROW_BYTES + self.drawn.added_bytes(SHAPES.file);
        let mut table = self.output.table(SHAPES.file, size, &SHAPES.columns)?;
        for (id, points) in shapes() {
            for (sequence, point) in (1u32..).zip(points) {
                let ([lat, lon], distance) =
                    (degrees(point.position), OrEmpty(point.distance.get()));
                table.values(&[&feed.text(id), &lat, &lon, &sequence, &distance])?;
            }
        }
        self.drawn
            .write_rows(|cells| table.texts(cells.iter().copied()))
    }

    fn feed_info(&self, options: &Options) -> Result<()> {
        let columns = [
            "feed_publisher_name",
            "feed_publisher_url",
            "feed_lang",
            "feed_start_date",
            "feed_end_date",
        ];
        let [first, last] = vouched_days(self.feed.info);
        let mut table = self.output.table("feed_info.txt", 0, &columns)?;
        // The language is undetermined.
        table.values(&[
            &self.feed.name(),
            &options.agency_url,
            &"und",
            &first,
            &last,
        ])
    }
}

/// `feed_start_date` and `feed_end_date`: what the publisher vouches for, inside the window.
pub fn vouched_days(info: &Info) -> [OrEmpty<Compact>; 2] {
    // Without dates, the export would vouch for days that its publisher does not.
    let period = Some(info.stated.overlap(info.window)).filter(|both| !both.is_empty());
    let period = period.unwrap_or(info.stated);
    let is_given = |day: &Day| ![Period::ALL.first, Period::ALL.last].contains(day);
    [period.first, period.last].map(|day| OrEmpty(Some(day).filter(is_given).map(Compact)))
}
