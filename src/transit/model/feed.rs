//! A finished timetable, for reading.

use bytemuck::Pod;

use super::block::{Block, block};
use super::*;

block! {
    /// One timetable. An index that points nowhere, as in a damaged file, gives an empty record.
    pub struct Feed<'a> {
        pub info: &'a Info,
        pub agencies: &'a [Agency],
        pub routes: &'a [Route],
        pub services: &'a [Service],
        pub stops: &'a [Stop],
        pub trips: &'a [Trip],
        pub transfers: &'a [Transfer],
        pub shapes: &'a [Shape],
        /// The points of each shape.
        pub shape_points: Lists<'a, ShapePoint>,
        /// The stops whose parent each stop is.
        pub children: Lists<'a, u32>,
        pub(crate) texts: Lists<'a, u8>,
        pub(crate) exceptions: Lists<'a, Day>,
        pub(crate) frequencies: Lists<'a, Frequency>,
        pub(crate) patterns: Lists<'a, Call>,
        pub(crate) timings: Lists<'a, Times>,
        pub(crate) stops_by_id: &'a [u32],
        pub(crate) visits_of_stop: Lists<'a, Visit>,
        pub(crate) trips_of_pattern: Lists<'a, u32>,
    }
}

fn record<T: Pod + Default>(records: &[T], index: u32) -> T {
    records.get(index as usize).copied().unwrap_or_default()
}

impl<'a> Feed<'a> {
    pub fn name(&self) -> &'a str {
        self.text(self.info.name)
    }

    pub fn text(&self, text: Text) -> &'a str {
        self.texts.text(text.0)
    }

    /// An id as a schedule spells it: `feed:id`.
    pub fn full_id(&self, id: Text) -> String {
        [self.name(), ":", self.text(id)].concat()
    }

    pub fn agency(&self, index: u32) -> Agency {
        record(self.agencies, index)
    }

    pub fn route(&self, index: u32) -> Route {
        record(self.routes, index)
    }

    pub fn stop(&self, index: u32) -> Stop {
        record(self.stops, index)
    }

    pub fn trip(&self, index: u32) -> Trip {
        record(self.trips, index)
    }

    /// The index of the stop with this id.
    pub fn find_stop(&self, id: &str) -> Option<u32> {
        let id_of = |stop: &u32| self.text(self.stop(*stop).id);
        let found = self.stops_by_id.binary_search_by_key(&id, id_of);
        Some(self.stops_by_id[found.ok()?])
    }

    /// The short name, or else the long one.
    pub fn route_name(&self, route: u32) -> &'a str {
        let route = self.route(route);
        self.first_text([route.short_name, route.long_name])
    }

    pub(crate) fn first_text<const N: usize>(&self, texts: [Text; N]) -> &'a str {
        let given = texts.into_iter().find(|text| *text != Text::default());
        self.text(given.unwrap_or_default())
    }

    /// The service days of a service.
    pub fn days(&self, service: u32) -> Days<'a> {
        let service = record(self.services, service);
        service.days(self.exceptions.get(service.exceptions))
    }

    /// Where a trip stops. One that runs only on demand has no calls.
    pub fn calls(&self, trip: &Trip) -> &'a [Call] {
        self.patterns.get(trip.course.pattern)
    }

    /// The times of each call. For a trip with frequencies they are only a template.
    pub fn times(&self, trip: &Trip) -> impl ExactSizeIterator<Item = Times> + use<'a> {
        let start = trip.course.start;
        self.timing(trip).iter().map(move |times| times.plus(start))
    }

    /// The times of the call at `position`.
    pub fn times_at(&self, trip: &Trip, position: usize) -> Option<Times> {
        Some(self.timing(trip).get(position)?.plus(trip.course.start))
    }

    /// The times of each call, counted from the first departure.
    pub fn timing(&self, trip: &Trip) -> &'a [Times] {
        self.timings.get(trip.course.timing)
    }

    pub fn frequencies(&self, trip: &Trip) -> &'a [Frequency] {
        self.frequencies.get(trip.course.frequencies)
    }

    /// The first departure of each run that a trip makes on a service day.
    pub fn starts(&self, trip: &Trip) -> impl Iterator<Item = i32> + use<'a> {
        let frequencies = self.frequencies(trip);
        let once = frequencies.is_empty().then_some(trip.course.start);
        let repeated = frequencies.iter().flat_map(|it| it.starts());
        once.into_iter().chain(repeated)
    }

    /// How many runs start on each service day of a period, which should be short.
    pub fn trips_per_day(&self, period: Period) -> Vec<u64> {
        let mut runs = vec![0; self.services.len()];
        for trip in self.trips {
            let repeats = self.frequencies(trip).iter().map(|it| it.starts().len());
            if let Some(runs) = runs.get_mut(trip.service as usize) {
                *runs += repeats.reduce(|a, b| a + b).unwrap_or(1) as u64;
            }
        }
        let mut counts = vec![0; period.days().count()];
        for (service, runs) in (0..).zip(runs).filter(|&(_, runs)| runs > 0) {
            let days = self.days(service);
            for (count, day) in counts.iter_mut().zip(period.days()) {
                *count += runs * u64::from(days.contains(day));
            }
        }
        counts
    }

    /// From the first to the last service day on which any trip runs inside `window`.
    pub fn service_in(&self, window: Period) -> Period {
        let mut is_used = vec![false; self.services.len()];
        for trip in self.trips {
            if let Some(is_used) = is_used.get_mut(trip.service as usize) {
                *is_used = true;
            }
        }
        let used = (0..).zip(is_used).filter(|(_, is_used)| *is_used);
        let spans = used.map(|(service, _)| self.days(service).span_in(window));
        spans.fold(Period::EMPTY, Period::hull)
    }
}
