//! How a timetable is read, and which part of it is kept.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs::Encoding;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::area::Area;
use super::gtfs::values;
use super::hrd::Version;
use super::model::{Day, Mode, Period};

/// The `with` of the step `feed`. An empty value, as from an empty cell of a list of feeds, is the
/// same as none.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// What its ids are prefixed with in a schedule. The default is the file's name.
    #[serde(deserialize_with = "text")]
    #[schemars(with = "Value")]
    pub name: Option<String>,
    /// Which of several timetables in one zip or folder to read.
    #[serde(deserialize_with = "text")]
    #[schemars(with = "Value")]
    pub choose: Option<String>,
    /// The encoding of files without a byte order mark.
    #[serde(deserialize_with = "encoding")]
    #[schemars(with = "Value")]
    pub encoding: Option<&'static Encoding>,
    /// The IANA time zone to use where the timetable names no valid one.
    #[serde(deserialize_with = "zone")]
    #[schemars(with = "Value")]
    pub timezone: Option<String>,
    /// The first day to keep, as YYYY-MM-DD.
    #[serde(deserialize_with = "day")]
    #[schemars(with = "Value")]
    pub from: Option<Day>,
    /// The last day to keep.
    #[serde(deserialize_with = "day")]
    #[schemars(with = "Value")]
    pub until: Option<Day>,
    /// The number of days to keep, counted from `from`.
    #[serde(deserialize_with = "day_count")]
    #[schemars(with = "Value")]
    pub days: Option<u16>,
    /// Keeps the trips that call in [west, south, east, north], or in a GeoJSON or .poly file.
    #[serde(deserialize_with = "area")]
    #[schemars(with = "Value")]
    pub area: Option<Area>,
    /// Keeps the agencies with these ids or names.
    #[serde(deserialize_with = "list")]
    #[schemars(with = "Value")]
    pub agencies: Vec<String>,
    /// Keeps these route types. A basic one stands for its extended ones too.
    #[serde(deserialize_with = "route_types")]
    #[schemars(with = "Value")]
    pub route_types: Vec<u32>,
    /// The version of an HRD timetable, where it is not recognised.
    #[serde(deserialize_with = "hrd_version")]
    #[schemars(with = "Value")]
    pub hrd_version: Option<&'static Version>,
    /// The route types of HRD categories, by code or name.
    #[serde(deserialize_with = "categories")]
    #[schemars(with = "Value")]
    pub categories: BTreeMap<String, u32>,
}

impl Options {
    /// The days to keep.
    pub fn window(&self) -> Result<Period> {
        let last = match (self.from, self.until, self.days) {
            (_, until, None) => until.unwrap_or(Period::ALL.last),
            (Some(from), None, Some(days)) => from.plus(i32::from(days) - 1),
            (_, Some(_), Some(_)) => bail!("give `until` or `days`, not both"),
            (None, None, Some(_)) => bail!("`days` needs `from`, such as from = \"{{today}}\""),
        };
        let first = self.from.unwrap_or(Period::ALL.first);
        ensure!(first <= last, "`until` ({last}) is before `from` ({first})");
        Ok(Period::new(first, last))
    }
}

/// Reads a value or a list of them as texts, without the empty ones, and then parses those.
fn parsed<'de, D: Deserializer<'de>, T>(
    from: D,
    parse: impl FnOnce(Vec<String>) -> Result<T>,
) -> Result<T, D::Error> {
    let values = match Value::deserialize(from)? {
        Value::Array(values) => values,
        value => vec![value],
    };
    let texts = values.into_iter().map(|value| match value {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        other => Err(anyhow!("expected text or a number, not {other}")),
    });
    let texts = texts.filter(|text| !text.as_ref().is_ok_and(|text| text.trim().is_empty()));
    let result = texts.collect::<Result<_>>().and_then(parse);
    result.map_err(|error| D::Error::custom(format!("{error:#}")))
}

fn single<'de, D: Deserializer<'de>, T>(
    from: D,
    parse: impl FnOnce(&str) -> Result<T>,
) -> Result<Option<T>, D::Error> {
    parsed(from, |texts| {
        ensure!(texts.len() < 2, "expected one value, not a list");
        texts.first().map(|text| parse(text)).transpose()
    })
}

fn text<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    single(from, |text| Ok(text.to_owned()))
}

fn list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    parsed(from, Ok)
}

fn encoding<'de, D: Deserializer<'de>>(from: D) -> Result<Option<&'static Encoding>, D::Error> {
    single(from, |label| {
        let find = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        let found = find(label).or_else(|| find(&label.replace('-', "")));
        found.with_context(|| format!("unknown encoding {label:?}; try \"utf-8\" or \"latin1\""))
    })
}

fn zone<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    single(from, |name| {
        values::zone_name(name.trim()).with_context(|| {
            format!("unknown time zone {name:?}; use an IANA name such as \"Europe/Berlin\"")
        })
    })
}

fn day<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Day>, D::Error> {
    single(from, |text| {
        values::day(text.trim()).with_context(|| format!("{text:?} is no date; write YYYY-MM-DD"))
    })
}

fn day_count<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u16>, D::Error> {
    single(from, |text| {
        let days = text.trim().parse().ok().filter(|days| *days > 0);
        days.with_context(|| format!("{text:?} is no number of days from 1 to 65535"))
    })
}

fn area<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Area>, D::Error> {
    parsed(from, |texts| {
        let is_given = !texts.is_empty();
        is_given.then(|| texts.join(",").parse()).transpose()
    })
}

fn route_types<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u32>, D::Error> {
    let route_type = |word: &str| {
        let name = word.to_lowercase().replace([' ', '-'], "_");
        let name = name.replace("metro", "subway").replace("train", "rail");
        let mode = Mode::ALL.into_iter().find(|mode| mode.name() == name);
        let number = mode.map(|mode| mode as u32).or(word.parse().ok());
        let names = Mode::ALL.map(Mode::name).join(", ");
        number.with_context(|| format!("unknown route type {word:?}; use a number or {names}"))
    };
    parsed(from, |texts| {
        let words = texts.iter().flat_map(|text| text.split([',', ';']));
        words.map(str::trim).map(route_type).collect()
    })
}

fn hrd_version<'de, D: Deserializer<'de>>(from: D) -> Result<Option<&'static Version>, D::Error> {
    single(from, |name| Version::named(name.trim()))
}

fn categories<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, u32>, D::Error> {
    let types = Option::<BTreeMap<String, Value>>::deserialize(from)?.unwrap_or_default();
    let types = types.into_iter().map(|(category, value)| {
        match route_types(value).map_err(D::Error::custom)?[..] {
            [route_type] => Ok((category, route_type)),
            _ => Err(D::Error::custom(format!("give {category} one route type"))),
        }
    });
    types.collect()
}
