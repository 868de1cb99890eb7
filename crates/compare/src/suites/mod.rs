//! The suites. Each sets up contenders, and races them into the report.

mod calls;
mod column;
mod compact;
mod kinds;
mod parquet;
mod prefixes;
mod rates;
mod relatives;
mod sizes;
mod storage;
mod strings;
mod threads;

use crate::report::Report;

pub type Run = fn(&mut Report) -> anyhow::Result<()>;

/// Each suite's name, what it times, and its code.
pub const SUITES: &[(&str, &str, Run)] = &[
    ("sizes", "Batch probe and insert against every Bloom filter peer, 4 KiB to 2 GiB", sizes::run),
    ("rates", "False-positive rate against bits per key", rates::run),
    ("calls", "Single calls, bursts, backends, outputs, key types and shapes", calls::run),
    ("strings", "Probing strings of 8 to 60 bytes", strings::run),
    ("column", "Building from one whole column, on one thread and on all", column::run),
    ("storage", "Views, mapped files, loading, union and statistics", storage::run),
    ("parquet", "Parquet's split-block filter, with its XXH64", parquet::run),
    ("prefixes", "Bursts of addresses against a million prefixes, and new flows", prefixes::run),
    ("threads", "The atomic and shared filters", threads::run),
    ("counting", "The counting filter against crates that can remove", relatives::counting::run),
    ("ancestors", "A 4 KiB counting filter against Servo's", relatives::ancestors::run),
    ("window", "The window filter against a plain one", relatives::window::run),
    ("scalable", "The scalable filter against growable-bloom-filter", relatives::scalable::run),
    ("index", "The bit-sliced index against a filter for each member", relatives::index::run),
    (
        "compact",
        "Cuckoo, quotient, xor, fuse and ribbon filters against peers",
        compact::against_peers,
    ),
    ("compact-calls", "Their inserts, removals, merges and peak memory", compact::calls),
    ("kinds", "Speed against memory for every kind, at one rate", kinds::run),
];

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

/// A size for the first-level cache, one for the second, and one for memory.
const CACHE_AND_MEMORY: [usize; 3] = [22 * KIB, 400 * KIB, 160 * MIB];

/// The keys that a table holds at 10 bits each.
fn keys_in(bytes: usize) -> usize {
    bytes * 8 / 10
}

/// The share of strangers that `count` answers yes for.
pub fn measured_rate(count: impl FnOnce(&[u64]) -> usize) -> f64 {
    const STRANGERS: usize = 1 << 20;
    count(&crate::keys::strangers(STRANGERS)) as f64 / STRANGERS as f64
}

/// A Bloom filter of `bytes` bytes that holds its members at 10 bits each.
fn filled_filter(bytes: usize) -> anyhow::Result<bloomline::BloomFilter> {
    let mut filter =
        bloomline::BloomFilter::builder(keys_in(bytes)).bytes(bytes).seed(1).build()?;
    crate::keys::for_each_batch(keys_in(bytes), |batch| filter.insert_batch(batch));
    Ok(filter)
}
