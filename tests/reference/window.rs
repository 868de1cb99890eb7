//! The window filter of `docs/format.md`, as a queue of separate Bloom filters.

use std::collections::{HashSet, VecDeque};

use crate::bloom::bits_of;

pub struct Window {
    seed: u64,
    k: u32,
    bytes: usize,
    period: u64,
    inserts: u64,
    /// The slots that each generation has taken, from the newest.
    generations: VecDeque<HashSet<usize>>,
}

impl Window {
    pub fn new(seed: u64, k: u32, bytes: usize, generations: u32, period: u64) -> Self {
        let generations = vec![HashSet::new(); generations as usize].into();
        Self { seed, k, bytes, period, inserts: 0, generations }
    }

    fn slots(&self, digest: u64) -> Vec<usize> {
        let bits = bits_of(self.seed, self.k.into(), self.bytes as u64 / 64, digest);
        bits.into_iter().map(|bit| bit as usize / self.generations.len()).collect()
    }

    pub fn age(&self, digest: u64) -> Option<u32> {
        let slots = self.slots(digest);
        let holds = |taken: &HashSet<usize>| slots.iter().all(|slot| taken.contains(slot));
        self.generations.iter().position(holds).map(|age| age as u32)
    }

    pub fn rotate(&mut self) {
        self.generations.pop_back();
        self.generations.push_front(HashSet::new());
        self.inserts = 0;
    }

    pub fn insert(&mut self, digest: u64) -> bool {
        if self.inserts == self.period {
            self.rotate();
        }
        self.inserts += 1;
        let (new, slots) = (self.age(digest).is_none(), self.slots(digest));
        self.generations[0].extend(slots);
        new
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.bytes];
        for (age, taken) in self.generations.iter().enumerate() {
            for bit in taken.iter().map(|slot| slot * self.generations.len() + age) {
                bytes[bit / 8] |= 1 << (bit % 8);
            }
        }
        bytes
    }
}
