//! The packs in `rules/`, compiled into the binary.

use super::layers::ACTIONS;
use crate::engine::error::{Error, Result};

pub const PREFIX: &str = "mimport:";

const PACKS: &[(&str, &str)] = &[
    ("mimport:osrm", include_str!("../../../rules/osrm.toml")),
    ("mimport:shards", include_str!("../../../rules/shards.toml")),
    (
        "mimport:transit",
        include_str!("../../../rules/transit.toml"),
    ),
    (
        "mimport:traffic",
        include_str!("../../../rules/traffic.toml"),
    ),
    (
        "mimport:streets",
        include_str!("../../../rules/streets.toml"),
    ),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    PACKS.iter().map(|(name, _)| *name)
}

/// The name of each bundled rule that runs a step, with the name of that step.
pub fn step_rules() -> Vec<(String, String)> {
    let packs = PACKS
        .iter()
        .filter_map(|(_, text)| text.parse::<toml::Table>().ok());
    let rules = packs
        .filter_map(|pack| pack.get("rules")?.as_table().cloned())
        .flatten();
    rules
        .filter_map(|(name, rule)| Some((name, rule.get("step")?.as_str()?.to_owned())))
        .collect()
}

/// Names the packs that declare a rule which the project lacks.
pub fn advice(rule: &str) -> Option<String> {
    let declares = |text: &str| {
        let pack = text.parse::<toml::Table>().ok()?;
        let keys = pack.get("rules")?.get(rule)?;
        Some(ACTIONS.iter().any(|key| keys.get(key).is_some()) || keys.get("start_from").is_some())
    };
    let packs = PACKS
        .iter()
        .filter(|(_, text)| declares(text) == Some(true));
    let names: Vec<String> = packs.map(|(name, _)| format!("\"{name}\"")).collect();
    (!names.is_empty()).then(|| {
        format!(
            "for the bundled rule `{rule}`, add {} to `include`, at the top of import.toml",
            names.join(" or ")
        )
    })
}

pub fn text(name: &str) -> Result<&'static str> {
    let pack = PACKS.iter().find(|(known, _)| *known == name);
    pack.map(|(_, text)| *text)
        .ok_or_else(|| Error::config(format!("there is no pack `{name}`")).suggest(name, names()))
}
