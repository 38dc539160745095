//! What the report shows of the built-in steps' outputs. Nodes are found by their step, so a rule
//! may have any name.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::cli::output::{self, Plain};
use crate::engine::Plan;
use crate::maps::geo::Point;
use crate::ops::report::{Feed, Layer, Shape};
use crate::transit::model::{Day, Period};
use crate::transit::path::{Hop, Paths};
use crate::transit::schedule::{FEED_FILE, STATIONS_FILE, Schedule};

/// Of a longer timetable, the chart shows this many days, from a month ago if it can.
const CHART_DAYS: i32 = 731;

/// Reads the folder of each built node of a step. One that cannot be read must not cost the rest
/// of the page, which is wanted most when things are broken.
fn read_each<T: Send>(
    plan: &Plan,
    step: &str,
    read: impl Fn(&Path) -> Result<T> + Sync,
) -> Vec<(String, T)> {
    let nodes = plan.built_by(step).into_par_iter();
    let found = nodes.filter_map(|(name, folder)| {
        let left_out = |error: &anyhow::Error| {
            output::warn(Plain(format_args!("{name} is left out: {error:#}")))
        };
        let content = read(&folder).inspect_err(left_out).ok()?;
        Some((name, content))
    });
    found.collect()
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn feeds(plan: &Plan) -> Vec<Feed> {
    let feeds = read_each(plan, "feed", feed).into_iter();
    feeds.map(|(name, feed)| Feed { name, ..feed }).collect()
}

fn feed(folder: &Path) -> Result<Feed> {
    let report: Value = read_json(&folder.join(crate::formats::report::FILE))?;
    let file = Schedule::open(&folder.join(FEED_FILE))?;
    let feed = file.feed(0)?;
    let service = feed.info.service;
    let month_ago = Day::from(jiff::ZonedDateTime::now().date()).plus(-31);
    let first = month_ago
        .min(service.last.plus(1 - CHART_DAYS))
        .max(service.first);
    let chart = Period::new(first, first.plus(CHART_DAYS - 1)).overlap(service);
    let date = |day: Day| (!service.is_empty()).then(|| day.date());
    Ok(Feed {
        name: String::new(),
        format: report["format"].clone(),
        first_day: date(service.first),
        last_day: date(service.last),
        stops: feed.stops.len(),
        routes: feed.routes.len(),
        chart_from: date(chart.first),
        trips_per_day: feed.trips_per_day(chart),
        problems: report["problems"]
            .as_array()
            .cloned()
            .unwrap_or_default()
            .into(),
    })
}

/// From the bottom of the map to its top.
pub fn layers(plan: &Plan) -> Vec<Layer> {
    let files = read_each(plan, "path", Paths::open);
    let hops = files.iter().flat_map(|(_, paths)| {
        let hops = paths.distinct_hops().into_iter();
        hops.map(|hop| (hop, paths.points(hop)))
    });
    let (straight, matched): (Vec<_>, Vec<_>) = hops.partition(|(hop, _)| hop.gap().is_some());
    let line = |(_, points): &(Hop, &[Point])| Shape {
        label: None,
        corners: points.iter().map(|point| point.coordinates()).collect(),
    };
    let layers = [
        features("shards", plan, "shards", "shards.geojson"),
        Layer::new("straight hops", &straight, line),
        Layer::new("paths", &matched, line),
        features("car parks", plan, "parking", "parking.geojson"),
        features("stations", plan, "schedule", STATIONS_FILE),
    ];
    layers.into_iter().flatten().collect()
}

#[derive(Deserialize)]
struct Features {
    features: Vec<Feature>,
}

#[derive(Deserialize)]
struct Feature {
    geometry: Geometry,
    properties: Properties,
}

#[derive(Deserialize)]
#[serde(tag = "type", content = "coordinates")]
enum Geometry {
    Point([f64; 2]),
    Polygon(Vec<Vec<[f64; 2]>>),
}

#[derive(Deserialize)]
struct Properties {
    #[serde(alias = "shard")]
    name: Option<String>,
    /// A platform's station.
    parent: Option<String>,
}

fn features(name: &'static str, plan: &Plan, step: &str, file: &str) -> Option<Layer> {
    let files = read_each(plan, step, |folder| {
        read_json::<Features>(&folder.join(file))
    });
    let features = files.into_iter().flat_map(|(_, file)| file.features);
    let features: Vec<_> = features
        .filter(|it| it.properties.parent.is_none())
        .collect();
    Layer::new(name, &features, |feature| Shape {
        label: Some(
            feature
                .properties
                .name
                .as_deref()
                .unwrap_or("without a name")
                .to_owned(),
        ),
        corners: match &feature.geometry {
            Geometry::Point(point) => vec![*point],
            Geometry::Polygon(rings) => rings.first().cloned().unwrap_or_default(),
        },
    })
}
