//! The stored form and its header.

use bloomline::*;

use crate::common::random_keys;

/// The three unions, each holding its first member.
const UNIONS: &[u8] = &[0x1c, 0x1c, 0, 0, 0x1c, 0x1c, 0, 0, 0x1c, 0x1c, 0, 0];

fn stored(length: &[u8], rest: &[u8]) -> Vec<u8> {
    [&[0x15], length, rest, &[0], &[0xff; 64]].concat()
}

fn outside(name: &str) -> Vec<u8> {
    let folder = std::env::var("BLOOMLINE_TEST_DATA").expect("BLOOMLINE_TEST_DATA is not set");
    std::fs::read(format!("{folder}/parquet/{name}")).unwrap()
}

#[test]
#[ignore = "needs BLOOMLINE_TEST_DATA"]
fn the_formats_own_test_file_is_rebuilt_byte_for_byte() {
    let builder = ParquetFilter::builder(0).bytes(1024);
    let filter = builder.build_from(&["hello", "parquet", "bloom", "filter"]).unwrap();
    let file = outside("bloom_filter.xxhash.bin");
    assert_eq!(filter.to_bytes(), file);
    assert_eq!(ParquetFilter::from_bytes(&file).unwrap(), filter);
}

#[test]
#[ignore = "needs BLOOMLINE_TEST_DATA"]
fn the_obsolete_form_is_refused_by_name() {
    let error = ParquetFilter::from_bytes(&outside("bloom_filter.bin")).unwrap_err();
    assert!(error.to_string().contains("Murmur3"), "{error}");
}

#[test]
fn filters_round_trip_at_any_offset() {
    let values = random_keys(1, 200);
    for bytes in [32, 64, 96, 8160, 8192, 1 << 20] {
        let filter = ParquetFilter::builder(0).bytes(bytes).any_size().build_from(&values).unwrap();
        let stored = filter.to_bytes();
        assert_eq!(stored.len(), filter.serialized_size());
        assert_eq!(ParquetFilter::serialized_size_of(&stored[..19]).unwrap(), stored.len());
        #[cfg(feature = "std")]
        {
            let mut written = Vec::new();
            filter.write_to(&mut written).unwrap();
            assert_eq!(written, stored);
        }
        for offset in 0..64 {
            let buffer = [&vec![0; offset], &stored[..], b"next"].concat();
            let view = ParquetFilter::view(&buffer[offset..]).unwrap();
            assert!(view == filter && view.count(&values) == values.len());
        }
        assert_eq!(ParquetFilter::view_bitset(filter.as_bytes()).unwrap(), filter);
        assert_ne!(filter.empty_like().unwrap(), filter);
    }
}

#[test]
fn a_bad_byte_count_is_an_error() {
    assert_eq!(ParquetFilter::from_bytes(&stored(&[64], UNIONS)).unwrap().size_in_bytes(), 32);
    // 0, -32, 33 and 2^32 + 32, in zigzag form.
    for length in [&[0][..], &[63], &[66], &[0xc0, 0x80, 0x80, 0x80, 0x20]] {
        let error = ParquetFilter::from_bytes(&stored(length, UNIONS)).unwrap_err();
        assert!(error.to_string().contains("multiple of 32"), "{error}");
    }
    let gigabyte = stored(&[0x80, 0x80, 0x80, 0x80, 0x08], UNIONS);
    assert!(matches!(ParquetFilter::from_bytes(&gigabyte), Err(Error::Truncated { .. })));
    assert!(
        ParquetFilter::view_bitset(&[]).is_err() && ParquetFilter::view_bitset(&[0; 33]).is_err()
    );
}

#[test]
fn a_cut_or_changed_header_is_an_error() {
    let stored = ParquetFilter::new(10, 0.01).unwrap().to_bytes();
    for length in 0..stored.len() {
        assert!(matches!(ParquetFilter::view(&stored[..length]), Err(Error::Truncated { .. })));
    }
    let error = ParquetFilter::view(&stored[..20]).unwrap_err().to_string();
    assert!(error.contains(&format!("20 of {} bytes", stored.len())), "{error}");
    for (at, bit) in (0..14).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
        let mut changed = stored.clone();
        changed[at] ^= 1 << bit;
        assert!(ParquetFilter::view(&changed).is_err(), "bit {bit} of byte {at}");
    }
}

#[test]
fn an_unknown_hash_is_named() {
    let mut unions = UNIONS.to_vec();
    unions[5] = 0x2c;
    let error = ParquetFilter::from_bytes(&stored(&[64], &unions)).unwrap_err();
    assert!(matches!(error, Error::Unsupported { what: "hash function", code: 2, .. }));
}

#[test]
fn fields_of_later_versions_are_skipped() {
    let later: [&[u8]; 7] = [
        &[0x11],                      // true
        &[0x18, 2, b'h', b'i'],       // binary
        &[0x19, 0x21, 1, 2],          // a list of two booleans
        &[0x19, 0xf3, 2, 7, 7],       // a list of bytes, with its length apart
        &[0x1b, 1, 0x58, 2, 1, b'x'], // a map from i32 to binary
        &[0x1c, 0x16, 0x80, 0x01, 0], // a struct with an i64
        &[0x03, 0xc8, 0x01, 7],       // a byte in field 100
    ];
    let bytes = stored(&[64], &[UNIONS, &later.concat()].concat());
    assert_eq!(ParquetFilter::from_bytes(&bytes).unwrap().as_bytes(), [0xff; 32]);

    let nested = stored(&[64], &[UNIONS, &[0x1c; 100_000]].concat());
    assert!(matches!(ParquetFilter::from_bytes(&nested), Err(Error::Damaged(_))));
    let lists = stored(&[64], &[UNIONS, &[0x19; 100_000]].concat());
    assert!(matches!(ParquetFilter::from_bytes(&lists), Err(Error::Damaged(_))));
}
