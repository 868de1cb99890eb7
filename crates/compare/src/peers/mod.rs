//! The Bloom filters and sets that are compared on `u64` keys, behind one interface.

#[cfg(boost)]
mod boost;
pub mod compact;
mod crates;
mod yardsticks;

use bloomline::{BloomFilter, Filter};
pub use crates::mix;
use rayon::prelude::*;

use crate::keys;

/// A set of `u64` keys. Hashing is part of every call.
pub trait Peer: Send {
    /// How many ways it has to do the same thing. Each is timed, and the fastest counts.
    fn calls(&self) -> usize {
        1
    }

    fn insert(&mut self, call: usize, keys: &[u64]);

    /// How many of the keys it answers yes for.
    fn count(&mut self, call: usize, keys: &[u64]) -> usize;
}

pub const BLOOMLINE: &str = "bloomline";
pub const SBBF: &str = "sbbf-rs";
pub const BOOST_512: &str = "Boost.Bloom 512-bit";
pub const BOOST_256: &str = "Boost.Bloom 256-bit";
pub const PARQUET: &str = "parquet";
pub const FASTBLOOM: &str = "fastbloom";
pub const CLASSIC: &str = "classic";
pub const HASHBROWN: &str = "hashbrown";
pub const FLOOR: &str = "memory floor";

/// An empty peer of `bytes` bytes for `keys` keys, unless this build lacks it.
pub fn new(name: &str, bytes: usize, keys: usize) -> Option<Box<dyn Peer>> {
    Some(match name {
        BLOOMLINE => Box::new(BloomFilter::builder(keys).bytes(bytes).seed(1).build().ok()?),
        SBBF => Box::new(crates::sbbf(bytes)),
        #[cfg(boost)]
        BOOST_512 | BOOST_256 => Box::new(boost::Boost::new(bytes, name == BOOST_512)),
        PARQUET => Box::new(parquet::bloom_filter::Sbbf::new(&vec![0; bytes])),
        FASTBLOOM => Box::new(crates::fastbloom(bytes, keys)),
        CLASSIC => Box::new(yardsticks::Classic::new(bytes, keys)),
        HASHBROWN => Box::new(hashbrown::HashSet::<u64>::with_capacity(keys)),
        FLOOR => Box::new(yardsticks::Floor::new(bytes).ok()?),
        _ => return None,
    })
}

pub use crates::{fastbloom, sbbf};

/// Those of the named peers that this build has, each holding the first `keys` members.
pub fn filled<'a>(names: &[&'a str], bytes: usize, keys: usize) -> Vec<(&'a str, Box<dyn Peer>)> {
    let fill = |&name: &&'a str| {
        let mut peer = new(name, bytes, keys)?;
        keys::for_each_batch(keys, |batch| peer.insert(0, batch));
        Some((name, peer))
    };
    names.par_iter().with_max_len(1).filter_map(fill).collect()
}

impl Peer for BloomFilter {
    fn insert(&mut self, _: usize, keys: &[u64]) {
        self.insert_batch(keys);
    }

    fn count(&mut self, _: usize, keys: &[u64]) -> usize {
        Filter::count(self, keys)
    }
}
