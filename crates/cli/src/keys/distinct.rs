//! The distinct keys of an input whose size is not known.

use anyhow::{Context, Result};
use bloomline::KeyHasher;
use hashbrown::HashSet;
use rayon::prelude::*;

/// So many that one bin's set stays in the cache up to hundreds of millions of keys.
const BINS: usize = 1024;
/// Below this many digests in a bin, repeats waste too little memory to look for them.
const FIRST_SWEEP: usize = 1024;

const FULL: &str =
    "the keys do not fit in memory; build for them all with --keys, and add them in parts";

/// Collects digests, in memory that follows the distinct ones. One set of them all would miss the
/// cache for every key, so they are dealt into bins, and each bin is swept for repeats by itself.
pub struct Distinct {
    hasher: KeyHasher,
    /// A bin is swept when it reaches its capacity.
    bins: Vec<Vec<u64>>,
    seen: HashSet<u64>,
}

impl Distinct {
    pub fn new(hasher: &KeyHasher) -> Self {
        Self { hasher: hasher.clone(), bins: vec![Vec::new(); BINS], seen: HashSet::new() }
    }

    pub fn extend(&mut self, digests: &[u64]) -> Result<()> {
        for &digest in digests {
            // An integer is its own digest, so its bits need mixing.
            let bin =
                &mut self.bins[(self.hasher.combine(digest, 0) >> (64 - BINS.ilog2())) as usize];
            if bin.len() == bin.capacity() {
                make_room(bin, &mut self.seen)?;
            }
            bin.push(digest);
        }
        Ok(())
    }

    /// Each digest once, in an order that the seed and the input decide.
    pub fn finish(mut self) -> Result<Vec<u64>> {
        self.bins.par_iter_mut().for_each_init(HashSet::new, |seen, bin| sweep(bin, seen));
        let mut all = Vec::new();
        all.try_reserve_exact(self.bins.iter().map(Vec::len).sum()).ok().context(FULL)?;
        self.bins.into_iter().for_each(|bin| all.extend(bin));
        Ok(all)
    }
}

#[cold]
fn make_room(bin: &mut Vec<u64>, seen: &mut HashSet<u64>) -> Result<()> {
    let before = bin.len();
    sweep(bin, seen);
    // Where repeats are rare, sweeping often would only cost time.
    let spare = if bin.len() > before / 8 * 7 { 3 * bin.len() } else { bin.len() };
    bin.try_reserve_exact(spare.max(FIRST_SWEEP)).ok().context(FULL)
}

fn sweep(bin: &mut Vec<u64>, seen: &mut HashSet<u64>) {
    seen.clear();
    bin.retain(|&digest| seen.insert(digest));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sweeps_keep_every_key_and_bound_the_memory() {
        // An odd factor shuffles the values, each of which comes four times.
        let values: Vec<u64> =
            (0..1 << 21).map(|index| (index * 0x9e37_79b9 % (1 << 19)) << 32).collect();
        let mut distinct = Distinct::new(&KeyHasher::new(1));
        distinct.extend(&values).unwrap();
        assert!(distinct.bins.iter().map(Vec::len).sum::<usize>() < values.len() * 3 / 4);
        let mut all = distinct.finish().unwrap();
        all.sort_unstable();
        assert!(all.into_iter().eq((0..1 << 19).map(|value| value << 32)));
    }
}
