//! stops.txt.

use anyhow::Result;
use foldhash::HashMap;

use super::problems::*;
use super::sheet::{Layout, Line};
use super::{Loader, values};
use crate::transit::model::{Maybe, Position, Stop, Text};
use crate::transit::report::Problems;

pub const STOPS: Layout<9> = Layout {
    file: "stops.txt",
    is_required: true,
    columns: [
        "stop_id",
        "stop_name",
        "stop_lat",
        "stop_lon",
        "location_type",
        "parent_station",
        "stop_timezone",
        "platform_code",
        "wheelchair_boarding",
    ],
    required_columns: 1,
};

const GROUP_STOPS: Layout<1> = Layout {
    file: "location_group_stops.txt",
    is_required: false,
    columns: ["stop_id"],
    required_columns: 1,
};

impl Loader<'_> {
    /// On-demand trips serve these stops without naming them, so filters must not drop them.
    pub(super) fn mark_grouped_stops(&mut self) {
        let mark = |[id]: [&str; 1], _: &mut Line| {
            if let Some(stop) = self.stops.find(id) {
                self.feed.stops[stop as usize].is_on_demand = 1;
            }
            Ok(())
        };
        // No departure depends on this file. Export tells of its faults.
        _ = (self.files).each_row(&GROUP_STOPS, &mut Problems::default(), mark);
    }

    pub(super) fn read_stops(&mut self) -> Result<()> {
        // A parent may come after its child, so links wait until all rows are read.
        let mut links = Vec::new();
        let mut zones: HashMap<Text, Option<Text>> = HashMap::default();
        let read = |cells: [&str; 9], line: &mut Line| {
            let [id, name, lat, lon, kind, parent, zone, platform, wheelchair] = cells;
            if !line.has(&[id]) {
                return Ok(());
            }
            let Some(index) = self.stops.insert(id) else {
                line.report(DUPLICATE, id);
                return Ok(());
            };
            let kind = line.code(kind, Stop::BOARDING_AREA).unwrap_or_default();
            let known_zone = (!zone.is_empty()).then(|| {
                let known = zones.entry(self.feed.text(zone));
                let known =
                    known.or_insert_with(|| Some(self.feed.text(&values::zone_name(zone)?)));
                line.need(*known, BAD_STOP_ZONE, zone)
            });
            let stop = Stop {
                id: self.feed.text(id),
                name: self.feed.text(name),
                platform: self.feed.text(platform),
                zone: known_zone.flatten().unwrap_or_default(),
                position: position(lat, lon, kind, line),
                kind,
                wheelchair: line.code(wheelchair, 2).unwrap_or_default(),
                ..Stop::default()
            };
            self.feed.add_stop(stop);
            if !parent.is_empty() {
                links.push((index as usize, self.feed.text(parent), line.number));
            }
            Ok(())
        };
        self.report.read.stops = self
            .files
            .each_row(&STOPS, &mut self.report.problems, read)?;

        // Platforms inherit from stations before boarding areas inherit from platforms.
        links.sort_by_key(|(child, ..)| self.feed.stops[*child].kind);
        for (child, parent_id, line) in links {
            let feed = self.feed.so_far();
            let parent_id = feed.text(parent_id);
            let fits = |parent: &u32| may_hold(&feed.stop(*parent), &feed.stops[child]);
            match self.stops.find(parent_id).filter(fits) {
                Some(parent) => {
                    let record = feed.stop(parent);
                    adopt(&mut self.feed.stops[child], parent, &record);
                }
                None => (self.report.problems).add(BAD_PARENT, STOPS.file, line, parent_id),
            }
        }
        Ok(())
    }
}

fn position(lat: &str, lon: &str, kind: u8, line: &mut Line) -> Position {
    values::position(lat, lon).unwrap_or_else(|| {
        let is_swapped = values::position(lon, lat).is_some();
        let needs_none = kind > Stop::ENTRANCE && lat.is_empty() && lon.is_empty();
        if !needs_none {
            let problem = if is_swapped { SWAPPED } else { BAD_POSITION };
            line.report(problem, &format!("{lat},{lon}"));
        }
        Position::default()
    })
}

/// These types leave no room for a cycle.
fn may_hold(parent: &Stop, child: &Stop) -> bool {
    match child.kind {
        Stop::STATION => false,
        Stop::BOARDING_AREA => parent.kind == Stop::PLATFORM,
        _ => parent.kind == Stop::STATION,
    }
}

fn adopt(child: &mut Stop, index: u32, parent: &Stop) {
    child.parent = Maybe::some(index);
    child.zone = parent.zone;
    if !child.position.is_known() {
        child.position = parent.position;
    }
    if child.wheelchair == 0 {
        child.wheelchair = parent.wheelchair;
    }
}
