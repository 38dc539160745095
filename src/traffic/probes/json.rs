//! The values of a probe in one JSON object, as text. Numbers may be quoted or not.

use std::fmt::{self, Write};

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::formats::kinds::probes::{FIELDS, Field};

/// Holds the values of the last object, by [`Field`].
#[derive(Clone, Default)]
pub struct Object {
    /// Those of a formatter string; without them, the usual names count.
    keys: Option<[String; 5]>,
    key: String,
    values: [String; FIELDS],
}

impl Object {
    pub fn with_keys(keys: [String; 5]) -> Self {
        Self {
            keys: Some(keys),
            ..Self::default()
        }
    }

    pub fn read(&mut self, line: &str) -> Option<[&str; FIELDS]> {
        self.values.iter_mut().for_each(String::clear);
        let mut json = serde_json::Deserializer::from_str(line);
        json.deserialize_map(&mut *self)
            .and_then(|()| json.end())
            .ok()?;
        Some(self.values.each_ref().map(|value| value.trim()))
    }
}

impl<'de> Visitor<'de> for &mut Object {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut ranks = [u8::MAX; FIELDS];
        while map.next_key_seed(Text(&mut self.key))?.is_some() {
            let found = match &self.keys {
                Some(keys) => keys.iter().position(|key| *key == self.key).zip(Some(0)),
                None => Field::named(&self.key).map(|(field, rank)| (field as usize, rank)),
            };
            match found.filter(|&(field, rank)| rank < ranks[field]) {
                Some((field, rank)) => {
                    ranks[field] = rank;
                    map.next_value_seed(Text(&mut self.values[field]))?;
                }
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

/// Takes a string or a number. Any other value leaves it empty.
struct Text<'a>(&'a mut String);

impl Text<'_> {
    fn set<E>(self, value: impl fmt::Display) -> Result<(), E> {
        let _ = write!(self.0, "{value}");
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Text<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        self.0.clear();
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Text<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any value")
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.0.push_str(text);
        Ok(())
    }

    fn visit_u64<E>(self, number: u64) -> Result<(), E> {
        self.set(number)
    }

    fn visit_i64<E>(self, number: i64) -> Result<(), E> {
        self.set(number)
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        self.set(number)
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<(), A::Error> {
        IgnoredAny.visit_seq(list).map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        IgnoredAny.visit_map(map).map(drop)
    }
}
