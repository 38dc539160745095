//! Downloads, from servers on loopback.

mod faults;
mod library;
mod many;
mod refreshing;
mod resuming;
mod rules;
mod s3;
mod secrets;

use crate::http::isolate;
use crate::support::{Run, Space};
use crate::town::town_zip;

/// A project whose one node, `feed`, asks for `url` in every build. `with` is an inline table's keys.
fn project(url: &str, with: &str) -> Space {
    Space::with_config(&format!(
        "[rules.feed]\nurl = \"{url}\"\nrefresh = \"always\"\nwith = {{ {with} }}\n"
    ))
}

fn run_with(space: &Space, args: &[&str], variables: &[(&str, &str)]) -> Run {
    Run::of(isolate(&mut space.command(args)).envs(variables.iter().copied()))
}

fn build(space: &Space) -> Run {
    run_with(space, &["build", "--json"], &[])
}

/// Text in which no two lines are alike, so that any wrong joint shows.
fn lines(version: char, count: usize) -> String {
    (0..count)
        .map(|line| format!("{version}{line:08}\n"))
        .collect()
}
