//! Stored, viewed, mapped and shared filters.

#[path = "../common/mod.rs"]
mod common;

mod damage;
mod files;
mod golden;
#[cfg(all(feature = "mmap", unix, target_pointer_width = "64"))]
mod processes;
#[cfg(all(feature = "mmap", unix, target_pointer_width = "64"))]
mod shared;

use bloomline::*;

/// A filter of the first `keys` integers.
fn sample(keys: usize) -> BloomFilter {
    let mut filter = BloomFilter::builder(keys).seed(7).key_type(KeyType::Integer).build().unwrap();
    filter.extend(0..keys);
    filter
}
