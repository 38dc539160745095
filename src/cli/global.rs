//! The options that every command takes.

use std::path::PathBuf;

use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct Global {
    /// Print results as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Global {
    /// The folder of a node that has been built, such as `contract/car`.
    #[allow(dead_code)]
    pub fn built_folder(&self, rule: &str, item: Option<&str>) -> Result<PathBuf> {
        let mut folder = PathBuf::from("data").join(rule);
        folder.extend(item);
        ensure!(folder.is_dir(), "{} is not built", folder.display());
        Ok(folder)
    }
}
