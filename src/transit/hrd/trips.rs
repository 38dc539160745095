//! FPLAN, read on all cores: blocks of whole trips are expanded apart, and merged in order.

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;

use super::Master;
use super::day_set::DaySet;
use super::files::{Block, Files, check_end};
use super::journey::{self, Journey};
use super::legs::{self, Leg, Legs};
use super::line::Line;
use super::links::{self, Candidate};
use super::problems::*;
use super::routes::Routes;
use super::tracks::add_platform;
use crate::formats::events::Events;
use crate::transit::model::lists::Distinct;
use crate::transit::model::{Builder, Call, Day, Stop, Times, Trip};
use crate::transit::report::{Counts, Report};

/// The most trips after expansion: several times those of Germany.
const MAX_TRIPS: u32 = 20_000_000;

#[derive(Default)]
struct Parsed {
    legs: Legs,
    read: Counts,
    bytes: usize,
    last_line: u64,
}

/// What the lines since the last `*Z` are part of.
enum State<'a> {
    Outside,
    Trip(Line<'a>),
    Skipped,
}

pub fn read(
    files: Files,
    master: &Master,
    routes: &mut Routes,
    feed: &mut Builder,
    report: &mut Report,
    events: &Events,
) -> Result<()> {
    let mut merger = Merger {
        master,
        routes,
        feed,
        read: &mut report.read,
        services: Distinct::default(),
        unnamed_platforms: HashMap::default(),
        candidates: Vec::new(),
    };
    let (size, mut bytes) = (files.trips().map(|file| file.size).sum::<u64>(), 0);
    for file in files.trips() {
        let parse = |block: &Block, log: &mut Log| parse(block, master, log);
        let merge = |parsed: Parsed, log: &mut Log| {
            bytes += parsed.bytes;
            events.progress(bytes as f64 / size as f64);
            merger.merge(&parsed, log)
        };
        files.parse_in_parallel(file, is_start, &mut report.problems, parse, merge)?;
    }
    let days_of = |service| DaySet::from_words(merger.services.view().get(service).iter().copied());
    master.links.add_to(
        merger.feed,
        &merger.candidates,
        days_of,
        &mut report.problems,
    );
    Ok(())
}

fn is_start(text: &[u8]) -> bool {
    matches!(
        text,
        [b'*', b'Z' | b'T', b' ', ..] | [b'*', b'K', b'W', b' ', ..]
    )
}

fn parse(block: &Block, master: &Master, log: &mut Log) -> Result<Parsed> {
    let mut parsed = Parsed {
        bytes: block.text.len(),
        ..Parsed::default()
    };
    let (mut notes, mut stops) = (Vec::new(), Vec::new());
    let (mut state, mut journey) = (State::Outside, Journey::default());
    for line in block.lines().map(Some).chain([None]) {
        let kind = match &line {
            Some(line) if line.text.starts_with('*') && !line.rest(1).is_empty() => {
                journey::kind(line)
            }
            Some(_) => "",
            None => "*Z",
        };
        if let State::Trip(header) = state {
            match (kind, line) {
                ("", Some(line)) => stops.push(line),
                ("*", _) => {}
                (_, Some(line)) if stops.is_empty() && !["*Z", "*T", "*KW"].contains(&kind) => {
                    notes.push(line);
                }
                _ => {
                    let place = parsed.read.trips as u32;
                    match journey.parse(header, &notes, &stops, master, log) {
                        // UTF-8 read as Latin-1 would cost every trip that has such a name.
                        Err((BAD_TRIP, line)) if line.text.contains('Ã') => bail!(
                            "{} line {}: the times have slipped out of their columns; if the file is in UTF-8, set this feed's `encoding` option to \"utf-8\"",
                            log.file,
                            line.number
                        ),
                        Err((problem, line)) => log.add(problem, &line),
                        Ok(()) => ensure!(
                            parsed.legs.add(&journey, place, header.number, master, log),
                            "{} line {}: this trip and those just before it expand to over {} stop times, or differ on too many days",
                            log.file,
                            header.number,
                            legs::MAX_CALLS
                        ),
                    }
                    parsed.read.trips += 1;
                    parsed.read.stop_times += stops.len() as u64;
                    parsed.last_line = header.number;
                    notes.clear();
                    stops.clear();
                    state = State::Outside;
                }
            }
            if let State::Trip(_) = state {
                continue;
            }
        }
        let Some(line) = line else { break };
        let problem = match (kind, &state) {
            ("*Z", _) => {
                state = State::Trip(line);
                continue;
            }
            ("*T", _) => ON_DEMAND,
            ("*KW", _) => THROUGH_COACH,
            ("*F" | "*", _) | (_, State::Skipped) => continue,
            _ => STRAY_LINE,
        };
        log.add(problem, &line);
        state = State::Skipped;
    }
    check_end(block, false, log);
    Ok(parsed)
}

struct Merger<'a> {
    master: &'a Master<'a>,
    routes: &'a mut Routes,
    feed: &'a mut Builder,
    read: &'a mut Counts,
    /// The days of each service, in the order of the model.
    services: Distinct<u64>,
    unnamed_platforms: HashMap<u32, u32>,
    candidates: Vec<Candidate>,
}

impl Merger<'_> {
    fn merge(
        &mut self,
        Parsed {
            legs,
            read,
            last_line,
            ..
        }: &Parsed,
        log: &mut Log,
    ) -> Result<()> {
        let routes = (0..).zip(&legs.route_lines).map(|(route, line)| {
            let key = legs.routes.view().text(route);
            self.routes.number(key, *line, self.feed, log)
        });
        let routes: Vec<u32> = routes.collect();
        let days = legs.days.view();
        let services: Vec<u32> = days
            .numbers()
            .map(|it| self.service(days.get(it)))
            .collect();
        let (mut id, mut calls, mut times) = (String::new(), Vec::new(), Vec::new());
        let mut end_before = 0;
        for of_journey in legs.legs.chunk_by(|a, b| a.journey == b.journey) {
            for (variant, leg) in (1..).zip(of_journey) {
                calls.clear();
                calls.extend(legs.calls.view().get(leg.calls).iter().map(|call| Call {
                    stop: self.platform(call.stop),
                    ..*call
                }));
                times.clear();
                times.extend(legs.times.view().get(leg.times).iter().map(|times| Times {
                    arrival: times.arrival + leg.start,
                    departure: times.departure + leg.start,
                }));
                let number_length = write_id(&mut id, leg, self.read.trips, variant);
                let trip = Trip {
                    id: self.feed.text(&id),
                    route: routes[leg.route as usize],
                    service: services[leg.days as usize],
                    headsign: leg.headsign,
                    short_name: self.feed.text(if leg.key.number == 0 {
                        ""
                    } else {
                        &id[..number_length]
                    }),
                    direction: leg.direction,
                    ..Trip::default()
                };
                let trip = self.feed.add_trip(trip, &calls, &times, &[]);
                ensure!(
                    trip < MAX_TRIPS,
                    "{} line {last_line}: the trips up to here expand to over {MAX_TRIPS}",
                    log.file
                );
                if leg.is_continuation {
                    let link = links::stay_seated((trip - 1, end_before), (trip, calls[0].stop));
                    self.feed.transfers.push(link);
                }
                end_before = calls[calls.len() - 1].stop;
                if self.master.links.concerns(leg.key) {
                    self.candidates.push(Candidate { key: leg.key, trip });
                }
            }
        }
        self.read.trips += read.trips;
        self.read.stop_times += read.stop_times;
        Ok(())
    }

    fn service(&mut self, words: &[u64]) -> u32 {
        self.services.find(words).unwrap_or_else(|| {
            let days = DaySet::from_words(words.iter().copied());
            let days: Vec<Day> = days
                .days()
                .map(|day| self.master.calendar.day(day))
                .collect();
            let number = self.services.number(words);
            let id = self.feed.text(itoa::Buffer::new().format(number + 1));
            self.feed.add_service_on(id, &days)
        })
    }

    /// Trips cannot call at a station itself.
    #[inline]
    fn platform(&mut self, stop: u32) -> u32 {
        if self.feed.stops[stop as usize].kind != Stop::STATION {
            return stop;
        }
        let add = || add_platform(self.feed, stop, "", None);
        *self.unnamed_platforms.entry(stop).or_insert_with(add)
    }
}

/// Writes `NUMBER-ADMINISTRATION-PLACE-VARIANT`, and gives the length of the number.
fn write_id(id: &mut String, leg: &Leg, trips_before: u64, variant: u32) -> usize {
    let mut digits = itoa::Buffer::new();
    id.clear();
    id.push_str(digits.format(leg.key.number));
    let number_length = id.len();
    id.extend(["-", leg.key.administration(), "-"]);
    id.push_str(digits.format(trips_before + u64::from(leg.journey) + 1));
    id.extend(["-", digits.format(variant)]);
    number_length
}
