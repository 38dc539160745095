//! What differs between the versions of HRD.

use encoding_rs::{Encoding, UTF_8_INIT, WINDOWS_1252_INIT};

use super::line::Cell;
use crate::transit::model::Mode::{self, *};

/// A version of HRD: its encoding and its columns.
#[derive(Debug)]
pub struct Version {
    pub(crate) name: &'static str,
    pub(super) encoding: &'static Encoding,
    pub(super) columns: &'static Columns,
    /// The layouts of `*L`, of which the first that fits is used: sets mix them.
    pub(super) line: [(Cell, Range); 2],
    /// The mode of each class in ZUGART.
    pub(super) classes: &'static [Mode],
    /// The attribute that marks a request stop.
    pub(super) request_stop: Option<&'static str>,
}

/// The cells that move with the width of a trip number.
#[derive(Debug)]
pub struct Columns {
    /// `*Z`.
    pub trip: TripCells,
    pub repetitions: Cell,
    pub interval: Cell,
    /// GLEIS.
    pub track_trip: TripCells,
    pub track: Cell,
    pub track_time: Cell,
    pub track_days: Cell,
    /// DURCHBI.
    pub through_from: TripCells,
    pub through_stop: Cell,
    pub through_to: TripCells,
    pub through_days: Cell,
    pub through_to_stop: Option<Cell>,
}

/// A trip number and its administration.
#[derive(Clone, Copy, Debug)]
pub struct TripCells(pub Cell, pub Cell);

/// The columns of a part of a trip: first stop, last stop, departure and arrival.
#[derive(Clone, Copy, Debug)]
pub struct Range(pub [usize; 4]);

// The cells of FPLAN that are the same in all versions.
pub const CATEGORY: (Cell, Range) = (Cell(3, 3), Range([7, 15, 23, 30]));
pub const ATTRIBUTE: (Cell, Range) = (Cell(3, 2), Range([6, 14, 29, 36]));
pub const ATTRIBUTE_DAYS: Cell = Cell(22, 6);
pub const DIRECTION: (Cell, Range) = (Cell(5, 7), Range([13, 21, 29, 36]));
pub const DIRECTION_FLAG: Cell = Cell(3, 1);
pub const ARRIVAL: usize = 29;
pub const DEPARTURE: usize = 36;
pub const NEW_NUMBER: usize = 43;

const SHORT_LINE: (Cell, Range) = (Cell(3, 5), Range([9, 17, 25, 32]));
const LONG_LINE: (Cell, Range) = (Cell(3, 8), Range([12, 20, 28, 35]));

const FIVE_DIGITS: Columns = Columns {
    trip: TripCells(Cell(3, 5), Cell(9, 6)),
    repetitions: Cell(22, 3),
    interval: Cell(26, 3),
    track_trip: TripCells(Cell(8, 5), Cell(14, 6)),
    track: Cell(21, 8),
    track_time: Cell(30, 4),
    track_days: Cell(35, 6),
    through_from: TripCells(Cell(0, 5), Cell(6, 6)),
    through_stop: Cell(13, 7),
    through_to: TripCells(Cell(21, 5), Cell(27, 6)),
    through_days: Cell(34, 6),
    through_to_stop: None,
};

const SIX_DIGITS: Columns = Columns {
    trip: TripCells(Cell(3, 6), Cell(10, 6)),
    repetitions: Cell(23, 3),
    interval: Cell(27, 3),
    track_trip: TripCells(Cell(8, 6), Cell(15, 6)),
    track: Cell(22, 8),
    track_time: Cell(31, 4),
    track_days: Cell(36, 6),
    through_from: TripCells(Cell(0, 6), Cell(7, 6)),
    through_stop: Cell(14, 7),
    through_to: TripCells(Cell(22, 6), Cell(29, 6)),
    through_days: Cell(36, 6),
    through_to_stop: Some(Cell(43, 7)),
};

const GERMAN: Version = Version {
    name: "5.20.26",
    encoding: &WINDOWS_1252_INIT,
    columns: &FIVE_DIGITS,
    line: [LONG_LINE, SHORT_LINE],
    classes: &[Rail, Rail, Rail, Rail, Rail, Bus, Ferry, Subway, Tram, Bus],
    request_stop: None,
};

const SWISS: Version = Version {
    name: "5.20.39",
    classes: &[
        Rail, Rail, Rail, Rail, Ferry, Rail, Bus, AerialLift, Rail, Tram,
    ],
    request_stop: Some("X"),
    ..GERMAN
};

pub static V5_00_8: Version = Version {
    name: "5.00.8",
    line: [SHORT_LINE, LONG_LINE],
    ..GERMAN
};
pub static V5_20_26: Version = GERMAN;
pub static V5_20_39: Version = SWISS;
pub static V5_20_AVV: Version = Version {
    name: "5.20.avv",
    ..GERMAN
};
pub static V5_40_41: Version = Version {
    name: "5.40.41",
    encoding: &UTF_8_INIT,
    columns: &SIX_DIGITS,
    ..SWISS
};

impl Version {
    /// The version that the option `hrd_version` names.
    pub(crate) fn named(name: &str) -> anyhow::Result<&'static Self> {
        let all = [&V5_00_8, &V5_20_26, &V5_20_39, &V5_20_AVV, &V5_40_41];
        let found = all.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| {
            let names = all.map(|version| version.name).join(", ");
            anyhow::anyhow!("unknown HRD version {name:?}; use one of {names}")
        })
    }
}
