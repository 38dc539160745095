//! One row while it is rewritten, and the rules that follow from its columns' names.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use super::output::{Clock, Compact, OrEmpty};
use super::schema::{self, Column};
use crate::formats::table::Row;
use crate::transit::gtfs::values;
use crate::transit::model::lists::Ids;

/// Ids by their kind.
pub type IdSets = BTreeMap<&'static str, Ids>;

/// The cells that replace those of the source. It is kept from row to row for its buffers.
pub struct Edits {
    cells: Vec<String>,
    is_set: Vec<bool>,
}

/// A row of the source with its edits. Columns past those of the source are empty at first.
pub struct Draft<'a> {
    source: Row<'a>,
    source_width: usize,
    edits: &'a mut Edits,
}

impl Edits {
    pub fn new(width: usize) -> Self {
        Self {
            cells: vec![String::new(); width],
            is_set: vec![false; width],
        }
    }

    pub fn draft<'a>(&'a mut self, source: Row<'a>, source_width: usize) -> Draft<'a> {
        self.is_set.fill(false);
        Draft {
            source,
            source_width,
            edits: self,
        }
    }
}

impl<'a> Draft<'a> {
    /// A cell as the source has it.
    #[inline]
    pub fn original(&self, column: usize) -> &'a str {
        match column < self.source_width {
            true => self.source.get(column),
            false => "",
        }
    }

    #[inline]
    pub fn get(&self, column: usize) -> &str {
        match self.edits.is_set.get(column) {
            Some(true) => &self.edits.cells[column],
            _ => self.original(column),
        }
    }

    /// Does nothing if the table has no such column.
    pub fn set(&mut self, column: usize, value: impl Display) {
        if let Some(cell) = self.edits.cells.get_mut(column) {
            cell.clear();
            self.edits.is_set[column] = write!(cell, "{value}").is_ok();
        }
    }
}

/// The rule of each column that has one.
pub struct Rules<'a> {
    spellings: Vec<(usize, Column)>,
    /// The ids that a column may name, and whether the row needs one of them.
    references: Vec<(usize, Option<&'a Ids>, bool)>,
}

impl<'a> Rules<'a> {
    /// `checked` are the columns whose rules hold in this file.
    pub fn new(headers: &[String], checked: &str, written: &'a IdSets) -> Self {
        let (mut spellings, mut references) = (Vec::new(), Vec::new());
        for (at, name) in headers.iter().enumerate() {
            let is_checked = checked.split_whitespace().any(|it| it == name);
            match schema::column(name).filter(|_| is_checked) {
                Some(Column::Needs(kind)) => references.push((at, written.get(kind), true)),
                Some(Column::Links(kind)) => references.push((at, written.get(kind), false)),
                Some(column) => spellings.push((at, column)),
                None => {}
            }
        }
        Self {
            spellings,
            references,
        }
    }

    /// Clears what refers to nothing or is no valid value. False if the row has to go.
    pub fn apply(&self, draft: &mut Draft) -> bool {
        for &(column, ids, is_needed) in &self.references {
            let id = draft.source.get(column);
            let has = |id: &str| ids.is_some_and(|ids| ids.find(id).is_some());
            if !id.is_empty() && !has(id) {
                // A feed's only agency needs no id, and is then meant by any.
                if is_needed && !has("") {
                    return false;
                }
                draft.set(column, "");
            }
        }
        for &(column, kind) in &self.spellings {
            let cell = draft.source.get(column);
            if !cell.is_empty() {
                respell(cell, kind, |value| draft.set(column, value));
            }
        }
        true
    }
}

/// Calls `set` unless the cell is as the reference wants it.
#[inline]
fn respell(cell: &str, kind: Column, set: impl FnOnce(&dyn Display)) {
    let is_digits = || cell.bytes().all(|byte| byte.is_ascii_digit());
    match kind {
        Column::Code(max) => {
            let code = values::number(cell).filter(|code| *code <= max);
            if code.is_none() || !is_digits() {
                set(&OrEmpty(code));
            }
        }
        Column::Decimal if !cell.parse().is_ok_and(f64::is_finite) => {
            let is_number = values::decimal(cell).is_some_and(f64::is_finite);
            set(&OrEmpty(is_number.then(|| values::with_point(cell))));
        }
        Column::Time if values::strict_time(cell).is_none() => {
            set(&OrEmpty(values::time(cell).map(Clock)));
        }
        Column::Date if values::strict_day(cell).is_none() => {
            set(&OrEmpty(values::day(cell).map(Compact)));
        }
        Column::Color if values::color(cell) != Some(cell) => set(&OrEmpty(values::color(cell))),
        _ => {}
    }
}
