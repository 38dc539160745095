//! The header of a rewritten table.

use super::schema;
use crate::transit::gtfs::sheet::AnyTable;

/// The columns of a rewritten table: those of the source, and then any that it lacks.
pub struct Header {
    pub names: Vec<String>,
    pub source_width: usize,
    /// Those that are written: not the nameless, and not the second of one name.
    pub kept: Vec<usize>,
}

impl Header {
    /// `known` are put in lower case, and `added` are appended where they are missing.
    pub fn of(table: &AnyTable, known: &[&str], added: &[&str]) -> Self {
        let (lower, written) = (table.headers(), table.written_headers());
        let mut pairs = lower.iter().zip(written);
        // Extensions may spell their columns as they like, unless the whole header is in capitals.
        let is_capitalised =
            pairs.any(|(lower, it)| lower != it && schema::column(lower).is_some());
        let is_known = |name: &String| is_capitalised || known.contains(&name.as_str());
        let names = lower.iter().zip(written);
        let names = names.map(|(lower, written)| if is_known(lower) { lower } else { written });
        let mut names: Vec<String> = names.cloned().collect();
        let is_first =
            |at: &usize| !names[*at].is_empty() && table.column(&names[*at]) == Some(*at);
        let mut kept: Vec<usize> = (0..names.len()).filter(is_first).collect();
        for name in added.iter().filter(|name| table.column(name).is_none()) {
            kept.push(names.len());
            names.push((*name).to_owned());
        }
        Self {
            names,
            source_width: lower.len(),
            kept,
        }
    }

    /// Where a column is; past all others if there is none.
    pub fn position(&self, name: &str) -> usize {
        let mut kept = self.kept.iter().copied();
        kept.find(|at| self.names[*at] == name)
            .unwrap_or(usize::MAX)
    }

    pub fn written_names(&self) -> Vec<&str> {
        self.kept
            .iter()
            .map(|at| self.names[*at].as_str())
            .collect()
    }

    /// A new row, from the cells of these columns.
    pub fn spread<'a>(&self, columns: &[&str], cells: &[&'a str]) -> impl Iterator<Item = &'a str> {
        self.kept.iter().map(move |at| {
            let mut given = columns.iter().zip(cells);
            given
                .find(|(name, _)| **name == self.names[*at])
                .map_or("", |(_, cell)| *cell)
        })
    }
}
