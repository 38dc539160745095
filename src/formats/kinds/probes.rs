//! GPS probes: their usual column names, and how to tell them from other tables of places.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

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
/// The names of each field, the best first.
const NAMES: [(Field, &str); FIELDS] = [
    (
        Field::Vehicle,
        "vehicle vehicleid vehid veh vehicleno vehiclenumber vehicleref vehiclename taxiid taxi cabid \
        busid carid truckid bikeid vin plate licenseplate deviceid device unitid imei trackerid tracker \
        assetid bus car truck driverid driver userid user uuid uid probeid traceid trace trackid track \
        tripid trip id",
    ),
    (
        Field::Lat,
        "lat latitude gpslat gpslatitude latdeg positionlat y",
    ),
    (
        Field::Lon,
        "lon lng long longitude gpslon gpslng gpslongitude londeg positionlong x",
    ),
    (
        Field::Time,
        "timestamp datetime timestamputc datetimeutc timestampms gpstime fixtime unixtime epoch \
        epochms time timeutc utctime timems ts t utc recordedat",
    ),
    (
        Field::Accuracy,
        "accuracy accuracym horizontalaccuracy gpsaccuracy acc hacc",
    ),
    (Field::Date, "date dateutc utcdate"),
];
static RANKS: LazyLock<HashMap<&[u8], (Field, u8)>> = LazyLock::new(|| {
    let ranked = |(field, names): (Field, &'static str)| {
        let names = names.split(' ').zip(0..);
        names.map(move |(name, rank)| (name.as_bytes(), (field, rank)))
    };
    NAMES.into_iter().flat_map(ranked).collect()
});
/// From this name on, that of an id does not say that it is a vehicle's.
const VAGUE: &str = "device_id";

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
        RANKS.get(&letters[..length]).copied()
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
    let rank = |name: &str| Field::named(name).map(|(_, rank)| rank);
    let is_clear = rank(&names[vehicle]) < rank(VAGUE);
    match is_driven(&sample(SAMPLE_BYTES), &names, separator, columns, is_clear) {
        true => Some(Verdict::Is(Kind::Probes)),
        false => passed_over(
            "no id in its first rows moves; if these are probes, name the file as the input `probes`",
        ),
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).filter(|line| !line.is_empty())
}

pub fn object(line: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(line).ok()
}

/// Whether some id moves twice within minutes, which no list of places, sensors or events shows. If the
/// ids are clearly vehicles, an accuracy will do, or that most rows follow each other closely.
fn is_driven(
    text: &str,
    names: &[String],
    separator: Option<u8>,
    columns: Columns,
    is_clear: bool,
) -> bool {
    let mut cutter = separator.map(table::Cutter::new);
    let mut last: HashMap<String, ([String; FIELDS], u8)> = HashMap::default();
    let (mut previous, mut rows, mut close) = (String::new(), 0, 0);
    let moves = lines(text).any(|line| {
        let cells = match &mut cutter {
            Some(cutter) => cutter.cut(line).map(|row| {
                (columns.0).map(|column| column.map_or("", |it| row.get(it)).to_owned())
            }),
            None => object(line).map(|object| {
                let value = |column: Option<usize>| object.get(&names[column?]);
                (columns.0).map(|it| value(it).map(Value::to_string).unwrap_or_default())
            }),
        };
        let has_number = |cells: &[String; FIELDS]| {
            cells[Field::Lat as usize].contains(|it: char| it.is_ascii_digit())
        };
        let Some(cells) = cells.filter(has_number) else {
            return false;
        };
        let time = |cells: &[String; FIELDS]| {
            let text = format!(
                "{} {}",
                cells[Field::Date as usize],
                cells[Field::Time as usize]
            );
            text.replace('"', "")
        };
        let now = time(&cells);
        rows += 1;
        close += usize::from(is_close(&previous, &now));
        let seen = last.entry(cells[Field::Vehicle as usize].clone());
        let (before, moves) = seen.or_insert_with(|| (cells.clone(), 0));
        let differs = |field: Field| before[field as usize] != cells[field as usize];
        let has_moved = differs(Field::Lat) || differs(Field::Lon);
        *moves += u8::from(has_moved && time(before) != now && is_close(&time(before), &now));
        (*before, previous) = (cells, now);
        *moves >= 2
    });
    let has_accuracy = rows > 0 && columns.of(Field::Accuracy).is_some();
    moves || (is_clear && (has_accuracy || (close > 0 && 2 * close >= rows)))
}

/// Whether two times are written to the second and lie within about ten minutes.
fn is_close(a: &str, b: &str) -> bool {
    let shared = match a.split_once(':') {
        Some((hour, rest)) if rest.contains(':') => hour.len() + 2,
        Some(_) => return false,
        // Seconds or finer since the epoch, or digits for the date and the time of day.
        None => {
            let start = a.rfind(' ').map_or(0, |space| space + 1);
            match a[start..].bytes().take_while(u8::is_ascii_digit).count() {
                0 => return false,
                14 => start + 11,
                digits => start + digits.min(10).saturating_sub(3),
            }
        }
    };
    a.get(..shared).is_some_and(|start| b.starts_with(start))
}
