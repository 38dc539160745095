//! The step `complete`: one shard with the neighbours that its features reach into.

use std::path::Path;

use anyhow::{Context, Error, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::maps::osm::Object;
use crate::maps::shards::{Area, DynamicMap, Folder, Policy, QuadTree, Shard};

/// The fewest metres in a degree of latitude, or of longitude at the equator.
const DEGREE: f64 = 110_574.0;

pub struct Complete;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The ways and relations that bring in neighbours, as `KEY` or `KEY=VALUE,...`; by default all ways and multipolygons.
    #[schemars(with = "Option<Vec<String>>")]
    follow: Option<Vec<Tag>>,
    /// Keep only objects with one of these tags, and their nodes and members; by default all.
    #[schemars(with = "Option<Vec<String>>")]
    keep: Option<Kept>,
    /// Follow the neighbours' ways and relations too, as far as they lead.
    indefinite: bool,
    /// Load no shard that is more than about this many metres away.
    max_distance: Option<u32>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Tag {
    key: String,
    value: Option<String>,
}

impl TryFrom<String> for Tag {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let (key, value) = text.split_once('=').unwrap_or((&text, "*"));
        let (key, value) = (key.trim().to_owned(), value.trim().to_owned());
        ensure!(!key.is_empty(), "expected KEY or KEY=VALUE, not `{text}`");
        if let Some((types, rest)) = text.trim().split_once('/')
            && types.chars().all(|letter| "nwra".contains(letter))
        {
            bail!("write `{rest}` for `{text}`: a tag counts on objects of every type");
        }
        ensure!(
            !key.contains([',', '*', '!', '~', ' ']),
            "`{text}` is not KEY or KEY=VALUE; list each key in full, as in [\"highway\", \"railway=rail,tram\"]"
        );
        let value = Some(value).filter(|value| value != "*");
        Ok(Self { key, value })
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Vec<Tag>")]
struct Kept(Vec<Tag>);

impl TryFrom<Vec<Tag>> for Kept {
    type Error = Error;

    fn try_from(tags: Vec<Tag>) -> Result<Self> {
        ensure!(
            !tags.is_empty(),
            "an empty list keeps nothing; leave `keep` out to keep everything"
        );
        Ok(Self(tags))
    }
}

/// A comma separates values, or is part of one.
fn is_among(found: &str, values: &str) -> bool {
    found == values || values.split(',').any(|value| value.trim() == found)
}

fn has_any(object: Object, tags: &[Tag]) -> bool {
    tags.iter().any(|Tag { key, value }| {
        let found = object.tags().get(key);
        found.is_some_and(|found| value.as_ref().is_none_or(|value| is_among(found, value)))
    })
}

fn surroundings(shard: Shard, metres: u32) -> Result<Area> {
    let (bounds, rise) = (shard.bounds(), f64::from(metres) / DEGREE);
    let ([west, south], [east, north]) = (bounds.low.coordinates(), bounds.high.coordinates());
    let (south, north) = ((south - rise).max(-90.0), (north + rise).min(90.0));
    let width = rise / north.max(-south).to_radians().cos();
    let wrapped = |lon: f64| lon - 360.0 * lon.signum() * f64::from(lon.abs() > 180.0);
    Area::from_degrees(match east - west + 2.0 * width < 360.0 {
        true => [wrapped(west - width), south, wrapped(east + width), north],
        false => [-180.0, south, 180.0, north],
    })
}

impl Definition for Complete {
    const NAME: &str = "complete";
    const VERSION: u32 = 2;
    const ABOUT: &str = "Join a shard with the neighbours that its ways reach into";
    const INPUTS: &[&str] = &["shard"];
    type Options = Options;

    fn run(request: &Request, options: Options, events: &Events) -> Result<()> {
        let path = request.path("shard")?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let shard: Shard = name
            .parse()
            .context("the input must be a file from `shards`")?;
        let folder = path.parent().filter(|folder| *folder != "");
        let folder = folder.unwrap_or(Path::new("."));
        let mut policy = match options.indefinite {
            true => Policy::indefinite(),
            false => Policy::finite(),
        };
        // Following every relation would bring in a whole country with its border.
        policy = policy.following(|object| match &options.follow {
            Some(tags) => has_any(object, tags),
            None => object.way().is_some() || object.tags().is("type", "multipolygon"),
        });
        if let Some(Kept(tags)) = &options.keep {
            policy = policy.filter(|object| has_any(object, tags));
        }
        if let Some(metres) = options.max_distance {
            policy = policy.within(surroundings(shard, metres)?);
        }
        let shards = Folder::new(folder);
        let mut map = DynamicMap::open(shards.sharding()?, shards, shard, policy)?;
        map.write(&request.dir.join(shard.file_name()))?;

        for shard in [map.loaded(), map.missing()].concat() {
            events.read(&folder.join(shard.file_name()))?;
        }
        // A change to the tree shows in the shards that were used, unless it is where none was.
        if !map.missing().is_empty() || options.max_distance.is_some() {
            events.read(&folder.join(QuadTree::FILE))?;
        }
        Ok(())
    }
}
