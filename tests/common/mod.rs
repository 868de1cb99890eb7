//! What the tests of every filter share.

#![allow(dead_code, reason = "each test target uses its own part")]

use std::fmt::Debug;
use std::path::Path;

use bloomline::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// Batch lengths around every edge: groups of 8, words of 64, the pipeline's lead of 128, and slabs
/// of 1,024 and 16,384.
pub fn edge_lengths() -> impl Iterator<Item = usize> + Clone {
    (0..=146)
        .chain(190..=194)
        .chain(255..=257)
        .chain(1023..=1025)
        .chain([2049, 16_383, 16_384, 16_393])
}

pub fn rng(seed: u64) -> SmallRng {
    SmallRng::seed_from_u64(seed)
}

/// Keys that differ from those of any other seed, short of a one-in-billions chance.
pub fn random_keys(seed: u64, count: usize) -> Vec<u64> {
    let mut rng = rng(seed);
    (0..count).map(|_| rng.random()).collect()
}

pub fn bitmap_of(answers: &[bool]) -> Vec<u64> {
    let word = |bits: &[bool]| bits.iter().rev().fold(0, |word, &bit| word << 1 | u64::from(bit));
    answers.chunks(64).map(word).collect()
}

/// Holds every probe call to the expected answers.
#[track_caller]
pub fn assert_answers<K: Key>(filter: &impl Filter, keys: &[K], expected: &[bool]) {
    let case = format!("{} keys on {}", keys.len(), filter.backend());
    let singly: Vec<bool> = keys.iter().map(|key| filter.contains(key)).collect();
    assert!(singly == expected, "contains: {case}");

    let mut bitmap = vec![u64::MAX; keys.len().div_ceil(64) + 1];
    filter.contains_batch(keys, &mut bitmap);
    assert_eq!(bitmap.pop(), Some(0), "spare word: {case}");
    assert!(bitmap == bitmap_of(expected), "contains_batch: {case}");

    let hits: Vec<u32> = (0..keys.len() as u32).filter(|&row| expected[row as usize]).collect();
    assert_eq!(filter.count(keys), hits.len(), "count: {case}");
    let mut rows = vec![7; 90];
    filter.select(keys, &mut rows);
    assert!(rows == hits, "select: {case}");

    let all = 0..keys.len() as u32;
    let dense: Vec<u32> = all.clone().filter(|row| row % 11 != 3).collect();
    let backwards = all.clone().rev().step_by(2).chain(all.clone().take(3)).collect();
    // Dense at a glance, but with rows out of place, or with a gap.
    let mut swapped = dense.clone();
    if let [.., earlier, _, last] = &mut swapped[..] {
        std::mem::swap(earlier, last);
    }
    let gap = all.clone().filter(|row| row % 200 < 170).collect();
    for mut rows in [all.collect(), dense, backwards, swapped, gap] {
        let kept: Vec<u32> = rows.iter().copied().filter(|&row| expected[row as usize]).collect();
        filter.refine(keys, &mut rows);
        assert!(rows == kept, "refine: {case}");
    }
}

/// Fails if `hits` of `probes` is more than `rate` explains: five standard deviations, and a little
/// more where so few are expected that the tail is long.
#[track_caller]
pub fn assert_rate_at_most(hits: usize, probes: usize, rate: f64, case: impl Debug) {
    let expected = rate * probes as f64;
    let bound = expected + 5.0 * expected.sqrt() + 4.0;
    assert!(
        hits as f64 <= bound,
        "{case:?}: {hits} false positives, where {expected:.1} are allowed"
    );
}

/// The committed file `tests/golden/<name>`, after checking that `rebuilt` is the same bytes.
///
/// A golden file never changes. To add one, run its test with `BLOOMLINE_WRITE_GOLDEN=1`.
#[track_caller]
pub fn golden(name: &str, rebuilt: &[u8]) -> Vec<u8> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name);
    if !path.exists() && std::env::var_os("BLOOMLINE_WRITE_GOLDEN").is_some() {
        std::fs::write(&path, rebuilt).unwrap();
    }
    let committed = std::fs::read(&path).unwrap_or_else(|error| panic!("{name}: {error}"));
    assert!(committed == rebuilt, "the same keys and seed no longer give {name}");
    committed
}

/// Sets word `index` of a stored filter's header. See `docs/format.md`.
pub fn set_header_word(stored: &mut [u8], index: usize, value: u64) {
    stored[8 * index..][..8].copy_from_slice(&value.to_le_bytes());
}

/// Makes both checksums of a stored filter right again.
pub fn reseal(stored: &mut [u8]) {
    let checksum = twox_hash::XxHash3_64::oneshot;
    set_header_word(stored, 6, checksum(&stored[128..]));
    set_header_word(stored, 15, checksum(&stored[..120]));
}

/// Checks that `F` refuses `stored` once it is cut short, lengthened or changed anywhere.
#[track_caller]
pub fn assert_refuses_damage<F: Load>(stored: &[u8]) {
    let refuses = |bytes: &[u8]| F::from_bytes(bytes).is_err() && F::read_from(bytes).is_err();
    assert!(F::from_bytes(stored).is_ok());
    let step = (stored.len() / 200).max(1);
    for at in (0..128).chain((128..stored.len()).step_by(step)).chain([stored.len() - 1]) {
        assert!(refuses(&stored[..at]), "cut to {at} bytes");
        let mut changed = stored.to_vec();
        changed[at] ^= 1 << (at % 8);
        assert!(refuses(&changed), "byte {at} changed");
    }
    assert!(F::from_bytes(&[stored, &[0]].concat()).is_err(), "a byte added");
}

/// Changes `stored` in many ways, with its checksums right, and hands `exercise` each filter that
/// still opens. The test is that nothing panics or hangs.
pub fn with_resealed_damage<F: Load>(stored: &[u8], mut exercise: impl FnMut(F)) {
    let mut try_open = |mut bytes: Vec<u8>| {
        reseal(&mut bytes);
        F::from_bytes(&bytes).map(&mut exercise).ok();
    };
    for word in [3, 7, 8, 9, 10, 11, 12, 13, 14] {
        let old = u64::from_le_bytes(stored[8 * word..][..8].try_into().unwrap());
        let near = [old.wrapping_sub(1), old.wrapping_add(1), old / 2, old.wrapping_mul(2)];
        for value in
            near.into_iter().chain([0, 1, 64, 65, u32::MAX.into(), 1 << 32, 1 << 63, u64::MAX])
        {
            let mut bytes = stored.to_vec();
            set_header_word(&mut bytes, word, value);
            try_open(bytes);
        }
    }
    let mut rng = rng(0);
    for round in 0..if stored.len() > 128 { 200 } else { 0 } {
        let mut bytes = stored.to_vec();
        let body = &mut bytes[128..];
        let start = rng.random_range(0..body.len());
        match round % 4 {
            0 => body[start] ^= 1 << rng.random_range(0..8),
            1 => body[start..].fill(0),
            2 => body[start..].fill(0xff),
            _ => body[start..].iter_mut().take(64).for_each(|byte| *byte = rng.random()),
        }
        try_open(bytes);
    }
}
