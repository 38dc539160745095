//! Stops (BAHNHOF), their coordinates (BFKOORD) and the texts of directions (RICHTUNG).

use anyhow::{Result, ensure};
use compact_str::{CompactString, format_compact};
use foldhash::HashMap;

use super::files::{Files, Kind};
use super::line::{Cell, Line, number};
use super::problems::*;
use crate::transit::gtfs::values;
use crate::transit::model::{Builder, Position, Stop, Text};
use crate::transit::report::{Problem, Report};

const STOPS: Kind = Kind::ragged(&["bahnhof"]);
const POSITIONS: Kind = Kind::regular(&[
    "bfkoord_wgs",
    "bfkoord_geo",
    "dbkoord_geo",
    "bfkoord",
    "dbkoord",
    "bfkoord_lv95",
]);
const DIRECTIONS: Kind = Kind::ragged(&["richtung"]);

/// The stops of BAHNHOF, which are the first in the model.
#[derive(Default)]
pub struct Stops {
    pub numbers: Vec<u32>,
    pub names: Vec<Text>,
    indexes: HashMap<u32, u32>,
    directions: HashMap<CompactString, Text>,
}

impl Stops {
    pub fn read(files: Files, feed: &mut Builder, report: &mut Report) -> Result<Self> {
        let (mut stops, mut lines) = (Self::default(), Vec::new());
        let (file, problems) = (&files.require(&STOPS)?.name, &mut report.problems);
        files.each_record(&STOPS, problems, |line| {
            report.read.stops += 1;
            let number = line.stop().ok_or(BAD_LINE)?;
            if stops.find(number).is_some() {
                return Err(DUPLICATE);
            }
            let (id, name) = (format_compact!("{number:07}"), official_name(line.rest(12)));
            let stop = Stop {
                id: feed.text(&id),
                name: feed.text(if name.is_empty() { &id } else { name }),
                ..Stop::default()
            };
            stops.indexes.insert(number, feed.add_stop(stop));
            stops.numbers.push(number);
            stops.names.push(stop.name);
            lines.push(line.number);
            if name.is_empty() {
                Err(NO_NAME)
            } else {
                Ok(())
            }
        })?;
        ensure!(
            !lines.is_empty(),
            "{file} line 1: expected stops, as in `8500010     Basel SBB`, but there are none"
        );

        let (mut in_degrees, mut in_metres, mut first_in_metres) = (0, 0, None);
        files.each_record(&POSITIONS, problems, |line| {
            let stop = stops.in_cell(line, Cell(0, 7))? as usize;
            let (lon, lat) = coordinates(line.rest(7)).ok_or(BAD_LINE)?;
            if std::mem::take(&mut lines[stop]) == 0 {
                return Err(DUPLICATE);
            }
            if lon.abs().min(lat.abs()) > 180.0 {
                in_metres += 1;
                first_in_metres.get_or_insert(line.number);
            }
            feed.stops[stop].position = Position::from_degrees(lat, lon).ok_or(BAD_POSITION)?;
            in_degrees += 1;
            Ok(())
        })?;
        ensure!(
            in_metres <= in_degrees,
            "{} line {}: the coordinates are not in degrees; add the file in WGS84, such as BFKOORD_WGS",
            files.require(&POSITIONS)?.name,
            first_in_metres.unwrap_or(1)
        );
        for (number, line) in stops.numbers.iter().zip(lines).filter(|it| it.1 > 0) {
            problems.add(NO_POSITION, file, line, &format!("{number:07}"));
        }

        files.each_record(&DIRECTIONS, problems, |line| {
            let code = line.aligned(Cell(0, 7)).ok_or(BAD_LINE)?;
            let text = Some(line.rest(8)).filter(|it| !it.is_empty());
            let text = feed.text(text.ok_or(BAD_LINE)?);
            stops.directions.entry(code.into()).or_insert(text);
            Ok(())
        })?;
        Ok(stops)
    }

    #[inline]
    pub fn find(&self, number: u32) -> Option<u32> {
        self.indexes.get(&number).copied()
    }

    #[inline]
    pub fn in_cell(&self, line: &Line, cell: Cell) -> Result<u32, Problem> {
        self.find(line.full_number(cell).ok_or(BAD_LINE)?)
            .ok_or(UNKNOWN_STOP)
    }

    /// The text of a direction, whose code is a key of RICHTUNG or a stop number.
    pub fn direction(&self, code: &str) -> Option<Text> {
        let of_stop = || Some(self.names[self.find(number(code)?)? as usize]);
        self.directions.get(code).copied().or_else(of_stop)
    }
}

/// Longitude and latitude.
pub fn coordinates(text: &str) -> Option<(f64, f64)> {
    let mut numbers = text.split_ascii_whitespace().map(values::decimal);
    Some((numbers.next()??, numbers.next()??))
}

/// From `Name`, `Name$Alias` or `Alias$<4>$Name$<1>`.
fn official_name(names: &str) -> &str {
    let before_tag = names.split_once("$<1>").map(|(before, _)| before);
    let tagged = before_tag.and_then(|before| before.rsplit('$').next());
    tagged
        .or(names.split('$').next())
        .unwrap_or("")
        .trim_ascii()
}
