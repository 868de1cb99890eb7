//! The compact filters and their peers, each at a rate of 0.4% or the nearest that it has.

use std::hash::{BuildHasherDefault, Hasher};

use bloomline::{CuckooFilter, FuseFilter, QuotientFilter, RibbonFilter, XorFilter};
use xorf::Filter as _;

pub const RATE: f64 = 0.004;

/// A filter that holds its keys.
pub trait Built {
    fn bytes(&self) -> usize;

    /// Counts the hits with one call for each key.
    fn count_singly(&self, keys: &[u64]) -> usize;

    /// Counts the hits with its batch call, if it has one.
    fn count_batch(&self, _keys: &[u64]) -> Option<usize> {
        None
    }
}

/// A name, and one way to build a filter from keys.
pub type Recipe = (&'static str, fn(&[u64]) -> Box<dyn Built>);

/// Each kind, with ours first and then its peers. A peer with several ways comes once for each.
pub const KINDS: &[(&str, &[Recipe])] = &[
    (
        "cuckoo",
        &[
            ("bloomline", |keys| {
                ours(CuckooFilter::builder(0).false_positive_rate(RATE).build_from(keys))
            }),
            ("atomic-cuckoo-filter", atomic_cuckoo),
            ("cuckoofilter", cuckoofilter),
        ],
    ),
    (
        "quotient",
        &[
            ("bloomline", |keys| {
                ours(QuotientFilter::builder(0).false_positive_rate(RATE).build_from(keys))
            }),
            ("qfilter", qfilter),
        ],
    ),
    (
        "xor",
        &[
            ("bloomline", |keys| {
                ours(XorFilter::builder(0).false_positive_rate(RATE).build_from(keys))
            }),
            ("xorf", |keys| {
                let filter = xorf::Xor8::from(keys);
                singly(filter.len(), move |key| filter.contains(&key))
            }),
        ],
    ),
    (
        "fuse",
        &[
            ("bloomline", |keys| {
                ours(FuseFilter::builder(0).false_positive_rate(RATE).build_from(keys))
            }),
            ("xorf", |keys| {
                let filter = xorf::BinaryFuse8::try_from(keys).expect("distinct keys");
                singly(filter.len(), move |key| filter.contains(&key))
            }),
            #[cfg(feature = "sux")]
            ("sux", sux::sharded),
            #[cfg(feature = "sux")]
            ("sux", sux::unsharded),
        ],
    ),
    (
        "ribbon",
        &[
            ("bloomline", |keys| {
                ours(RibbonFilter::builder(0).false_positive_rate(RATE).build_from(keys))
            }),
            ("pleat", |keys| Box::new(pleat::filter::Ribbon::<8>::from_keys_pleated(keys))),
            ("pleat", |keys| Box::new(pleat::filter::Ribbon::<8>::from_keys(keys))),
        ],
    ),
];

struct Ours<F>(F);

pub fn ours<F: bloomline::Filter + 'static>(built: Result<F, bloomline::Error>) -> Box<dyn Built> {
    Box::new(Ours(built.expect("a filter of this size")))
}

impl<F: bloomline::Filter> Built for Ours<F> {
    fn bytes(&self) -> usize {
        self.0.size_in_bytes()
    }

    fn count_singly(&self, keys: &[u64]) -> usize {
        keys.iter().filter(|key| self.0.contains(key)).count()
    }

    fn count_batch(&self, keys: &[u64]) -> Option<usize> {
        Some(self.0.count(keys))
    }
}

/// A peer that has only single probes.
fn singly(bytes: usize, contains: impl Fn(u64) -> bool + 'static) -> Box<dyn Built> {
    struct Singly<C>(usize, C);
    impl<C: Fn(u64) -> bool> Built for Singly<C> {
        fn bytes(&self) -> usize {
            self.0
        }

        fn count_singly(&self, keys: &[u64]) -> usize {
            keys.iter().filter(|&&key| (self.1)(key)).count()
        }
    }
    Box::new(Singly(bytes, contains))
}

/// One folded multiply for each word: about the least that a hasher can do.
#[derive(Clone, Default)]
struct FastHasher(u64);

impl Hasher for FastHasher {
    #[inline]
    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for word in bytes.chunks(8) {
            self.write_u64(word.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
        }
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

/// Its fingerprints have 8 or 16 bits, and only 16 meet the rate.
fn atomic_cuckoo(keys: &[u64]) -> Box<dyn Built> {
    let builder = atomic_cuckoo_filter::CuckooFilterBuilder::<FastHasher>::default();
    let filter =
        builder.capacity(keys.len() * 20 / 19).fingerprint_size(16).build().expect("a shape");
    keys.iter().for_each(|key| filter.insert(key).expect("room"));
    singly(2 * filter.capacity(), move |key| filter.contains(&key))
}

/// Its fingerprints always have 8 bits, so it runs at six times the rate of the others.
fn cuckoofilter(keys: &[u64]) -> Box<dyn Built> {
    let mut filter = cuckoofilter::CuckooFilter::<FastHasher>::with_capacity(keys.len() * 20 / 19);
    keys.iter().for_each(|key| filter.add(key).expect("room"));
    singly(filter.memory_usage(), move |key| filter.contains(&key))
}

fn qfilter(keys: &[u64]) -> Box<dyn Built> {
    let hasher = BuildHasherDefault::<FastHasher>::default();
    let mut filter =
        qfilter::Filter::new_with_hasher(keys.len() as u64, RATE, hasher).expect("a shape");
    keys.iter().for_each(|key| filter.insert_duplicated(key).expect("room"));
    singly(filter.memory_usage(), move |key| filter.contains(key))
}

impl Built for pleat::filter::Ribbon<8> {
    fn bytes(&self) -> usize {
        self.size_bytes()
    }

    fn count_singly(&self, keys: &[u64]) -> usize {
        keys.iter().filter(|&&key| self.contains(key)).count()
    }

    fn count_batch(&self, keys: &[u64]) -> Option<usize> {
        let mut answers = [false; 1024];
        let count = |keys: &[u64]| {
            self.contains_batch(keys, &mut answers[..keys.len()]);
            answers[..keys.len()].iter().filter(|&&found| found).count()
        };
        Some(keys.chunks(1024).map(count).sum())
    }
}

/// On one thread, like all the others.
#[cfg(feature = "sux")]
mod sux {
    use dsi_progress_logger::no_logs;
    use mem_dbg::{MemSize, SizeFlags};
    use sux::dict::VFilter;
    use sux::func::VBuilder;
    use sux::func::shard_edge::Fuse3NoShards;

    use super::{Built, singly};

    macro_rules! build {
        ($filter:ty, $keys:expr) => {{
            let one_thread =
                rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread");
            let builder = VBuilder::default().max_num_threads(1);
            let built = one_thread
                .install(|| <$filter>::try_par_new_with_builder($keys, builder, no_logs![]));
            let filter = built.expect("distinct keys");
            singly(filter.mem_size(SizeFlags::default()), move |key| filter.contains(key))
        }};
    }

    /// Its default.
    pub fn sharded(keys: &[u64]) -> Box<dyn Built> {
        build!(VFilter<u64, Box<[u8]>>, keys)
    }

    /// With 64-bit signatures, which are its quickest to probe.
    pub fn unsharded(keys: &[u64]) -> Box<dyn Built> {
        build!(VFilter<u64, Box<[u8]>, [u64; 1], Fuse3NoShards>, keys)
    }
}
