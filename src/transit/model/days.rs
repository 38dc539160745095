//! Days, and sets of them.

use std::fmt;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use jiff::SignedDuration;
use jiff::civil::{Date, date};
use jiff::tz::{TimeZone, TimeZoneDatabase};

pub const SECONDS_PER_DAY: i32 = 24 * 3600;
const EPOCH: Date = date(1970, 1, 1);

/// An IANA time zone. Systems often lack the old aliases, or the whole database.
pub fn time_zone(name: &str) -> Option<TimeZone> {
    static BUNDLED: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);
    TimeZone::get(name).or_else(|_| BUNDLED.get(name)).ok()
}

/// A date, as days since 1 January 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Day(pub i32);

impl Day {
    pub fn date(self) -> Date {
        EPOCH.saturating_add(SignedDuration::from_hours(24 * i64::from(self.0)))
    }

    pub fn plus(self, days: i32) -> Self {
        Self(self.0.saturating_add(days))
    }

    /// 0 for Monday to 6 for Sunday.
    pub fn weekday(self) -> usize {
        (i64::from(self.0) + 3).rem_euclid(7) as usize
    }

    /// The Unix time from which times of this service day count: noon minus 12 hours, which is
    /// midnight except when the clocks change.
    pub fn origin(self, zone: &TimeZone) -> Option<i64> {
        let noon = zone.to_timestamp(self.date().at(12, 0, 0, 0)).ok()?;
        Some(noon.as_second() - 12 * 3600)
    }
}

impl From<Date> for Day {
    fn from(date: Date) -> Self {
        Self((date.duration_since(EPOCH).as_hours() / 24) as i32)
    }
}

impl fmt::Display for Day {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.date().fmt(out)
    }
}

/// The days from `first` to `last`, both inclusive. The default is all days.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Period {
    pub first: Day,
    pub last: Day,
}

impl Default for Period {
    fn default() -> Self {
        Self::ALL
    }
}

impl Period {
    pub const ALL: Self = Self::new(Day(i32::MIN), Day(i32::MAX));
    pub const EMPTY: Self = Self::new(Day(i32::MAX), Day(i32::MIN));

    pub const fn new(first: Day, last: Day) -> Self {
        Self { first, last }
    }

    pub fn is_empty(self) -> bool {
        self.first > self.last
    }

    pub fn contains(self, day: Day) -> bool {
        self.first <= day && day <= self.last
    }

    pub fn overlap(self, other: Self) -> Self {
        let both = Self::new(self.first.max(other.first), self.last.min(other.last));
        if both.is_empty() { Self::EMPTY } else { both }
    }

    /// The shortest period that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.first.min(other.first), self.last.max(other.last))
    }

    pub fn days(self) -> impl DoubleEndedIterator<Item = Day> {
        (self.first.0..=self.last.0).map(Day)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.first == Self::ALL.first, self.last == Self::ALL.last) {
            _ if self.is_empty() => write!(out, "no day"),
            (true, true) => write!(out, "all days"),
            (true, false) => write!(out, "the days up to {}", self.last),
            (false, true) => write!(out, "the days from {}", self.first),
            (false, false) => write!(out, "{} to {}", self.first, self.last),
        }
    }
}

/// A weekly rule and the days that go against it. A calendar to the year 9999 costs no more than
/// one for a week, so nothing has to be capped.
#[derive(Clone, Copy, Debug)]
pub struct Days<'a> {
    pub period: Period,
    /// Bit 0 is Monday.
    pub weekdays: u8,
    /// Sorted. Each is a day of the rule without service, or another day with it.
    pub exceptions: &'a [Day],
}

impl Days<'_> {
    pub fn contains(&self, day: Day) -> bool {
        self.rule_contains(day) != self.exceptions.binary_search(&day).is_ok()
    }

    pub fn rule_contains(&self, day: Day) -> bool {
        self.period.contains(day) && self.weekdays >> day.weekday() & 1 == 1
    }

    /// From the first to the last of its days inside `window`.
    pub fn span_in(&self, window: Period) -> Period {
        let is_on = |day: &Day| window.contains(*day) && self.contains(*day);
        let has_rule = self.weekdays & 0x7f != 0;
        let rule = if has_rule { self.period } else { Period::EMPTY };
        let by_rule = || rule.overlap(window).days();
        let listed = || self.exceptions.iter().copied();
        let ends = [
            by_rule().find(is_on),
            by_rule().rfind(is_on),
            listed().find(is_on),
            listed().rfind(is_on),
        ];
        let ends = ends.into_iter().flatten();
        ends.fold(Period::EMPTY, |span, day| span.hull(Period::new(day, day)))
    }
}
