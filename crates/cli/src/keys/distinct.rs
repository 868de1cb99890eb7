//! The distinct keys of an input whose size is not known.

use bloomline::KeyHasher;
use hashbrown::HashSet;
use rayon::prelude::*;

/// So many that one bin's set stays in the cache up to hundreds of millions of keys.
const BINS: usize = 1024;
/// Below this many digests in a bin, repeats waste too little memory to look for them.
const FIRST_SWEEP: usize = 1024;

/// Collects digests, in memory that follows the distinct ones. One set of them all would miss the
/// cache for every key, so they are dealt into bins, and each bin is swept for repeats by itself.
pub struct Distinct {
    hasher: KeyHasher,
    bins: Vec<Vec<u64>>,
    /// The digests that each bin may hold before it is swept.
    limits: Vec<usize>,
    seen: HashSet<u64>,
}

impl Distinct {
    pub fn new(hasher: &KeyHasher) -> Self {
        let (bins, limits) = (vec![Vec::new(); BINS], vec![FIRST_SWEEP; BINS]);
        Self { hasher: hasher.clone(), bins, limits, seen: HashSet::new() }
    }

    #[inline]
    pub fn insert(&mut self, digest: u64) {
        // An integer is its own digest, so its bits need mixing.
        let index = (self.hasher.combine(digest, 0) >> (64 - BINS.ilog2())) as usize;
        self.bins[index].push(digest);
        if self.bins[index].len() >= self.limits[index] {
            self.sweep_early(index);
        }
    }

    #[cold]
    fn sweep_early(&mut self, index: usize) {
        let bin = &mut self.bins[index];
        let before = bin.len();
        sweep(bin, &mut self.seen);
        // Where repeats are rare, sweeping often would only cost time.
        let growth = if bin.len() > before / 8 * 7 { 4 } else { 2 };
        self.limits[index] = FIRST_SWEEP.max(growth * bin.len());
    }

    /// Each digest once, in an order that the seed and the input decide.
    pub fn finish(mut self) -> Vec<u64> {
        self.bins.par_iter_mut().for_each_init(HashSet::new, |seen, bin| sweep(bin, seen));
        let mut all = Vec::with_capacity(self.bins.iter().map(Vec::len).sum());
        self.bins.into_iter().for_each(|bin| all.extend(bin));
        all
    }
}

fn sweep(bin: &mut Vec<u64>, seen: &mut HashSet<u64>) {
    seen.clear();
    bin.retain(|&digest| seen.insert(digest));
}
