//! The ids of a sorted file in two bytes each, and their positions.

use crate::maps::osm::id_order;

/// Ids that differ only in their last 16 bits share a page.
#[derive(Default)]
pub struct Ids {
    pages: Vec<u64>,
    /// Where each page starts in `lows`.
    starts: Vec<usize>,
    lows: Vec<u16>,
}

/// Where the last search ended. The next id is mostly the next one there.
#[derive(Default)]
pub struct Cursor {
    page: usize,
    next: usize,
}

impl Ids {
    /// Adds an id, unless it does not come after all others in a sorted file.
    #[inline]
    pub fn push(&mut self, id: i64) -> bool {
        let (page, low) = (id_order(id) >> 16, id_order(id) as u16);
        match self.pages.last().zip(self.lows.last()) {
            Some(last) if last >= (&page, &low) => return false,
            Some((&last, _)) if last == page => {}
            _ => {
                self.pages.push(page);
                self.starts.push(self.lows.len());
            }
        }
        self.lows.push(low);
        true
    }

    #[inline]
    pub fn position(&self, id: i64, cursor: &mut Cursor) -> Option<usize> {
        let (page, low) = (id_order(id) >> 16, id_order(id) as u16);
        if self.pages.get(cursor.page) != Some(&page) {
            cursor.page = self.pages.binary_search(&page).ok()?;
        }
        let (start, end) = (self.starts[cursor.page], self.starts.get(cursor.page + 1));
        let end = end.copied().unwrap_or(self.lows.len());
        if !(start..end).contains(&cursor.next) || self.lows[cursor.next] != low {
            cursor.next = start + self.lows[start..end].binary_search(&low).ok()?;
        }
        cursor.next += 1;
        Some(cursor.next - 1)
    }
}
