//! The step `transfers`: the walks between stops. `parking` shares its options.

use std::path::Path;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::Definition;
use crate::formats::events::Events;
use crate::formats::report;
use crate::formats::request::Request;
use crate::maps::walking::{Reach, WalkingGraph, WalkingProfile, places, transfers};

const MAX_WALK_SECONDS: f64 = 4.0 * 3600.0;

pub struct Transfers;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Names of walking profiles, or paths of TOML files.
    profiles: Vec<String>,
    /// The longest walk: by default "15m" for transfers, and "10m" for car parks.
    #[serde(deserialize_with = "walking_time")]
    #[schemars(with = "Option<String>")]
    max_walk: Option<f64>,
    /// How far from any way a stop may be, in metres.
    radius: u16,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            profiles: vec!["default".into(), "wheelchair".into()],
            max_walk: None,
            radius: 200,
        }
    }
}

fn walking_time<'de, D: Deserializer<'de>>(value: D) -> Result<Option<f64>, D::Error> {
    let value = serde_json::Value::deserialize(value)?;
    let time = value
        .as_str()
        .and_then(|text| humantime::parse_duration(&text.to_lowercase()).ok());
    let seconds = time.map(|time| time.as_secs_f64());
    let seconds = seconds.filter(|seconds| (1.0..=MAX_WALK_SECONDS).contains(seconds));
    let wrong =
        || format!("`max_walk` is a time from \"1s\" to \"4h\", such as \"15m\", not {value}");
    seconds.map(Some).ok_or_else(|| D::Error::custom(wrong()))
}

impl Options {
    pub fn reach(self, default_minutes: f64, events: &Events) -> Result<Reach> {
        ensure!(
            !self.profiles.is_empty(),
            "`profiles` names no walking profile"
        );
        let mut profiles = Vec::<(String, WalkingProfile)>::new();
        for given in &self.profiles {
            let folder = Some(Path::new(WalkingProfile::FOLDER));
            let profile = WalkingProfile::load(given, folder, &mut |path| events.read(path))?;
            let name = given
                .rsplit('/')
                .next()
                .unwrap_or(given)
                .trim_end_matches(".toml");
            let is_new = profiles.iter().all(|(other, _)| other != name);
            ensure!(is_new, "`profiles` has the name `{name}` twice");
            profiles.push((name.to_owned(), profile));
        }
        Ok(Reach {
            profiles,
            duration: self.max_walk.unwrap_or(default_minutes * 60.0),
            radius: self.radius.into(),
        })
    }
}

impl Definition for Transfers {
    const NAME: &str = "transfers";
    const VERSION: u32 = 1;
    const ABOUT: &str = "List the walks between all stops that are near each other";
    const INPUTS: &[&str] = &["ppr", "stations"];
    type Options = Options;

    fn run(request: &Request, options: Options, events: &Events) -> Result<()> {
        let reach = options.reach(15.0, events)?;
        let graph = WalkingGraph::open(request.path("ppr")?)?;
        let places = places::read(request.path("stations")?)?;
        let path = request.dir.join("transfers.csv");
        let report = transfers::write(&graph, &places, &reach, &path, &|it| events.progress(it))?;
        if let [first, ..] = report.unlinked[..] {
            let (unlinked, all, radius) = (report.unlinked.len(), report.stops, reach.radius);
            events.note(format!(
                "{unlinked} of {all} stops, such as {first}, are over {radius} m from any way \
                 and have no transfers; report.json lists them"
            ))?;
        }
        report::write(&request.dir, &report)
    }
}
