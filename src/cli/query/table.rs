//! `mimport query table`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::Global;
use super::points::read_points;
use super::route::Streets;
use crate::maps::geo::Point;
use crate::maps::routing::{Place, Router};
use crate::maps::streets::Cost;

/// The table is held in memory, at 12 bytes a cell.
const MAX_CELLS: usize = 400_000_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    streets: Streets,
    /// Points that are both sources and targets
    #[arg(
        value_name = "LAT,LON",
        allow_hyphen_values = has_southern_point(), value_parser = parse_point,
        required_unless_present = "from"
    )]
    points: Vec<Point>,
    /// A table of sources, with the columns lat and lon
    #[arg(
        long,
        visible_alias = "points",
        value_name = "FILE",
        conflicts_with = "points"
    )]
    from: Option<PathBuf>,
    /// A table of targets [default: the sources]
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
}

/// Once a list takes values that start with `-`, it takes options too, so it does so only if needed.
fn has_southern_point() -> bool {
    let mut words = std::env::args_os().filter_map(|word| word.into_string().ok());
    words.any(|word| word.starts_with('-') && word.parse::<Point>().is_ok())
}

fn parse_point(text: &str) -> Result<Point> {
    ensure!(!text.starts_with("--"), "put options before the points");
    text.parse()
}

/// The points that are near a street, and where each of all points is among them.
struct Located {
    places: Vec<Place>,
    positions: Vec<Option<usize>>,
}

impl Located {
    fn new(points: &[Point], streets: &Streets, router: &Router) -> Self {
        let all = points
            .par_iter()
            .map(|&point| streets.locate(router, point));
        let (mut places, mut positions) = (Vec::new(), Vec::new());
        for (place, &point) in all.collect::<Vec<_>>().into_iter().zip(points) {
            if place.is_none() {
                eprintln!("warning: {}", streets.too_far(router, point));
            }
            positions.push(place.is_some().then_some(places.len()));
            places.extend(place);
        }
        Self { places, positions }
    }
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let router = args.streets.open(global)?;
    let from = args.from.as_deref().map_or(Ok(args.points), read_points)?;
    let to = args.to.as_deref().map(read_points).transpose()?;
    let cells = from
        .len()
        .saturating_mul(to.as_ref().unwrap_or(&from).len());
    ensure!(
        cells <= MAX_CELLS,
        "the table would have {cells} cells, and the limit is {MAX_CELLS}; ask for fewer sources at a time"
    );
    let sources = Located::new(&from, &args.streets, &router);
    let targets = to.map(|points| Located::new(&points, &args.streets, &router));
    let targets = targets.as_ref().unwrap_or(&sources);
    let table = router.table(&sources.places, &targets.places);

    let mut out = std::io::stdout().lock();
    out.write_all(b"{\"durations\":")?;
    write_matrix(&mut out, &table, [&sources, targets], |cost| {
        (cost.duration, 100)
    })?;
    out.write_all(b",\"distances\":")?;
    write_matrix(&mut out, &table, [&sources, targets], |cost| {
        (cost.distance, 10)
    })?;
    Ok(out.write_all(b"}\n")?)
}

/// Writes JSON rows of the fraction that `value` gives, whose divisor is 10 or 100. Going through
/// floating point would take longer than computing the table.
fn write_matrix(
    out: &mut impl Write,
    table: &[Cost],
    [sources, targets]: [&Located; 2],
    value: impl Fn(Cost) -> (u32, u32) + Sync,
) -> Result<()> {
    let row = |source: &Option<usize>| {
        let mut text = Vec::with_capacity(9 * targets.positions.len() + 3);
        for target in &targets.positions {
            let cell = source
                .zip(*target)
                .map(|(row, column)| table[row * targets.places.len() + column]);
            match cell.filter(|cost| cost.is_open()).map(&value) {
                None => text.extend_from_slice(b"null"),
                Some((units, divisor)) => {
                    text.extend_from_slice(itoa::Buffer::new().format(units / divisor).as_bytes());
                    text.extend_from_slice(&[b'.', b'0' + (units % divisor * 10 / divisor) as u8]);
                    text.extend((divisor == 100).then_some(b'0' + (units % 10) as u8));
                }
            }
            text.push(b',');
        }
        text.pop();
        text
    };
    let mut out = std::io::BufWriter::with_capacity(1 << 18, out);
    out.write_all(b"[")?;
    let mut opening = &b"["[..];
    for batch in sources.positions.chunks(256) {
        for text in batch.par_iter().map(row).collect::<Vec<_>>() {
            for part in [std::mem::replace(&mut opening, b",\n["), &text, b"]"] {
                out.write_all(part)?;
            }
        }
    }
    out.write_all(b"]")?;
    Ok(out.flush()?)
}
