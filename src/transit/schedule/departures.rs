//! The departures from a stop on one day.

use std::collections::hash_map::Entry;
use std::ops::Range;

use anyhow::{Context, Result};
use foldhash::HashMap;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Serialize, Serializer};

use super::Schedule;
use crate::transit::model::*;

/// A vehicle leaving a stop.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Departure<'a> {
    /// In the time zone of the stop.
    #[serde(serialize_with = "rfc_3339")]
    pub time: ZonedDateTime,
    /// `feed:id`.
    pub trip: String,
    /// The route's short name, or else its long one.
    pub route: &'a str,
    /// That of this call, or else of the trip, or else the name of its last stop.
    pub headsign: &'a str,
    /// `feed:id` of the route and of the stop.
    pub route_id: String,
    pub stop: String,
    pub platform: &'a str,
}

fn rfc_3339<S: Serializer>(time: &ZonedDateTime, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&time.timestamp().display_with_offset(time.offset()))
}

impl Schedule {
    /// The departures on a calendar day of the stop's own clocks, in order of time. `stop` is what
    /// [`Self::find_stops`] takes, and a station includes its platforms. A trip's last call and
    /// calls without boarding are no departures.
    pub fn departures(&self, stop: &str, date: Date) -> Result<Vec<Departure<'_>>> {
        let mut stops = self.find_stops(stop)?;
        for (feed, stop) in stops.clone() {
            let children = self.feed(feed)?.children.get(stop);
            stops.extend(children.iter().map(|child| (feed, *child)));
        }
        stops.sort_unstable();
        stops.dedup();
        let mut departures = Vec::new();
        for stops in stops.chunk_by(|a, b| a.0 == b.0) {
            let feed = self.feed(stops[0].0)?;
            let stops: Vec<u32> = stops.iter().map(|(_, stop)| *stop).collect();
            departures.append(&mut feed.departures(&stops, date)?);
        }
        departures.sort_by(Departure::order);
        Ok(departures)
    }
}

impl Departure<'_> {
    fn order(&self, other: &Self) -> std::cmp::Ordering {
        (&self.time, &self.trip, &self.stop).cmp(&(&other.time, &other.trip, &other.stop))
    }
}

impl<'a> Feed<'a> {
    /// Like [`Schedule::departures`], for exactly these stops.
    pub fn departures(&self, stops: &[u32], date: Date) -> Result<Vec<Departure<'a>>> {
        let mut search = Search {
            feed: self,
            day: date.into(),
            clocks: HashMap::default(),
        };
        let mut found = Vec::new();
        // Before the window, only the trips that reach into it are left.
        if self.info.window.contains(search.day) {
            for visit in stops.iter().flat_map(|stop| self.visits_of_stop.get(*stop)) {
                search.add_visit(*visit, &mut found)?;
            }
        }
        found.sort_by(Departure::order);
        Ok(found)
    }
}

struct Search<'a, 'b> {
    feed: &'b Feed<'a>,
    day: Day,
    clocks: HashMap<(Text, Text), Clocks>,
}

impl<'a> Search<'a, '_> {
    fn add_visit(&mut self, visit: Visit, found: &mut Vec<Departure<'a>>) -> Result<()> {
        let (feed, asked, position) = (self.feed, self.day, visit.call as usize);
        let Some([call, .., last]) = feed.patterns.get(visit.pattern).get(position..) else {
            return Ok(());
        };
        if call.pickup == Call::FORBIDDEN {
            return Ok(());
        }
        let stop = feed.stop(call.stop);
        for trip in feed.trips_of_pattern.get(visit.pattern) {
            let trip = feed.trip(*trip);
            let Some(times) = feed.timing(&trip).get(position) else {
                continue;
            };
            let (days, route) = (feed.days(trip.service), feed.route(trip.route));
            let clocks = self.clocks(route.agency, &stop)?;
            for start in feed.starts(&trip) {
                let seconds = start.saturating_add(times.departure);
                // Zones differ by up to 26 hours, and the origin moves when the clocks change.
                let usual = asked.plus(-(seconds / SECONDS_PER_DAY));
                for day in (-2..=2).map(|shift| usual.plus(shift)) {
                    if days.contains(day)
                        && let Some(time) = clocks.on_the_day(day, seconds)
                    {
                        let terminus = feed.stop(last.stop).name;
                        found.push(Departure {
                            time,
                            trip: feed.full_id(trip.id),
                            route: feed.route_name(trip.route),
                            headsign: feed.first_text([call.headsign, trip.headsign, terminus]),
                            route_id: feed.full_id(route.id),
                            stop: feed.full_id(stop.id),
                            platform: feed.text(stop.platform),
                        });
                    }
                }
            }
        }
        Ok(())
    }

    /// The clocks of an agency's trips at a stop.
    fn clocks(&mut self, agency: u32, stop: &Stop) -> Result<&mut Clocks> {
        let agency_zone = self.feed.agency(agency).zone;
        Ok(match self.clocks.entry((agency_zone, stop.zone)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let zone =
                    |name| time_zone(name).with_context(|| format!("unknown time zone {name:?}"));
                let shown = zone(self.feed.first_text([stop.zone, agency_zone]))?;
                let midnight = |day: Day| shown.to_timestamp(day.date().into());
                let midnight = |day| midnight(day).map_or(i64::MAX, Timestamp::as_second);
                new.insert(Clocks {
                    agency: zone(self.feed.text(agency_zone))?,
                    day: midnight(self.day)..midnight(self.day.plus(1)),
                    shown,
                    origins: HashMap::default(),
                })
            }
        })
    }
}

struct Clocks {
    agency: TimeZone,
    shown: TimeZone,
    /// The day that was asked for, in Unix time.
    day: Range<i64>,
    origins: HashMap<Day, Option<i64>>,
}

impl Clocks {
    /// The time that is `seconds` into a service day, if that is on the day asked for.
    fn on_the_day(&mut self, service_day: Day, seconds: i32) -> Option<ZonedDateTime> {
        let origin = self.origins.entry(service_day);
        let origin = (*origin.or_insert_with(|| service_day.origin(&self.agency)))?;
        let instant = Some(origin + i64::from(seconds)).filter(|it| self.day.contains(it))?;
        let instant = Timestamp::from_second(instant).ok()?;
        Some(instant.to_zoned_datetime(self.shown.clone()))
    }
}
