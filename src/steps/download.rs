//! The step `download`, which a rule's `url` is short for.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use super::Definition;
use crate::formats::address;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::remote::{self, Client, Expect, Location, Patience, Sha256};

const MAX_STALL: Duration = Duration::from_secs(24 * 3600);

pub struct Download;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The address, or a list of mirrors. A rule's `url` sets it.
    url: Texts,
    /// Request headers, which may hold {secret.NAME}.
    headers: BTreeMap<String, String>,
    /// The checksum that the file must have.
    #[schemars(with = "Option<String>")]
    sha256: Option<Sha256>,
    /// A kind that discovery knows, such as "gtfs" or "osm", or "any".
    #[schemars(with = "Option<String>")]
    expect: Option<Expect>,
    /// For an S3 prefix: globs for the objects to take.
    #[serde(rename = "match", deserialize_with = "patterns")]
    #[schemars(with = "Texts")]
    patterns: Vec<glob::Pattern>,
    /// How often to try each mirror; by default 4 times.
    tries: Option<NonZeroU32>,
    /// How long a server may be silent; by default "30s".
    #[serde(deserialize_with = "stall")]
    #[schemars(with = "Option<String>")]
    stall: Option<Duration>,
    /// The file to write. A rule's `url` sets it to {out}.
    out: Texts,
    /// The folder of the last download, to ask whether it changed. A rule's `url` sets it.
    previous: Texts,
    /// The folder in which a broken download waits to be resumed. A rule's `url` sets it.
    state: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text, or a list of texts")]
enum Texts {
    One(String),
    Many(Vec<String>),
}

impl Default for Texts {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Texts {
    fn all(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::Many(texts) => texts,
        }
    }
}

fn patterns<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<glob::Pattern>, D::Error> {
    let texts = Texts::deserialize(input)?;
    let patterns = texts.all().iter().map(|text| glob::Pattern::new(text));
    patterns
        .collect::<Result<_, _>>()
        .map_err(de::Error::custom)
}

fn stall<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    match humantime::parse_duration(&String::deserialize(input)?) {
        Ok(stall) if !stall.is_zero() && stall <= MAX_STALL => Ok(Some(stall)),
        _ => Err(de::Error::custom(
            "expected a duration of up to a day, such as \"90s\"",
        )),
    }
}

impl Definition for Download {
    const NAME: &str = "download";
    const VERSION: u32 = 1;
    const ABOUT: &str = "Fetch a file over HTTP(S) or from S3, or the objects under an S3 prefix";
    const INPUTS: &[&str] = &[];
    const IS_REMOTE: bool = true;
    type Options = Options;

    fn run(request: &Request, options: Options, events: &Events) -> Result<()> {
        let secret = |name: &str| request.secret(name);
        let mirror = |url: &String| {
            let mut location = Location::with_secrets(url, &secret)?;
            for (name, value) in &options.headers {
                location.add_header(name, value, &secret)?;
            }
            Ok(location)
        };
        let urls = options.url.all();
        let name = match options.out.all() {
            [] => urls
                .first()
                .and_then(|url| address::output_name(url))
                .unwrap_or_default()
                .into(),
            [out] => Path::new(out)
                .strip_prefix(&request.dir)
                .unwrap_or(out.as_ref())
                .to_owned(),
            many => anyhow::bail!("a download has one `out`, not {}", many.len()),
        };
        let (state, _temporary) = match options.state {
            Some(state) => (state, None),
            None => {
                let folder =
                    tempfile::tempdir_in(&request.dir).context("cannot write the folder")?;
                (folder.path().to_owned(), Some(folder))
            }
        };
        let download = remote::Download {
            mirrors: urls.iter().map(mirror).collect::<Result<_>>()?,
            out: request.dir.join(&name),
            previous: options
                .previous
                .all()
                .first()
                .map(|folder| Path::new(folder).join(&name)),
            state,
            sha256: options.sha256,
            expect: options.expect,
            patterns: options.patterns,
        };
        let default = Patience::default();
        let client = Client::new(Patience {
            tries: options.tries.map_or(default.tries, NonZeroU32::get),
            stall: options.stall.unwrap_or(default.stall),
        });
        let fetched = download.run(&client, &|transfer| events.transfer(transfer))?;
        for problem in fetched.problems {
            events.note(format!("another mirror stood in for {problem}"))?;
        }
        match fetched.is_unchanged {
            true => events.unchanged(),
            false => Ok(()),
        }
    }
}
