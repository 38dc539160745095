//! Turns one line after another into probes, be they from a file, a pipe or a broker.

use anyhow::{Result, bail, ensure};
use regex_lite::Regex;

use super::formatter::Layout;
use super::json::Object;
use super::lines::MAX_LINE_BYTES;
use super::tally::{Fault, Tally};
use super::{BoundingBox, Options, TimeFormat, time};
use crate::formats::kinds::probes::{self, Field};
use crate::formats::kinds::probes::{Columns, FIELDS, Header, MAX_TITLE_LINES};
use crate::formats::table::Cutter;
use crate::maps::geo::Point;
use crate::traffic::Fix;

/// Metres. A worse accuracy says no more than this one.
const MAX_ACCURACY: f64 = 1000.0;
const NO_VEHICLE: [&str; 11] = [
    "",
    "-",
    "null",
    "none",
    "na",
    "nan",
    "n/a",
    "#n/a",
    "\\n",
    "unknown",
    "undefined",
];
const NO_HEADER: &str = "it has no header that names a latitude and a longitude, and no JSON object on a line of \
    its own; add a header such as `vehicle,time,lat,lon`, write one object a line, or set a formatter string";

#[derive(Clone)]
pub struct Parser {
    form: Form,
    values: Values,
    /// The vehicle of a file that names none.
    fallback: Option<String>,
    pub tally: Tally,
}

#[derive(Clone)]
enum Form {
    /// With the numbers of the lines so far.
    Unknown(Vec<u64>),
    Table(Cutter, Header),
    Cut(Cutter, Columns),
    Split(Regex, Columns),
    Json(Box<Object>),
}

impl Parser {
    pub fn new(options: &Options, fallback: Option<&str>) -> Self {
        let form = match options.formatter.as_ref().map(|it| it.layout.clone()) {
            None => Form::Unknown(Vec::new()),
            Some(Layout::Cut(separator, columns)) => Form::Cut(Cutter::new(separator), columns),
            Some(Layout::Split(regex, columns)) => Form::Split(regex, columns),
            Some(Layout::Json(keys)) => Form::Json(Object::with_keys(keys).into()),
        };
        Self {
            form,
            values: Values::new(options),
            fallback: fallback.map(String::from),
            tally: Tally::default(),
        }
    }

    /// Messages come without a header, so they are JSON unless a formatter says otherwise.
    #[cfg(feature = "kafka")]
    pub fn for_messages(options: &Options) -> Self {
        let mut parser = Self::new(options, None);
        if !parser.knows_the_form() {
            parser.form = Form::Json(Box::default());
        }
        parser
    }

    pub fn knows_the_form(&self) -> bool {
        !matches!(self.form, Form::Unknown(_))
    }

    /// What `convert` makes of the line's probe, if it has one. A bad row is only counted; an error
    /// means that no row can be read.
    pub fn parse<T>(
        &mut self,
        number: u64,
        line: &str,
        convert: impl FnOnce(&str, Fix) -> T,
    ) -> Result<Option<T>> {
        let is_padding = |it: char| it.is_whitespace() || it == '\u{feff}' || it == '\u{1a}';
        if line.chars().all(is_padding) || (!self.knows_the_form() && !self.learn(number, line)?) {
            return Ok(None);
        }
        let cells = match &mut self.form {
            _ if line.len() > MAX_LINE_BYTES => Err(Fault::TooLong),
            Form::Table(cutter, Header { columns, names, .. }) => match cutter.cut(line) {
                None => return Ok(None),
                Some(row) if (names.len()..row.len()).any(|it| !row.get(it).is_empty()) => {
                    Err(Fault::TooManyCells)
                }
                Some(row) => pick(columns, row.len(), |column| row.get(column)),
            },
            Form::Cut(cutter, columns) => match cutter.cut(line) {
                None => return Ok(None),
                Some(row) => pick(columns, row.len(), |column| row.get(column)),
            },
            Form::Split(regex, columns) => {
                let cells: Vec<&str> = regex.split(line).map(str::trim).collect();
                pick(columns, cells.len(), |it| {
                    cells.get(it).copied().unwrap_or_default()
                })
            }
            Form::Json(object) => object
                .read(line.trim_matches(is_padding))
                .ok_or(Fault::NotJson),
            Form::Unknown(_) => return Ok(None),
        };
        match cells.and_then(|cells| self.values.probe(cells, &mut self.tally)) {
            Ok(probe) => return Ok(probe.map(|(vehicle, fix)| convert(vehicle, fix))),
            Err(fault) => self.reject(fault, number, line)?,
        }
        Ok(None)
    }

    /// Files that were joined repeat their header.
    #[cold]
    fn reject(&mut self, fault: Fault, number: u64, line: &str) -> Result<()> {
        let Form::Table(_, first) = &self.form else {
            self.tally.count(fault, number);
            return Ok(());
        };
        let may_be_header = line
            .split([',', ';', '\t', '|'])
            .any(|it| Field::named(it).is_some());
        match may_be_header.then(|| Header::of(line)).flatten() {
            Some(header) if header == *first => {}
            Some(header) => {
                self.tally.count(Fault::OtherHeader, number);
                self.adopt(header, number)?;
            }
            None => self.tally.count(fault, number),
        }
        Ok(())
    }

    /// Looks for the first object or the header. Gives whether the line is a row.
    #[cold]
    fn learn(&mut self, number: u64, line: &str) -> Result<bool> {
        let Form::Unknown(above) = &mut self.form else {
            return Ok(true);
        };
        let mut object = Object::default();
        if let Some(cells) = object.read(line) {
            if cells[Field::Vehicle as usize].is_empty() {
                self.values.vehicle = self.values.vehicle.take().or(self.fallback.clone());
            }
            above
                .iter()
                .for_each(|it| self.tally.count(Fault::NotJson, *it));
            let keys = probes::object(line).unwrap_or_default();
            let column = Columns::among(keys.keys().map(String::as_str)).of(Field::Vehicle);
            self.tally.vehicles_from = column.and_then(|it| keys.keys().nth(it).cloned());
            self.form = Form::Json(object.into());
            return Ok(true);
        }
        match Header::of(line).filter(|_| !line.trim_start().starts_with(['{', '['])) {
            Some(header) => self.adopt(header, number)?,
            None if above.len() < MAX_TITLE_LINES => above.push(number),
            None => bail!(NO_HEADER),
        }
        Ok(false)
    }

    fn adopt(&mut self, header: Header, number: u64) -> Result<()> {
        ensure!(
            header.columns.has_time(),
            "line {number}: the header names no time; call that column `time`, or set a formatter string"
        );
        if header.columns.of(Field::Vehicle).is_none() {
            self.values.vehicle = self.values.vehicle.take().or(self.fallback.clone());
            ensure!(
                self.values.vehicle.is_some(),
                "line {number}: the header names no vehicle; call that column `vehicle`, or set the option `vehicle` if all rows are from one"
            );
        }
        let column = header.columns.of(Field::Vehicle);
        self.tally.vehicles_from = column.map(|it| header.names[it].clone());
        self.form = Form::Table(Cutter::new(header.separator), header);
        Ok(())
    }

    pub fn finish(self) -> Result<Tally> {
        match self.form {
            Form::Unknown(above) if !above.is_empty() => bail!(NO_HEADER),
            _ => Ok(self.tally),
        }
    }
}

fn pick<'a>(
    columns: &Columns,
    width: usize,
    cell: impl Fn(usize) -> &'a str,
) -> Result<[&'a str; FIELDS], Fault> {
    let needed = &columns.0[..=Field::Time as usize];
    match needed.iter().flatten().all(|column| *column < width) {
        true => Ok(columns.0.map(|column| column.map_or("", &cell))),
        false => Err(Fault::TooFewCells),
    }
}

/// Reads the values of a probe, in whichever form of file they stood.
#[derive(Clone)]
pub(super) struct Values {
    vehicle: Option<String>,
    time_format: Option<TimeFormat>,
    bbox: Option<BoundingBox>,
}

impl Values {
    pub fn new(options: &Options) -> Self {
        let pattern = options
            .formatter
            .as_ref()
            .and_then(|it| it.time_format.clone());
        Self {
            vehicle: options.vehicle.clone(),
            time_format: pattern.or(options.time_format.clone()),
            bbox: options.bbox,
        }
    }

    /// Nothing if it lies outside the box. Counts all but faults.
    pub fn probe<'a>(
        &'a self,
        cells: [&'a str; FIELDS],
        tally: &mut Tally,
    ) -> Result<Option<(&'a str, Fix)>, Fault> {
        let [vehicle, lat, lon, time, accuracy, date] = cells;
        let (lat, lon) = decimal(lat).zip(decimal(lon)).ok_or(Fault::Position)?;
        let fix = Fix {
            point: Point::from_degrees(lat, lon).ok_or(Fault::OffTheEarth)?,
            time: time::parse(date, time, self.time_format.as_ref())?,
            accuracy: decimal(accuracy).map_or(0.0, |it| it.clamp(0.0, MAX_ACCURACY).ceil() as f32),
        };
        let vehicle = self.vehicle.as_deref().unwrap_or(vehicle);
        // As a vehicle of its own, a lost id would help its true owner past the cull.
        let is_lost = |word: &&str| vehicle.eq_ignore_ascii_case(word);
        if NO_VEHICLE.iter().any(is_lost) {
            return Err(Fault::Vehicle);
        }
        let is_decimal = matches!(vehicle.as_bytes(), [b'1'..=b'9', b'.' | b',', ..]);
        if is_decimal && vehicle.contains("E+") {
            return Err(Fault::RoundedVehicle);
        }
        let is_kept = self.bbox.is_none_or(|bbox| bbox.contains(fix.point));
        tally.probes += u64::from(is_kept);
        tally.outside_bbox += u64::from(!is_kept);
        Ok(is_kept.then_some((vehicle, fix)))
    }
}

#[inline]
fn decimal(text: &str) -> Option<f64> {
    if text.is_empty() {
        return None;
    }
    let respelt = |_| {
        let text = text.trim_end_matches(['°', 'm', ' ']);
        text.replace(',', ".").replace('\u{2212}', "-").parse()
    };
    text.parse()
        .or_else(respelt)
        .ok()
        .filter(|it: &f64| it.is_finite())
}
