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
    /// The names of the variables that `{secret.NAME}` may stand for; without a list, all.
    pub secrets: Option<Vec<String>>,
    /// The folder to write into.
    pub dir: PathBuf,
    /// The cores granted.
    pub threads: usize,
}

impl Request {
    /// The value of a `{secret.NAME}` in an option. It comes from the environment, so that no file
    /// holds it. Only the rule can name it: a row of a fetched list must not pick among the secrets.
    pub fn secret(&self, name: &str) -> Result<String> {
        let is_allowed = |names: &Vec<String>| names.iter().any(|allowed| allowed == name);
        if !self.secrets.as_ref().is_none_or(is_allowed) {
            bail!(
                "a value asks for `{{secret.{name}}}`; allow that with secrets = [\"{name}\"] on the rule"
            );
        }
        match std::env::var(name).as_deref().map(str::trim) {
            Ok("") | Err(_) => {
                bail!("`{{secret.{name}}}` needs the environment variable {name}, which is not set")
            }
            Ok(value) => Ok(value.to_owned()),
        }
    }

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
