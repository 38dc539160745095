//! Cuts a timetable down to the days, area, agencies and route types that were asked for.

use anyhow::{Result, bail};
use foldhash::HashSet;
use jiff::tz::TimeZone;

use super::Options;
use super::model::*;

/// What stays of a timetable, by index.
struct Selection {
    trips: Vec<bool>,
    stops: Vec<bool>,
    /// The days of each service that stay, which may reach past the window.
    services: Vec<Option<Period>>,
}

/// The filtered timetable, or nothing if no filter is set. Trips are kept whole.
pub fn apply(feed: &Feed, options: &Options) -> Result<Option<Builder>> {
    let cuts_network =
        options.area.is_some() || !options.agencies.is_empty() || !options.route_types.is_empty();
    if !cuts_network && feed.info.window == Period::ALL {
        return Ok(None);
    }
    let mut trips = wanted_trips(feed, options)?;
    // Stops do not depend on the window, so that moving it leaves footpaths and parking fresh.
    let stops = match cuts_network {
        true => served_stops(feed, &trips, options.area.is_none()),
        false => vec![true; feed.stops.len()],
    };
    let services = keep_window(feed, &mut trips);
    let selection = Selection {
        trips,
        stops,
        services,
    };
    Ok(Some(copy(feed, &selection)))
}

fn wanted_trips(feed: &Feed, options: &Options) -> Result<Vec<bool>> {
    let agencies = wanted_agencies(feed, &options.agencies)?;
    let wants_route = |route: &Route| {
        let mode = Mode::of(route.route_type).unwrap_or(Mode::Other);
        let is_named = |wanted: &u32| [route.route_type, mode as u32].contains(wanted);
        agencies[route.agency as usize]
            && (options.route_types.is_empty() || options.route_types.iter().any(is_named))
    };
    let routes: Vec<bool> = feed.routes.iter().map(wants_route).collect();
    let positions = feed.stops.iter().map(|stop| stop.position);
    let inside = options.area.as_ref().map(|area| area.test(positions));
    let inside = inside.transpose()?;
    let wants_trip = |trip: &Trip| {
        let mut stops = feed.calls(trip).iter().map(|call| call.stop as usize);
        let calls_inside = |inside: &Vec<bool>| stops.any(|stop| inside[stop]);
        routes[trip.route as usize] && inside.as_ref().is_none_or(calls_inside)
    };
    Ok(feed.trips.iter().map(wants_trip).collect())
}

fn wanted_agencies(feed: &Feed, names: &[String]) -> Result<Vec<bool>> {
    let mut wanted = vec![names.is_empty(); feed.agencies.len()];
    let mut mark = |name: &str| {
        let (name, lower) = (name.trim(), name.trim().to_lowercase());
        let mut is_found = false;
        for (agency, wanted) in feed.agencies.iter().zip(&mut wanted) {
            if feed.text(agency.id) == name || feed.text(agency.name).to_lowercase() == lower {
                (*wanted, is_found) = (true, true);
            }
        }
        is_found
    };
    for name in names {
        // A cell of a list of feeds may name several, and a name may hold a comma.
        if !mark(name) && !name.split([',', ';']).all(&mut mark) {
            let describe = |it: &Agency| format!("{:?} ({})", feed.text(it.id), feed.text(it.name));
            let known: Vec<String> = feed.agencies.iter().take(12).map(describe).collect();
            bail!("there is no agency {name:?}; it has {}", known.join(", "));
        }
    }
    Ok(wanted)
}

/// The stops of these trips, with their stations and those stations' entrances and inner nodes.
fn served_stops(feed: &Feed, trips: &[bool], keeps_on_demand: bool) -> Vec<bool> {
    let on_demand = |stop: &Stop| keeps_on_demand && stop.is_on_demand == 1;
    let mut stays: Vec<bool> = feed.stops.iter().map(on_demand).collect();
    for trip in selected(feed.trips, trips) {
        for call in feed.calls(trip) {
            stays[call.stop as usize] = true;
        }
    }
    let parents = || {
        let stops = feed.stops.iter().enumerate();
        stops.filter_map(|(index, stop)| Some((index, stop.parent.get()? as usize)))
    };
    // Twice, for a boarding area's platform and that platform's station.
    for (child, parent) in parents().chain(parents()) {
        stays[parent] |= stays[child];
    }
    for (child, parent) in parents() {
        stays[child] |= stays[parent] && feed.stops[child].kind != Stop::PLATFORM;
    }
    stays
}

/// Tells which service days have departures on the calendar days of the window.
struct Reach {
    window: Period,
    /// The Unix times at which the window begins on the first of the feed's clocks, and ends on the
    /// last.
    begins: Option<i64>,
    ends: Option<i64>,
    agency_zones: Vec<Option<TimeZone>>,
}

impl Reach {
    fn of(feed: &Feed) -> Self {
        let window = feed.info.window;
        let of_agencies = feed.agencies.iter().map(|agency| agency.zone);
        let of_stops = feed.stops.iter().map(|stop| stop.zone);
        let names: HashSet<Text> = of_agencies.clone().chain(of_stops).collect();
        let zone = |name: Text| time_zone(feed.text(name));
        let zones: Vec<TimeZone> = names.into_iter().filter_map(zone).collect();
        let midnights = |day: Day| {
            let times = zones
                .iter()
                .map(move |it| it.to_timestamp(day.date().into()));
            times.flatten().map(|time| time.as_second())
        };
        Self {
            window,
            begins: midnights(window.first).min(),
            ends: midnights(window.last.plus(1)).max(),
            agency_zones: of_agencies.map(zone).collect(),
        }
    }

    /// The window, and the days beside it from which a trip reaches in: past midnight, at a stop in
    /// another zone, or because a service day begins at 23:00 when the clocks go forward.
    fn service_days(&self, feed: &Feed, trip: &Trip) -> Period {
        let duration = feed.timing(trip).last().map_or(0, |last| last.departure);
        let start = feed.starts(trip).min().unwrap_or(0);
        let end = feed.starts(trip).max().unwrap_or(0) + duration;
        let zone = self.agency_zones[feed.route(trip.route).agency as usize].as_ref();
        let time = |day: Day, seconds: i32| Some(day.origin(zone?)? + i64::from(seconds));
        let mut days = self.window;
        days.first = days.first.plus(-(end / SECONDS_PER_DAY));
        while let Some(begins) = self.begins
            && time(days.first.plus(-1), end).is_some_and(|time| time >= begins)
        {
            days.first = days.first.plus(-1);
        }
        while let Some(ends) = self.ends
            && time(days.last.plus(1), start).is_some_and(|time| time < ends)
        {
            days.last = days.last.plus(1);
        }
        days
    }
}

/// Unselects the trips that do not run in the window, and gives the days that each service keeps.
fn keep_window(feed: &Feed, trips: &mut [bool]) -> Vec<Option<Period>> {
    let window = feed.info.window;
    let runs_in = |service: u32, period: Period| {
        window == Period::ALL || !feed.days(service).span_in(period).is_empty()
    };
    // A service without trips may be there for fares.
    let unused = |service: usize| runs_in(service as u32, window).then_some(window);
    let mut services: Vec<_> = (0..feed.services.len()).map(unused).collect();
    for trip in feed.trips {
        services[trip.service as usize] = None;
    }
    let reach = Reach::of(feed);
    for (trip, stays) in feed.trips.iter().zip(trips).filter(|(_, stays)| **stays) {
        let needed = reach.service_days(feed, trip);
        *stays = runs_in(trip.service, needed);
        if *stays {
            let period = &mut services[trip.service as usize];
            *period = Some(period.unwrap_or(needed).hull(needed));
        }
    }
    services
}

fn selected<'a, T>(records: &'a [T], stays: &'a [bool]) -> impl Iterator<Item = &'a T> + Clone {
    let records = records.iter().zip(stays);
    records.filter_map(|(record, stays)| stays.then_some(record))
}

/// Which of `count` records are among `used`.
fn marked(count: usize, used: impl Iterator<Item = u32>) -> Vec<bool> {
    let mut stays = vec![false; count];
    used.for_each(|index| stays[index as usize] = true);
    stays
}

/// The new index of each record that stays.
struct Renumbering(Vec<Maybe>);

impl Renumbering {
    fn of(stays: &[bool]) -> Self {
        let mut next = 0..;
        let number = |stays: &bool| if *stays { next.next() } else { None }.into();
        Self(stays.iter().map(number).collect())
    }

    fn of_kept(&self, old: u32) -> u32 {
        self.0[old as usize].get().unwrap_or_default()
    }

    /// Nothing if it names a record that goes.
    fn of_optional(&self, old: Maybe) -> Option<Maybe> {
        match old.get() {
            Some(old) => self.0[old as usize].get().map(Maybe::some),
            None => Some(old),
        }
    }
}

fn copy(old: &Feed, selection: &Selection) -> Builder {
    let trips = selected(old.trips, &selection.trips);
    let routes = marked(old.routes.len(), trips.clone().map(|trip| trip.route));
    let shapes = trips.clone().filter_map(|trip| trip.shape.get());
    let shapes = marked(old.shapes.len(), shapes);
    let agencies = selected(old.routes, &routes).map(|route| route.agency);
    let mut agencies = marked(old.agencies.len(), agencies);
    if let (false, Some(first)) = (agencies.contains(&true), agencies.first_mut()) {
        // Even an empty feed needs a time zone.
        *first = true;
    }
    let services: Vec<bool> = selection.services.iter().map(Option::is_some).collect();
    let [agency_at, route_at, service_at, shape_at] =
        [&agencies, &routes, &services, &shapes].map(|stays| Renumbering::of(stays));
    let [stop_at, trip_at] = [&selection.stops, &selection.trips].map(|it| Renumbering::of(it));

    let mut new = Builder::default();
    /// A copy of a record, with these text fields moved to the new timetable.
    macro_rules! moved {
        ($record:expr, $($field:ident),*) => {{
            let mut record = *$record;
            $(record.$field = new.text(old.text(record.$field));)*
            record
        }};
    }
    new.info = moved!(old.info, name, encoding, choice);
    for agency in selected(old.agencies, &agencies) {
        let agency = moved!(agency, id, name, url, zone);
        new.add_agency(agency);
    }
    for route in selected(old.routes, &routes) {
        let mut route = moved!(route, id, short_name, long_name, color, text_color);
        route.agency = agency_at.of_kept(route.agency);
        new.add_route(route);
    }
    for stop in selected(old.stops, &selection.stops) {
        let mut stop = moved!(stop, id, name, platform, zone);
        stop.parent = stop_at.of_optional(stop.parent).unwrap_or_default();
        new.add_stop(stop);
    }
    for (index, (service, period)) in (0..).zip(old.services.iter().zip(&selection.services)) {
        let Some(period) = period else { continue };
        let mut days = old.days(index);
        let start = days.exceptions.partition_point(|day| *day < period.first);
        let end = days.exceptions.partition_point(|day| *day <= period.last);
        (days.period, days.exceptions) =
            (days.period.overlap(*period), &days.exceptions[start..end]);
        let id = moved!(service, id).id;
        new.add_service(id, days);
    }
    for (index, shape) in (0..).zip(old.shapes).filter(|it| shapes[it.0 as usize]) {
        let shape = moved!(shape, id);
        new.add_shape(shape, old.shape_points.get(index).iter().copied());
    }
    let (mut calls, mut times) = (Vec::new(), Vec::new());
    for trip in trips {
        calls.clear();
        for call in old.calls(trip) {
            let mut call = moved!(call, headsign);
            call.stop = stop_at.of_kept(call.stop);
            calls.push(call);
        }
        times.clear();
        times.extend(old.times(trip));
        let mut moved = moved!(trip, id, headsign, short_name, block);
        moved.route = route_at.of_kept(trip.route);
        moved.service = service_at.of_kept(trip.service);
        moved.shape = shape_at.of_optional(trip.shape).unwrap_or_default();
        new.add_trip(moved, &calls, &times, old.frequencies(trip));
    }
    let end = |end: TransferEnd| {
        Some(TransferEnd {
            stop: stop_at.of_optional(end.stop)?,
            route: route_at.of_optional(end.route)?,
            trip: trip_at.of_optional(end.trip)?,
        })
    };
    let transfers = old.transfers.iter().filter_map(|transfer| {
        let (from, to) = (end(transfer.from)?, end(transfer.to)?);
        Some(Transfer {
            from,
            to,
            ..*transfer
        })
    });
    new.transfers = transfers.collect();
    new
}
