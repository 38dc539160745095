//! `stations.geojson`: every stop and station with a position, and nothing that depends on times.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::transit::model::{Feed, Stop, Text};

/// Writes one feature per line, sorted by feed and id.
pub fn write(path: &Path, feeds: &[Feed]) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 18, File::create(path)?);
    out.write_all(br#"{"type":"FeatureCollection","features":["#)?;
    let mut separator = &b"\n"[..];
    for feed in feeds {
        let stops = feed.stops_by_id.iter().map(|stop| feed.stop(*stop));
        for stop in stops.filter(|stop| stop.kind <= Stop::STATION) {
            let Some((lat, lon)) = stop.position.degrees() else {
                continue;
            };
            out.write_all(separator)?;
            separator = b",\n";
            out.write_all(br#"{"type":"Feature","geometry":{"type":"Point","coordinates":"#)?;
            serde_json::to_writer(&mut out, &[lon, lat])?;
            out.write_all(br#"},"properties":"#)?;
            serde_json::to_writer(&mut out, &Properties::of(feed, &stop))?;
            out.write_all(b"}")?;
        }
    }
    out.write_all(b"\n]}\n")?;
    out.flush()
}

#[derive(serde::Serialize)]
struct Properties<'a> {
    id: String,
    name: &'a str,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    platform: Option<&'a str>,
}

impl<'a> Properties<'a> {
    fn of(feed: &Feed<'a>, stop: &Stop) -> Self {
        let is_station = stop.kind == Stop::STATION;
        Self {
            id: feed.full_id(stop.id),
            name: feed.text(stop.name),
            kind: if is_station { "station" } else { "stop" },
            parent: (stop.parent.get()).map(|parent| feed.full_id(feed.stop(parent).id)),
            platform: (stop.platform != Text::default()).then(|| feed.text(stop.platform)),
        }
    }
}
