//! A list of named items with their fields.

use compact_str::CompactString;
use indexmap::IndexSet;
use serde_json::Value;

use super::template::Filling;
use crate::engine::error::{Error, Result};
use crate::engine::store::layout;

const MAX_ITEMS: usize = 5_000_000;
const MAX_FIELDS: usize = 4096;

/// The field that holds the file or files behind an item.
pub const PATH: &str = "path";

#[derive(Debug, Default)]
pub struct Items {
    names: IndexSet<CompactString, foldhash::fast::FixedState>,
    /// Each field with its cells, of which trailing empty ones may be missing.
    columns: Vec<(String, Vec<Cell>)>,
    /// The items in the order of their names, for prefix searches.
    sorted: std::sync::OnceLock<Vec<u32>>,
    /// Where their list could have been meant otherwise than it was read.
    pub doubts: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Cell {
    Text(CompactString),
    Value(Box<Value>),
}

#[derive(Clone, Copy)]
pub struct Item<'a> {
    items: &'a Items,
    index: usize,
}

impl From<Value> for Cell {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => Self::Text(text.into()),
            other => Self::Value(Box::new(other)),
        }
    }
}

pub fn check_count(count: usize) -> Result<()> {
    match count > MAX_ITEMS {
        true => Err(Error::config(format!(
            "there are more than {MAX_ITEMS} items"
        ))),
        false => Ok(()),
    }
}

impl Items {
    /// Adds an item. `origin` says where the item at an index came from, for errors.
    pub fn push(&mut self, name: &str, origin: impl Fn(&Self, usize) -> String) -> Result<()> {
        let index = self.len();
        check_count(index + 1)?;
        let problem = if name.is_empty() {
            format!("{} has no name", origin(self, index))
        } else if !layout::is_short_enough(name) {
            format!(
                "the name of {} is longer than {} bytes",
                origin(self, index),
                layout::MAX_NAME_BYTES
            )
        } else if let (first, false) = self.names.insert_full(name.into()) {
            format!(
                "two items are named `{name}`: {} and {}",
                origin(self, first),
                origin(self, index)
            )
        } else {
            return Ok(());
        };
        Err(Error::config(problem))
    }

    /// Adds a name, or a table with a `name` and further fields.
    pub fn push_entry(&mut self, entry: Value) -> Result<()> {
        let name = match &entry {
            Value::Object(fields) => fields
                .iter()
                .find(|(key, _)| key.trim().eq_ignore_ascii_case("name"))
                .map(|(_, name)| name),
            other => Some(other),
        };
        let name = name.filter(|name| !name.is_array() && !name.is_object());
        let name = name.map(|name| Filling::Value(name).text());
        self.push(&name.unwrap_or_default(), |_, index| {
            format!("entry {}", index + 1)
        })?;
        if let Value::Object(fields) = entry {
            for (field, value) in fields {
                let column = self.column(&field)?;
                self.set(column, value.into());
            }
        }
        Ok(())
    }

    /// The number of the field with this name, which is added if it is new.
    pub fn column(&mut self, field: &str) -> Result<usize> {
        let field = field.trim().to_lowercase();
        if let Some(known) = self.fields().position(|name| name == field) {
            return Ok(known);
        }
        if self.columns.len() == MAX_FIELDS {
            return Err(Error::config(format!(
                "there are more than {MAX_FIELDS} fields"
            )));
        }
        self.columns.push((field, Vec::new()));
        Ok(self.columns.len() - 1)
    }

    /// Sets a field of the last item.
    pub fn set(&mut self, column: usize, cell: Cell) {
        let cells = &mut self.columns[column].1;
        cells.resize(
            self.names.len().saturating_sub(1),
            Cell::Text(CompactString::const_new("")),
        );
        cells.push(cell);
    }

    /// Items for files. Those with one name are one item if `grouped`, and else an error.
    pub fn of_files(named: Vec<(String, String)>, grouped: bool) -> Result<Self> {
        let mut groups: Vec<(String, Vec<String>)> = Vec::new();
        let mut named = named;
        if grouped {
            named.sort();
        }
        for (name, path) in named {
            // No program takes this for an option.
            let path = if path.starts_with('-') {
                format!("./{path}")
            } else {
                path
            };
            match groups
                .last_mut()
                .filter(|(last, _)| grouped && *last == name)
            {
                Some((_, paths)) => paths.push(path),
                None => groups.push((name, vec![path])),
            }
        }
        let mut items = Self::default();
        let columns = [items.column(PATH)?, items.column("dir")?];
        for (name, paths) in &groups {
            items.push(name, |_, index| groups[index].1[0].clone())?;
            let path = if grouped {
                paths.clone().into()
            } else {
                Value::from(paths[0].as_str())
            };
            let folder = paths[0].rsplit_once('/').map_or(".", |(folder, _)| folder);
            items.set(columns[0], path.into());
            items.set(columns[1], Cell::Text(folder.into()));
        }
        Ok(items)
    }

    /// The items for which `keep` holds.
    pub fn filtered(&self, keep: &[bool]) -> Self {
        let kept = self.names.iter().zip(keep).filter(|(_, keep)| **keep);
        let column = |(field, cells): &(String, Vec<Cell>)| {
            let kept = cells.iter().zip(keep).filter(|(_, keep)| **keep);
            (field.clone(), kept.map(|(cell, _)| cell.clone()).collect())
        };
        Self {
            names: kept.map(|(name, _)| name.clone()).collect(),
            columns: self.columns.iter().map(column).collect(),
            sorted: Default::default(),
            doubts: self.doubts.clone(),
        }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn get(&self, index: usize) -> Item<'_> {
        Item { items: self, index }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.names.get_index_of(name)
    }

    /// The items whose name starts with `prefix`, in their order.
    pub fn starting_with(&self, prefix: &str) -> Vec<usize> {
        let name = |index: &u32| self.get(*index as usize).name();
        let sorted = self.sorted.get_or_init(|| {
            let mut sorted: Vec<u32> = (0..self.len() as u32).collect();
            sorted.sort_unstable_by_key(name);
            sorted
        });
        let from = &sorted[sorted.partition_point(|index| name(index) < prefix)..];
        let found = from
            .iter()
            .take_while(|index| name(index).starts_with(prefix));
        let mut found: Vec<usize> = found.map(|&index| index as usize).collect();
        found.sort_unstable();
        found
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(CompactString::as_str)
    }

    /// Whether any field of any item is a list.
    pub fn has_lists(&self) -> bool {
        let mut cells = self.columns.iter().flat_map(|(_, cells)| cells);
        cells.any(|cell| matches!(cell, Cell::Value(value) if value.is_array()))
    }

    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(field, _)| field.as_str())
    }
}

impl<'a> Item<'a> {
    pub fn name(self) -> &'a str {
        &self.items.names[self.index]
    }

    pub fn field(self, field: &str) -> Option<Filling<'a>> {
        let Some((_, cells)) = self.items.columns.iter().find(|(name, _)| name == field) else {
            return (field == "name").then(|| Filling::Text(self.name()));
        };
        Some(match cells.get(self.index)? {
            Cell::Text(text) => Filling::Text(text),
            Cell::Value(value) => Filling::Value(value),
        })
    }
}
