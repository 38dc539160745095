//! Sets of days, as bits.

use smallvec::SmallVec;

/// Days by their number in the [`super::calendar::Calendar`]. The last word is never zero, so equal
/// sets have equal words. A year fits without allocation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DaySet(SmallVec<[u64; 6]>);

impl DaySet {
    pub fn from_words(words: impl IntoIterator<Item = u64>) -> Self {
        let mut set = Self(words.into_iter().collect());
        set.trim();
        set
    }

    /// The days from `first` up to, but not including, `end`.
    pub fn between(first: i32, end: i32) -> Self {
        let below = |day: i32| 1u64.unbounded_shl(day.max(0) as u32).wrapping_sub(1);
        let starts = (0..end).step_by(64);
        Self::from_words(starts.map(|start| below(end - start) & !below(first - start)))
    }

    pub fn words(&self) -> &[u64] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn contains(&self, day: i32) -> bool {
        self.word(day >> 6) >> (day & 63) & 1 == 1
    }

    pub fn first(&self) -> Option<i32> {
        self.days().next()
    }

    pub fn days(&self) -> impl Iterator<Item = i32> {
        (0..).step_by(64).zip(&self.0).flat_map(|(start, &word)| {
            let without_lowest = |word: &u64| Some(word & word.wrapping_sub(1));
            let words = std::iter::successors(Some(word), without_lowest);
            let words = words.take_while(|word| *word != 0);
            words.map(move |word| start + word.trailing_zeros() as i32)
        })
    }

    /// Keeps the days on which `other`, `later` days on, has service (or, if not `wanted`, none).
    #[inline]
    pub fn keep(&mut self, other: &Self, later: i32, wanted: bool) {
        for (start, word) in (later..).step_by(64).zip(self.0.iter_mut()) {
            let other = other.bits_from(start);
            *word &= if wanted { other } else { !other };
        }
        self.trim();
    }

    pub fn and(&self, other: &Self) -> Self {
        Self::from_words(self.0.iter().zip(&other.0).map(|(a, b)| a & b))
    }

    pub fn without(&self, other: &Self) -> Self {
        Self::from_words((0..).zip(&self.0).map(|(at, word)| word & !other.word(at)))
    }

    pub fn or(&self, other: &Self) -> Self {
        let words = 0..self.0.len().max(other.0.len()) as i32;
        Self::from_words(words.map(|at| self.word(at) | other.word(at)))
    }

    /// Each day, `days` earlier.
    pub fn earlier(&self, days: i32) -> Self {
        let starts = (days..).step_by(64).take(self.0.len());
        Self::from_words(starts.map(|start| self.bits_from(start)))
    }

    #[inline]
    fn word(&self, index: i32) -> u64 {
        self.0.get(index as usize).copied().unwrap_or(0)
    }

    #[inline]
    fn bits_from(&self, day: i32) -> u64 {
        let (index, shift) = (day >> 6, day as u32 & 63);
        self.word(index) >> shift | self.word(index + 1).unbounded_shl(64 - shift)
    }

    #[inline]
    fn trim(&mut self) {
        while self.0.last() == Some(&0) {
            self.0.pop();
        }
    }
}

/// Values, each with the days on which it holds, in the order of their first day.
pub struct ByDay<T>(pub SmallVec<[(T, DaySet); 2]>);

impl<T: PartialEq> ByDay<T> {
    /// Groups `days` by a value. `value_on` gives that of one day, and narrows the set that it gets
    /// to days which are sure to have the same.
    pub fn group(days: &DaySet, mut value_on: impl FnMut(i32, &mut DaySet) -> T) -> Self {
        let (mut groups, mut left) = (Self(SmallVec::new()), days.clone());
        while let Some(day) = left.first() {
            let mut alike = left.clone();
            let value = value_on(day, &mut alike);
            debug_assert!(alike.contains(day));
            left = left.without(&alike);
            match groups.0.iter_mut().find(|(known, _)| *known == value) {
                Some((_, days)) => *days = days.or(&alike),
                None => groups.0.push((value, alike)),
            }
        }
        groups
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::btree_set;
    use proptest::prelude::*;

    use super::*;

    fn set_of(days: impl IntoIterator<Item = i32>) -> DaySet {
        let single = days.into_iter().map(|day| DaySet::between(day, day + 1));
        single.fold(DaySet::default(), |all, day| all.or(&day))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn it_acts_like_a_set(a in btree_set(0..500i32, 0..200), b in btree_set(0..500, 0..200), later in -70..70i32) {
            let (ours, other) = (set_of(a.clone()), set_of(b.clone()));
            prop_assert_eq!(&ours.days().collect::<BTreeSet<_>>(), &a);
            prop_assert_eq!(ours.and(&other), set_of(&a & &b));
            prop_assert_eq!(ours.without(&other), set_of(&a - &b));
            prop_assert_eq!(ours.earlier(later.abs()), set_of(a.iter().map(|day| day - later.abs())));
            prop_assert_eq!(DaySet::between(later, 130), set_of(later..130));
            for wanted in [true, false] {
                let mut kept = ours.clone();
                kept.keep(&other, later, wanted);
                let expected = a.iter().filter(|day| b.contains(&(*day + later)) == wanted);
                prop_assert_eq!(kept, set_of(expected.copied()));
            }
        }
    }
}
