//! The offsets from UTC that hold in one place. All times are minutes since the start of the
//! calendar's day 0: on the wall, or in UTC.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::calendar::{Calendar, DAYS_AFTER, FIRST_DAY};
use super::line::MINUTES_PER_DAY;

#[derive(Clone, Debug, PartialEq)]
pub struct Clock {
    first_offset: i32,
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change {
    utc: i32,
    before: i32,
    after: i32,
}

impl Change {
    /// The wall-clock times that are skipped or shown twice.
    pub fn window(&self) -> std::ops::Range<i32> {
        self.utc + self.before.min(self.after)..self.utc + self.before.max(self.after)
    }
}

/// When a clock shows a time.
pub enum Shown {
    Once(i32),
    Twice(i32, i32),
    /// When it would, had it not been put forward.
    Never(i32),
}

impl Clock {
    /// From an offset, and the UTC times, in order, from which others hold.
    pub fn new(
        mut first_offset: i32,
        offsets: impl Iterator<Item = (i64, i32)>,
        calendar: &Calendar,
    ) -> Self {
        let end = i64::from((calendar.end() + DAYS_AFTER) * MINUTES_PER_DAY);
        let mut changes: Vec<Change> = Vec::new();
        for (utc, after) in offsets.take_while(|(utc, _)| *utc < end) {
            let before = changes.last().map_or(first_offset, |last| last.after);
            if utc < 0 {
                first_offset = after;
            } else if before != after {
                let utc = utc as i32;
                changes.push(Change { utc, before, after });
            }
        }
        Self {
            first_offset,
            changes,
        }
    }

    pub fn of_zone(zone: &TimeZone, calendar: &Calendar) -> Self {
        let start = i64::from(calendar.day(0).0) * i64::from(MINUTES_PER_DAY);
        let instant = Timestamp::from_second(start * 60).unwrap_or(Timestamp::MAX);
        let offsets = zone.following(instant).map(|change| {
            let utc = change.timestamp().as_second() / 60 - start;
            (utc, change.offset().seconds() / 60)
        });
        Self::new(zone.to_offset(instant).seconds() / 60, offsets, calendar)
    }

    pub fn shows(&self, wall: i32) -> Shown {
        let past = self.changes.partition_point(|it| it.window().end <= wall);
        match self.changes.get(past) {
            Some(next) if wall < next.window().start => Shown::Once(wall - next.before),
            Some(next) if next.after > next.before => Shown::Never(wall - next.before),
            Some(next) => Shown::Twice(wall - next.before, wall - next.after),
            None => Shown::Once(wall - self.offset_after(past)),
        }
    }

    /// The UTC time from which GTFS counts the times of a service day: noon minus 12 hours.
    pub fn origin(&self, day: i32) -> i32 {
        let noon = day * MINUTES_PER_DAY + MINUTES_PER_DAY / 2;
        let (Shown::Once(utc) | Shown::Twice(utc, _) | Shown::Never(utc)) = self.shows(noon);
        utc - MINUTES_PER_DAY / 2
    }

    fn offset_after(&self, changes: usize) -> i32 {
        let last = self.changes[..changes].last();
        last.map_or(self.first_offset, |last| last.after)
    }

    /// The difference between two clocks, summed over the minutes of the period.
    pub fn distance(&self, other: &Self, calendar: &Calendar) -> u64 {
        let first = FIRST_DAY * MINUTES_PER_DAY;
        let end = calendar.end() * MINUTES_PER_DAY;
        let changes = self.changes.iter().chain(&other.changes);
        let times = changes.map(|change| change.utc.clamp(first, end));
        let mut times: Vec<i32> = times.chain([first, end]).collect();
        times.sort_unstable();
        let spans = times.windows(2).map(|span| {
            let [ours, theirs] = [self, other].map(|clock| {
                clock.offset_after(clock.changes.partition_point(|it| it.utc <= span[0]))
            });
            u64::from(ours.abs_diff(theirs)) * u64::from(span[0].abs_diff(span[1]))
        });
        spans.sum()
    }
}
