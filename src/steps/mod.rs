//! The built-in steps: one thin adapter each, from paths and options to the library.

mod complete;
mod contract;
mod download;
mod export;
mod feed;
mod help;
mod matches;
mod parking;
mod path;
mod ppr;
mod schedule;
mod segments;
mod shards;
mod speeds;
mod streets;
mod tiles;
mod traces;
mod transfers;
mod upload;

use anyhow::Result;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::formats::events::Events;
use crate::formats::request::Request;
pub use help::{StepOption, about_input};

/// Every built-in step.
pub const ALL: &[Step] = &[
    Step::of::<download::Download>(),
    Step::of::<streets::Streets>(),
    Step::of::<contract::Contract>(),
    Step::of::<feed::Feed>(),
    Step::of::<schedule::Schedule>(),
    Step::of::<ppr::Ppr>(),
    Step::of::<transfers::Transfers>(),
    Step::of::<parking::Parking>(),
    Step::of::<path::Path>(),
    Step::of::<export::Export>(),
    Step::of::<traces::Traces>(),
    Step::of::<tiles::Tiles>(),
    Step::of::<upload::Upload>(),
    Step::of::<segments::Segments>(),
    Step::of::<matches::Matches>(),
    Step::of::<speeds::Speeds>(),
    Step::of::<shards::Shards>(),
    Step::of::<complete::Complete>(),
];

/// A built-in step as its adapter defines it.
pub trait Definition {
    const NAME: &str;
    /// Raised whenever the same inputs and options give other bytes, which reruns users' nodes.
    const VERSION: u32;
    /// One line for `mimport step`.
    const ABOUT: &str;
    /// The names that it takes in a rule's `in`. A rule with a plain `in` fills the first.
    const INPUTS: &[&str];
    /// Whether it talks to other machines. Its options may then hold `{secret.NAME}`, it gets the
    /// S3 variables, and `--offline` keeps it from running.
    const IS_REMOTE: bool = false;
    /// A rule's `with`. Give it `deny_unknown_fields`, so that a misspelt option is an error.
    /// Its fields' doc comments are the help that users read.
    type Options: DeserializeOwned + JsonSchema;

    /// Writes into `request.dir`. Rayon's global pool has the cores granted.
    fn run(request: &Request, options: Self::Options, events: &Events) -> Result<()>;
}

/// A [`Definition`] without its type, for lists.
pub struct Step {
    pub name: &'static str,
    pub version: u32,
    pub about: &'static str,
    pub inputs: &'static [&'static str],
    pub is_remote: bool,
    pub options: fn() -> Vec<StepOption>,
    /// Tests options without running anything.
    pub check: fn(&Map<String, Value>) -> serde_json::Result<()>,
    pub run: fn(&Request, &Events) -> Result<()>,
}

impl Step {
    pub const fn of<D: Definition>() -> Self {
        Self {
            name: D::NAME,
            version: D::VERSION,
            about: D::ABOUT,
            inputs: D::INPUTS,
            is_remote: D::IS_REMOTE,
            options: StepOption::all_of::<D::Options>,
            check: |options| options_of::<D>(options).map(drop),
            run: |request, events| D::run(request, options_of::<D>(&request.options)?, events),
        }
    }
}

/// An error starts with the option's name. A field of a CSV row is always text, so where an option
/// refuses text, the number, flag or list that the text spells is tried.
fn options_of<D: Definition>(options: &Map<String, Value>) -> serde_json::Result<D::Options> {
    let mut options = Value::Object(options.clone());
    let mut first_error = None;
    loop {
        let error = match serde_path_to_error::deserialize(&options) {
            Ok(parsed) => return Ok(parsed),
            Err(error) => error,
        };
        let name = error.path().to_string();
        let spelt = options[&name]
            .as_str()
            .and_then(|text| serde_json::from_str::<Value>(text).ok());
        let error = match first_error.take() {
            Some((earlier, error)) if earlier == name => error,
            _ => error,
        };
        match spelt.filter(|value| !value.is_string()) {
            Some(value) => options[&name] = value,
            None => return Err(serde::de::Error::custom(error)),
        }
        first_error = Some((name, error));
    }
}
