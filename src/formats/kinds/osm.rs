//! Recognises OSM files, and those that are cut off.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use memchr::memmem;

use super::{Kind, Verdict};

/// The verdict on a file that begins like an OSM file.
pub fn identify(file: &File, start: &[u8], size: u64) -> io::Result<Option<Verdict>> {
    let first_header = start.get(4..32).or(start.get(4..)).unwrap_or_default();
    if start.starts_with(&[0, 0]) && memmem::find(first_header, b"\x0a\x09OSMHeader").is_some() {
        return identify_pbf(file, size).map(Some);
    }
    let text = String::from_utf8_lossy(start);
    Ok(match root_element(&text) {
        Some("osm") => Some(identify_xml(file, size)?),
        Some("osmChange") => Some(Verdict::PassedOver("an OSM change file".into())),
        _ => None,
    })
}

/// Hops from block to block, which takes one small read for every 8,000 objects.
fn identify_pbf(file: &File, size: u64) -> io::Result<Verdict> {
    let mut offset = 0;
    while offset < size {
        let mut start = [0; 256];
        let read = file.read_at(&mut start, offset)?;
        match block_size(&start[..read]) {
            Some(block) if block <= size - offset => offset += block,
            // An index in the header hides the size from this short look. The reader will tell.
            None if read == start.len() && matches!(start, [0, 0, 1..=255, _, 0x0a, ..]) => break,
            _ => {
                return Ok(Verdict::Damaged(format!(
                    "the OSM PBF file is cut off or damaged in the block at byte {offset}; fetch it again"
                )));
            }
        }
    }
    Ok(Verdict::Is(Kind::OsmPbf))
}

/// The length prefix, the `BlobHeader`, and the blob whose size is that message's field 3.
fn block_size(start: &[u8]) -> Option<u64> {
    let (length, mut header) = start.split_first_chunk()?;
    loop {
        let (key, value) = (varint(&mut header)?, varint(&mut header)?);
        match key {
            0x18 => return value.checked_add(4 + u64::from(u32::from_be_bytes(*length))),
            0x0a | 0x12 => header = header.get(usize::try_from(value).ok()?..)?,
            _ => return None,
        }
    }
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(9).position(|byte| *byte < 0x80)? + 1;
    let digits = bytes.split_off(..length)?.iter().rev();
    Some(digits.fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

fn root_element(text: &str) -> Option<&str> {
    let mut text = text.trim_start_matches('\u{feff}');
    loop {
        text = text.trim_start().strip_prefix('<')?;
        text = match text.chars().next()? {
            '!' if text.starts_with("!--") => text.split_once("-->")?.1,
            '?' | '!' => text.split_once('>')?.1,
            _ => return text.split(|it: char| !it.is_alphanumeric()).next(),
        };
    }
}

fn identify_xml(file: &File, size: u64) -> io::Result<Verdict> {
    let mut end = [0; 4096];
    let read = file.read_at(&mut end, size.saturating_sub(4096))?;
    let end = String::from_utf8_lossy(&end[..read]);
    let last_tag = end.rsplit('<').next().unwrap_or_default().trim_end();
    let is_empty_map = last_tag.starts_with("osm") && last_tag.ends_with("/>");
    Ok(if end.contains("</osm") || is_empty_map {
        Verdict::Is(Kind::OsmXml)
    } else {
        Verdict::Damaged("the OSM XML file is cut off: it does not end with </osm>".into())
    })
}
