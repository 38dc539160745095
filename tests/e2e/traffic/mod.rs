//! From probes to tiles, in a build and as a stream.

mod destinations;
mod files;
mod pack;
mod privacy;
mod stream;

use std::fs::File;

use crate::http::isolate;
use crate::support::{Run, Space};

/// Runs `mimport traffic stream --json ARGS` on the text `input`.
fn stream(space: &Space, input: impl AsRef<[u8]>, args: &[&str]) -> Run {
    let input = File::open(space.write("input", input).path("input")).unwrap();
    Run::of(
        isolate(&mut space.command(&["traffic", "stream", "--json"]))
            .args(args)
            .stdin(input),
    )
}
