//! An exact set of lines.
//!
//! A general hash set waits for memory once or twice for every line. This one is given a batch, and
//! loads what a group of lines will need all at once, so that the waits overlap.

use std::hint::{black_box, select_unpredictable};

use anyhow::{Context, Result};

use crate::input::Lines;

/// Shards grow one at a time, which bounds both the pause and the spare memory.
const SHARDS: usize = 64;
const FIRST_SLOTS: usize = 64;
/// The slots that are loaded ahead for a line. Most searches end within them.
const PRELOADED: usize = 4;

const FULL: &str = "the distinct lines do not fit in memory; --fpr needs only a few bytes for each";

/// Holds each line once, in its own length and 14 to 27 bytes more.
pub struct LineSet {
    shards: [Shard; SHARDS],
}

/// A table with linear probing.
struct Shard {
    /// A power of two of them.
    slots: Vec<Slot>,
    used: usize,
    /// The lines, each followed by a line feed, which no line holds.
    text: Vec<u8>,
}

/// The top half of a line's digest, and where in the text it starts. Zero is empty.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Slot(u64);

impl Slot {
    const EMPTY: Self = Self(0);

    fn new(digest: u64, start: u32) -> Self {
        Self(digest >> 32 << 32 | u64::from(start))
    }

    fn may_hold(self, digest: u64) -> bool {
        (self.0 ^ digest) >> 32 == 0
    }

    fn start(self) -> usize {
        self.0 as u32 as usize
    }
}

impl LineSet {
    pub fn new() -> Self {
        // No line starts at 0, so no used slot is zero.
        let shard = |_| Shard { slots: vec![Slot::EMPTY; FIRST_SLOTS], used: 0, text: vec![b'\n'] };
        Self { shards: std::array::from_fn(shard) }
    }

    /// Adds the lines, which have these digests, and sets the bit in `new` of each that was not there.
    pub fn insert_batch(&mut self, lines: &Lines, digests: &[u64], new: &mut [u64]) -> Result<()> {
        let mut lines = lines.iter();
        for (group, word) in digests.chunks(64).zip(new) {
            self.preload(group);
            *word = 0;
            for (bit, (&digest, line)) in group.iter().zip(&mut lines).enumerate() {
                let is_new =
                    self.shards[digest as usize % SHARDS].insert(line, digest).context(FULL)?;
                *word |= u64::from(is_new) << bit;
            }
        }
        Ok(())
    }

    /// Brings into the cache each line's first slots, and then the text that one points to if that
    /// may be the line.
    fn preload(&self, group: &[u64]) {
        let shard_of = |digest: u64| &self.shards[digest as usize % SHARDS];
        let first_slots = |digest: u64| {
            let shard = shard_of(digest);
            &shard.slots[shard.home(digest).min(shard.slots.len() - PRELOADED)..][..PRELOADED]
        };
        load_ends(group, first_slots);
        load_ends(group, |digest| {
            let start = first_slots(digest).iter().fold(0, |start, slot| {
                select_unpredictable(slot.may_hold(digest), slot.start(), start)
            });
            // Even a short line often reaches into the next cache line.
            let text = &shard_of(digest).text[start..];
            &text[..text.len().min(32)]
        });
    }
}

/// Loads both ends of the memory that `place` gives for each digest. The loads have a loop of their
/// own, which is short enough for the processor to have dozens under way.
#[inline(always)]
fn load_ends<'a, T: Copy + 'a>(group: &[u64], place: impl Fn(u64) -> &'a [T]) {
    let mut places: [&[T]; 64] = [&[]; 64];
    places.iter_mut().zip(group).for_each(|(slice, &digest)| *slice = place(digest));
    for place in black_box(&places) {
        if let [first, .., last] = place {
            black_box((*first, *last));
        }
    }
}

impl Shard {
    /// Only the digest's top half counts, so a slot can be moved without its line. Homes keep their
    /// order when the table doubles, which makes that one sequential pass.
    fn home(&self, digest: u64) -> usize {
        (((digest >> 32) * self.slots.len() as u64) >> 32) as usize
    }

    fn after(&self, index: usize) -> usize {
        (index + 1) & (self.slots.len() - 1)
    }

    /// Whether the line was new, or `None` if there is no room for it.
    #[inline]
    fn insert(&mut self, line: &[u8], digest: u64) -> Option<bool> {
        let mut index = self.home(digest);
        while self.slots[index] != Slot::EMPTY {
            let slot = self.slots[index];
            if slot.may_hold(digest)
                && let Some([b'\n', ..]) = self.text[slot.start()..].strip_prefix(line)
            {
                return Some(false);
            }
            index = self.after(index);
        }
        self.slots[index] = Slot::new(digest, self.text.len().try_into().ok()?);
        self.text.try_reserve(line.len() + 1).ok()?;
        self.text.extend_from_slice(line);
        self.text.push(b'\n');
        self.used += 1;
        if self.used > self.slots.len() / 8 * 5 {
            self.grow()?;
        }
        Some(true)
    }

    #[cold]
    fn grow(&mut self) -> Option<()> {
        let mut larger = Vec::new();
        larger.try_reserve_exact(2 * self.slots.len()).ok()?;
        larger.resize(2 * self.slots.len(), Slot::EMPTY);
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot != Slot::EMPTY {
                let mut index = self.home(slot.0);
                while self.slots[index] != Slot::EMPTY {
                    index = self.after(index);
                }
                self.slots[index] = slot;
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_share_a_digest_stay_apart() {
        let mut lines = Lines::default();
        ["ab", "a", "", "abc", "a", "", "ab"].iter().for_each(|line| lines.push(line.as_bytes()));
        for digest in [0, u64::MAX] {
            let mut new = [0];
            LineSet::new().insert_batch(&lines, &[digest; 7], &mut new).unwrap();
            assert_eq!(new, [0b1111]);
        }
    }
}
