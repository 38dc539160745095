//! The records of a timetable. Codes are those of GTFS, and defaults mean "not given".

use bytemuck::{Pod, Zeroable};

use super::{Day, Period};

/// Times stay below 1,000 hours after the start of their service day.
pub const MAX_SECONDS: i32 = 1000 * 3600;

macro_rules! records {
    ($($record:item)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
        #[repr(C)]
        $record
    )*};
}

/// A string of a feed, by number. Equal strings have equal numbers, and the default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Text(pub(crate) u32);

/// An index or number that may be absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Maybe(u32);

impl Maybe {
    pub fn some(value: u32) -> Self {
        Self(value.saturating_add(1))
    }

    pub fn get(self) -> Option<u32> {
        self.0.checked_sub(1)
    }
}

impl From<Option<u32>> for Maybe {
    fn from(value: Option<u32>) -> Self {
        value.map_or(Self(0), Self::some)
    }
}

/// A distance along a shape, in the feed's own unit, that may be absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Distance(Maybe);

impl Distance {
    pub fn new(distance: f32) -> Self {
        let is_valid = distance.is_finite() && distance >= 0.0;
        Self(is_valid.then_some(distance.abs().to_bits()).into())
    }

    pub fn get(self) -> Option<f32> {
        self.0.get().map(f32::from_bits)
    }
}

records! {
    /// What a feed says of itself, and how it was loaded.
    pub struct Info {
        /// What its ids are prefixed with in a schedule.
        pub name: Text,
        /// The `encoding` and `choose` options, with which its source can be read again.
        pub encoding: Text,
        pub choice: Text,
        /// The days for which the publisher vouches.
        pub stated: Period,
        /// The days that were asked for.
        pub window: Period,
        /// From the first to the last service day with a trip, inside the window.
        pub service: Period,
    }

    /// A point in ten-millionths of a degree. The default, 0,0, is "unknown".
    pub struct Position {
        pub lat: i32,
        pub lon: i32,
    }

    pub struct Agency {
        pub id: Text,
        pub name: Text,
        pub url: Text,
        /// The IANA time zone in which its trips' times are counted.
        pub zone: Text,
    }

    pub struct Stop {
        pub id: Text,
        pub name: Text,
        pub platform: Text,
        /// The IANA time zone of its clocks, if that is not the agency's.
        pub zone: Text,
        pub position: Position,
        pub parent: Maybe,
        /// `location_type`.
        pub kind: u8,
        pub wheelchair: u8,
        /// 1 if an on-demand service calls here, which no pattern shows.
        pub is_on_demand: u16,
    }

    pub struct Route {
        pub id: Text,
        pub agency: u32,
        pub short_name: Text,
        pub long_name: Text,
        /// Basic or extended; [`super::Mode::of`] groups them.
        pub route_type: u32,
        /// Six hexadecimal digits each.
        pub color: Text,
        pub text_color: Text,
    }

    /// A set of days, which [`super::Feed::days`] gives.
    pub struct Service {
        pub id: Text,
        pub(crate) period: Period,
        pub(crate) weekdays: u32,
        pub(crate) exceptions: u32,
    }

    /// One stop of a pattern.
    pub struct Call {
        pub stop: u32,
        /// `stop_sequence`. A loader without such numbers leaves it 0.
        pub sequence: u32,
        /// Replaces the trip's, here only.
        pub headsign: Text,
        pub distance: Distance,
        pub pickup: u8,
        pub drop_off: u8,
        /// 1 if the times are interpolated or marked as approximate.
        pub is_estimated: u16,
    }

    /// Seconds since noon of the service day minus 12 hours, in the agency's zone.
    pub struct Times {
        pub arrival: i32,
        pub departure: i32,
    }

    /// Makes a trip run at `start`, `start + headway` and so on, before `end`.
    pub struct Frequency {
        pub start: i32,
        pub end: i32,
        pub headway: u32,
        /// 1 for a timetable, 0 if only the headway is promised.
        pub is_exact: u32,
    }

    pub struct Trip {
        pub id: Text,
        pub route: u32,
        pub service: u32,
        pub headsign: Text,
        pub short_name: Text,
        pub block: Text,
        pub shape: Maybe,
        pub direction: Maybe,
        pub wheelchair: u16,
        pub bikes: u16,
        /// [`super::Builder::add_trip`] fills this in.
        pub course: Course,
    }

    /// Where and when a trip runs, which [`super::Feed`] spells out.
    pub struct Course {
        pub(crate) pattern: u32,
        pub(crate) timing: u32,
        pub(crate) frequencies: u32,
        pub(crate) start: i32,
    }

    pub struct Transfer {
        pub from: TransferEnd,
        pub to: TransferEnd,
        /// `transfer_type`: 2 takes `seconds`, 3 is impossible, 4 is staying seated.
        pub kind: u32,
        pub seconds: Maybe,
    }

    pub struct TransferEnd {
        pub stop: Maybe,
        pub route: Maybe,
        pub trip: Maybe,
    }

    pub struct Shape {
        pub id: Text,
        /// 1 if the source numbers two points alike, of which the first was kept.
        pub(crate) has_repeats: u32,
    }

    pub struct ShapePoint {
        pub position: Position,
        pub distance: Distance,
    }

    /// A place in a pattern.
    pub(crate) struct Visit {
        pub pattern: u32,
        pub call: u32,
    }
}

impl Position {
    /// Nothing for 0,0 and for what is not on Earth.
    pub fn from_degrees(lat: f64, lon: f64) -> Option<Self> {
        let fixed = |degrees: f64| (degrees * 1e7 + 0.5f64.copysign(degrees)) as i32;
        let position = Self {
            lat: fixed(lat),
            lon: fixed(lon),
        };
        (lat.abs() <= 90.0 && lon.abs() <= 180.0 && position.is_known()).then_some(position)
    }

    pub fn is_known(self) -> bool {
        self != Self::default()
    }

    /// Latitude and longitude.
    pub fn degrees(self) -> Option<(f64, f64)> {
        let degrees = (f64::from(self.lat) / 1e7, f64::from(self.lon) / 1e7);
        self.is_known().then_some(degrees)
    }
}

impl Stop {
    pub const PLATFORM: u8 = 0;
    pub const STATION: u8 = 1;
    pub const ENTRANCE: u8 = 2;
    pub const BOARDING_AREA: u8 = 4;
}

impl Call {
    /// The `pickup` or `drop_off` that forbids it.
    pub const FORBIDDEN: u8 = 1;
    /// The `pickup` or `drop_off` of a request stop.
    pub const ON_REQUEST: u8 = 3;
}

impl Times {
    pub fn plus(self, seconds: i32) -> Self {
        Self {
            arrival: self.arrival.saturating_add(seconds),
            departure: self.departure.saturating_add(seconds),
        }
    }
}

impl Frequency {
    /// The first departure of each run.
    pub fn starts(self) -> impl ExactSizeIterator<Item = i32> {
        (self.start.max(0)..self.end.min(MAX_SECONDS)).step_by(self.headway.max(1) as usize)
    }
}

impl Service {
    pub(crate) fn days(self, exceptions: &[Day]) -> super::Days<'_> {
        super::Days {
            period: self.period,
            weekdays: self.weekdays as u8,
            exceptions,
        }
    }
}
