//! Bytes that are not a whole, sound filter.

use bloomline::*;

use crate::common::*;
use crate::sample;

/// The error that every verifying way of opening gives for these bytes.
#[track_caller]
fn refusal(bytes: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let error = BloomFilter::from_bytes(bytes).unwrap_err().to_string();
    assert_eq!(BloomFilter::view(bytes).unwrap_err().to_string(), error);
    assert_eq!(BloomFilter::read_from(bytes).unwrap_err().to_string(), error);
    assert_eq!(BloomFilter::load(&file).unwrap_err().to_string(), error);
    #[cfg(feature = "mmap")]
    // SAFETY: nothing else knows the file.
    assert_eq!(unsafe { BloomFilter::map(&file) }.unwrap_err().to_string(), error);
    error
}

fn with_word(index: usize, value: u64) -> Vec<u8> {
    let mut stored = sample(100).to_bytes();
    set_header_word(&mut stored, index, value);
    reseal(&mut stored);
    stored
}

#[test]
fn any_change_or_cut_is_refused() {
    let stored = sample(1000).to_bytes();
    assert_refuses_damage::<BloomFilter>(&stored);
    for (at, value) in (0..128).flat_map(|at| (0..=255).map(move |value| (at, value))) {
        let mut changed = stored.clone();
        changed[at] = value;
        assert_eq!(
            BloomFilter::view_unverified(&changed).is_ok(),
            value == stored[at],
            "byte {at}"
        );
    }
}

#[test]
fn errors_name_the_cause() {
    let stored = sample(100).to_bytes();
    let flipped = |at: usize| [&stored[..at], &[!stored[at]], &stored[at + 1..]].concat();
    let codes = |version: u64, kind: u64, hash: u64, key_type: u64| {
        with_word(1, version | kind << 16 | hash << 32 | key_type << 48)
    };
    for (bytes, cause) in [
        (Vec::new(), "truncated: it has 0 of 128 bytes"),
        (stored[..200].to_vec(), "truncated: it has 200 of 256 bytes"),
        (b"PAR1".to_vec(), "not a bloomline filter"),
        (vec![0; 4096], "not a bloomline filter"),
        (flipped(20), "the header's checksum is wrong"),
        (flipped(200), "the body's checksum is wrong"),
        (codes(2, 1, 1, 0), "unknown format version 2: a newer release"),
        (codes(1, 999, 1, 0), "unknown filter kind 999"),
        (codes(1, 1, 2, 0), "unknown hash function 2"),
        (codes(1, 1, 1, 999), "unknown key type 999"),
        (codes(1, 2, 1, 0), "is of kind shared bloom, not bloom"),
        (with_word(4, f64::NAN.to_bits()), "rate is not between 0 and 1"),
        (with_word(5, 100), "not a whole number of cache lines"),
        (with_word(7, 0), "shape does not fit its size"),
        (with_word(8, 3), "shape does not fit its size"),
        (with_word(9, 1), "unused word"),
    ] {
        let error = refusal(&bytes);
        assert!(error.contains(cause), "{error:?} should say {cause:?}");
    }
}

#[test]
fn an_absurd_size_is_refused_before_it_is_allocated() {
    // Allocating first would fail with another error.
    for claimed in [1 << 40, 1 << 62, u64::MAX - 63] {
        assert!(refusal(&with_word(5, claimed)).contains("truncated: it has 256 of"));
    }
    let header = &with_word(5, 1 << 40)[..128];
    let stream = std::io::Read::chain(header, std::io::Read::take(std::io::repeat(1), 3_000_000));
    assert!(matches!(
        BloomFilter::read_from(stream),
        Err(Error::Truncated { found: 3_000_128, .. })
    ));
}

#[test]
fn right_checksums_over_wrong_contents_are_harmless() {
    with_resealed_damage(&sample(1000).to_bytes(), |mut filter: BloomFilter| {
        let keys = random_keys(1, 200);
        filter.insert_batch(&keys);
        filter.fold_to_rate(0.5).unwrap();
        assert_eq!(filter.count(&keys), keys.len());
    });
}

#[test]
fn a_file_must_end_where_its_filter_does() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [sample(100).to_bytes(), vec![0]].concat()).unwrap();
    assert!(BloomFilter::load(&file).unwrap_err().to_string().contains("other bytes follow"));
}
