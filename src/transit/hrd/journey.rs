//! One trip of FPLAN as it is written: a `*Z` line, notes on its parts, and its stops.

use std::borrow::Cow;

use super::Master;
use super::day_set::DaySet;
use super::line::{Cell, Line, MINUTES_PER_DAY, Time, number};
use super::problems::*;
use super::version::{self, Range, TripCells};
use crate::transit::model::{Call, Maybe, Text};
use crate::transit::report::Problem;

pub const MAX_LINES: usize = 2000;
/// Leaves room below the model's limit for the differences between time zones.
const MAX_MINUTES: i32 = 900 * 60;

/// A trip number and an administration. Many trips can have the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TripKey {
    administration: [u8; 8],
    pub number: u32,
}

impl TripKey {
    pub fn new(number: u32, code: &str) -> Option<Self> {
        let mut administration = [0; 8];
        let bytes = administration.get_mut(..code.len())?;
        bytes.copy_from_slice(code.as_bytes());
        (!code.is_empty()).then_some(Self {
            administration,
            number,
        })
    }

    #[inline]
    pub fn in_cells(line: &Line, TripCells(trip, administration): TripCells) -> Option<Self> {
        Self::new(number(line.aligned(trip)?)?, line.aligned(administration)?)
    }

    pub fn administration(&self) -> &str {
        let padded = str::from_utf8(&self.administration).unwrap_or_default();
        padded.trim_end_matches('\0')
    }
}

/// A stop line. Times are minutes on the stop's own clocks, since the start of the traffic day.
#[derive(Clone, Copy)]
pub struct Halt {
    pub line: u64,
    number: u32,
    /// Nothing if BAHNHOF lacks it.
    pub stop: Option<u32>,
    pub arrival: i32,
    pub departure: i32,
    pub pickup: u8,
    pub drop_off: u8,
}

/// The way from one stop to the next.
#[derive(Clone, Copy, Default)]
pub struct Section<'a> {
    pub key: TripKey,
    pub category: &'a str,
    pub line: &'a str,
    pub direction: Maybe,
    /// The text on the vehicle, or else the position of the stop whose name is.
    pub headsign: Option<Text>,
    pub bound_for: usize,
}

#[derive(Default)]
pub struct Journey<'a> {
    pub halts: Vec<Halt>,
    pub sections: Vec<Section<'a>>,
    /// The traffic days of each section, counted from the start of the whole trip.
    pub days: Vec<Option<Cow<'a, DaySet>>>,
    /// It runs this many more times, at this interval in minutes.
    pub repetitions: i32,
    pub interval: i32,
}

/// Why a trip is dropped, and the line that shows it.
type Fault<'a> = (Problem, Line<'a>);

impl<'a> Journey<'a> {
    /// Replaces this trip with another.
    pub fn parse(
        &mut self,
        header: Line<'a>,
        notes: &[Line<'a>],
        stops: &[Line<'a>],
        master: &'a Master,
        log: &mut Log,
    ) -> Result<(), Fault<'a>> {
        let key = self.parse_header(&header, master, log);
        let key = key.ok_or((BAD_TRIP, header))?;
        if notes.len().max(stops.len()) > MAX_LINES {
            return Err((TOO_LONG, header));
        }
        self.parse_stops(key, stops, master, log)?;
        if stops.len() < 2 {
            return Err((TOO_FEW_STOPS, header));
        }
        self.days.clear();
        self.days.resize(self.sections.len(), None);
        for note in notes {
            match self.apply(note, master, log) {
                Err(problem) if [BAD_TRIP, BAD_RANGE, UNKNOWN_TRIP_DAYS].contains(&problem) => {
                    return Err((problem, *note));
                }
                Err(problem) => log.add(problem, note),
                Ok(()) => {}
            }
        }
        if self.days.iter().any(Option::is_none) {
            return Err((NO_DAYS, header));
        }
        let latest = self.unwrap_midnight(stops, log) + self.repetitions * self.interval;
        if latest > MAX_MINUTES {
            return Err((TOO_LONG, header));
        }
        Ok(())
    }

    fn parse_header(&mut self, line: &Line, master: &Master, log: &mut Log) -> Option<TripKey> {
        let columns = master.version.columns;
        let key = TripKey::in_cells(line, columns.trip)?;
        self.repetitions = line.optional_number(columns.repetitions)?.unwrap_or(0) as i32;
        self.interval = line.optional_number(columns.interval)?.unwrap_or(0) as i32;
        if self.repetitions > 0 && self.interval == 0 {
            log.add(NO_INTERVAL, line);
            self.repetitions = 0;
        }
        Some(key)
    }

    fn parse_stops(
        &mut self,
        mut key: TripKey,
        lines: &[Line<'a>],
        master: &Master,
        log: &mut Log,
    ) -> Result<(), Fault<'a>> {
        self.halts.clear();
        self.sections.clear();
        for (position, line) in lines.iter().enumerate() {
            let cells = (
                line.stop(),
                line.time(version::ARRIVAL),
                line.time(version::DEPARTURE),
            );
            let (Some(number), Some(arrival), Some(departure)) = cells else {
                let problem = if line.text.starts_with('+') {
                    ON_DEMAND
                } else {
                    BAD_TRIP
                };
                return Err((problem, *line));
            };
            key = renumbered(key, line.rest(version::NEW_NUMBER)).ok_or((BAD_TRIP, *line))?;
            let is_last = position + 1 == lines.len();
            let (arrival, departure) = match (arrival, departure, self.halts.last()) {
                (_, None, None) => return Err((UNTIMED_END, *line)),
                (None, _, Some(_)) if is_last => return Err((UNTIMED_END, *line)),
                (Some(arrival), Some(departure), _) => {
                    if is_last {
                        log.add(OPEN_END, line);
                    }
                    (arrival, departure)
                }
                (Some(time), None, _) | (None, Some(time), _) => (time, time),
                (None, None, Some(before)) => {
                    log.add(UNTIMED_STOP, line);
                    let (minutes, is_closed) = (before.departure, true);
                    (Time { minutes, is_closed }, Time { minutes, is_closed })
                }
            };
            let stop = master.stops.find(number);
            if stop.is_none() {
                log.add(UNKNOWN_STOP, line);
            }
            let rule = |time: Time| if time.is_closed { Call::FORBIDDEN } else { 0 };
            self.halts.push(Halt {
                line: line.number,
                number,
                stop,
                arrival: arrival.minutes,
                departure: departure.minutes,
                pickup: rule(departure),
                drop_off: rule(arrival),
            });
            if !is_last {
                self.sections.push(Section {
                    key,
                    bound_for: usize::MAX,
                    ..Section::default()
                });
            }
        }
        Ok(())
    }

    /// Applies a `*` line.
    fn apply(&mut self, note: &Line<'a>, master: &'a Master, log: &mut Log) -> Result<(), Problem> {
        match kind(note) {
            "*A" => self.apply_attribute(note, master)?,
            "*G" => {
                let category = note.aligned(version::CATEGORY.0).ok_or(BAD_TRIP)?;
                let part = self
                    .sections_in(note, version::CATEGORY.1)
                    .ok_or(BAD_RANGE)?;
                self.sections[part]
                    .iter_mut()
                    .for_each(|it| it.category = category);
            }
            "*L" => {
                let read =
                    |(name, range)| Some((note.aligned(name)?, self.sections_in(note, range)?));
                let found = master.version.line.into_iter().find_map(read);
                let (line, part) = found.ok_or(BAD_LABEL_RANGE)?;
                self.sections[part].iter_mut().for_each(|it| it.line = line);
            }
            "*R" => {
                let (code, range) = version::DIRECTION;
                let part = self.sections_in(note, range).ok_or(BAD_LABEL_RANGE)?;
                let code = note.aligned(code).ok_or(BAD_LINE)?;
                let (headsign, bound_for) = (master.stops.direction(code), part.end);
                if headsign.is_none() && !code.is_empty() {
                    log.add(UNKNOWN_DIRECTION, note);
                }
                let direction = match note.get(version::DIRECTION_FLAG) {
                    "H" => Maybe::some(0),
                    "R" => Maybe::some(1),
                    _ => Maybe::default(),
                };
                for it in &mut self.sections[part] {
                    (it.headsign, it.bound_for, it.direction) = (headsign, bound_for, direction);
                }
            }
            // Texts, border points, seasonal stops and check-in times.
            "*I" | "*GR" | "*SH" | "*CI" | "*CO" => {}
            _ => return Err(UNKNOWN_RECORD),
        }
        Ok(())
    }

    fn apply_attribute(&mut self, note: &Line, master: &'a Master) -> Result<(), Problem> {
        let (code, range) = (note.get(version::ATTRIBUTE.0), version::ATTRIBUTE.1);
        if code == "VE" {
            let days = master.calendar.days_in(note, version::ATTRIBUTE_DAYS);
            let days = days.map_err(|it| {
                if it == BAD_LINE {
                    BAD_TRIP
                } else {
                    UNKNOWN_TRIP_DAYS
                }
            })?;
            let days = master.calendar.in_period(days);
            let part = self.sections_in(note, range).ok_or(BAD_RANGE)?;
            let mut result = Ok(());
            for section in &mut self.days[part] {
                *section = Some(match section {
                    None => Cow::Borrowed(days),
                    Some(earlier) => {
                        result = Err(DAYS_TWICE);
                        Cow::Owned(earlier.or(days))
                    }
                });
            }
            return result;
        }
        if Some(code) == master.version.request_stop {
            let (first, last) = self.halts_in(note, range).ok_or(BAD_LABEL_RANGE)?;
            for halt in &mut self.halts[first..=last] {
                for rule in [&mut halt.pickup, &mut halt.drop_off] {
                    *rule = if *rule == 0 { Call::ON_REQUEST } else { *rule };
                }
            }
        }
        Ok(())
    }

    fn sections_in(&self, note: &Line, range: Range) -> Option<std::ops::Range<usize>> {
        let (first, last) = self.halts_in(note, range)?;
        (first < last).then_some(first..last)
    }

    /// The positions of the first and the last stop of a part.
    fn halts_in(
        &self,
        note: &Line,
        Range([from, to, leaves, arrives]): Range,
    ) -> Option<(usize, usize)> {
        let all = 0..self.halts.len();
        let cells = |stop, time| Some((note.aligned(Cell(stop, 7))?, note.aligned(Cell(time, 6))?));
        let first = self.find(cells(from, leaves)?, all.clone(), |halt| halt.departure)?;
        let last = self.find(cells(to, arrives)?, all.rev(), |halt| halt.arrival)?;
        (first <= last).then_some((first, last))
    }

    /// The first of `positions` that fits a stop, given by number or as `#position`, and a time,
    /// given as such or as `#occurrence`. Blank cells fit all.
    fn find(
        &self,
        (stop, time): (&str, &str),
        mut positions: impl Iterator<Item = usize>,
        time_of: impl Fn(&Halt) -> i32,
    ) -> Option<usize> {
        let index = |digits: &str| number(digits.trim_ascii()).map(|it| it as usize);
        if stop.is_empty() {
            return positions.next();
        }
        if let Some(position) = stop.strip_prefix('#') {
            return index(position).filter(|it| *it < self.halts.len());
        }
        let stop = number(stop)?;
        let is_there = |position: &usize| self.halts[*position].number == stop;
        if let Some(occurrence) = time.strip_prefix('#') {
            return (0..self.halts.len())
                .filter(is_there)
                .nth(index(occurrence)?);
        }
        let minutes = match time {
            "" => return positions.find(is_there),
            time => Time::parse(time)?.minutes,
        };
        positions.find(|it| is_there(it) && time_of(&self.halts[*it]) == minutes)
    }

    /// Mends times that start again at 00:00, and gives the latest.
    fn unwrap_midnight(&mut self, lines: &[Line], log: &mut Log) -> i32 {
        let (mut added, mut before, mut latest) = (0, 0, 0);
        for (halt, line) in self.halts.iter_mut().zip(lines) {
            for time in [&mut halt.arrival, &mut halt.departure] {
                if *time + added < before - MINUTES_PER_DAY / 2 {
                    log.add(MIDNIGHT_WRAP, line);
                    added += MINUTES_PER_DAY;
                }
                *time += added;
                (before, latest) = (*time, latest.max(*time));
            }
        }
        latest
    }
}

/// The first word of a line, such as `*A`.
#[inline]
pub fn kind<'a>(line: &Line<'a>) -> &'a str {
    let end = line.text.bytes().position(|byte| byte <= b' ');
    &line.text[..end.unwrap_or(line.text.len())]
}

/// The key from a stop on, given the words after its times. Writers differ on their columns.
#[inline]
fn renumbered(key: TripKey, words: &str) -> Option<TripKey> {
    if words.is_empty() {
        return Some(key);
    }
    let mut words = words.split_ascii_whitespace().filter(|word| *word != "X");
    match (words.next(), words.next()) {
        (Some(trip), Some(administration)) => TripKey::new(number(trip)?, administration),
        (Some(word), None) => match number(word) {
            Some(number) => Some(TripKey { number, ..key }),
            None => TripKey::new(key.number, word),
        },
        _ => Some(key),
    }
}
