//! agency.txt and routes.txt.

use anyhow::{Result, anyhow};
use csv::StringRecord;

use super::problems::*;
use super::sheet::{Layout, Line};
use super::{Loader, values};
use crate::transit::model::{Agency, Mode, Route};

pub const AGENCIES: Layout<4> = Layout {
    file: "agency.txt",
    is_required: true,
    columns: ["agency_id", "agency_name", "agency_url", "agency_timezone"],
    required_columns: 0,
};

pub const ROUTES: Layout<7> = Layout {
    file: "routes.txt",
    is_required: true,
    columns: [
        "route_id",
        "route_type",
        "agency_id",
        "route_short_name",
        "route_long_name",
        "route_color",
        "route_text_color",
    ],
    required_columns: 2,
};

/// The id and name of the agency for routes that have none.
const PLACEHOLDER: [&str; 2] = ["unknown", "Unknown agency"];

impl Loader<'_> {
    pub(super) fn read_agencies(&mut self, default_zone: Option<&str>) -> Result<()> {
        let (file, problems) = (AGENCIES.file, &mut self.report.problems);
        let header = StringRecord::from(&AGENCIES.columns[..]);
        let parse = |cells: [&str; 4]| {
            StringRecord::from(&cells[..]).deserialize::<gtfs_structures::Agency>(Some(&header))
        };
        let mut rows = Vec::new();
        self.files.each_row(&AGENCIES, problems, |cells, line| {
            match self.agencies.insert(cells[0]) {
                Some(_) => rows.push((line.number, parse(cells)?)),
                None => line.report(DUPLICATE, cells[0]),
            }
            Ok(())
        })?;
        let first_zone = rows
            .iter()
            .find_map(|(_, it)| values::zone_name(&it.timezone));
        let fallback = default_zone.map(str::to_owned).or(first_zone.clone());
        let fallback = fallback.ok_or_else(|| {
            let advice = "set a default with this feed's `timezone` option";
            match rows.first() {
                Some((line, it)) => {
                    anyhow!(
                        "{file} line {line}: unknown time zone {:?}; {advice}",
                        it.timezone
                    )
                }
                None => anyhow!("{file} has no agency, and so no time zone; {advice}"),
            }
        })?;
        if rows.is_empty() {
            let [id, name] = PLACEHOLDER;
            self.agencies.insert(id);
            rows.push((1, parse([id, name, "", ""])?));
        }
        for (line, row) in rows {
            let zone = values::zone_name(&row.timezone);
            if zone.is_none() {
                problems.add(DEFAULT_ZONE, file, line, &row.timezone);
            } else if zone != first_zone {
                problems.add(MIXED_ZONES, file, line, &row.timezone);
            }
            let agency = Agency {
                id: self.feed.text(row.id.as_deref().unwrap_or_default()),
                name: self.feed.text(&row.name),
                url: self.feed.text(&row.url),
                zone: self.feed.text(zone.as_ref().unwrap_or(&fallback)),
            };
            self.feed.add_agency(agency);
        }
        Ok(())
    }

    pub(super) fn read_routes(&mut self) -> Result<()> {
        let has_one_agency = self.feed.agencies.len() == 1;
        let read = |cells: [&str; 7], line: &mut Line| {
            let [
                id,
                route_type,
                agency_id,
                short_name,
                long_name,
                colors @ ..,
            ] = cells;
            if !line.has(&[id, route_type]) {
                return Ok(());
            }
            if self.routes.insert(id).is_none() {
                line.report(DUPLICATE, id);
                return Ok(());
            }
            let agency = self.agencies.find(agency_id).unwrap_or_else(|| {
                if !(has_one_agency && agency_id.is_empty()) {
                    line.report(UNKNOWN_AGENCY, agency_id);
                }
                if has_one_agency {
                    return 0;
                }
                if self.agencies.insert(PLACEHOLDER[0]).is_some() {
                    let [id, name] = PLACEHOLDER.map(|text| self.feed.text(text));
                    let (url, zone) = (self.feed.text(""), self.feed.agencies[0].zone);
                    self.feed.add_agency(Agency {
                        id,
                        name,
                        url,
                        zone,
                    });
                }
                self.agencies.number(PLACEHOLDER[0])
            });
            let number = values::number(route_type).filter(|number| *number < 10_000);
            line.need(number.and_then(Mode::of), UNKNOWN_ROUTE_TYPE, route_type);
            let [color, text_color] = colors.map(|cell| {
                let color = values::color(cell).unwrap_or_default();
                if color != cell {
                    line.report(BAD_COLOR, cell);
                }
                self.feed.text(color)
            });
            let route = Route {
                id: self.feed.text(id),
                agency,
                short_name: self.feed.text(short_name),
                long_name: self.feed.text(long_name),
                route_type: number.unwrap_or(Mode::Other as u32),
                color,
                text_color,
            };
            self.feed.add_route(route);
            Ok(())
        };
        self.report.read.routes = self
            .files
            .each_row(&ROUTES, &mut self.report.problems, read)?;
        Ok(())
    }
}
