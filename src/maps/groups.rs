//! Items grouped by a small number, in two flat arrays: the adjacency lists of every graph here.

use std::ops::{Index, Range};

use anyhow::Result;
use bytemuck::Pod;
use rayon::prelude::*;

use crate::formats::container::{self, Reader, Section, Writer};

/// Numbered lists in memory. Together they hold fewer than 2³² items.
#[derive(Clone, Debug)]
pub struct Groups<T> {
    /// Where each list starts in `items`, and where the last one ends.
    pub starts: Vec<u32>,
    pub items: Vec<T>,
}

impl<T> Default for Groups<T> {
    fn default() -> Self {
        Self {
            starts: vec![0],
            items: Vec::new(),
        }
    }
}

impl<T> Groups<T> {
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The positions of a list in `items`.
    #[inline]
    pub fn span(&self, group: u32) -> Range<usize> {
        self.starts[group as usize] as usize..self.starts[group as usize + 1] as usize
    }

    /// Adds a list.
    pub fn push(&mut self, items: impl IntoIterator<Item = T>) {
        self.items.extend(items);
        self.starts.push(self.items.len() as u32);
    }
}

impl<T: Pod + Send> Groups<T> {
    /// Sorts items into `count` lists by their keys. Each list keeps the order given.
    pub fn by_key(count: usize, pairs: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut starts = vec![0u32; count + 2];
        let counted = pairs.clone();
        counted.for_each(|(key, _)| starts[key as usize + 2] += 1);
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut items = vec![T::zeroed(); starts[count + 1] as usize];
        pairs.for_each(|(key, item)| {
            let next = &mut starts[key as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        });
        starts.pop();
        Self { starts, items }
    }

    /// Makes `count` lists in parallel; `fill` appends the items of one.
    pub fn generate(count: usize, fill: impl Fn(u32, &mut Vec<T>) + Sync) -> Self {
        const PIECE: usize = 2048;
        let piece = |first: usize| {
            let mut piece = Self::default();
            for group in first..count.min(first + PIECE) {
                fill(group as u32, &mut piece.items);
                piece.starts.push(piece.items.len() as u32);
            }
            piece
        };
        let firsts: Vec<usize> = (0..count).step_by(PIECE).collect();
        let pieces: Vec<Self> = firsts.into_par_iter().map(piece).collect();
        let mut all = Self::default();
        all.starts.reserve_exact(count);
        all.items
            .reserve_exact(pieces.iter().map(|piece| piece.items.len()).sum());
        for piece in pieces {
            let offset = all.items.len() as u32;
            let starts = piece.starts[1..].iter();
            all.starts
                .extend(starts.map(|start| start.wrapping_add(offset)));
            all.items.extend(piece.items);
        }
        all
    }

    /// Writes the sections that [`StoredGroups::open`] reads.
    pub fn write(&self, writer: &mut Writer, name: &str) -> Result<()> {
        let fits = u32::try_from(self.items.len()).is_ok();
        anyhow::ensure!(fits, "the map is too large: it has over 2³² {name}");
        writer.section(name, &self.items)?;
        writer.section(&format!("{name}.starts"), &self.starts)
    }
}

impl<T> Index<u32> for Groups<T> {
    type Output = [T];

    #[inline]
    fn index(&self, group: u32) -> &[T] {
        &self.items[self.span(group)]
    }
}

/// Numbered lists in a built file. A list that is out of range is empty.
#[derive(Clone)]
pub struct StoredGroups<T> {
    pub starts: Section<u32>,
    pub items: Section<T>,
}

impl<T: Pod> StoredGroups<T> {
    pub fn open(reader: &Reader, name: &str) -> Result<Self> {
        Ok(Self {
            starts: reader.section(&format!("{name}.starts"))?,
            items: reader.section(name)?,
        })
    }

    pub fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The positions of a list in `items`, and in any array that runs parallel to it.
    #[inline]
    pub fn span(&self, group: u32) -> Range<usize> {
        container::span(&self.starts, group as usize)
    }
}

impl<T> Index<u32> for StoredGroups<T> {
    type Output = [T];

    #[inline]
    fn index(&self, group: u32) -> &[T] {
        container::run(&self.items, &self.starts, group as usize)
    }
}
