//! DURCHBI: passengers stay seated while one trip becomes another.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::calendar::Calendar;
use super::day_set::DaySet;
use super::files::{Files, Kind};
use super::journey::TripKey;
use super::problems::*;
use super::stops::Stops;
use crate::transit::model::{Builder, Feed, Maybe, SECONDS_PER_DAY, Transfer, TransferEnd};
use crate::transit::report::Problems;

const THROUGH: Kind = Kind::regular(&["durchbi"]);
const STAY_SEATED: u32 = 4;
/// How many departures after an arrival are tried. Local buses often all have one trip number.
const MAX_TRIED: usize = 500;

/// A trip at a stop.
type Place = (TripKey, u32);

type Departures = HashMap<Place, Vec<Event>>;

struct Rule<'a> {
    line: u64,
    to: Place,
    days: &'a DaySet,
}

#[derive(Default)]
pub struct Through<'a> {
    file: &'a str,
    /// By the end of the first trip.
    rules: HashMap<Place, Vec<Rule<'a>>>,
    trips: HashSet<TripKey>,
}

/// A trip of the model whose key some rule names.
pub struct Candidate {
    pub key: TripKey,
    pub trip: u32,
}

/// An arrival or a departure.
#[derive(Clone, Copy)]
struct Event {
    trip: u32,
    service: u32,
    platform: u32,
    time: i32,
}

impl<'a> Through<'a> {
    pub fn read(
        files: Files<'a>,
        calendar: &'a Calendar,
        stops: &Stops,
        problems: &mut Problems,
    ) -> Result<Self> {
        let (mut through, columns) = (Self::default(), files.version.columns);
        through.file = files.find(&THROUGH).map_or("", |file| &file.name);
        files.each_record(&THROUGH, problems, |line| {
            let from = TripKey::in_cells(line, columns.through_from).ok_or(BAD_LINE)?;
            let to = TripKey::in_cells(line, columns.through_to).ok_or(BAD_LINE)?;
            let stop = stops.in_cell(line, columns.through_stop)?;
            let to_stop = columns
                .through_to_stop
                .filter(|cell| !line.get(*cell).is_empty());
            let rule = Rule {
                line: line.number,
                to: (
                    to,
                    to_stop.map_or(Ok(stop), |cell| stops.in_cell(line, cell))?,
                ),
                days: calendar.days_in(line, columns.through_days)?,
            };
            through.rules.entry((from, stop)).or_default().push(rule);
            through.trips.extend([from, to]);
            Ok(())
        })?;
        Ok(through)
    }

    pub fn concerns(&self, trip: TripKey) -> bool {
        self.trips.contains(&trip)
    }

    /// The days of each rule for a trip that ends at a stop.
    pub fn days_after(&self, trip: TripKey, stop: Option<u32>) -> impl Iterator<Item = &'a DaySet> {
        let rules = stop.and_then(|stop| self.rules.get(&(trip, stop)));
        rules.into_iter().flatten().map(|rule| rule.days)
    }

    /// Links each first trip, on each of its days, to the second trip with the shortest wait.
    pub fn link(
        &self,
        candidates: &[Candidate],
        days_of: impl Fn(u32) -> DaySet,
        feed: &mut Builder,
        problems: &mut Problems,
    ) {
        let (arrivals, departures) = self.events(candidates, &feed.so_far());
        let pairs = feed.transfers.iter().map(|it| (it.from.trip, it.to.trip));
        let mut linked: HashSet<_> = pairs.filter(|pair| pair.0.get().is_some()).collect();
        let mut used = HashSet::default();
        let clock = |event: &Event| event.time % SECONDS_PER_DAY;
        for (place, arrival) in arrivals {
            for rule in &self.rules[&place] {
                let (mut left, day) = (days_of(arrival.service), arrival.time / SECONDS_PER_DAY);
                left.keep(rule.days, day, true);
                let departures = &departures[&rule.to];
                let gone = departures.partition_point(|it| clock(it) < clock(&arrival));
                let today = departures[gone..].iter().map(|it| (it, day));
                let tomorrow = departures[..gone].iter().map(|it| (it, day + 1));
                for (departure, day) in today.chain(tomorrow).take(MAX_TRIED) {
                    if left.is_empty() {
                        break;
                    }
                    let (before, later) = (left.clone(), day - departure.time / SECONDS_PER_DAY);
                    left.keep(&days_of(departure.service), later, false);
                    if left != before {
                        used.insert(rule.line);
                        let [from, to] = [&arrival, departure].map(|it| (it.trip, it.platform));
                        let link = stay_seated(from, to);
                        if linked.insert((link.from.trip, link.to.trip)) {
                            feed.transfers.push(link);
                        }
                    }
                }
            }
        }
        for rule in self.rules.values().flatten() {
            if !used.contains(&rule.line) {
                problems.add(UNUSED_THROUGH, self.file, rule.line, "");
            }
        }
    }

    /// The arrivals that rules name, and the departures in order of their time of day.
    fn events(&self, candidates: &[Candidate], feed: &Feed) -> (Vec<(Place, Event)>, Departures) {
        let places = self
            .rules
            .values()
            .flatten()
            .map(|rule| (rule.to, Vec::new()));
        let (mut arrivals, mut departures) = (Vec::new(), HashMap::from_iter(places));
        for &Candidate { key, trip } in candidates {
            let record = feed.trip(trip);
            let calls = feed.calls(&record);
            for (position, (call, times)) in calls.iter().zip(feed.times(&record)).enumerate() {
                let place = (key, feed.stop(call.stop).parent.get().unwrap_or(call.stop));
                let event = |time| Event {
                    trip,
                    service: record.service,
                    platform: call.stop,
                    time,
                };
                if position + 1 < calls.len() {
                    if let Some(departures) = departures.get_mut(&place) {
                        departures.push(event(times.departure));
                    }
                } else if self.rules.contains_key(&place) {
                    arrivals.push((place, event(times.arrival)));
                }
            }
        }
        for departures in departures.values_mut() {
            departures.sort_by_key(|event| event.time % SECONDS_PER_DAY);
        }
        (arrivals, departures)
    }
}

/// The link between two trips, each with its platform.
pub fn stay_seated(from: (u32, u32), to: (u32, u32)) -> Transfer {
    let [from, to] = [from, to].map(|(trip, stop)| TransferEnd {
        stop: Maybe::some(stop),
        trip: Maybe::some(trip),
        ..TransferEnd::default()
    });
    Transfer {
        from,
        to,
        kind: STAY_SEATED,
        ..Transfer::default()
    }
}
