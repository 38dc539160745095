//! OSM XML, as editors and the Overpass API write it.

use std::borrow::Cow;
use std::io::{BufReader, Read};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use foldhash::HashMap;
use quick_xml::errors::Error;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::block::{Block, NodeRow, ObjectType, Row};
use super::metadata::Edit;
use super::{CUT_OFF, FULL_BLOCK, HISTORY};
use crate::maps::geo::Point;

/// Reads a whole file. `open` is called again to find the line of an error.
pub fn read<R: Read>(open: impl Fn() -> Result<R>, has_metadata: bool) -> Result<Vec<Block>> {
    let text = || {
        anyhow::Ok(BufReader::with_capacity(
            1 << 16,
            DecodeReaderBytes::new(open()?),
        ))
    };
    let mut reader = Reader::from_reader(text()?);
    let mut parser = Parser {
        has_metadata,
        ..Parser::default()
    };
    let mut buffer = Vec::new();
    let error = loop {
        buffer.clear();
        let handled = match reader.read_event_into(&mut buffer) {
            Ok(Event::Eof) if parser.has_root && parser.depth == 0 => {
                parser.finish_block();
                return Ok(parser.blocks);
            }
            Ok(Event::Eof) | Err(Error::Syntax(_)) => Err(anyhow!(CUT_OFF)),
            Ok(event) => parser.handle(&event),
            Err(error) => Err(error.into()),
        };
        if let Err(error) = handled {
            break error;
        }
    };
    let before = BufReader::new(text()?.take(reader.buffer_position())).bytes();
    let breaks = before.map_while(Result::ok).filter(|&byte| byte == b'\n');
    Err(error.context(format!("line {}", breaks.count() + 1)))
}

#[derive(Default)]
struct Parser {
    blocks: Vec<Block>,
    block: Block,
    strings: HashMap<String, u32>,
    has_metadata: bool,
    has_root: bool,
    depth: usize,
    in_remark: bool,
    /// The type of the object that child elements belong to, unless it is left out.
    current: Option<ObjectType>,
    /// The type, id and version of the last object.
    previous: Option<(ObjectType, i64, u32)>,
}

/// An element's attributes.
struct Attributes<'a>(Vec<(&'a str, Cow<'a, str>)>);

impl<'a> Attributes<'a> {
    fn of(element: &'a BytesStart) -> Result<Self> {
        let mut all = Vec::with_capacity(10);
        for attribute in element.attributes().with_checks(false) {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            all.push((attribute.key.0, value));
        }
        Ok(Self(all))
    }

    fn get(&self, name: &str) -> Option<&str> {
        let found = self.0.iter().find(|(key, _)| *key == name);
        found.map(|(_, value)| &**value)
    }

    fn text(&self, name: &str) -> Result<&str> {
        let text = self.get(name);
        text.with_context(|| format!("the attribute `{name}` is missing"))
    }

    fn number<T: FromStr>(&self, name: &str) -> Result<T> {
        let text = self.text(name)?;
        let number = text.trim().parse().ok();
        number.with_context(|| format!("{name}=\"{text}\" is not a number"))
    }

    fn point(&self) -> Result<Point> {
        let (lat, lon) = (self.number("lat")?, self.number("lon")?);
        Point::from_degrees(lat, lon).with_context(|| format!("{lat},{lon} is not on the earth"))
    }
}

fn object_type(name: &str) -> Option<ObjectType> {
    match name {
        "node" => Some(ObjectType::Node),
        "way" => Some(ObjectType::Way),
        "relation" => Some(ObjectType::Relation),
        _ => None,
    }
}

impl Parser {
    fn handle(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Start(element) => {
                self.element(element)?;
                self.depth += 1;
            }
            Event::Empty(element) => self.element(element)?,
            Event::End(_) => self.depth = self.depth.saturating_sub(1),
            // A server that gives up half way still closes the document, after saying so.
            Event::Text(text) if self.in_remark && text.contains("error") => {
                bail!("the download is incomplete: {}", text.trim())
            }
            _ => {}
        }
        Ok(())
    }

    fn element(&mut self, element: &BytesStart) -> Result<()> {
        let name = element.name().0;
        match (self.depth, name) {
            (0, "osm") => self.has_root = true,
            (0, "osmChange") => bail!("this is a file of changes, not a map"),
            (0, _) => bail!("this is not OSM XML: it starts with <{name}>"),
            (1, "error") => bail!("the download is incomplete: the server reported an error"),
            (1, _) => {
                (self.current, self.in_remark) = (None, name == "remark");
                if let Some(object_type) = object_type(name) {
                    self.object(object_type, &Attributes::of(element)?)?;
                }
            }
            (2, _) => self.child(name, &Attributes::of(element)?)?,
            _ => {}
        }
        Ok(())
    }

    fn object(&mut self, object_type: ObjectType, attributes: &Attributes) -> Result<()> {
        // Editors keep what the user deleted in the file until it is uploaded.
        if attributes.get("action") == Some("delete") {
            return Ok(());
        }
        let id = attributes.number("id")?;
        let version = attributes.get("version").and_then(|text| text.parse().ok());
        let version = version.unwrap_or(0);
        let previous = self.previous.replace((object_type, id, version));
        let is_revision = previous.is_some_and(|(before_type, before_id, before_version)| {
            (before_type, before_id) == (object_type, id) && (1..version).contains(&before_version)
        });
        let is_deleted = attributes.get("visible") == Some("false");
        ensure!(!is_revision && !is_deleted, HISTORY);
        if self.block.len() >= FULL_BLOCK {
            self.finish_block();
        }
        if self.has_metadata {
            let time = attributes.get("timestamp");
            let time = time.and_then(|text| text.parse::<jiff::Timestamp>().ok());
            let edit = Edit {
                version,
                timestamp: time.map_or(0, |time| time.as_second()),
                changeset: attributes.number("changeset").unwrap_or(0),
                uid: attributes.number("uid").unwrap_or(0),
                user: attributes.get("user").map(|user| self.intern(user)),
            };
            self.block.edits[object_type as usize].push(edit);
        }
        let block = &mut self.block;
        let tags = block.tags.len() as u32..block.tags.len() as u32;
        let row = |start: usize| Row {
            id,
            version,
            tags: tags.clone(),
            parts: start as u32..start as u32,
        };
        match object_type {
            ObjectType::Way => block.ways.push(row(block.refs.len())),
            ObjectType::Relation => block.relations.push(row(block.members.len())),
            ObjectType::Node => {
                let point = attributes.point()?;
                block.nodes.push(NodeRow { id, point, tags });
            }
        }
        self.current = Some(object_type);
        Ok(())
    }

    fn child(&mut self, name: &str, attributes: &Attributes) -> Result<()> {
        let Some(current) = self.current else {
            return Ok(());
        };
        match (current, name) {
            (_, "tag") => {
                let (key, value) = (attributes.text("k")?, attributes.text("v")?);
                let pair = [self.intern(key), self.intern(value)];
                self.block.tags.push(pair);
            }
            (ObjectType::Way, "nd") => {
                let block = &mut self.block;
                if attributes.get("lat").is_some() {
                    block.ref_points.resize(block.refs.len(), Point::MISSING);
                    block.ref_points.push(attributes.point()?);
                }
                block.refs.push(attributes.number("ref")?);
            }
            (ObjectType::Relation, "member") => {
                let object_type = object_type(attributes.text("type")?);
                let object_type = object_type.context("a member is of unknown type")?;
                let role = self.intern(attributes.get("role").unwrap_or_default());
                let member = (object_type, attributes.number("ref")?, role);
                self.block.members.push(member);
            }
            _ => {}
        }
        let block = &mut self.block;
        let (row, parts) = match current {
            ObjectType::Way => (block.ways.last_mut(), block.refs.len()),
            ObjectType::Relation => (block.relations.last_mut(), block.members.len()),
            ObjectType::Node => (None, 0),
        };
        if let Some(row) = row {
            (row.tags.end, row.parts.end) = (block.tags.len() as u32, parts as u32);
        } else if let Some(node) = block.nodes.last_mut() {
            node.tags.end = block.tags.len() as u32;
        }
        Ok(())
    }

    fn intern(&mut self, string: &str) -> u32 {
        if let Some(&index) = self.strings.get(string) {
            return index;
        }
        let index = self.block.add_string(string);
        self.strings.insert(string.to_owned(), index);
        index
    }

    fn finish_block(&mut self) {
        let mut block = std::mem::take(&mut self.block);
        if !block.ref_points.is_empty() {
            block.ref_points.resize(block.refs.len(), Point::MISSING);
        }
        self.blocks.push(block);
        self.strings.clear();
    }
}
