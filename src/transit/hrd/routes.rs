//! Operators (BETRIEB) become agencies. Each administration, category and line (LINIE) that trips
//! use together becomes a route.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::categories::Categories;
use super::files::{Files, Kind};
use super::legs::ROUTE_SEPARATOR;
use super::line::{Cell, number, quoted_values};
use super::problems::*;
use crate::transit::Options;
use crate::transit::model::lists::Ids;
use crate::transit::model::{Agency, Builder, Mode, Route, Text};
use crate::transit::report::Problems;

const OPERATORS: Kind = Kind::ragged(&[
    "betrieb_de",
    "betrieb",
    "unternehmen_ris",
    "betrieb_en",
    "betrieb_fr",
    "betrieb_it",
]);
const LINES: Kind = Kind::ragged(&["linie"]);

#[derive(Clone, Default)]
struct TransitLine {
    key: String,
    short_name: String,
    long_name: String,
    color: String,
    text_color: String,
}

pub struct Routes {
    categories: Categories,
    lines: HashMap<u32, TransitLine>,
    operator_names: HashMap<u32, String>,
    operator_of: HashMap<String, u32>,
    zone: Text,
    /// Both in the order of the model.
    agencies: Ids,
    keys: Ids,
    ids: HashSet<String>,
}

impl Routes {
    pub fn read(
        files: Files,
        options: &Options,
        zone: Text,
        problems: &mut Problems,
    ) -> Result<Self> {
        let mut routes = Self {
            categories: Categories::read(files, &options.categories, problems)?,
            lines: HashMap::default(),
            operator_names: HashMap::default(),
            operator_of: HashMap::default(),
            zone,
            agencies: Ids::default(),
            keys: Ids::default(),
            ids: HashSet::default(),
        };
        routes.read_operators(files, problems)?;
        routes.read_lines(files, problems)?;
        Ok(routes)
    }

    fn read_operators(&mut self, files: Files, problems: &mut Problems) -> Result<()> {
        files.each_record(&OPERATORS, problems, |line| {
            let operator = line.full_number(Cell(0, 5)).ok_or(BAD_LINE)?;
            let (names, administrations) = match line.rest(5).strip_prefix(':') {
                Some(administrations) => ("", administrations),
                None => (&line.whole[5..], ""),
            };
            let values: Vec<_> = quoted_values(names).collect();
            let value = |letter| values.iter().find(|it| it.0 == letter && !it.1.is_empty());
            if let Some((_, name)) = ["V", "L", "K"].into_iter().find_map(value) {
                self.operator_names
                    .entry(operator)
                    .or_insert((*name).to_owned());
            }
            let after_names = value(":").and_then(|_| line.text.rsplit_once(" : "));
            let administrations = after_names.map_or(administrations, |it| it.1);
            for administration in administrations.split_ascii_whitespace() {
                self.operator_of
                    .entry(administration.to_owned())
                    .or_insert(operator);
            }
            match values.is_empty() && administrations.is_empty() {
                true => Err(BAD_LINE),
                false => Ok(()),
            }
        })
    }

    fn read_lines(&mut self, files: Files, problems: &mut Problems) -> Result<()> {
        files.each_record(&LINES, problems, |line| {
            let found = self.lines.entry(line.stop().ok_or(BAD_LINE)?).or_default();
            let color = || {
                let part = |column| number(line.get(Cell(column, 3))).filter(|it| *it < 256);
                let parts = [10, 14, 18].map(|column| Some(format!("{:02X}", part(column)?)));
                parts
                    .into_iter()
                    .collect::<Option<String>>()
                    .ok_or(BAD_LINE)
            };
            match (line.get(Cell(8, 2)), line.get(Cell(10, 2))) {
                ("K", _) => found.key = line.rest(10).to_owned(),
                ("N", "T") => found.short_name = line.rest(12).to_owned(),
                ("L", "T") => found.long_name = line.rest(12).to_owned(),
                ("F", _) => found.text_color = color()?,
                ("B", _) => found.color = color()?,
                _ => {}
            }
            Ok(())
        })
    }

    /// The route with this key, which the trip on `trip_line` uses. It is added if it is new.
    pub fn number(&mut self, key: &str, trip_line: u64, feed: &mut Builder, log: &mut Log) -> u32 {
        if let Some(route) = self.keys.find(key) {
            return route;
        }
        let mut parts = key.split(ROUTE_SEPARATOR);
        let [administration, code, name] = [(); 3].map(|()| parts.next().unwrap_or(""));
        let (category, route_type) = self.categories.get(code);
        if route_type.is_none() {
            log.problems
                .add(UNKNOWN_CATEGORY, log.file, trip_line, code);
        }
        let line = match name.strip_prefix('#') {
            Some(link) => number(link).and_then(|it| self.lines.get(&it)).cloned(),
            None => Some(TransitLine {
                short_name: name.to_owned(),
                ..TransitLine::default()
            }),
        };
        let line = line.unwrap_or_else(|| {
            log.problems.add(UNKNOWN_LINE, log.file, trip_line, name);
            TransitLine::default()
        });
        let mut id = key.trim_end().replace(ROUTE_SEPARATOR, "-");
        while !self.ids.insert(id.clone()) {
            id.push('+');
        }
        let short_name = first_of([&line.short_name, &line.key, &category.name, administration]);
        let long_name = first_of([&line.long_name, &category.long_name, &category.name]);
        let route = Route {
            id: feed.text(&id),
            agency: self.agency(administration, feed),
            short_name: feed.text(short_name),
            long_name: feed.text(if long_name == short_name {
                ""
            } else {
                long_name
            }),
            route_type: route_type.unwrap_or(Mode::Bus as u32),
            color: feed.text(&line.color),
            text_color: feed.text(&line.text_color),
        };
        self.keys.number(key);
        feed.add_route(route)
    }

    /// A timetable has its time zone from an agency, so it needs one even without trips.
    pub fn finish(mut self, feed: &mut Builder) {
        if feed.agencies.is_empty() {
            self.agency("unknown", feed);
        }
    }

    /// An administration without an operator is its own.
    fn agency(&mut self, administration: &str, feed: &mut Builder) -> u32 {
        let operator = self.operator_of.get(administration);
        let id = operator.map_or_else(|| format!("{administration:_<6}"), |it| format!("{it:05}"));
        if self.agencies.insert(&id).is_some() {
            let name = operator.and_then(|it| self.operator_names.get(it));
            let agency = Agency {
                id: feed.text(&id),
                name: feed.text(name.map_or(administration, String::as_str)),
                zone: self.zone,
                ..Agency::default()
            };
            feed.add_agency(agency);
        }
        self.agencies.number(&id)
    }
}

fn first_of<const N: usize>(texts: [&str; N]) -> &str {
    texts.into_iter().find(|it| !it.is_empty()).unwrap_or("")
}
