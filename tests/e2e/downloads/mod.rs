//! Downloads, from servers on loopback.

mod faults;
mod library;
mod many;
mod refreshing;
mod resuming;
mod rules;
mod s3;
mod secrets;

use std::io::Write;

use crate::http::isolate;
use crate::support::{Run, Space, repository};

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

fn town_zip() -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let folder = repository("examples/town/gtfs/town");
    for entry in walkdir::WalkDir::new(folder)
        .min_depth(1)
        .sort_by_file_name()
    {
        let entry = entry.unwrap();
        let options = zip::write::SimpleFileOptions::default();
        zip.start_file(entry.file_name().to_str().unwrap(), options)
            .unwrap();
        zip.write_all(&std::fs::read(entry.path()).unwrap())
            .unwrap();
    }
    zip.finish().unwrap().into_inner()
}
