//! Filters that a footer misplaces, or that are damaged.

use arrow_array::{ArrayRef, Int64Array};
use bloomline_arrow::Error;
use bloomline_arrow::parquet::read_filter;

use crate::File;

fn values() -> ArrayRef {
    std::sync::Arc::new(Int64Array::from(vec![1, 2]))
}

#[test]
fn a_filter_is_read_with_or_without_its_length_and_never_from_outside_the_file() {
    let file = File::of(&values());
    let chunk = file.metadata.row_group(0).column(0);
    let read = |offset, length| {
        let moved = chunk.clone().into_builder().set_bloom_filter_offset(offset);
        read_filter(&file.bytes, &moved.set_bloom_filter_length(length).build().unwrap())
    };
    let (offset, length) = (chunk.bloom_filter_offset(), chunk.bloom_filter_length());
    assert!(read(offset, None).unwrap().unwrap().contains(&1i64));
    assert_eq!(read(offset, None).unwrap(), read(offset, length).unwrap());
    assert_eq!(read(None, None).unwrap(), None);
    for (offset, length) in
        [(Some(-1), length), (Some(i64::MAX), None), (offset, Some(-1)), (offset, Some(i32::MAX))]
    {
        assert!(matches!(read(offset, length), Err(Error::FilterOutsideFile)));
    }
    for (offset, length) in [(offset, Some(0)), (offset, Some(33)), (Some(0), None)] {
        assert!(matches!(read(offset, length), Err(Error::Filter(_))));
    }
}

#[test]
fn a_damaged_filter_is_an_error_that_names_its_row_group() {
    let file = File::of(&values());
    let mut bytes = file.bytes.to_vec();
    bytes[file.metadata.row_group(1).column(0).bloom_filter_offset().unwrap() as usize + 1] |= 1;
    let error = File::new(bytes).search(0, &values()).unwrap_err().to_string();
    assert!(error.starts_with("row group 1: ") && error.contains("byte count"), "{error}");
}
