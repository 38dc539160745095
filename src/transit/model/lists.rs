//! Many short lists in two flat arrays.

use std::hash::BuildHasher;

use bytemuck::{Pod, cast_slice};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::formats::container::run;

/// Lists by number.
#[derive(Clone, Copy)]
pub struct Lists<'a, T> {
    pub(super) items: &'a [T],
    pub(super) starts: &'a [u32],
}

impl<'a, T> Lists<'a, T> {
    /// Empty if there is no such list.
    #[inline]
    pub fn get(&self, number: u32) -> &'a [T] {
        run(self.items, self.starts, number as usize)
    }

    pub(crate) fn numbers(&self) -> std::ops::Range<u32> {
        0..self.starts.len().saturating_sub(1) as u32
    }
}

impl<'a> Lists<'a, u8> {
    pub(crate) fn text(&self, number: u32) -> &'a str {
        str::from_utf8(self.get(number)).unwrap_or_default()
    }
}

/// [`Lists`] that can grow.
pub struct ListsBuf<T> {
    items: Vec<T>,
    starts: Vec<u32>,
}

impl<T> Default for ListsBuf<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            starts: vec![0],
        }
    }
}

impl<T: Pod> ListsBuf<T> {
    /// List `n` gets the items whose key is `n`, in their order.
    pub fn grouped(count: usize, keyed: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut starts = vec![0; count + 2];
        for (key, _) in keyed.clone() {
            starts[key as usize + 2] += 1;
        }
        for key in 2..starts.len() {
            starts[key] += starts[key - 1];
        }
        let mut items = vec![T::zeroed(); starts[count + 1] as usize];
        for (key, item) in keyed {
            let next = &mut starts[key as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        starts.pop();
        Self { items, starts }
    }

    pub fn push(&mut self, list: impl IntoIterator<Item = T>) -> u32 {
        self.items.extend(list);
        self.starts.push(self.items.len() as u32);
        self.starts.len() as u32 - 2
    }

    #[inline]
    pub fn view(&self) -> Lists<'_, T> {
        Lists {
            items: &self.items,
            starts: &self.starts,
        }
    }
}

/// Numbers distinct lists in the order of their first use.
pub struct Distinct<T> {
    lists: ListsBuf<T>,
    numbers: HashTable<u32>,
    hasher: RandomState,
}

/// Numbers the ids of one table.
pub type Ids = Distinct<u8>;

impl<T> Default for Distinct<T> {
    fn default() -> Self {
        Self {
            lists: ListsBuf::default(),
            numbers: HashTable::new(),
            hasher: RandomState::default(),
        }
    }
}

impl<T: Pod> Distinct<T> {
    /// Number 0 is the empty list.
    pub fn starting_empty() -> Self {
        let mut distinct = Self::default();
        distinct.number([]);
        distinct
    }

    #[inline]
    pub fn find(&self, list: impl AsRef<[T]>) -> Option<u32> {
        let bytes: &[u8] = cast_slice(list.as_ref());
        self.find_hashed(self.hasher.hash_one(bytes), bytes)
    }

    #[inline]
    fn find_hashed(&self, hash: u64, bytes: &[u8]) -> Option<u32> {
        let is_it = |number: &u32| cast_slice::<T, u8>(self.view().get(*number)) == bytes;
        self.numbers.find(hash, is_it).copied()
    }

    pub fn number(&mut self, list: impl AsRef<[T]>) -> u32 {
        let bytes: &[u8] = cast_slice(list.as_ref());
        let hash = self.hasher.hash_one(bytes);
        self.find_hashed(hash, bytes).unwrap_or_else(|| {
            let number = self.lists.push(list.as_ref().iter().copied());
            let bytes_of = |number: u32| cast_slice::<T, u8>(self.lists.view().get(number));
            let rehash = |number: &u32| self.hasher.hash_one(bytes_of(*number));
            self.numbers.insert_unique(hash, number, rehash);
            number
        })
    }

    /// Adds a list, and gives its number if it is new.
    pub fn insert(&mut self, list: impl AsRef<[T]>) -> Option<u32> {
        let count = self.numbers.len();
        Some(self.number(list)).filter(|number| *number as usize == count)
    }

    #[inline]
    pub fn view(&self) -> Lists<'_, T> {
        self.lists.view()
    }
}
