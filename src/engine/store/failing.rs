//! The nodes whose last attempt failed, and since when they have been failing.

use std::collections::BTreeMap;
use std::fs;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::fingerprint::Hash;
use crate::engine::config::Project;
use crate::engine::error::{Attempted, Result};

const FILE: &str = "failing.json";

/// By node name.
pub type Failing = BTreeMap<String, Streak>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Streak {
    pub since: Timestamp,
    pub error: String,
    pub is_tolerated: bool,
    /// The key of the description that was last tried.
    pub key: Option<Hash>,
}

pub fn load(project: &Project) -> Failing {
    let text = fs::read(project.own_file(FILE)).ok();
    text.and_then(|text| serde_json::from_slice(&text).ok())
        .unwrap_or_default()
}

pub fn save(project: &Project, failing: &Failing) -> Result<()> {
    let (path, new) = (project.layout.own(FILE), project.layout.own("failing.new"));
    let text = serde_json::to_vec_pretty(failing).cannot("encode", &path)?;
    fs::write(project.disk.absolute(&new), text).cannot("write", &path)?;
    project.disk.rename(&new, &path)
}
