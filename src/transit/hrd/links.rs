//! Links from one trip to another: passengers stay seated (DURCHBI), or have a transfer time of
//! their own (UMSTEIGZ).

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::calendar::Calendar;
use super::day_set::DaySet;
use super::files::{Files, Kind};
use super::journey::TripKey;
use super::line::{Cell, Line, number};
use super::problems::*;
use super::stops::Stops;
use super::version::Columns;
use crate::transit::model::{Builder, Feed, Maybe, SECONDS_PER_DAY, Transfer, TransferEnd};
use crate::transit::report::{Problem, Problems};

const THROUGH: Kind = Kind::regular(&["durchbi"]);
const CHANGES: Kind = Kind::ragged(&["umsteigz"]);
const WAITS: u32 = 1;
pub const TAKES_TIME: u32 = 2;
const STAY_SEATED: u32 = 4;
/// How many departures after an arrival are tried. Local buses often all have one trip number.
const MAX_TRIED: usize = 500;

/// A trip at a stop.
type Place = (TripKey, u32);
type Departures = HashMap<Place, Vec<Event>>;

struct Rule<'a> {
    /// Its file and line.
    source: (&'a str, u64),
    to: Place,
    days: &'a DaySet,
    kind: u32,
    seconds: Maybe,
}

#[derive(Default)]
pub struct Links<'a> {
    /// By the arrival of the first trip. Through services come first.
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
    is_last: bool,
}

struct Reader<'a, 'b> {
    file: &'a str,
    columns: &'static Columns,
    calendar: &'a Calendar,
    stops: &'b Stops,
}

impl<'a> Reader<'a, '_> {
    fn through(&self, line: &Line) -> Result<(Place, Rule<'a>), Problem> {
        let columns = self.columns;
        let from = TripKey::in_cells(line, columns.through_from).ok_or(BAD_LINE)?;
        let to = TripKey::in_cells(line, columns.through_to).ok_or(BAD_LINE)?;
        let stop = self.stops.in_cell(line, columns.through_stop)?;
        let to_stop = match columns.through_to_stop {
            Some(cell) if !line.get(cell).is_empty() => self.stops.in_cell(line, cell)?,
            _ => stop,
        };
        let rule = Rule {
            source: (self.file, line.number),
            to: (to, to_stop),
            days: self.calendar.days_in(line, columns.through_days)?,
            kind: STAY_SEATED,
            seconds: Maybe::default(),
        };
        Ok(((from, stop), rule))
    }

    /// A stop, two trips, minutes with `!` if the second trip waits, and perhaps a bit field.
    fn change(&self, line: &Line) -> Result<(Place, Rule<'a>), Problem> {
        let stop = self.stops.in_cell(line, Cell(0, 7))?;
        let is_between = |it: char| it == '!' || it.is_ascii_whitespace();
        let mut words = line.rest(7).split(is_between).filter(|it| !it.is_empty());
        let mut trip = || TripKey::new(number(words.next()?)?, words.next()?);
        let (from, to) = (trip().ok_or(BAD_LINE)?, trip().ok_or(BAD_LINE)?);
        let minutes = words.next().and_then(number).filter(|it| *it < 1000);
        let days = words.next().filter(|it| it.len() == 6).and_then(number);
        let rule = Rule {
            source: (self.file, line.number),
            to: (to, stop),
            days: self.calendar.bit_field(days.unwrap_or(0))?,
            kind: if line.text.contains('!') {
                WAITS
            } else {
                TAKES_TIME
            },
            seconds: Maybe::some(minutes.ok_or(BAD_LINE)? * 60),
        };
        Ok(((from, stop), rule))
    }
}

impl<'a> Links<'a> {
    pub fn read(
        files: Files<'a>,
        calendar: &'a Calendar,
        stops: &Stops,
        problems: &mut Problems,
    ) -> Result<Self> {
        let mut links = Self::default();
        let parsers = [Reader::through, Reader::change];
        for (kind, parse) in [THROUGH, CHANGES].iter().zip(parsers) {
            let reader = Reader {
                file: files.find(kind).map_or("", |file| &file.name),
                columns: files.version.columns,
                calendar,
                stops,
            };
            files.each_record(kind, problems, |line| {
                let (from, rule) = parse(&reader, line)?;
                links.trips.extend([from.0, rule.to.0]);
                links.rules.entry(from).or_default().push(rule);
                Ok(())
            })?;
        }
        Ok(links)
    }

    pub fn concerns(&self, trip: TripKey) -> bool {
        self.trips.contains(&trip)
    }

    /// The days of each rule for a trip that arrives at a stop.
    pub fn days_after(&self, trip: TripKey, stop: Option<u32>) -> impl Iterator<Item = &'a DaySet> {
        let rules = stop.and_then(|stop| self.rules.get(&(trip, stop)));
        rules.into_iter().flatten().map(|rule| rule.days)
    }

    /// Links each first trip, on each of its days, to the second trip with the shortest wait.
    pub fn add_to(
        &self,
        feed: &mut Builder,
        candidates: &[Candidate],
        days_of: impl Fn(u32) -> DaySet,
        problems: &mut Problems,
    ) {
        let (arrivals, departures) = self.events(candidates, &feed.so_far());
        let key = |link: &Transfer| (link.from.trip, link.to.trip, link.from.stop);
        let mut linked: HashSet<_> = feed.transfers.iter().map(key).collect();
        let mut used = HashSet::default();
        for (place, arrival) in arrivals {
            let rules = self.rules[&place].iter();
            for rule in rules.filter(|rule| arrival.is_last || rule.kind != STAY_SEATED) {
                let mut left = days_of(arrival.service);
                left.keep(rule.days, arrival.time / SECONDS_PER_DAY, true);
                for (departure, later) in after(&arrival, &departures[&rule.to]) {
                    if left.is_empty() {
                        break;
                    }
                    let before = left.clone();
                    left.keep(&days_of(departure.service), later, false);
                    if left == before {
                        continue;
                    }
                    used.insert(rule.source);
                    let [from, to] = [&arrival, departure].map(|it| (it.trip, it.platform));
                    let link = Transfer {
                        kind: rule.kind,
                        seconds: rule.seconds,
                        ..stay_seated(from, to)
                    };
                    if linked.insert(key(&link)) {
                        feed.transfers.push(link);
                    }
                }
            }
        }
        for rule in self.rules.values().flatten() {
            if !used.contains(&rule.source) {
                problems.add(UNUSED_LINK, rule.source.0, rule.source.1, "");
            }
        }
    }

    /// The arrivals that rules name, and the departures in order of their time of day.
    fn events(&self, candidates: &[Candidate], feed: &Feed) -> (Vec<(Place, Event)>, Departures) {
        let rules = self.rules.values().flatten();
        let mut departures: Departures = rules.map(|rule| (rule.to, Vec::new())).collect();
        let mut arrivals = Vec::new();
        for &Candidate { key, trip } in candidates {
            let record = feed.trip(trip);
            let calls = feed.calls(&record);
            for (position, (call, times)) in calls.iter().zip(feed.times(&record)).enumerate() {
                let place = (key, feed.stop(call.stop).parent.get().unwrap_or(call.stop));
                let is_last = position + 1 == calls.len();
                let event = |time| Event {
                    trip,
                    service: record.service,
                    platform: call.stop,
                    time,
                    is_last,
                };
                if !is_last && let Some(departures) = departures.get_mut(&place) {
                    departures.push(event(times.departure));
                }
                if position > 0 && self.rules.contains_key(&place) {
                    arrivals.push((place, event(times.arrival)));
                }
            }
        }
        for departures in departures.values_mut() {
            departures.sort_by_key(Event::time_of_day);
        }
        (arrivals, departures)
    }
}

impl Event {
    fn time_of_day(&self) -> i32 {
        self.time % SECONDS_PER_DAY
    }
}

/// The departures in the day after an arrival, and how many days later their service day is.
fn after<'a>(arrival: &Event, departures: &'a [Event]) -> impl Iterator<Item = (&'a Event, i32)> {
    let day = arrival.time / SECONDS_PER_DAY;
    let gone = departures.partition_point(|it| it.time_of_day() < arrival.time_of_day());
    let today = departures[gone..].iter().map(move |it| (it, day));
    let tomorrow = departures[..gone].iter().map(move |it| (it, day + 1));
    let tried = today.chain(tomorrow).take(MAX_TRIED);
    tried.map(|(departure, day)| (departure, day - departure.time / SECONDS_PER_DAY))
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
