//! A node's `report.json`, which `mimport show` prints.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

pub const FILE: &str = "report.json";

pub fn write(folder: &Path, report: &impl Serialize) -> Result<()> {
    let (path, text) = (folder.join(FILE), serde_json::to_string_pretty(report)?);
    std::fs::write(&path, text + "\n").with_context(|| format!("cannot write {}", path.display()))
}
