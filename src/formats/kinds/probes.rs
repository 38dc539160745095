//! GPS probes: their usual column names, and how to tell them from other tables of places.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::UTF_8;
use flate2::bufread::MultiGzDecoder;
use foldhash::HashMap;
use serde_json::{Map, Value};

use super::{Kind, Verdict};
use crate::formats::table::{self, Table};

/// How many lines may stand above the header.
pub const MAX_TITLE_LINES: usize = 50;
/// Enough rows for a large fleet, sorted by time, to report twice.
const SAMPLE_BYTES: u64 = 1 << 20;

/// What a column or a JSON key holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    Vehicle,
    Lat,
    Lon,
    Time,
    Accuracy,
    /// Where `Time` has only the time of day.
    Date,
}

/// How many kinds of [`Field`] there are.
pub const FIELDS: usize = 6;
/// From this rank on, the name of an id does not say that it is a vehicle's.
const VAGUE: u8 = 2;

impl Field {
    /// The field of this name, and a rank: of several names for one field, the lowest counts. Letter
    /// case, punctuation and a unit in brackets make no difference.
    pub fn named(name: &str) -> Option<(Self, u8)> {
        let (mut letters, mut length) = ([0; 24], 0);
        let name = name.bytes().take_while(|it| !b"([".contains(it));
        for letter in name.filter(u8::is_ascii_alphanumeric) {
            *letters.get_mut(length)? = letter.to_ascii_lowercase();
            length += 1;
        }
        Some(match &letters[..length] {
            b"vehicle" | b"vehicleid" | b"vehid" => (Self::Vehicle, 0),
            b"veh" | b"vehicleno" | b"vehiclenumber" | b"vehicleref" | b"vehiclename" | b"vin"
            | b"taxi" | b"taxiid" | b"cabid" | b"car" | b"carid" | b"bus" | b"busid" | b"truck"
            | b"truckid" | b"bikeid" | b"plate" | b"licenseplate" => (Self::Vehicle, 1),
            b"device" | b"deviceid" | b"unit" | b"unitid" | b"imei" | b"tracker" | b"trackerid"
            | b"assetid" | b"driver" | b"driverid" | b"user" | b"userid" => (Self::Vehicle, VAGUE),
            b"uuid" | b"uid" | b"probeid" => (Self::Vehicle, VAGUE + 1),
            b"trace" | b"traceid" | b"track" | b"trackid" | b"trip" | b"tripid" => {
                (Self::Vehicle, VAGUE + 2)
            }
            b"id" => (Self::Vehicle, VAGUE + 3),
            b"lat" | b"latitude" => (Self::Lat, 0),
            b"gpslat" | b"gpslatitude" | b"latdeg" | b"positionlat" => (Self::Lat, 1),
            b"y" => (Self::Lat, 2),
            b"lon" | b"lng" | b"long" | b"longitude" => (Self::Lon, 0),
            b"gpslon" | b"gpslng" | b"gpslongitude" | b"londeg" | b"positionlong" => (Self::Lon, 1),
            b"x" => (Self::Lon, 2),
            b"timestamp" | b"datetime" | b"timestamputc" | b"datetimeutc" | b"timestampms"
            | b"gpstime" | b"fixtime" | b"unixtime" | b"epoch" | b"epochms" => (Self::Time, 0),
            b"time" | b"timeutc" | b"utctime" | b"timems" => (Self::Time, 1),
            b"t" | b"ts" | b"utc" | b"recordedat" => (Self::Time, 2),
            b"accuracy" | b"accuracym" | b"horizontalaccuracy" | b"gpsaccuracy" => {
                (Self::Accuracy, 0)
            }
            b"acc" | b"hacc" => (Self::Accuracy, 1),
            b"date" | b"dateutc" | b"utcdate" => (Self::Date, 0),
            _ => return None,
        })
    }
}

/// Where each [`Field`] stands in a row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Columns(pub [Option<usize>; FIELDS]);

impl Columns {
    pub fn among<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let (mut columns, mut ranks) = (Self::default(), [u8::MAX; FIELDS]);
        for (column, name) in names.enumerate() {
            if let Some((field, rank)) = Field::named(name)
                && rank < ranks[field as usize]
            {
                (columns.0[field as usize], ranks[field as usize]) = (Some(column), rank);
            }
        }
        columns
    }

    pub fn of(&self, field: Field) -> Option<usize> {
        self.0[field as usize]
    }

    pub fn has_position(&self) -> bool {
        self.of(Field::Lat).and(self.of(Field::Lon)).is_some()
    }

    pub fn has_time(&self) -> bool {
        self.of(Field::Time).or(self.of(Field::Date)).is_some()
    }
}

/// A line that names a latitude and a longitude.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub names: Vec<String>,
    pub separator: u8,
    pub columns: Columns,
}

impl Header {
    pub fn of(line: &str) -> Option<Self> {
        let expected = ["lat", "latitude", "lon", "lng", "longitude"];
        let line = line.trim_start_matches('#');
        let table = Table::new(line.as_bytes(), "", UTF_8, &expected).ok()?;
        let header = Self {
            columns: Columns::among(table.headers().iter().map(String::as_str)),
            separator: table.separator()? as u8,
            names: table.headers().to_vec(),
        };
        header.columns.has_position().then_some(header)
    }
}

/// The UTF-8 text in `bytes`, which may be packed with gzip.
pub fn text<'a>(bytes: impl Read + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
    let mut bytes = BufReader::with_capacity(1 << 16, bytes);
    Ok(match bytes.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        true => Box::new(table::decode(MultiGzDecoder::new(bytes), UTF_8)),
        false => Box::new(table::decode(bytes, UTF_8)),
    })
}

/// Whether a text that starts so is GPX.
pub fn is_gpx(start: &str) -> bool {
    start.trim_start().starts_with('<') && (start.contains("<gpx") || start.contains(":gpx "))
}

/// No verdict if the file has no positions at all. Damage is left to the reader, which sees all of it.
pub(super) fn identify(file: impl Read + Send) -> Option<Verdict> {
    let (mut text, mut bytes) = (text(file).ok()?, Vec::new());
    let mut sample = |size: u64| {
        let _ = text.by_ref().take(size).read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let start = sample(16 << 10);
    let passed_over = |why: &str| Some(Verdict::PassedOver(why.into()));
    if is_gpx(&start) {
        let text = sample(SAMPLE_BYTES);
        return match text.split_once("trkpt") {
            Some((_, rest)) if rest.contains("time>") => Some(Verdict::Is(Kind::Probes)),
            _ => passed_over("GPX without a track that has times"),
        };
    }
    let mut first_lines = lines(&start).take(MAX_TITLE_LINES);
    let (names, separator) = first_lines.find_map(|line| match object(line) {
        Some(object) => Some((object.keys().cloned().collect(), None)),
        None => Header::of(line).map(|header| (header.names, Some(header.separator))),
    })?;
    let columns = Columns::among(names.iter().map(String::as_str));
    if !columns.has_position() {
        return None;
    }
    let Some(vehicle) = columns.of(Field::Vehicle).filter(|_| columns.has_time()) else {
        return passed_over("it has positions, but probes also need a vehicle and a time");
    };
    let is_clear = Field::named(&names[vehicle]).is_some_and(|(_, rank)| rank < VAGUE);
    match is_clear || shows_movement(&sample(SAMPLE_BYTES), &names, separator, columns) {
        true => Some(Verdict::Is(Kind::Probes)),
        false => passed_over(
            "no id in its first rows moves; if these are probes, name the file as the input `probes`",
        ),
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).filter(|line| !line.is_empty())
}

fn object(line: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(line).ok()
}

/// Whether some id is at three places at three times, which no list of places or sensors shows.
fn shows_movement(text: &str, names: &[String], separator: Option<u8>, columns: Columns) -> bool {
    let mut cutter = separator.map(table::Cutter::new);
    let mut last: HashMap<String, ([String; FIELDS], u8)> = HashMap::default();
    lines(text).any(|line| {
        let cells = match &mut cutter {
            Some(cutter) => cutter.cut(line).map(|row| {
                (columns.0).map(|column| column.map_or("", |it| row.get(it)).to_owned())
            }),
            None => object(line).map(|object| {
                let value = |column: Option<usize>| object.get(&names[column?]);
                (columns.0).map(|it| value(it).map(Value::to_string).unwrap_or_default())
            }),
        };
        let Some(cells) = cells.filter(|cells| !cells[Field::Vehicle as usize].is_empty()) else {
            return false;
        };
        let seen = last.entry(cells[Field::Vehicle as usize].clone());
        let (before, moves) = seen.or_insert_with(|| (cells.clone(), 0));
        let differs = |fields: [Field; 2]| {
            fields
                .iter()
                .any(|&it| before[it as usize] != cells[it as usize])
        };
        *moves +=
            u8::from(differs([Field::Lat, Field::Lon]) && differs([Field::Time, Field::Date]));
        *before = cells;
        *moves >= 2
    })
}
