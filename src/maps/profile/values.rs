//! The kinds of value in a profile: checked numbers, and tables that are matched against tags.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::maps::osm::Tags;

/// A number from 0 to 3,000, such as a speed or a delay.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f32")]
pub struct Amount(pub f32);

impl TryFrom<f32> for Amount {
    type Error = &'static str;

    fn try_from(number: f32) -> Result<Self, Self::Error> {
        let amount = (0.0..=3000.0).contains(&number).then_some(Self(number));
        amount.ok_or("expected a number from 0 to 3000")
    }
}

/// A factor from 0.01 to 100.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f32")]
pub struct Share(pub f32);

impl TryFrom<f32> for Share {
    type Error = &'static str;

    fn try_from(number: f32) -> Result<Self, Self::Error> {
        let share = (0.01..=100.0).contains(&number).then_some(Self(number));
        share.ok_or("expected a number from 0.01 to 100")
    }
}

impl From<Amount> for f32 {
    fn from(amount: Amount) -> Self {
        amount.0
    }
}

impl From<Share> for f32 {
    fn from(share: Share) -> Self {
        share.0
    }
}

/// Tag values. `*` stands for all, except those that are listed as `!value`.
#[derive(Debug, Default, Deserialize)]
pub struct Values(Vec<String>);

impl Values {
    pub fn contains(&self, value: &str) -> bool {
        let mut entries = self.0.iter();
        entries.clone().any(|entry| entry == value || entry == "*")
            && !entries.any(|entry| entry.strip_prefix('!') == Some(value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The values that it names, for or against.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|value| value.trim_start_matches('!'))
    }
}

/// Values by key.
#[derive(Debug, Default, Deserialize)]
pub struct TagSet(BTreeMap<String, Values>);

impl TagSet {
    /// Whether any of the tags is in the set.
    pub fn matches(&self, tags: Tags) -> bool {
        let is_listed = |(key, value)| {
            self.0
                .get(key)
                .is_some_and(|list: &Values| list.contains(value))
        };
        tags.iter().any(is_listed)
    }

    pub fn is_empty(&self) -> bool {
        self.0.values().all(Values::is_empty)
    }

    pub fn tags(&self) -> Vec<(&str, &str)> {
        let tags = self
            .0
            .iter()
            .flat_map(|(key, values)| values.named().map(|value| (key.as_str(), value)));
        tags.collect()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

/// Numbers by key and value.
#[derive(Debug, Deserialize)]
pub struct TagAmounts<T = Amount>(BTreeMap<String, BTreeMap<String, T>>);

impl<T> Default for TagAmounts<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Copy + Into<f32>> TagAmounts<T> {
    /// The lowest number that any of the tags has.
    pub fn lowest(&self, tags: Tags) -> Option<f32> {
        let amounts = tags
            .iter()
            .filter_map(|(key, value)| self.0.get(key)?.get(value));
        amounts.map(|&amount| amount.into()).reduce(f32::min)
    }

    pub fn tags(&self) -> Vec<(&str, &str)> {
        let tags = self
            .0
            .iter()
            .flat_map(|(key, values)| values.keys().map(|value| (key.as_str(), value.as_str())));
        tags.collect()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}
