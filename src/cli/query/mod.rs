//! `mimport query`: one file per question.

use anyhow::Result;

use super::Global;

#[derive(clap::Subcommand)]
pub enum Query {}

pub fn run(query: Query, _global: &Global) -> Result<()> {
    match query {}
}
