//! The Thrift header of a Parquet filter.

#![no_main]

use bloomline::ParquetFilter;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let size = ParquetFilter::serialized_size_of(bytes);
    let Ok(mut filter) = ParquetFilter::from_bytes(bytes) else {
        assert!(!size.is_ok_and(|size| size <= bytes.len()));
        return;
    };
    assert!(bytes[..size.unwrap()].ends_with(filter.as_bytes()));
    filter.insert("value");
    assert!(ParquetFilter::view(&filter.to_bytes()).unwrap().contains("value"));
});
