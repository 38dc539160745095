//! ZUGART: the categories of trips, and the kind of vehicle that each stands for.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;

use super::files::{Files, Kind};
use super::line::{Cell, number};
use super::problems::*;
use crate::transit::model::Mode;
use crate::transit::report::Problems;

const CATEGORIES: Kind = Kind::ragged(&["zugart", "zugart_int"]);

/// Names and codes that mean the same to all publishers.
const MODES: [(Mode, &str); 8] = [
    (
        Mode::Rail,
        "ICE TGV THA RJ RJX IC EC ICN ECE D EX EXT FLX IR IRE EN NJ CNL NZ RE RB R REX TER PE DPN CC S SN S-Bahn",
    ),
    (
        Mode::Bus,
        "Bus B BN BP KB NB NFB SEV CAR EXB ICB AST ALT ALF RFB RUB TX Taxi",
    ),
    (Mode::Trolleybus, "TRO NFO"),
    (Mode::Subway, "U M U-Bahn"),
    (Mode::Tram, "STR Tram T NFT"),
    (Mode::Ferry, "BAT BAV FAE KAT Schiff Fähre"),
    (Mode::AerialLift, "GB LB PB SL"),
    (Mode::Funicular, "FUN"),
];

#[derive(Clone, Default)]
pub struct Category {
    pub name: String,
    pub long_name: String,
    class: Option<u32>,
}

pub struct Categories {
    by_code: HashMap<String, Category>,
    classes: &'static [Mode],
    /// The option `categories`.
    chosen_types: BTreeMap<String, u32>,
}

impl Categories {
    pub fn read(
        files: Files,
        chosen: &BTreeMap<String, u32>,
        problems: &mut Problems,
    ) -> Result<Self> {
        let mut by_code: HashMap<String, Category> = HashMap::default();
        let (mut long_names, mut is_in_texts) = (HashMap::default(), false);
        files.each_record(&CATEGORIES, problems, |line| {
            // After `<text>`, `category016 InterRegio` explains `#016`, in one language after another.
            is_in_texts |= line.rest(0).eq_ignore_ascii_case("<text>");
            if is_in_texts {
                let named = line.text.strip_prefix("category");
                if let Some((key, name)) = named.and_then(|it| it.split_once(' ')) {
                    let key = format!("#{key}");
                    long_names
                        .entry(key)
                        .or_insert_with(|| name.trim().to_owned());
                }
                return Ok(());
            }
            let code = line.aligned(Cell(0, 3)).ok_or(BAD_LINE)?;
            let words: Vec<&str> = line.rest(4).split_ascii_whitespace().collect();
            let (class, name, rest) = match words[..] {
                [class, _, _, name, surcharge, ref rest @ ..] if number(surcharge).is_some() => {
                    (class, name, rest)
                }
                // The name is blank, or has a blank in it.
                [class, _, _, _, ..] => (class, code, &[][..]),
                _ => return Err(BAD_LINE),
            };
            let has_flag = rest.first().is_some_and(|it| it.len() == 1);
            let category = Category {
                name: name.to_owned(),
                long_name: rest[usize::from(has_flag)..].join(" "),
                class: Some(number(class).ok_or(BAD_LINE)?),
            };
            by_code.entry(code.to_owned()).or_insert(category);
            Ok(())
        })?;
        for category in by_code
            .values_mut()
            .filter(|it| it.long_name.starts_with('#'))
        {
            let found = long_names.get(&category.long_name);
            category.long_name = found.cloned().unwrap_or_default();
        }
        Ok(Self {
            by_code,
            classes: files.version.classes,
            chosen_types: chosen.clone(),
        })
    }

    /// A category and its route type, by the option, the name, the code or else the class.
    pub fn get(&self, code: &str) -> (Category, Option<u32>) {
        let category = self.by_code.get(code).cloned().unwrap_or_else(|| Category {
            name: code.to_owned(),
            ..Category::default()
        });
        let by_word = |word: &str| {
            let has = |words: &str| words.split(' ').any(|it| it.eq_ignore_ascii_case(word));
            MODES.iter().find(|(_, words)| has(words)).map(|it| it.0)
        };
        let by_class = || self.classes.get(category.class? as usize).copied();
        let mode = by_word(&category.name)
            .or_else(|| by_word(code))
            .or_else(by_class);
        let chosen = (self.chosen_types.get(code)).or(self.chosen_types.get(&category.name));
        let route_type = chosen.copied().or(mode.map(|mode| mode as u32));
        (category, route_type)
    }
}
