//! Committed test vectors, which hold both the library and the reference to the spec.

use std::fmt::Write;

use bloomline::*;

use crate::common::golden;
use crate::reference::bloom::bits_of;

fn write_vectors<K: Key + ?Sized>(out: &mut String, description: &str, key: &K) {
    for (seed, k, blocks) in [(0, 8, 1), (7, 8, 201), (7, 3, 77), (u64::MAX, 19, 120)] {
        let builder = BloomFilter::builder(1).bytes(64 * blocks).k(k).seed(seed);
        let mut filter = builder.build().unwrap();
        filter.insert(key);
        let is_set = |bit: &u64| filter.as_bytes()[*bit as usize / 8] >> (bit % 8) & 1 == 1;
        let bits: Vec<u64> = (0..512 * blocks as u64).filter(is_set).collect();
        let digest = key.digest(filter.hasher());
        let mut modelled = bits_of(seed, k.into(), blocks as u64, digest);
        modelled.sort();
        assert_eq!(bits, modelled);
        writeln!(out, "{description}\t{seed}\t{k}\t{blocks}\t{digest:016x}\t{bits:?}").unwrap();
    }
}

#[test]
fn the_committed_vectors_hold() {
    let mut out = String::from("key\tseed\tk\tblocks\tdigest\tbits\n");
    for integer in
        [0, 1, -1, 42, 1 << 32, i64::MIN.into(), u64::MAX.into(), 1 << 100, -1i128 << 100]
    {
        write_vectors(&mut out, &format!("integer {integer}"), &integer);
    }
    for float in [-0.0, 1.5, f64::NAN] {
        write_vectors(&mut out, &format!("float {float}"), &float);
    }
    let digits = "0123456789".repeat(30);
    for length in [0, 1, 3, 4, 7, 8, 9, 16, 17, 33, 63, 64, 65, 113, 300] {
        write_vectors(&mut out, &format!("text {:?}", &digits[..length]), &digits[..length]);
    }
    write_vectors(&mut out, "tuple (7, \"a\", 1.5)", &(7, "a", 1.5));
    golden("vectors.tsv", out.as_bytes());
}
