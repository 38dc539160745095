//! The step `download`, which a rule's `url` is short for.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Deserializer, de};

use super::Definition;
use crate::formats::address;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::remote::{self, Client, Expect, Location, Patience, Sha256};

const MAX_STALL: Duration = Duration::from_secs(24 * 3600);

pub struct Download;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    url: Texts,
    headers: BTreeMap<String, String>,
    sha256: Option<Sha256>,
    expect: Option<Expect>,
    #[serde(rename = "match", deserialize_with = "patterns")]
    patterns: Vec<glob::Pattern>,
    tries: Option<NonZeroU32>,
    #[serde(deserialize_with = "stall")]
    stall: Option<Duration>,
    /// These three are the placeholders of the same names.
    out: Texts,
    previous: Texts,
    state: Option<PathBuf>,
}

#[derive(Deserialize)]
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
