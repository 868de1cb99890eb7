//! The Bloom filter in the cache, beside sbbf-rs at equal memory. Both sides hash.
//!
//! `crates/compare` has the full comparison.

use std::hint::black_box;

use bloomline::*;
use criterion::{BenchmarkId, Criterion, Throughput, criterion_main};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const BATCH: usize = 8192;

/// sbbf-rs takes a hash, and gets a two-multiply mixer.
#[inline(always)]
fn mix(key: u64) -> u64 {
    let product = key.wrapping_mul(0xff51_afd7_ed55_8ccd);
    let product = (product ^ product >> 32).wrapping_mul(0xc4ce_b9fe_1a85_ec53);
    product ^ product >> 32
}

fn compare(criterion: &mut Criterion, bytes: usize) -> Result<(), Error> {
    let mut rng = SmallRng::seed_from_u64(1);
    let members: Vec<u64> = (0..bytes * 8 / 10).map(|_| rng.random()).collect();
    let probe = |row: usize| if rng.random_bool(0.1) { members[row] } else { rng.random() };
    let probes: Vec<u64> = (0..BATCH).map(probe).collect();
    let members_again = &members[..BATCH];

    let mut group = criterion.benchmark_group(format!("{} KiB", bytes >> 10));
    group.throughput(Throughput::Elements(BATCH as u64));
    let mut bitmap = [0; BATCH / 64];
    for backend in Backend::available() {
        let builder = BloomFilter::builder(0).bytes(bytes).seed(1).backend(backend);
        let mut filter = builder.build_from(&members)?;
        group.bench_function(BenchmarkId::new("batch probe", backend), |bencher| {
            bencher.iter(|| filter.contains_batch(black_box(&probes), black_box(&mut bitmap)));
        });
        group.bench_function(BenchmarkId::new("single probe", backend), |bencher| {
            bencher.iter(|| black_box(&probes).iter().filter(|&key| filter.contains(key)).count());
        });
        group.bench_function(BenchmarkId::new("batch insert", backend), |bencher| {
            bencher.iter(|| filter.insert_batch(black_box(members_again)));
        });
    }

    let mut peer = sbbf_rs_safe::Filter::new(8, bytes);
    members.iter().for_each(|&key| _ = peer.insert_hash(mix(key)));
    group.bench_function("batch probe/sbbf-rs", |bencher| {
        bencher.iter(|| {
            black_box(&probes).iter().filter(|&&key| peer.contains_hash(mix(key))).count()
        });
    });
    group.bench_function("batch insert/sbbf-rs", |bencher| {
        bencher.iter(|| {
            black_box(members_again).iter().for_each(|&key| _ = peer.insert_hash(mix(key)))
        });
    });
    group.finish();
    Ok(())
}

fn benches() {
    println!("target: {BUILD_TARGET}, with {BUILD_TARGET_FEATURES}");
    let mut criterion = Criterion::default().configure_from_args();
    for bytes in [16 << 10, 256 << 10] {
        compare(&mut criterion, bytes).expect("a filter of this size can be built");
    }
}

criterion_main!(benches);
