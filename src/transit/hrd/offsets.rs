//! ZEITVS: the offsets from UTC, by ranges of stop numbers.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::calendar::Calendar;
use super::clock::Clock;
use super::files::{Files, Kind};
use super::line::{Line, MINUTES_PER_DAY, Time, number};
use crate::transit::gtfs::values;
use crate::transit::report::Problems;

pub const OFFSETS: Kind = Kind::ragged(&["zeitvs"]);
const MAX_CHANGES: usize = 200;
const MAX_WINTER_DAYS: i32 = 240;
const MAX_ALIAS_DEPTH: usize = 10;

/// What holds from one stop number up to the next entry's.
#[derive(Default)]
struct Entry {
    line: u64,
    alias: Option<u32>,
    standard: i32,
    /// The UTC time of each change, and the offset from then on.
    changes: Vec<(i64, i32)>,
}

/// The clock of the stops from one number on.
pub struct Region {
    pub first_stop: u32,
    pub line: u64,
    pub clock: Clock,
    /// Its last summer time ends more than a winter before the period does.
    pub is_outdated: bool,
}

/// The regions in order. A bad line refuses the set, as it would shift every time in its region.
pub fn read(files: Files, calendar: &Calendar, problems: &mut Problems) -> Result<Vec<Region>> {
    let name = files.find(&OFFSETS).map_or("", |file| &file.name);
    let (mut entries, mut bad_line) = (BTreeMap::new(), None);
    files.each_record(&OFFSETS, problems, |line| {
        if bad_line.is_none() && add_line(&mut entries, line, calendar).is_none() {
            bad_line = Some(line.number);
        }
        Ok(())
    })?;
    if let Some(line) = bad_line {
        bail!(
            "{name} line {line}: expected a stop number and its offsets, as in \
             `0000000 +0100 +0200 29032026 0200 25102026 0300`, or two stop numbers"
        );
    }
    let regions = entries.iter().map(|(&first_stop, entry)| {
        let named = |entry: &&Entry| Some(entries.range(..=entry.alias?).next_back()?.1);
        let mut chain = std::iter::successors(Some(entry), named).take(MAX_ALIAS_DEPTH);
        let found = chain.find(|entry| entry.alias.is_none());
        let Entry {
            line,
            standard,
            changes,
            ..
        } = found.with_context(|| {
            format!(
                "{name} line {}: the stop that it refers to has no offsets",
                entry.line
            )
        })?;
        let last_winter = i64::from((calendar.end() - MAX_WINTER_DAYS) * MINUTES_PER_DAY);
        Ok(Region {
            first_stop,
            line: *line,
            clock: Clock::new(*standard, changes.iter().copied(), calendar),
            is_outdated: changes.last().is_some_and(|(utc, _)| *utc < last_winter),
        })
    });
    regions.collect()
}

fn add_line(entries: &mut BTreeMap<u32, Entry>, line: &Line, calendar: &Calendar) -> Option<()> {
    let words: Vec<&str> = line.rest(7).split_ascii_whitespace().collect();
    let is_new = !entries.contains_key(&line.stop()?);
    let entry = entries.entry(line.stop()?).or_default();
    entry.line = line.number;
    let seasons = match words[..] {
        [alias] if alias.len() == 7 => return number(alias).map(|it| entry.alias = Some(it)),
        [standard, ref seasons @ ..] if seasons.len() % 5 == 0 => {
            entry.standard = offset(standard)?;
            seasons
        }
        // A further line can add seasons to an entry.
        ref seasons if !is_new && seasons.len() % 5 == 0 => seasons,
        _ => return None,
    };
    let wall = |date: &str, time: &str| {
        let (day, month, year) = (date.get(..2)?, date.get(2..4)?, date.get(4..)?);
        let day = values::strict_day(&[year, month, day].concat())?;
        let time = Time::parse(time).filter(|it| time.len() == 4 && !it.is_closed)?;
        Some(i64::from(calendar.number(day)) * i64::from(MINUTES_PER_DAY) + i64::from(time.minutes))
    };
    for [summer, first_date, first_time, last_date, last_time] in seasons.as_chunks().0 {
        let (standard, summer) = (entry.standard, offset(summer)?);
        let start = wall(first_date, first_time)? - i64::from(standard);
        let end = wall(last_date, last_time)? - i64::from(summer);
        (start < end).then(|| entry.changes.extend([(start, summer), (end, standard)]))?;
    }
    entry.changes.sort_by_key(|(utc, _)| *utc);
    (entry.changes.len() <= MAX_CHANGES).then_some(())
}

/// Minutes from `+HHMM` or `-HHMM`.
fn offset(text: &str) -> Option<i32> {
    let digits = text.strip_prefix(['+', '-']).filter(|it| it.len() == 4)?;
    let time = Time::parse(digits).filter(|time| time.minutes <= 14 * 60 && !time.is_closed)?;
    Some(if text.starts_with('-') {
        -time.minutes
    } else {
        time.minutes
    })
}
