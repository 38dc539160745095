//! Finds misspelt tags in users' profiles. A tag may be any text, so only a near miss of a common
//! one is in doubt, and only the map can settle it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, ensure};

use super::Profile;
use super::files::BUNDLED;
use crate::maps::osm::{Block, Source};

/// Stands in the place of a key for words that are keys themselves.
const KEY: &str = "";
/// Stands for the keys of all modes.
const ACCESS: &str = "access";
/// Stands for `maxspeed.keys`. A map's zones are put into lower case before they are looked up.
const ZONE: &str = "maxspeed";
/// Shorter words are too often near each other by chance.
const MIN_LETTERS: usize = 5;

/// Common words that no bundled profile has, by key.
const COMMON: [(&str, &str); 6] = [
    (
        KEY,
        "hgv goods taxi mofa motorcycle motorhome caravan horse wheelchair emergency agricultural \
        toll tunnel ford footway segregated incline sac_scale hazmat lit name ref",
    ),
    (ACCESS, "discouraged dismount unknown"),
    (
        "highway",
        "road bridleway corridor raceway escape elevator crossing services rest_area \
        mini_roundabout turning_circle speed_camera",
    ),
    (
        "surface",
        "asphalt concrete paved unhewn_cobblestone chipseal metal_grid rock brick glass",
    ),
    ("smoothness", "excellent good"),
    (
        "barrier",
        "bollard block chain cycle_barrier swing_gate kissing_gate stile turnstile kerb",
    ),
];

static KNOWN: LazyLock<BTreeSet<(String, String)>> = LazyLock::new(|| {
    let bundled = BUNDLED.iter().flat_map(|(_, text)| toml::from_str(text));
    let bundled: Vec<Profile> = bundled.collect();
    let words = bundled.iter().flat_map(Profile::words);
    let common = COMMON
        .iter()
        .flat_map(|(key, words)| words.split(' ').map(|word| (*key, word)));
    let all = words.map(|(_, key, word)| (key, word)).chain(common);
    all.map(|(key, word)| (key.into(), word.into())).collect()
});

/// A word that is nearly a known one.
#[derive(Debug)]
pub struct Typo {
    key: String,
    word: String,
    /// Whether it differs by a slip that no other tag would: one letter inside, or letter case.
    is_slip: bool,
    message: String,
}

impl Profile {
    /// Each key and value that it names, as its table, the key or [`KEY`], and the word.
    fn words(&self) -> BTreeSet<(&'static str, &str, &str)> {
        let Self {
            access,
            oneway,
            pushing,
            barriers,
            preference,
            ..
        } = self;
        let permissions = [&access.allowed, &access.restricted, &access.denied];
        let permissions = permissions.into_iter().flat_map(|list| list.named());
        let lists = [
            (
                "modes",
                KEY,
                Vec::from_iter(self.modes.iter().map(String::as_str)),
            ),
            (
                "way_keys",
                KEY,
                self.way_keys.iter().map(String::as_str).collect(),
            ),
            (
                "access.own_keys",
                KEY,
                access.own_keys.iter().map(String::as_str).collect(),
            ),
            (
                "maxspeed.keys",
                KEY,
                self.maxspeed.keys.iter().map(String::as_str).collect(),
            ),
            (
                "maxspeed.zones",
                ZONE,
                self.maxspeed.zones.keys().map(String::as_str).collect(),
            ),
            ("access", ACCESS, permissions.collect()),
            (
                "barriers.block",
                "barrier",
                barriers.block.named().collect(),
            ),
            (
                "barriers.delays",
                "barrier",
                barriers.delays.keys().map(String::as_str).collect(),
            ),
        ];
        let tables = [
            ("speeds", self.speeds.tags()),
            ("ferries", self.ferries.tags()),
            ("avoid", self.avoid.tags()),
            ("caps", self.caps.tags()),
            ("delays", self.delays.tags()),
            ("midway_delays", self.midway_delays.tags()),
            ("access.restricted_tags", access.restricted_tags.tags()),
            ("access.denied_tags", access.denied_tags.tags()),
            ("oneway.forward", oneway.forward.tags()),
            ("oneway.backward", oneway.backward.tags()),
            ("oneway.contraflow", oneway.contraflow.tags()),
            ("pushing.speeds", pushing.speeds.tags()),
            ("pushing.also", pushing.also.tags()),
            ("pushing.never", pushing.never.tags()),
            ("pushing.always", pushing.always.tags()),
            ("preference.tags", preference.tags.tags()),
            ("preference.two_way", preference.two_way.tags()),
            ("barriers.unless", barriers.unless.tags()),
            ("barriers.ignore_access", barriers.ignore_access.tags()),
        ];
        let mut all = BTreeSet::new();
        for (table, key, words) in lists {
            all.extend(words.into_iter().map(|word| (table, key, word)));
        }
        for (table, tags) in tables {
            for (key, value) in tags {
                all.extend([(table, KEY, key), (table, key, value)]);
            }
        }
        all
    }

    /// The near misses in the profile of one file.
    pub(super) fn find_typos(&self, file: &Path) -> Vec<Typo> {
        let words = self.words();
        let typo = |&(table, key, word): &(&'static str, &str, &str)| {
            let lower = word.to_lowercase();
            let known = KNOWN.iter().filter(|(other, _)| other == key);
            let (edits, meant) = match key {
                ZONE if table == "maxspeed.zones" => (0, lower.as_str()),
                _ => known
                    .map(|(_, it)| (edits(word, it), it.as_str()))
                    .min_by_key(|&(edits, it)| (edits, it != word))?,
            };
            let is_near = edits == 0 || (edits <= 2 && word.len() >= MIN_LETTERS + 2 * (edits - 1));
            // Who lists the right word too is out to catch the mappers' mistakes.
            if !is_near || words.contains(&(table, key, meant)) {
                return None;
            }
            let is_other_ending = word.starts_with(meant) || meant.starts_with(word);
            let shown = if key == KEY {
                word.into()
            } else {
                format!("{key}={word}")
            };
            Some(Typo {
                key: key.into(),
                word: word.into(),
                is_slip: edits == 0 || (edits == 1 && !is_other_ending),
                message: format!(
                    "{}: `{shown}` in `{table}` looks misspelt; write `{meant}`, \
                     or list both if it is meant",
                    file.display()
                ),
            })
        };
        words.iter().filter_map(typo).collect()
    }

    /// Refuses a slip of the pen that nothing in the map has. Gives a note for each other near miss
    /// of a common tag.
    pub fn check_spelling(&self, map: &Source) -> Result<Vec<&str>> {
        for typo in self.typos.iter().filter(|typo| typo.is_slip) {
            let is_it = |(key, value): (&str, &str)| match typo.key.as_str() {
                KEY => key == typo.word,
                ACCESS => value == typo.word && self.access_keys().any(|it| it == key),
                own => value == typo.word && key == own,
            };
            let has_it = |block: &Block| {
                let nodes = block.nodes().map(|node| node.tags);
                let mut tags = nodes.chain(block.ways().map(|way| way.tags));
                tags.any(|tags| tags.iter().any(is_it))
            };
            let can_match = typo.key != ZONE && map.map_blocks(has_it)?.contains(&true);
            ensure!(can_match, "{}", typo.message);
        }
        Ok(self.typos.iter().map(|typo| &*typo.message).collect())
    }
}

/// The edits between two words, letter case and spaces aside. Other numbers make another word.
fn edits(word: &str, known: &str) -> usize {
    let plain = |text: &str| text.trim().to_lowercase().replace([' ', '-'], "_");
    let digits = |text: &str| String::from_iter(text.matches(char::is_numeric));
    if digits(word) != digits(known) || word.len().abs_diff(known.len()) > 2 {
        return usize::MAX;
    }
    strsim::osa_distance(&plain(word), &plain(known))
}
