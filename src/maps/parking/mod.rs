//! Public car parks, and the walks between them and the stations nearby.
//!
//! `parking.geojson` is for other programs. `lots.raw` holds the same features with a spatial
//! index, so that a query reads only those that it needs.

mod lots;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

use super::Progress;
use super::geo::{Plane, Point};
use super::osm::Source;
use super::spatial::{Bounds, SpatialIndex};
use super::walking::nearby::{Nearby, Standing};
use super::walking::places::Place;
use super::walking::{Reach, WalkingGraph};
use crate::formats::container::{Format, Reader, Section, Writer};
pub use lots::{Lot, Station};

const FILE: &str = "lots.raw";
const FORMAT: Format = Format {
    kind: "parking",
    version: 1,
};
/// The lots whose features are held in memory at once.
const BATCH: usize = 1024;

#[derive(Debug, Default, Serialize)]
pub struct Report<'a> {
    pub lots: usize,
    pub park_ride: usize,
    /// Lots that have a station within walking time.
    pub near_stations: usize,
    /// Lots left out because their outline is open or wholly off the map.
    pub broken: usize,
    /// Stations that have no way within the radius.
    pub unlinked: Vec<&'a str>,
}

/// Writes the lots of a map into `folder`. There may be no stations.
pub fn build<'a>(
    source: &Source,
    graph: &WalkingGraph,
    stations: &'a [Place],
    reach: &Reach,
    folder: &Path,
    progress: Progress,
) -> Result<Report<'a>> {
    let (lots, broken) = lots::find(source, &|share| progress(0.3 * share))?;
    let mut points: Vec<Point> = lots.iter().map(|lot| lot.point).collect();
    points.extend(stations.iter().map(|station| station.point));
    let networks = match stations {
        [] => Vec::new(),
        _ => reach.prepare(graph, &points, Some(lots.len())),
    };
    let standings = networks.first().map(|it| &it.standings[lots.len()..]);
    let far = stations.iter().zip(standings.unwrap_or_default());
    let far = far.filter(|(_, standing)| **standing == Standing::Far);
    let mut report = Report {
        lots: lots.len(),
        park_ride: lots.iter().filter(|lot| lot.park_ride).count(),
        near_stations: 0,
        broken,
        unlinked: far.map(|(station, _)| station.id.as_str()).collect(),
    };
    let with_stations = |index: usize| {
        let mut lot = lots[index].clone();
        for ((profile, _), network) in reach.profiles.iter().zip(&networks) {
            let walks = both_ways(network, index as u32);
            lot.stations
                .extend(walks.map(|(point, [to, from])| Station {
                    id: stations[point - lots.len()].id.to_string(),
                    profile: profile.clone(),
                    to,
                    from,
                }));
        }
        Ok((serde_json::to_string(&lot)?, lot.stations.is_empty()))
    };

    let path = folder.join("parking.geojson");
    let cannot_write = || format!("cannot write {}", path.display());
    let mut features = BufWriter::new(File::create(&path).with_context(cannot_write)?);
    let (mut writer, mut ends) = (Writer::create(&folder.join(FILE), FORMAT)?, vec![0u64]);
    writer.section::<u8>("properties", &[])?;
    write!(features, r#"{{"type":"FeatureCollection","features":["#).with_context(cannot_write)?;
    for first in (0..lots.len()).step_by(BATCH) {
        let batch = (first..lots.len().min(first + BATCH)).into_par_iter();
        let batch: Vec<(String, bool)> = batch.map(with_stations).collect::<Result<_>>()?;
        for (index, (properties, is_alone)) in (first..).zip(batch) {
            let written = write_feature(&mut features, index, points[index], &properties);
            written.with_context(cannot_write)?;
            writer.append(properties.as_bytes())?;
            ends.push(ends[index] + properties.len() as u64);
            report.near_stations += usize::from(!is_alone);
        }
        progress(0.3 + 0.7 * (ends.len() - 1) as f64 / lots.len() as f64);
    }
    let finished = features
        .write_all(b"\n]}\n")
        .and_then(|()| features.flush());
    finished.with_context(cannot_write)?;
    writer.section("properties.starts", &ends)?;
    writer.section("points", &points[..lots.len()])?;
    let numbers = (0..lots.len() as u32).collect();
    SpatialIndex::write(&mut writer, "index", numbers, |&lot| {
        Bounds::around([points[lot as usize]])
    })?;
    writer.finish()?;
    Ok(report)
}

/// The stations that are within the limit in both directions, with the seconds there and back.
fn both_ways(network: &Nearby, lot: u32) -> impl Iterator<Item = (usize, [u32; 2])> {
    let there = network.around(lot, false);
    let back = if there.is_empty() {
        Vec::new()
    } else {
        network.around(lot, true)
    };
    there.into_iter().filter_map(move |to| {
        let from = back[back.binary_search_by_key(&to.point, |it| it.point).ok()?];
        Some((to.point as usize, [to.seconds, from.seconds]))
    })
}

fn write_feature(
    out: &mut impl Write,
    index: usize,
    at: Point,
    properties: &str,
) -> std::io::Result<()> {
    let (comma, [lon, lat]) = (if index == 0 { "" } else { "," }, at.coordinates());
    writeln!(out, "{comma}")?;
    write!(
        out,
        r#"{{"type":"Feature","geometry":{{"type":"Point","coordinates":[{lon:?},{lat:?}]}},"#
    )?;
    write!(out, r#""properties":{properties}}}"#)
}

/// The lots of a `parking` node, mapped into memory.
pub struct Lots {
    reader: Reader,
    properties: Section<u8>,
    starts: Section<u64>,
    points: Section<Point>,
    index: SpatialIndex<u32>,
}

impl Lots {
    /// Opens the node's folder, such as `data/parking`.
    pub fn open(folder: &Path) -> Result<Self> {
        let reader = Reader::open(&folder.join(FILE), FORMAT)?;
        Ok(Self {
            properties: reader.section("properties")?,
            starts: reader.section("properties.starts")?,
            points: reader.section("points")?,
            index: SpatialIndex::open(&reader, "index")?,
            reader,
        })
    }

    /// The numbers and positions of the lots within `radius` metres, the nearest first.
    pub fn near(&self, point: Point, radius: f64) -> Vec<(u32, Point)> {
        let mut found = Vec::new();
        self.index.search(&Plane::around(point), radius, |&lot, _| {
            found.extend(self.points.get(lot as usize).map(|&at| (lot, at)));
        });
        found.sort_by_cached_key(|&(lot, at)| (point.distance(at).to_bits(), lot));
        found
    }

    pub fn get(&self, number: u32) -> Result<Lot> {
        let read = || {
            let ends = self.starts.get(number as usize..number as usize + 2)?;
            let text = self.properties.get(ends[0] as usize..ends[1] as usize)?;
            Some(Lot {
                point: *self.points.get(number as usize)?,
                ..serde_json::from_slice(text).ok()?
            })
        };
        read().ok_or_else(|| self.reader.damaged("properties"))
    }
}
