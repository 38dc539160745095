//! Segment speeds in OSRM's format: `from_node,to_node,speed[,rate[,comment]]`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::UTF_8;
use foldhash::HashMap;
use rayon::prelude::*;

use super::metric::SegmentCost;
use crate::formats::table::{self, Row, Table};
use crate::maps::geo::line_length;
use crate::maps::streets::{Cost, StreetGraph};

const COLUMNS: [&str; 3] = ["from_node", "to_node", "speed"];
const MAX_SPEED: f32 = 1000.0;

#[derive(Clone, Copy)]
enum Rate {
    /// No column: the weight is the duration.
    OfSpeed,
    /// A blank cell: the weight stays as it was.
    Kept,
    /// Metres for each second of weight.
    Given(f32),
}

/// Speeds in km/h by pair of adjacent OSM nodes, each for one direction.
#[derive(Default)]
pub struct Speeds(HashMap<[i64; 2], (f32, Rate)>);

impl Speeds {
    /// Adds the rows of a file. They win over earlier ones.
    pub fn read(&mut self, path: &Path) -> Result<()> {
        let name = path.display().to_string();
        // The format has no header, so one is put in front. A file's own is then a row to skip.
        let separator = Table::open(path, &[])?.separator().unwrap_or(',');
        let header = COLUMNS.join(&separator.to_string()) + "\n";
        let text = header
            .as_bytes()
            .chain(table::decode(File::open(path)?, UTF_8));
        let mut table = Table::new(text, &name, UTF_8, &COLUMNS)?;
        let (mut has_rows, mut titles) = (false, 0);
        while let Some(row) = table.next_row()? {
            let is_number = |column| row.get(column).parse::<f64>().is_ok();
            if !has_rows
                && titles < 5
                && !(0..3).any(is_number)
                && !row.get(0).starts_with(char::is_numeric)
            {
                check_order(row).with_context(|| format!("{name}, line {}", row.line() - 1))?;
                titles += 1;
                continue;
            }
            let (nodes, speed) =
                parse(row).with_context(|| format!("{name}, line {}", row.line() - 1))?;
            self.0.insert(nodes, speed);
            has_rows = true;
        }
        ensure!(
            has_rows
                || titles == 0
                || (titles == 1 && Table::open(path, &[])?.headers().len() >= 3),
            "{name}, line 1: write rows as from_node,to_node,speed"
        );
        Ok(())
    }

    /// The number of directed segments.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether all rows have a blank rate, as a separator at the end of each line gives them.
    pub fn keeps_all_routes(&self) -> bool {
        !self.is_empty() && self.0.values().all(|(_, rate)| matches!(rate, Rate::Kept))
    }

    /// The segments of every link that changes, sorted by link.
    pub(super) fn apply(&self, graph: &StreetGraph) -> Vec<SegmentCost> {
        let links = if self.is_empty() {
            0
        } else {
            2 * graph.edges().len() as u32
        };
        let links = (0..links).into_par_iter();
        links
            .flat_map_iter(|link| self.segments(graph, link))
            .collect()
    }

    fn segments(&self, graph: &StreetGraph, link: u32) -> Vec<SegmentCost> {
        let (old, side) = (graph.cost(link), link as usize % 2);
        let nodes = graph.node_ids(link / 2).windows(2);
        let speeds = nodes.map(|nodes| self.0.get(&[nodes[side], nodes[1 - side]]));
        if !old.is_open() || speeds.clone().all(|speed| speed.is_none()) {
            return Vec::new();
        }
        let points = graph.lines().points(link / 2);
        let (length, mut before) = (line_length(points).max(f64::MIN_POSITIVE), 0.0);
        let segments = points.windows(2).zip(speeds).map(|(ends, speed)| {
            let metres = ends[0].distance(ends[1]);
            let old = old.part(before / length, (before + metres) / length);
            before += metres;
            let cost = match speed {
                None => old,
                Some((0.0, _) | (_, Rate::Given(0.0))) => Cost::CLOSED,
                Some(&(speed, rate)) => {
                    let seconds = metres * 3.6 / f64::from(speed);
                    let weight = match rate {
                        Rate::OfSpeed => seconds,
                        Rate::Kept => f64::from(old.weight) / 100.0,
                        Rate::Given(rate) => metres / f64::from(rate),
                    };
                    Cost::new(weight, seconds, old.metres())
                }
            };
            SegmentCost { link, cost }
        });
        segments.collect()
    }
}

/// Columns count by their place, so a header must not name them in another order.
fn check_order(header: Row) -> Result<()> {
    let place = |word: &str| {
        let is_named = |cell: &str| {
            let mut words = cell.split(|it: char| !it.is_alphabetic());
            words.any(|it| it.eq_ignore_ascii_case(word))
        };
        header.cells().position(is_named)
    };
    let [from, to, speed] = ["from", "to", "speed"].map(place);
    ensure!(
        from.is_none()
            || to.is_none()
            || from == to
            || ([from, to] == [Some(0), Some(1)] && speed.is_none_or(|it| it == 2)),
        "put the columns in the order from_node,to_node,speed"
    );
    Ok(())
}

fn parse(row: Row) -> Result<([i64; 2], (f32, Rate))> {
    ensure!(row.len() >= 3, "write rows as from_node,to_node,speed");
    let node = |column| {
        let text = row.get(column);
        let id = text.strip_suffix(".0").unwrap_or(text).parse().ok();
        id.with_context(|| format!("`{text}` is not the id of a node"))
    };
    let amount = |column, what| {
        let text = row.get(column);
        let number = text.replace(',', ".").parse().ok();
        let number = number.filter(|number| (0.0..=MAX_SPEED).contains(number));
        number.with_context(|| format!("`{text}` is not a {what} from 0 to {MAX_SPEED}"))
    };
    let rate = match row.get(3) {
        _ if row.len() == 3 => Rate::OfSpeed,
        "" => Rate::Kept,
        _ => Rate::Given(amount(3, "rate")?),
    };
    Ok(([node(0)?, node(1)?], (amount(2, "speed")?, rate)))
}
