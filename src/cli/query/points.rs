//! What the queries between points share: their arguments, files of points, and their output.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use crate::cli::output;
use crate::formats::table::{Row, Table};
use crate::maps::geo::Point;

const PAIR_COLUMNS: [&str; 4] = ["from_lat", "from_lon", "to_lat", "to_lon"];
/// Pairs are answered in batches, so that a file of any length takes little memory.
const BATCH: usize = 1 << 16;

// One route between two points, or many from a file.
#[derive(clap::Args)]
pub struct Ends {
    /// The start
    #[arg(
        value_name = "LAT,LON",
        allow_hyphen_values = true,
        required_unless_present = "pairs"
    )]
    pub from: Option<Point>,
    /// The destination
    #[arg(
        value_name = "LAT,LON",
        allow_hyphen_values = true,
        required_unless_present = "pairs"
    )]
    pub to: Option<Point>,
    /// A table with from_lat, from_lon, to_lat and to_lon; it is printed with the results added
    #[arg(long, value_name = "FILE", conflicts_with_all = ["from", "to"])]
    pub pairs: Option<PathBuf>,
}

#[derive(clap::Args, Clone, Copy)]
pub struct Radius {
    /// How far from a street a point may be
    #[arg(long = "radius", value_name = "METRES", default_value_t = 1000)]
    pub metres: u32,
}

impl Radius {
    pub fn too_far(
        self,
        point: Point,
        profile: &str,
        is_near: impl Fn(Point) -> bool,
    ) -> anyhow::Error {
        let metres = self.metres;
        let swapped = Point::from_degrees(point.lon_degrees(), point.lat_degrees());
        let advice = match swapped.filter(|&swapped| is_near(swapped)) {
            Some(swapped) => format!("Did you mean {swapped}? The latitude comes first"),
            None => "Write points as LAT,LON, or raise --radius".to_owned(),
        };
        anyhow!(
            "{point} is too far from any street: there is none for `{profile}` within {metres} m. \
             {advice}"
        )
    }
}

/// A line as a GeoJSON feature.
pub fn feature(points: &[Point], properties: Value) -> Value {
    let coordinates: Vec<[f64; 2]> = points.iter().map(|point| point.coordinates()).collect();
    let geometry = json!({"type": "LineString", "coordinates": coordinates});
    json!({"type": "Feature", "properties": properties, "geometry": geometry})
}

/// The position of each column; a name may be spelt as any of its alternatives.
fn columns<const N: usize>(table: &Table, path: &Path, names: [&[&str]; N]) -> Result<[usize; N]> {
    let mut found = [0; N];
    for (column, spellings) in found.iter_mut().zip(names) {
        let mut headers = table
            .headers()
            .iter()
            .map(|header| header.replace([' ', '-'], "_"));
        let Some(position) = headers.position(|header| spellings.contains(&&*header)) else {
            bail!(
                "{}, line {}: there is no column `{}`; the header must name {}",
                path.display(),
                table.header_line(),
                spellings[0],
                names.map(|spellings| spellings[0]).join(", ")
            );
        };
        *column = position;
    }
    Ok(found)
}

/// A row that is longer than the header has its values under the wrong names.
fn check_width(path: &Path, row: Row, width: usize) -> Result<()> {
    ensure!(
        (width..row.len()).all(|column| row.get(column).is_empty()),
        "{}, line {}: the row has {} cells, but the header {width}; \
         write decimals with a point, and put text with a separator in quotes",
        path.display(),
        row.line(),
        row.len()
    );
    Ok(())
}

fn point(path: &Path, row: Row, lat: usize, lon: usize) -> Result<Point> {
    let (lat, lon) = (row.get(lat), row.get(lon));
    let degrees = |text: &str| text.replace(',', ".").parse().ok();
    let point = degrees(lat).zip(degrees(lon));
    let point = point.and_then(|(lat, lon)| Point::from_degrees(lat, lon));
    point.with_context(|| {
        let (path, line) = (path.display(), row.line());
        format!("{path}, line {line}: `{lat}` and `{lon}` are not a latitude and a longitude")
    })
}

/// The points in a table with the columns `lat` and `lon`.
pub fn read_points(path: &Path) -> Result<Vec<Point>> {
    let names = [
        &["lat", "latitude", "stop_lat"][..],
        &["lon", "lng", "longitude", "stop_lon"],
    ];
    let mut table = Table::open(path, &names.concat())?;
    let [lat, lon] = columns(&table, path, names)?;
    let (mut points, width) = (Vec::new(), table.headers().len());
    while let Some(row) = table.next_row()? {
        check_width(path, row, width)?;
        points.push(point(path, row, lat, lon)?);
    }
    Ok(points)
}

/// Prints a file of pairs as CSV with the columns `added`, which replace any of the same names.
/// `answer` gets the pairs in batches and gives their values, or nothing for empty cells.
pub fn answer_pairs<const N: usize>(
    path: &Path,
    added: [&str; N],
    mut answer: impl FnMut(&[[Point; 2]]) -> Vec<Option<[f64; N]>>,
) -> Result<()> {
    let mut table = Table::open(path, &PAIR_COLUMNS)?;
    let names = PAIR_COLUMNS.each_ref().map(std::slice::from_ref);
    let ends @ [from_lat, from_lon, to_lat, to_lon] = columns(&table, path, names)?;
    let width = table.headers().len();
    let kept = (0..width).filter(|&it| !added.contains(&&*table.headers()[it]));
    let kept: Vec<usize> = kept.collect();
    let header = kept
        .iter()
        .map(|column| match ends.iter().position(|end| end == column) {
            Some(end) => PAIR_COLUMNS[end],
            None => &table.written_headers()[*column],
        });
    let mut header = Some(csv::StringRecord::from_iter(header.chain(added)));
    let mut has_warned = false;

    loop {
        let (mut cells, mut pairs) = (csv::StringRecord::new(), Vec::new());
        while pairs.len() < BATCH
            && let Some(row) = table.next_row()?
        {
            check_width(path, row, width)?;
            if row.is_garbled() && !std::mem::replace(&mut has_warned, true) {
                let (path, line) = (path.display(), row.line());
                output::warn(format_args!(
                    "{path}, line {line} is not UTF-8, so its text is printed wrongly; \
                     save the file as \"CSV UTF-8\""
                ));
            }
            pairs.push([
                point(path, row, from_lat, from_lon)?,
                point(path, row, to_lat, to_lon)?,
            ]);
            for &column in &kept {
                match row.get(column) {
                    text if ends.contains(&column) => cells.push_field(&text.replace(',', ".")),
                    text => cells.push_field(text),
                }
            }
        }
        let mut out = csv::Writer::from_writer(Vec::new());
        if let Some(header) = header.take() {
            out.write_record(&header)?;
        }
        let mut cells = cells.iter();
        for values in answer(&pairs) {
            let values = values.map(|values| values.map(|value| value.to_string()));
            let values = values.unwrap_or([const { String::new() }; N]);
            let given: Vec<&str> = cells.by_ref().take(kept.len()).collect();
            out.write_record(given.into_iter().chain(values.iter().map(|it| &**it)))?;
        }
        std::io::stdout().write_all(&out.into_inner()?)?;
        if pairs.len() < BATCH {
            return Ok(());
        }
    }
}

/// Prints one JSON document on a line.
pub fn print(document: &Value) -> Result<()> {
    let line = format!("{document}\n");
    Ok(std::io::stdout().write_all(line.as_bytes())?)
}
