//! The track points of a GPX file. A track's name is its vehicle.

use std::io::BufRead;

use anyhow::{Result, bail};
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::parser::Values;
use super::{Options, Tally};
use crate::formats::table::count_line_ends;
use crate::traffic::Fix;

const BATCH: usize = 4096;

pub fn read<T>(
    text: impl BufRead,
    file_name: &str,
    options: &Options,
    convert: impl Fn(&str, Fix) -> T,
    mut take: impl FnMut(Vec<T>) -> Result<()>,
) -> Result<Tally> {
    let (mut reader, mut buffer) = (Reader::from_reader(text), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let (values, mut tally, mut probes) = (Values::new(options), Tally::default(), Vec::new());
    let [mut content, mut track, mut lat, mut lon, mut time] = [const { String::new() }; 5];
    let (mut line, mut depth) = (1, 0);
    loop {
        line += count_line_ends(&buffer);
        buffer.clear();
        match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(element)) => {
                depth += 1;
                content.clear();
                match element.local_name().as_ref() {
                    "trk" => track.clear(),
                    "trkpt" => {
                        [lat, lon] = ["lat", "lon"].map(|name| attribute(&element, name));
                        time.clear();
                    }
                    _ => {}
                }
            }
            Ok(Event::Text(text)) => content += &text,
            Ok(Event::CData(text)) => content += &text,
            Ok(Event::GeneralRef(name)) => {
                content += &unescape(&format!("&{};", &*name)).unwrap_or_default();
            }
            Ok(Event::End(element)) => {
                depth -= 1;
                match (element.local_name().as_ref(), depth) {
                    ("name", 2) => content.trim().clone_into(&mut track),
                    ("time", 4) => content.trim().clone_into(&mut time),
                    ("trkpt", _) => {
                        let vehicle = if track.is_empty() { file_name } else { &track };
                        match values.probe([vehicle, &lat, &lon, &time, "", ""], &mut tally) {
                            Ok(probe) => probes.extend(probe.map(|(id, fix)| convert(id, fix))),
                            Err(fault) => tally.count(fault, line),
                        }
                    }
                    _ => {}
                }
                content.clear();
            }
            Ok(Event::Eof) if depth == 0 => break,
            // The library's message would quote the text.
            Ok(Event::Eof) | Err(_) => bail!("line {line}: the GPX is cut off or is not valid XML"),
            Ok(_) => {}
        }
        if probes.len() == BATCH {
            take(std::mem::take(&mut probes))?;
        }
    }
    take(probes)?;
    tally.vehicles_from = Some("track".into());
    tally.refuse_doubt()?;
    Ok(tally)
}

fn attribute(element: &BytesStart, name: &str) -> String {
    let attribute = element.try_get_attribute(name).ok().flatten();
    attribute.map_or_else(String::new, |it| it.value.trim().to_owned())
}
