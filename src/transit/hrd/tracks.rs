//! GLEIS: which track a trip uses at a stop. A stop with tracks becomes a station with platforms.

use std::ops::Range;

use anyhow::Result;
use compact_str::CompactString;
use foldhash::HashMap;
use indexmap::IndexMap;
use rayon::slice::ParallelSliceMut;

use super::calendar::Calendar;
use super::day_set::DaySet;
use super::files::{Block, Files, Kind, check_end};
use super::journey::TripKey;
use super::line::{Cell, Line, MINUTES_PER_DAY, Time, quoted_values};
use super::problems::*;
use super::stops::{Stops, coordinates};
use crate::transit::model::{Builder, Maybe, Position, Stop};
use crate::transit::report::{Problem, Problems};

const TRACKS: Kind = Kind::regular(&[
    "gleise_wgs",
    "gleis_wgs",
    "gleise",
    "gleis",
    "gleise_lv95",
    "gleis_lv95",
]);
/// In 5.40 a rule holds a link such as `#0000001`, and other lines say what it stands for.
const LINK: Cell = Cell(8, 8);
const ANY_TIME: u16 = u16::MAX;
/// A platform further than this from its station, in ten-millionths of a degree, is a mistake.
const MAX_SPREAD: u32 = 500_000;

/// A trip uses a platform at a stop, at one time of day or any, on some days.
pub struct Rule<'a> {
    trip: TripKey,
    stop: u32,
    minute: u16,
    pub platform: u32,
    pub days: &'a DaySet,
}

#[derive(Default)]
pub struct Tracks<'a> {
    /// Sorted by trip, stop and time, and otherwise in file order.
    rules: Vec<Rule<'a>>,
    of_trip: HashMap<TripKey, Range<u32>>,
}

/// A stop, and a track's name or link.
type Label = (u32, CompactString);

#[derive(Default)]
struct Track {
    /// The first line that uses it, if any does.
    used_on: Option<u64>,
    name: Option<CompactString>,
    position: Option<Position>,
}

/// Rules whose `platform` is still an index into `tracks`.
#[derive(Default)]
struct Parsed<'a> {
    rules: Vec<Rule<'a>>,
    tracks: IndexMap<Label, Track, foldhash::fast::RandomState>,
}

impl<'a> Tracks<'a> {
    pub fn read(
        files: Files,
        calendar: &'a Calendar,
        stops: &Stops,
        feed: &mut Builder,
        problems: &mut Problems,
    ) -> Result<Self> {
        let Some(file) = files.find(&TRACKS) else {
            return Ok(Self::default());
        };
        let parse = |block: &Block, log: &mut Log| {
            let mut parsed = Parsed::default();
            for line in block.records() {
                let added = parsed.add_line(&line, files, calendar, stops);
                added.unwrap_or_else(|problem| log.add(problem, &line));
            }
            check_end(block, true, log);
            Ok(parsed)
        };
        let mut all = Parsed::default();
        files.parse_in_parallel(
            file,
            |_| true,
            problems,
            parse,
            |parsed, _| {
                all.append(parsed);
                Ok(())
            },
        )?;

        let mut by_name = HashMap::default();
        let platforms = all.tracks.iter().map(|((stop, label), track)| {
            let Some(line) = track.used_on else {
                return *stop;
            };
            match track.name.as_deref() {
                Some("") => return *stop,
                Some(name) => {
                    let add = || add_platform(feed, *stop, name, track.position);
                    return *by_name.entry((*stop, name)).or_insert_with(add);
                }
                None => problems.add(UNKNOWN_TRACK, &file.name, line, label),
            }
            *stop
        });
        let platforms: Vec<u32> = platforms.collect();
        let mut rules = all.rules;
        for rule in &mut rules {
            rule.platform = platforms[rule.platform as usize];
        }
        rules.par_sort_by_key(|rule| (rule.trip, rule.stop, rule.minute));
        let mut end = 0;
        let of_trip = rules.chunk_by(|a, b| a.trip == b.trip).map(|rules| {
            let start = end;
            end += rules.len() as u32;
            (rules[0].trip, start..end)
        });
        let of_trip = of_trip.collect();
        Ok(Self { rules, of_trip })
    }

    pub fn of_trip(&self, trip: TripKey) -> &[Rule<'a>] {
        let range = self.of_trip.get(&trip).cloned().unwrap_or_default();
        &self.rules[range.start as usize..range.end as usize]
    }
}

/// Those of a trip's rules that fit a call. The ones that name its time come first.
#[inline]
pub fn at_call<'a, 'b>(
    rules: &'b [Rule<'a>],
    stop: u32,
    time: i32,
) -> impl Iterator<Item = &'b Rule<'a>> {
    let at_stop = &rules[rules.partition_point(|rule| rule.stop < stop)..];
    let with = move |minute: u16| {
        let is_before = |rule: &Rule| rule.stop == stop && rule.minute < minute;
        let skipped = match at_stop.first().is_some_and(is_before) {
            true => at_stop.partition_point(is_before),
            false => 0,
        };
        let rules = at_stop[skipped..].iter();
        rules.take_while(move |rule| (rule.stop, rule.minute) == (stop, minute))
    };
    with((time % MINUTES_PER_DAY) as u16).chain(with(ANY_TIME))
}

impl<'a> Parsed<'a> {
    fn add_line(
        &mut self,
        line: &Line,
        files: Files,
        calendar: &'a Calendar,
        stops: &Stops,
    ) -> Result<(), Problem> {
        let (stop, columns) = (stops.in_cell(line, Cell(0, 7))?, files.version.columns);
        if line.get(LINK).starts_with('#') {
            let link = line.aligned(LINK).ok_or(BAD_LINE)?;
            let track = self.tracks.entry((stop, link.into())).or_default();
            let facts = line.rest(LINK.0 + LINK.1);
            if let Some(position) = facts.strip_prefix(['k', 'K']) {
                let (lon, lat) = coordinates(position).ok_or(BAD_LINE)?;
                track.position = Position::from_degrees(lat, lon);
            } else if let Some((_, name)) = quoted_values(facts).find(|it| it.0 == "G") {
                track.name = Some(name.into());
            }
            return Ok(());
        }
        let trip = TripKey::in_cells(line, columns.track_trip).ok_or(BAD_LINE)?;
        let minute = match line.aligned(columns.track_time).ok_or(BAD_LINE)? {
            "" => ANY_TIME,
            time => (Time::parse(time).ok_or(BAD_LINE)?.minutes % MINUTES_PER_DAY) as u16,
        };
        let days = calendar.days_in(line, columns.track_days)?;
        let label = line.aligned(columns.track).ok_or(BAD_LINE)?;
        let entry = self.tracks.entry((stop, label.into()));
        let platform = entry.index() as u32;
        entry
            .or_insert_with(|| Track {
                name: (!label.starts_with('#')).then(|| label.into()),
                ..Track::default()
            })
            .used_on
            .get_or_insert(line.number);
        self.rules.push(Rule {
            trip,
            stop,
            minute,
            platform,
            days,
        });
        Ok(())
    }

    fn append(&mut self, later: Self) {
        let indexes = later.tracks.into_iter().map(|(label, new)| {
            let entry = self.tracks.entry(label);
            let index = entry.index() as u32;
            let track = entry.or_default();
            track.used_on = track.used_on.or(new.used_on);
            track.name = track.name.take().or(new.name);
            track.position = track.position.or(new.position);
            index
        });
        let indexes: Vec<u32> = indexes.collect();
        self.rules.extend(later.rules.into_iter().map(|rule| Rule {
            platform: indexes[rule.platform as usize],
            ..rule
        }));
    }
}

/// Adds a platform, which makes its stop a station. That with no name is for calls without a track.
pub fn add_platform(feed: &mut Builder, stop: u32, name: &str, position: Option<Position>) -> u32 {
    feed.stops[stop as usize].kind = Stop::STATION;
    let station = feed.stops[stop as usize];
    let is_near = |it: &Position| {
        let Position { lat, lon } = station.position;
        it.lat.abs_diff(lat).max(it.lon.abs_diff(lon)) < MAX_SPREAD
    };
    let id = [feed.so_far().text(station.id), "_", name].concat();
    let platform = Stop {
        id: feed.text(&id),
        platform: feed.text(name),
        position: position.filter(is_near).unwrap_or(station.position),
        parent: Maybe::some(stop),
        kind: Stop::PLATFORM,
        ..station
    };
    feed.add_stop(platform)
}
