//! `transfers.csv`: the walks between stops that are near each other.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

use super::graph::WalkingGraph;
use super::nearby::{Nearby, Reach, Standing};
use super::places::Place;
use crate::maps::Progress;

/// The stops whose rows are made at once, while those before are written.
const BATCH: usize = 256;

#[derive(Debug, Serialize)]
pub struct Report<'a> {
    pub stops: usize,
    pub transfers: usize,
    /// Stops that have no way within the radius.
    pub unlinked: Vec<&'a str>,
    /// By profile, the stops whose ways it cannot use.
    pub closed: BTreeMap<&'a str, Vec<&'a str>>,
}

/// Writes the walks between all places but parents, sorted by `from`, `profile` and `to`.
pub fn write<'a>(
    graph: &WalkingGraph,
    places: &'a [Place],
    reach: &'a Reach,
    path: &Path,
    progress: Progress,
) -> Result<Report<'a>> {
    let stops: Vec<&Place> = places.iter().filter(|place| !place.is_parent).collect();
    let points: Vec<_> = stops.iter().map(|stop| stop.point).collect();
    let networks = reach.prepare(graph, &points, None);
    let ids: Vec<Vec<u8>> = stops.iter().map(|stop| cell(&stop.id)).collect();
    let names: Vec<Vec<u8>> = reach.profiles.iter().map(|(name, _)| cell(name)).collect();
    let rows_from = |stop: usize| {
        let (mut text, mut rows, mut digits) = (Vec::new(), 0, itoa::Buffer::new());
        for (network, name) in networks.iter().zip(&names) {
            for walk in network.around(stop as u32, false) {
                for cell in [&ids[stop], &ids[walk.point as usize], name] {
                    text.extend_from_slice(cell);
                }
                for (number, after) in [(walk.seconds, b','), (walk.metres, b'\n')] {
                    text.extend_from_slice(digits.format(number).as_bytes());
                    text.push(after);
                }
                rows += 1;
            }
        }
        (text, rows)
    };

    let cannot_write = || format!("cannot write {}", path.display());
    let mut file = File::create(path).with_context(cannot_write)?;
    let mut unwritten = vec![(b"from,to,profile,duration,distance\n".to_vec(), 0)];
    let (mut first, mut transfers) = (0, 0);
    while !unwritten.is_empty() {
        transfers += unwritten.iter().map(|(_, rows)| rows).sum::<usize>();
        let batch = first..stops.len().min(first + BATCH);
        first = batch.end;
        let (written, made) = rayon::join(
            || {
                unwritten
                    .iter()
                    .try_for_each(|(text, _)| file.write_all(text))
            },
            || batch.into_par_iter().map(rows_from).collect(),
        );
        written.with_context(cannot_write)?;
        unwritten = made;
        progress(first as f64 / stops.len().max(1) as f64);
    }

    let with_standing = |network: &Nearby, wanted| {
        let all = stops.iter().zip(&network.standings);
        let chosen = all.filter(|(_, standing)| **standing == wanted);
        chosen.map(|(stop, _)| stop.id.as_str()).collect()
    };
    let named = reach.profiles.iter().zip(&networks);
    let closed = named.map(|((name, _), it)| (name.as_str(), with_standing(it, Standing::Closed)));
    let unlinked = networks.first().map(|it| with_standing(it, Standing::Far));
    Ok(Report {
        stops: stops.len(),
        transfers,
        unlinked: unlinked.unwrap_or_default(),
        closed: closed.collect(),
    })
}

/// The text as a CSV cell, with the comma after it.
fn cell(text: &str) -> Vec<u8> {
    match text.contains([',', '"', '\r', '\n']) {
        true => format!("\"{}\",", text.replace('"', "\"\"")).into_bytes(),
        false => format!("{text},").into_bytes(),
    }
}
