//! The demo town's GTFS feed, as files and as a zip.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

use crate::support::{Space, repository};

pub type Files = BTreeMap<String, Vec<u8>>;

pub fn town_feed() -> Files {
    Space::new()
        .copy(&repository("examples/town/gtfs/town"), "town")
        .tree("town")
}

pub fn zip(files: &Files) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(
            name,
            SimpleFileOptions::default().compression_level(Some(9)),
        )
        .unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn town_zip() -> Vec<u8> {
    zip(&town_feed())
}
