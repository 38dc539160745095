//! The step `upload`: time tiles to a folder, an HTTP endpoint or S3.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Definition;
use crate::formats::events::Events;
use crate::formats::request::Request;
use crate::remote::Patience;
use crate::traffic::tiles::Destination;

pub struct Upload;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// A folder, or an http://, https:// or s3:// URL.
    to: String,
    /// Headers for each request; a value may hold {secret.NAME}.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// How often to try each tile (default 4).
    tries: Option<NonZeroU32>,
    /// A folder in which to note what the server has, so that only changes are sent.
    state: Option<PathBuf>,
}

impl Definition for Upload {
    const NAME: &str = "upload";
    const VERSION: u32 = 1;
    const ABOUT: &str = "Send time tiles to a folder, an HTTP endpoint or S3";
    const INPUTS: &[&str] = &["tiles"];
    const IS_REMOTE: bool = true;
    type Options = Options;

    fn run(request: &Request, options: Options, events: &Events) -> Result<()> {
        let mut patience = Patience::default();
        patience.tries = options.tries.map_or(patience.tries, NonZeroU32::get);
        let headers = Vec::from_iter(options.headers);
        let destination = Destination::open(&options.to, &headers, patience, &|name| {
            request.secret(name)
        })?;
        let (sent, gone) =
            destination.send_all(request.path("tiles")?, options.state.as_deref())?;
        if gone > 0 {
            events.note(format!("{gone} tiles that were sent earlier are no longer made, as after raising `privacy`; they are still at {destination}"))?;
        }
        events.note(format!("tiles sent to {destination}: {sent}"))
    }
}
