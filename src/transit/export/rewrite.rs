//! Rewrites a GTFS source file by file. A row may refer only to ids that have been written, so
//! nothing can dangle.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use encoding_rs::UTF_8;
use foldhash::{HashMap, HashSet};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::Options;
use super::drawn::Drawn;
use super::header::Header;
use super::output::Output;
use super::rules::{Draft, Edits, IdSets, Rules};
use super::schema::{self, Column, FILES, Schema};
use super::timetable::{Timetable, loaded_columns};
use super::walks::{self, Walks};
use crate::formats::archive::Member;
use crate::formats::events::Events;
use crate::formats::table;
use crate::transit::gtfs::own_files;
use crate::transit::gtfs::shapes::SHAPES;
use crate::transit::gtfs::sheet::{AnyTable, Files};
use crate::transit::gtfs::transfers::TRANSFERS;
use crate::transit::model::Feed;

const LOCATIONS: &str = "locations.geojson";
/// Rows of fare_rules.txt that agree in these are one rule, which asks for all their `contains_id`.
const FARE_RULE: [&str; 4] = ["fare_id", "route_id", "origin_id", "destination_id"];

/// The cells of [`FARE_RULE`]. A fare itself has only the first.
type FareKey = [String; 4];

struct Rewriter<'a> {
    files: Files<'a>,
    timetable: Timetable<'a>,
    drawn: &'a Drawn<'a>,
    output: &'a Output,
    events: &'a Events,
    /// Taken when they are written.
    walks: Option<&'a Walks<'a>>,
    written: IdSets,
    /// The ids of rows that were left out.
    dropped: IdSets,
}

pub fn write<'a>(
    feed: &'a Feed<'a>,
    drawn: &'a Drawn<'a>,
    walks: &'a Walks<'a>,
    files: Files<'a>,
    options: &'a Options,
    output: &'a Output,
    events: &'a Events,
) -> Result<()> {
    let mut rewriter = Rewriter {
        files,
        timetable: Timetable::new(feed, drawn, options),
        drawn,
        output,
        events,
        walks: Some(walks).filter(|walks| !walks.is_empty()),
        written: IdSets::new(),
        dropped: IdSets::new(),
    };
    rewriter.read_locations();
    for (done, schema) in FILES.iter().enumerate() {
        if let Some(file) = files.archive.find(schema.file) {
            rewriter.write_standard(file, schema)?;
        }
        // Its ids are recorded, even if there are none, once the source's own table is written.
        if schema.file == SHAPES.file && !rewriter.written.contains_key("shape_id") {
            drawn.write_table(output)?;
        }
        events.progress(done as f64 / FILES.len() as f64);
    }
    if let Some(walks) = rewriter.walks {
        walks.write_table(output)?;
    }
    let is_standard = |file: &Member| {
        FILES
            .iter()
            .any(|it| it.file.eq_ignore_ascii_case(&file.name))
    };
    for file in own_files(files.archive).filter(|file| !is_standard(file)) {
        rewriter.write_extension(file)?;
    }
    Ok(())
}

impl Rewriter<'_> {
    fn read_locations(&mut self) {
        let archive = self.files.archive;
        let read = |file: &Member| -> Result<Value> {
            let mut opened = archive.open_file(file)?;
            Ok(serde_json::from_reader(io::BufReader::new(table::decode(
                opened.reader()?,
                UTF_8,
            )))?)
        };
        let Some(Ok(locations)) = archive.find(LOCATIONS).map(read) else {
            return;
        };
        let ids = self.written.entry("location_id").or_default();
        for feature in locations["features"].as_array().into_iter().flatten() {
            match &feature["id"] {
                Value::String(id) => ids.insert(id),
                id => ids.insert(id.to_string()),
            };
        }
    }

    /// Whether a file that the loader did not read is whole. If not, it is left out with a note.
    fn is_readable(&self, file: &Member, test: Result<()>) -> Result<bool> {
        if let Err(error) = &test {
            self.events
                .note(format!("{} is left out: {error:#}", file.name))?;
        }
        Ok(test.is_ok())
    }

    fn write_standard(&mut self, file: &Member, schema: &Schema) -> Result<()> {
        let (files, loaded) = (self.files, loaded_columns(schema.file));
        let own = schema
            .defines
            .split_whitespace()
            .chain(schema.checked.split_whitespace());
        let own: Vec<&str> = own.collect();
        let expected = loaded.unwrap_or(&own);
        if loaded.is_none() {
            let read = files.with_table(file, expected, |mut table| {
                while table.next_row()?.is_some() {}
                Ok(())
            });
            if !self.is_readable(file, read)? {
                return Ok(());
            }
        }
        let lost_fares = match schema.file {
            "fare_attributes.txt" => self.fares_without_rules(),
            "fare_rules.txt" => self.lost_fare_rules(),
            _ => HashSet::default(),
        };
        let left_out = files.with_table(file, expected, |table| {
            self.write_table(table, file.size, schema, &lost_fares)
        })?;
        // The feed's report covers the files that were loaded, and a filter is meant to drop rows.
        if loaded.is_none() && left_out > 0 {
            let name = schema.file;
            (self.events).note(format!(
                "{name}: {left_out} rows are left out, which refer to what is not exported"
            ))?;
        }
        Ok(())
    }

    /// Gives the number of rows that were left out.
    fn write_table(
        &mut self,
        mut table: AnyTable,
        size: u64,
        schema: &Schema,
        lost_fares: &HashSet<FareKey>,
    ) -> Result<u64> {
        let known = loaded_columns(schema.file).unwrap_or_default();
        let walks = self.walks.take_if(|_| schema.file == TRANSFERS.file);
        let added = walks.map_or(self.timetable.added_columns(schema.file), |_| {
            &walks::COLUMNS
        });
        let header = Header::of(&table, known, added);
        if header.kept.is_empty() {
            return Ok(0);
        }
        let size = size + self.drawn.added_bytes(schema.file);
        let mut out = self
            .output
            .table(schema.file, size, &header.written_names())?;
        // Taken out of their sets, so that these can grow while the others are read.
        let defines = schema.defines.split_whitespace().map(|kind| {
            let [written, dropped] =
                [&mut self.written, &mut self.dropped].map(|it| it.remove(kind));
            (
                header.position(kind),
                written.unwrap_or_default(),
                dropped.unwrap_or_default(),
            )
        });
        let mut defines: Vec<_> = defines.collect();
        let mut fix = self.timetable.fix(schema.file, &header, &self.written);
        let mut fare = FARE_RULE.map(|name| header.position(name));
        if schema.file != "fare_rules.txt" {
            fare[1..].fill(usize::MAX);
        }
        let is_lost = |draft: &Draft| lost_fares.contains(&fare.map(|at| draft.get(at).to_owned()));
        let rules = Rules::new(table.headers(), schema.checked, &self.written);
        let mut keys = Keys::new(schema, &header);
        let (mut edits, mut left_out) = (Edits::new(header.names.len()), 0);
        while let Some(row) = table.next_row()? {
            let mut draft = edits.draft(row, header.source_width);
            let is_valid = rules.apply(&mut draft)
                && fix(&mut draft)
                && (lost_fares.is_empty() || !is_lost(&draft));
            left_out += u64::from(!is_valid);
            if is_valid && !keys.is_new(&draft) {
                continue;
            }
            for (column, written, dropped) in &mut defines {
                let id = draft.get(*column);
                if !id.is_empty() || schema.file == "agency.txt" {
                    if is_valid { written } else { dropped }.insert(id);
                }
            }
            if is_valid {
                out.texts(header.kept.iter().map(|column| draft.get(*column)))?;
            }
        }
        drop(fix);
        if schema.file == SHAPES.file {
            (self.drawn).write_rows(|cells| out.texts(header.spread(known, cells)))?;
        }
        if let ("agency.txt", [(_, written, _)]) = (schema.file, &mut defines[..]) {
            for cells in self
                .timetable
                .agencies()
                .filter(|cells| written.insert(cells[0]).is_some())
            {
                out.texts(header.spread(known, &cells))?;
            }
        }
        if let Some(walks) = walks {
            walks.write_rows(|cells| out.texts(header.spread(&walks::COLUMNS, &cells)))?;
        }
        for (kind, (_, written, dropped)) in schema.defines.split_whitespace().zip(defines) {
            self.written.insert(kind, written);
            self.dropped.insert(kind, dropped);
        }
        Ok(left_out)
    }

    /// Whether each rule stays. One that loses a row goes whole, or it would hold for fewer zones.
    fn fare_rules(&self) -> HashMap<FareKey, bool> {
        let find = |mut table: AnyTable| {
            let key = FARE_RULE.map(|name| table.column(name).unwrap_or(usize::MAX));
            let checked = "route_id origin_id destination_id contains_id";
            let rules = Rules::new(table.headers(), checked, &self.written);
            let width = table.headers().len();
            let (mut edits, mut stays) = (Edits::new(width), HashMap::default());
            while let Some(row) = table.next_row()? {
                let key = key.map(|at| row.get(at).to_owned());
                *stays.entry(key).or_insert(true) &= rules.apply(&mut edits.draft(row, width));
            }
            Ok(stays)
        };
        let file = self.files.archive.find("fare_rules.txt");
        let stays = file.and_then(|file| self.files.with_table(file, &["fare_id"], find).ok());
        stays.unwrap_or_default()
    }

    fn lost_fare_rules(&self) -> HashSet<FareKey> {
        let rules = self.fare_rules().into_iter();
        rules.filter(|(_, stays)| !stays).map(|it| it.0).collect()
    }

    /// The fares whose rules all go. They must go too: a fare without rules holds everywhere.
    fn fares_without_rules(&self) -> HashSet<FareKey> {
        let [mut lost, mut kept] = [HashSet::default(), HashSet::default()];
        for (mut key, stays) in self.fare_rules() {
            key[1..].fill(String::new());
            if stays { &mut kept } else { &mut lost }.insert(key);
        }
        &lost - &kept
    }

    /// Copies a file that is not in the reference, less the rows that name something left out.
    fn write_extension(&self, file: &Member) -> Result<()> {
        let (files, name) = (self.files, file.name.to_lowercase());
        let is_text = name.ends_with(".txt") || name.ends_with(".csv");
        let loses_rows = |table: AnyTable| self.copy_rows(table, |_| Ok(()));
        let has_dropped = self
            .dropped
            .values()
            .any(|ids| !ids.view().numbers().is_empty());
        if is_text && has_dropped && files.with_table(file, &[], loses_rows).unwrap_or(false) {
            return files.with_table(file, &[], |table| {
                let header = Header::of(&table, &[], &[]);
                let mut out = self
                    .output
                    .table(&file.name, file.size, &header.written_names())?;
                let write = |row: table::Row| out.texts(header.kept.iter().map(|it| row.get(*it)));
                self.copy_rows(table, write).map(drop)
            });
        }
        let copy = |to: &mut dyn Write| {
            let mut opened = files.archive.open_file(file)?;
            let (mut bytes, mut to) = (opened.reader()?, BufWriter::with_capacity(1 << 18, to));
            match is_text && files.encoding != UTF_8 {
                true => io::copy(&mut table::decode(bytes, files.encoding), &mut to)?,
                false => io::copy(&mut bytes, &mut to)?,
            };
            Ok(to.flush()?)
        };
        if self.is_readable(file, copy(&mut io::sink()))? {
            let name = if name == LOCATIONS {
                LOCATIONS
            } else {
                &file.name
            };
            copy(&mut self.output.file(name, file.size)?)?;
        }
        Ok(())
    }

    /// Passes on the rows that name nothing that was left out, and tells whether there were others.
    fn copy_rows(
        &self,
        mut table: AnyTable,
        mut keep: impl FnMut(table::Row) -> Result<()>,
    ) -> Result<bool> {
        let references = table
            .headers()
            .iter()
            .enumerate()
            .filter_map(|(column, name)| {
                let (Column::Needs(kind) | Column::Links(kind)) = schema::column(name)? else {
                    return None;
                };
                Some((column, self.dropped.get(kind)?, self.written.get(kind)?))
            });
        let references: Vec<_> = references.collect();
        let mut has_lost = false;
        while let Some(row) = table.next_row()? {
            let mut references = references.iter();
            let is_lost = references.any(|(column, dropped, written)| {
                dropped.find(row.get(*column)).is_some() && written.find(row.get(*column)).is_none()
            });
            has_lost |= is_lost;
            if !is_lost {
                keep(row)?;
            }
        }
        Ok(has_lost)
    }
}

/// Recognises repeated keys, or repeated rows in a file that the loader does not read.
struct Keys {
    columns: Option<Vec<usize>>,
    seen: HashSet<u128>,
    text: String,
}

impl Keys {
    fn new(schema: &Schema, header: &Header) -> Self {
        let columns = match (schema.key, loaded_columns(schema.file)) {
            ("", Some(_)) => None,
            ("", None) => Some(header.kept.clone()),
            (key, _) => Some(
                key.split_whitespace()
                    .map(|name| header.position(name))
                    .collect(),
            ),
        };
        Self {
            columns,
            seen: HashSet::default(),
            text: String::new(),
        }
    }

    fn is_new(&mut self, draft: &Draft) -> bool {
        let Some(columns) = &self.columns else {
            return true;
        };
        self.text.clear();
        self.text
            .extend(columns.iter().flat_map(|column| [draft.get(*column), "\0"]));
        self.seen.insert(xxh3_128(self.text.as_bytes()))
    }
}
