//! Stops and stations, from a GeoJSON file of points. Nothing else is known of them here.

use std::path::Path;

use anyhow::{Context, Result, bail};
use compact_str::CompactString;
use serde::Deserialize;

use crate::formats::text;
use crate::maps::geo::Point;

const MAX_BYTES: u64 = 16 << 30;

pub struct Place {
    pub id: CompactString,
    pub point: Point,
    /// Whether other places name it as their `parent`, as platforms do their station.
    pub is_parent: bool,
}

#[derive(Deserialize)]
struct Collection {
    features: Vec<Feature>,
}

#[derive(Deserialize)]
struct Feature {
    geometry: Geometry,
    properties: Properties,
}

#[derive(Deserialize)]
struct Geometry {
    coordinates: Vec<f64>,
}

#[derive(Deserialize)]
struct Properties {
    id: Id,
    parent: Option<Id>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text or a whole number as the id")]
enum Id {
    Text(CompactString),
    Number(i64),
}

impl Id {
    fn into_text(self) -> CompactString {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string().into(),
        }
    }
}

/// Reads points that have the property `id`, and sorts them by it.
pub fn read(path: &Path) -> Result<Vec<Place>> {
    let read = || -> Result<Vec<Place>> {
        let text = text::read(path, MAX_BYTES)?.text;
        let collection = serde_json::from_str(&text);
        from_features(collection.context("expected GeoJSON points with the property `id`")?)
    };
    read().with_context(|| path.display().to_string())
}

fn from_features(collection: Collection) -> Result<Vec<Place>> {
    let (mut places, mut parents) = (Vec::new(), Vec::new());
    for feature in collection.features {
        let id = feature.properties.id.into_text();
        let point = match feature.geometry.coordinates[..] {
            [lon, lat, ..] => Point::from_degrees(lat, lon),
            _ => None,
        };
        parents.extend(feature.properties.parent.map(Id::into_text));
        places.push(Place {
            point: point.with_context(|| format!("`{id}` is not at a longitude and a latitude"))?,
            id,
            is_parent: false,
        });
    }
    places.sort_by(|a, b| a.id.cmp(&b.id));
    if let Some(pair) = places.windows(2).find(|pair| pair[0].id == pair[1].id) {
        bail!("two places have the id `{}`", pair[0].id);
    }
    for parent in parents {
        if let Ok(index) = places.binary_search_by(|place| place.id.cmp(&parent)) {
            places[index].is_parent = true;
        }
    }
    Ok(places)
}
