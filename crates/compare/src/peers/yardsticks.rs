//! What the others are measured against: the textbook filter, and the hardware.

use std::io;

use memmap2::MmapMut;

use super::{Peer, mix};

#[inline(always)]
fn scale(hash: u64, range: usize) -> usize {
    ((u128::from(hash) * range as u128) >> 64) as usize
}

/// An unblocked Bloom filter with double hashing (Kirsch and Mitzenmacher, 2006).
pub struct Classic {
    words: Vec<u64>,
    k: u64,
}

impl Classic {
    pub fn new(bytes: usize, keys: usize) -> Self {
        let k = (8.0 * bytes as f64 / keys as f64 * std::f64::consts::LN_2).round().max(1.0);
        Self { words: vec![0; bytes / 8], k: k as u64 }
    }

    #[inline(always)]
    fn bits(&self, key: u64) -> impl Iterator<Item = usize> + use<> {
        let (first, bits) = (mix(key), 64 * self.words.len());
        let step = mix(first);
        (0..self.k).map(move |i| scale(first.wrapping_add(step.wrapping_mul(i)), bits))
    }
}

impl Peer for Classic {
    fn insert(&mut self, _: usize, keys: &[u64]) {
        for &key in keys {
            self.bits(key).for_each(|bit| self.words[bit / 64] |= 1 << (bit % 64));
        }
    }

    fn count(&mut self, _: usize, keys: &[u64]) -> usize {
        let is_set = |bit: usize| self.words[bit / 64] >> (bit % 64) & 1 == 1;
        keys.iter().filter(|&&key| self.bits(key).all(is_set)).count()
    }
}

/// No filter at all: one prefetched read of a random cache line for each key, in huge pages. Its
/// calls differ in how far ahead they prefetch, and into which cache.
pub struct Floor(MmapMut);

const DISTANCES: [usize; 3] = [64, 128, 256];

impl Floor {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let mut pages = MmapMut::map_anon(bytes)?;
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        pages.fill(1);
        Ok(Self(pages))
    }
}

impl Peer for Floor {
    fn calls(&self) -> usize {
        2 * DISTANCES.len()
    }

    fn insert(&mut self, _: usize, _: &[u64]) {}

    fn count(&mut self, call: usize, keys: &[u64]) -> usize {
        let (lines, distance) = (self.0.as_chunks().0, DISTANCES[call / 2]);
        match call % 2 {
            0 => read_lines::<true>(lines, keys, distance),
            _ => read_lines::<false>(lines, keys, distance),
        }
    }
}

fn read_lines<const NEAR: bool>(lines: &[[u8; 64]], keys: &[u64], distance: usize) -> usize {
    // The keys are random already.
    let line_of = |key: u64| &lines[scale(key, lines.len())];
    let mut sum = 0;
    for (index, &key) in keys.iter().enumerate() {
        if index % 8 == 0 {
            prefetch::<NEAR>(keys.as_ptr().wrapping_add(index + 768).cast());
        }
        if let Some(&ahead) = keys.get(index + distance) {
            prefetch::<NEAR>(line_of(ahead).as_ptr());
        }
        sum += usize::from(line_of(key)[0]);
    }
    sum
}

/// Into the first-level cache if `NEAR`, and otherwise the second.
#[inline(always)]
fn prefetch<const NEAR: bool>(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 CPU has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match NEAR {
            true => _mm_prefetch::<_MM_HINT_T0>(address.cast()),
            false => _mm_prefetch::<_MM_HINT_T1>(address.cast()),
        }
    }
    let _ = address;
}
