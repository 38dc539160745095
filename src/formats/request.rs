//! What a built-in step is asked to do: all that it knows of the build.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

/// The name under which a rule's `in` arrives when it is not a table.
pub const UNNAMED_INPUT: &str = "in";

/// The paths and options for one run of a step.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Request {
    /// The paths of each named input.
    pub inputs: BTreeMap<String, Vec<PathBuf>>,
    /// The rule's `with`.
    pub options: serde_json::Map<String, serde_json::Value>,
    /// The folder to write into.
    pub dir: PathBuf,
    /// The cores granted.
    pub threads: usize,
}

impl Request {
    /// All paths of an input; none if it is optional and absent.
    pub fn paths(&self, name: &str) -> &[PathBuf] {
        self.inputs.get(name).map_or(&[], Vec::as_slice)
    }

    /// The path of an input that has at most one.
    pub fn optional_path(&self, name: &str) -> Result<Option<&Path>> {
        match self.paths(name) {
            [] => Ok(None),
            [path] => Ok(Some(path)),
            many => bail!("the input `{name}` takes one path, not {}", many.len()),
        }
    }

    /// The path of an input that has exactly one.
    pub fn path(&self, name: &str) -> Result<&Path> {
        match self.optional_path(name)? {
            Some(path) => Ok(path),
            None => bail!("the input `{name}` is missing"),
        }
    }
}
