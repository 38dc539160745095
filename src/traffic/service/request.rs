//! Reads and checks the JSON of a request.

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::maps::geo::Point;
use crate::traffic::Fix;
use crate::traffic::matching::Options;
use crate::traffic::segments::Levels;

const MAX_POINTS: usize = 100_000;
/// The year 5138. A later time is in milliseconds.
const MAX_TIME: f64 = 1e11;

#[derive(Deserialize)]
#[serde(expecting = "an object with `uuid`, `trace` and `match_options`")]
struct Body {
    #[serde(default)]
    uuid: Value,
    trace: Option<Vec<TracePoint>>,
    match_options: Option<Map<String, Value>>,
    finished: Option<bool>,
}

#[derive(Deserialize)]
#[serde(expecting = "a point with `lat`, `lon` and `time`")]
struct TracePoint {
    lat: f64,
    lon: f64,
    time: f64,
    accuracy: Option<f32>,
}

pub struct Request {
    pub fixes: Vec<Fix>,
    pub is_finished: bool,
    options: Map<String, Value>,
}

impl Request {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let body: Body = serde_json::from_slice(json).map_err(|plain| {
            // Keeping track of the path is slow, so only a bad request pays for it.
            let mut again = serde_json::Deserializer::from_slice(json);
            match serde_path_to_error::deserialize::<_, Body>(&mut again) {
                Err(error) if plain.is_data() => anyhow!("{:.300}", error.to_string()),
                _ => anyhow!("the request is not valid JSON: {plain}"),
            }
        })?;
        ensure!(
            body.uuid.is_number() || body.uuid.as_str().is_some_and(|it| !it.is_empty()),
            "`uuid` is required: it names the vehicle"
        );
        let trace = body.trace.unwrap_or_default();
        ensure!(
            (2..=MAX_POINTS).contains(&trace.len()),
            "`trace` must have from 2 to {MAX_POINTS} points, not {}",
            trace.len()
        );
        let mut fixes = Vec::<Fix>::with_capacity(trace.len());
        for (index, it) in trace.iter().enumerate() {
            let point = Point::from_degrees(it.lat, it.lon).with_context(|| {
                format!("trace[{index}]: `lat` must be within ±90 and `lon` within ±180")
            })?;
            ensure!(
                (0.0..MAX_TIME).contains(&it.time),
                "trace[{index}]: `time` must be in seconds since 1970"
            );
            let (time, accuracy) = ((it.time * 1000.0 + 0.5) as i64, it.accuracy.unwrap_or(0.0));
            ensure!(
                fixes.last().is_none_or(|last| last.time <= time),
                "trace[{index}] is earlier than the point before it: sort the points by time"
            );
            fixes.push(Fix {
                time,
                point,
                accuracy,
            });
        }
        Ok(Self {
            fixes,
            is_finished: body.finished == Some(true),
            options: body.match_options.unwrap_or_default(),
        })
    }

    fn option(&self, name: &str) -> Option<&Value> {
        self.options.get(name).filter(|value| !value.is_null())
    }

    pub fn mode(&self) -> Result<Option<&str>> {
        let mode = self.option("mode").map(Value::as_str);
        mode.map(|it| it.context("match_options.mode must be text, such as \"auto\""))
            .transpose()
    }

    /// The server's options with the request's. Clients send further ones that only Valhalla knows.
    pub fn options(
        &self,
        base: &Options,
        [report, transition]: [Option<Levels>; 2],
    ) -> Result<Options> {
        let levels = |name: &str, default: Option<Levels>| match self.option(name) {
            Some(value) => Levels::try_from(value.clone())
                .map_err(|cause| anyhow!("match_options.{name}: {cause}")),
            None => {
                default.with_context(|| format!("match_options must have `{name}`, such as [0, 1]"))
            }
        };
        let mut options = Options {
            report_levels: levels("report_levels", report)?,
            transition_levels: levels("transition_levels", transition)?,
            ..base.clone()
        };
        options
            .take_from(&self.options)
            .map_err(|cause| anyhow!("match_options: {cause}"))?;
        Ok(options)
    }
}
