//! A timetable while it is loaded.

use super::lists::{Distinct, ListsBuf};
use super::*;

/// What a loader fills. Each `add_` method gives the index by which later records refer to the new
/// one; such indexes must exist, and the ids of one kind must differ.
///
/// ```
/// use mimport::transit::model::*;
///
/// let mut feed = Builder::default();
/// let (id, zone) = (feed.text("1"), feed.text("Europe/Zurich"));
/// let agency = feed.add_agency(Agency { id, zone, ..Agency::default() });
/// let route = feed.add_route(Route { id, agency, route_type: 3, ..Route::default() });
/// let service = feed.add_service_on(id, &[Day(20_000), Day(20_001)]);
/// let calls = ["A", "B"].map(|name| {
///     let id = feed.text(name);
///     Call { stop: feed.add_stop(Stop { id, ..Stop::default() }), ..Call::default() }
/// });
/// let times = [28_800, 29_100].map(|time| Times { arrival: time, departure: time });
/// feed.add_trip(Trip { id, route, service, ..Trip::default() }, &calls, &times, &[]);
///
/// let feed = feed.finish();
/// assert!(feed.times(&feed.trips[0]).eq(times));
/// ```
pub struct Builder {
    pub info: Info,
    pub agencies: Vec<Agency>,
    pub routes: Vec<Route>,
    pub stops: Vec<Stop>,
    pub transfers: Vec<Transfer>,
    services: Vec<Service>,
    trips: Vec<Trip>,
    shapes: Vec<Shape>,
    shape_points: ListsBuf<ShapePoint>,
    texts: Distinct<u8>,
    exceptions: Distinct<Day>,
    frequencies: Distinct<Frequency>,
    patterns: Distinct<Call>,
    timings: Distinct<Times>,
    timing: Vec<Times>,
    indexes: Indexes,
}

#[derive(Default)]
struct Indexes {
    children: ListsBuf<u32>,
    stops_by_id: Vec<u32>,
    visits_of_stop: ListsBuf<Visit>,
    trips_of_pattern: ListsBuf<u32>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            info: Info::default(),
            agencies: Vec::new(),
            routes: Vec::new(),
            stops: Vec::new(),
            transfers: Vec::new(),
            services: Vec::new(),
            trips: Vec::new(),
            shapes: Vec::new(),
            shape_points: ListsBuf::default(),
            texts: Distinct::starting_empty(),
            exceptions: Distinct::starting_empty(),
            frequencies: Distinct::starting_empty(),
            patterns: Distinct::starting_empty(),
            timings: Distinct::starting_empty(),
            timing: Vec::new(),
            indexes: Indexes::default(),
        }
    }
}

fn add<T>(records: &mut Vec<T>, record: T) -> u32 {
    records.push(record);
    records.len() as u32 - 1
}

impl Builder {
    #[inline]
    pub fn text(&mut self, text: &str) -> Text {
        match text {
            "" => Text::default(),
            _ => Text(self.texts.number(text)),
        }
    }

    pub fn add_agency(&mut self, agency: Agency) -> u32 {
        add(&mut self.agencies, agency)
    }

    pub fn add_route(&mut self, route: Route) -> u32 {
        add(&mut self.routes, route)
    }

    pub fn add_stop(&mut self, stop: Stop) -> u32 {
        add(&mut self.stops, stop)
    }

    pub fn add_service(&mut self, id: Text, days: Days) -> u32 {
        let service = Service {
            id,
            period: days.period,
            weekdays: days.weekdays.into(),
            exceptions: self.exceptions.number(days.exceptions),
        };
        add(&mut self.services, service)
    }

    /// Adds a service from its sorted days, under the weekly rule with the fewest exceptions.
    pub fn add_service_on(&mut self, id: Text, days: &[Day]) -> u32 {
        let period = match (days.first(), days.last()) {
            (Some(first), Some(last)) => Period::new(*first, *last),
            _ => Period::EMPTY,
        };
        let mut votes = [0; 7];
        period.days().for_each(|day| votes[day.weekday()] -= 1);
        days.iter().for_each(|day| votes[day.weekday()] += 2);
        let mut rule = Days {
            period,
            weekdays: (0..7).map(|day| u8::from(votes[day] > 0) << day).sum(),
            exceptions: &[],
        };
        let mut listed = days.iter().peekable();
        let differs = |day: &Day| rule.rule_contains(*day) != listed.next_if_eq(&day).is_some();
        let exceptions: Vec<Day> = period.days().filter(differs).collect();
        rule.exceptions = &exceptions;
        self.add_service(id, rule)
    }

    /// Adds a trip with one entry of `times` for each call. Times do not decrease and lie between 0
    /// and [`MAX_SECONDS`]. With `frequencies` they are only a template.
    pub fn add_trip(
        &mut self,
        trip: Trip,
        calls: &[Call],
        times: &[Times],
        frequencies: &[Frequency],
    ) -> u32 {
        debug_assert_eq!(calls.len(), times.len());
        let start = times.first().map_or(0, |first| first.departure);
        self.timing.clear();
        self.timing
            .extend(times.iter().map(|times| times.plus(-start)));
        let course = Course {
            pattern: self.patterns.number(calls),
            timing: self.timings.number(&self.timing),
            frequencies: self.frequencies.number(frequencies),
            start,
        };
        add(&mut self.trips, Trip { course, ..trip })
    }

    pub fn add_shape(&mut self, shape: Shape, points: impl IntoIterator<Item = ShapePoint>) -> u32 {
        self.shape_points.push(points);
        add(&mut self.shapes, shape)
    }

    /// Builds the indexes that queries use, and gives the result.
    pub fn finish(&mut self) -> Feed<'_> {
        let feed = self.so_far();
        let stops = (0..).zip(feed.stops);
        let children = stops.filter_map(|(child, stop)| Some((stop.parent.get()?, child)));
        let visits = feed.patterns.numbers().flat_map(|pattern| {
            let calls = (0..).zip(feed.patterns.get(pattern));
            calls.map(move |(call, Call { stop, .. })| (*stop, Visit { pattern, call }))
        });
        let trips = feed.trips.iter().map(|trip| trip.course.pattern).zip(0..);
        let mut stops_by_id: Vec<u32> = (0..feed.stops.len() as u32).collect();
        stops_by_id.sort_by_key(|stop| feed.texts.get(feed.stop(*stop).id.0));
        self.indexes = Indexes {
            children: ListsBuf::grouped(feed.stops.len(), children),
            stops_by_id,
            visits_of_stop: ListsBuf::grouped(feed.stops.len(), visits),
            trips_of_pattern: ListsBuf::grouped(feed.patterns.numbers().len(), trips),
        };
        self.so_far()
    }

    /// What has been added, for reading. It lacks the indexes until [`Self::finish`].
    pub fn so_far(&self) -> Feed<'_> {
        Feed {
            info: &self.info,
            agencies: &self.agencies,
            routes: &self.routes,
            services: &self.services,
            stops: &self.stops,
            trips: &self.trips,
            transfers: &self.transfers,
            shapes: &self.shapes,
            shape_points: self.shape_points.view(),
            children: self.indexes.children.view(),
            texts: self.texts.view(),
            exceptions: self.exceptions.view(),
            frequencies: self.frequencies.view(),
            patterns: self.patterns.view(),
            timings: self.timings.view(),
            stops_by_id: &self.indexes.stops_by_id,
            visits_of_stop: self.indexes.visits_of_stop.view(),
            trips_of_pattern: self.indexes.trips_of_pattern.view(),
        }
    }
}
