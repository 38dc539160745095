//! Counts good and bad rows, and says what is wrong without quoting any.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::Serialize;

/// Why a row is no probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    TooLong,
    NotJson,
    TooFewCells,
    TooManyCells,
    OtherHeader,
    Vehicle,
    RoundedVehicle,
    Position,
    OffTheEarth,
    Time,
    TimeUnlikeFormat,
    TimeOutOfRange,
    NoSeconds,
    RoundedTime,
    SpreadsheetDay,
    DoubtfulDate,
}

impl Fault {
    fn cause(self) -> &'static str {
        match self {
            Self::TooLong => "the line is longer than 1 MiB",
            Self::NotJson => "the line is not one JSON object",
            Self::TooFewCells => "the row has too few cells",
            Self::TooManyCells => {
                "the row has more cells than the header; a decimal comma needs quotes or another separator"
            }
            Self::OtherHeader => {
                "a second header puts the columns in another order; split the file there"
            }
            Self::Vehicle => "the vehicle is missing",
            Self::RoundedVehicle => "a spreadsheet rounded the id; save it as text",
            Self::Position => "the latitude or longitude is missing, or not in decimal degrees",
            Self::OffTheEarth => {
                "the position is not on the earth; latitude and longitude are in degrees"
            }
            Self::Time => {
                "the time is missing or unreadable; for an unusual spelling, set a time format"
            }
            Self::TimeUnlikeFormat => "the time does not fit the date pattern",
            Self::TimeOutOfRange => "the time is not between 1970 and 2099",
            Self::NoSeconds => "the time has no seconds; save them too, or set a time format",
            Self::RoundedTime => "a spreadsheet rounded the time to six digits; save all of them",
            Self::SpreadsheetDay => {
                "the time looks like a spreadsheet's day number; save it as a date and a time"
            }
            Self::DoubtfulDate => {
                "the date does not show which number is the day; set a time format, such as time_format = \"dd/MM/yyyy HH:mm:ss\""
            }
        }
    }

    /// Whether other rows of the same file may have been misread, or left out for no fault of theirs.
    fn casts_doubt(self) -> bool {
        matches!(
            self,
            Self::DoubtfulDate
                | Self::RoundedVehicle
                | Self::SpreadsheetDay
                | Self::RoundedTime
                | Self::OtherHeader
        )
    }
}

/// What became of the rows.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    /// The rows that were kept, duplicates included.
    pub probes: u64,
    pub outside_bbox: u64,
    pub bad_rows: u64,
    /// The column or key that the vehicles were found under, or `track` for GPX.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vehicles_from: Option<String>,
    #[serde(serialize_with = "as_list")]
    faults: BTreeMap<Fault, Occurrences>,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Occurrences {
    cause: &'static str,
    rows: u64,
    first_line: u64,
}

fn as_list<S: serde::Serializer>(
    faults: &BTreeMap<Fault, Occurrences>,
    out: S,
) -> Result<S::Ok, S::Error> {
    out.collect_seq(faults.values())
}

impl Tally {
    pub(super) fn count(&mut self, fault: Fault, line: u64) {
        self.count_many(fault, 1, line);
    }

    fn count_many(&mut self, fault: Fault, rows: u64, first_line: u64) {
        self.bad_rows += rows;
        let first = Occurrences {
            cause: fault.cause(),
            rows: 0,
            first_line,
        };
        self.faults.entry(fault).or_insert(first).rows += rows;
    }

    /// Adds the tally of later rows.
    pub fn add(&mut self, later: &Self) {
        self.probes += later.probes;
        self.vehicles_from = self.vehicles_from.take().or(later.vehicles_from.clone());
        self.outside_bbox += later.outside_bbox;
        for (fault, it) in &later.faults {
            self.count_many(*fault, it.rows, it.first_line);
        }
    }

    /// One line about the bad rows, if there are any.
    pub fn warning(&self) -> Option<String> {
        let (bad, all) = (
            self.bad_rows,
            self.bad_rows + self.probes + self.outside_bbox,
        );
        (bad > 0).then(|| format!("skipped {bad} of {all} rows as bad: {}", self.causes()))
    }

    fn causes(&self) -> String {
        let causes = self.faults.values().map(|it| match it.rows {
            1 => format!("line {} ({})", it.first_line, it.cause),
            rows => format!(
                "line {} and {} more ({})",
                it.first_line,
                rows - 1,
                it.cause
            ),
        });
        causes.collect::<Vec<_>>().join(", ")
    }

    pub(super) fn refuse_doubt(&self) -> Result<()> {
        match self.faults.iter().find(|(fault, _)| fault.casts_doubt()) {
            Some((_, it)) => bail!("line {}: {}", it.first_line, it.cause),
            None => Ok(()),
        }
    }

    pub(crate) fn require_a_good_row(&self) -> Result<()> {
        match (self.probes + self.outside_bbox, self.bad_rows) {
            (0, 0) => bail!("it has no probes"),
            (0, _) => bail!("it has no good row: {}", self.causes()),
            _ => Ok(()),
        }
    }
}
