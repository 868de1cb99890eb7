//! Every type, in files that the `parquet` crate writes.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_cast::cast;
use arrow_schema::DataType::{self, *};
use arrow_schema::{Field, TimeUnit::*};
use bloomline_arrow::Error;
use parquet::data_type::{self as physical, ByteArray, Int96};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::{File, properties};

const NONE: Vec<usize> = Vec::new();

fn typed(texts: &[&str], data_type: &DataType) -> ArrayRef {
    let values = cast(&StringArray::from(texts.to_vec()), data_type).unwrap();
    assert_eq!(values.null_count(), 0, "{texts:?} as {data_type}");
    values
}

fn own_groups(count: usize) -> Vec<Vec<usize>> {
    (0..count).map(|group| vec![group]).collect()
}

/// A column of physical values, each in a row group of its own.
fn physical_file<T: physical::DataType>(column: &str, values: &[T::T]) -> File {
    let schema = parse_message_type(&format!("message file {{ required {column}; }}")).unwrap();
    let mut writer =
        SerializedFileWriter::new(Vec::new(), schema.into(), properties().build().into()).unwrap();
    for value in values.chunks(1) {
        let mut group = writer.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(value, None, None).unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    File::new(writer.into_inner().unwrap())
}

/// Each value, in each of the types, finds only its own row group in a column of each of them.
#[track_caller]
fn assert_interchangeable(texts: &[&str], types: &[DataType]) {
    for stored in types {
        let values = typed(texts, stored);
        for file in
            [File::of(&values), File::written_with(&values, properties().set_coerce_types(true))]
        {
            for probed in types {
                let found = file.groups(&typed(texts, probed));
                assert_eq!(found, own_groups(texts.len()), "{probed} in {stored}");
            }
        }
    }
}

#[test]
fn integers_are_found_by_value_in_every_width() {
    let unsigned = [UInt8, UInt16, UInt32, UInt64];
    let signed = [Int8, Int16, Int32, Int64, Decimal128(30, 3)];
    assert_interchangeable(&["0", "1", "127"], &[&unsigned[..], &signed].concat());
    assert_interchangeable(&["-128", "-1"], &signed);
    assert_interchangeable(&["128", "255"], &unsigned);
    assert_interchangeable(&["2147483648", "4294967295"], &[UInt32, UInt64, Int64]);
    assert_interchangeable(&["18446744073709551615"], &[UInt64, Decimal128(20, 0)]);
}

#[test]
fn decimals_are_found_at_every_width_and_scale() {
    let mut types = vec![Decimal32(3, 2), Decimal64(12, 5), Decimal256(76, 40), Decimal256(40, 2)];
    types.extend((3..=38).step_by(5).map(|precision| Decimal128(precision, 2)));
    assert_interchangeable(&["1.23", "-1.23", "0", "1.28", "-1.28", "-1.29"], &types);

    let probes = typed(&["1.23", "-1.23"], &Decimal128(10, 4));
    let bytes =
        |width: usize| [123i128, -123].map(|n| ByteArray::from(&n.to_be_bytes()[16 - width..]));
    for width in 2..=16 {
        let column = format!("fixed_len_byte_array({width}) price (DECIMAL(3, 2))");
        let fixed = physical_file::<physical::FixedLenByteArrayType>(
            &column,
            &bytes(width).map(Into::into),
        );
        assert_eq!(fixed.groups(&probes), own_groups(2), "width {width}");
    }
    for width in [1, 2, 8, 16] {
        let file =
            physical_file::<physical::ByteArrayType>("binary price (DECIMAL(9, 2))", &bytes(width));
        assert_eq!(file.groups(&probes), own_groups(2), "{width} bytes");
    }
}

#[test]
fn times_are_found_in_every_unit() {
    assert_interchangeable(&["1969-12-31", "2024-02-29"], &[Date32, Date64]);
    let times = [Time32(Second), Time32(Millisecond), Time64(Microsecond), Time64(Nanosecond)];
    assert_interchangeable(&["00:00:01", "23:59:59"], &times);
    let units = [Second, Millisecond, Microsecond, Nanosecond];
    let stamps = [
        units.map(|unit| Timestamp(unit, None)),
        units.map(|unit| Timestamp(unit, Some("+02:00".into()))),
    ];
    assert_interchangeable(&["1969-12-31T23:59:59Z", "2024-02-29T12:00:00Z"], &stamps.concat());

    let seconds: ArrayRef = Arc::new(DurationSecondArray::from(vec![-1, 90]));
    let finer = cast(&seconds, &Duration(Microsecond)).unwrap();
    assert_eq!(File::of(&seconds).groups(&finer), own_groups(2));
}

#[test]
fn int96_timestamps_are_found_however_a_writer_splits_the_day() {
    let int96 = |nanoseconds: i64, day: u32| {
        Int96::from(vec![nanoseconds as u32, (nanoseconds >> 32) as u32, day])
    };
    let second = 1_000_000_000;
    let stored = [
        int96(second, 2_440_589),
        int96(86_399 * second, 2_440_587),
        int96(-2 * second, 2_440_588),
    ];
    let file = physical_file::<physical::Int96Type>("int96 at", &stored);
    assert_eq!(file.groups(&TimestampSecondArray::from(vec![86_401, -1, -2])), own_groups(3));
}

#[test]
fn sign_extended_unsigned_values_are_found() {
    let file = physical_file::<physical::Int32Type>("int32 small (UINT_8)", &[-56, 200]);
    assert_eq!(file.groups(&Int32Array::from(vec![200, -56])), [vec![0, 1], NONE]);
}

#[test]
fn strings_are_found_in_every_layout() {
    let dictionary = Dictionary(Int8.into(), Utf8.into());
    let types = [Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView, dictionary];
    assert_interchangeable(&["", "007", "7", "longer than twelve bytes, é"], &types);

    let fixed = cast(&typed(&["ab", "cd"], &Binary), &FixedSizeBinary(2)).unwrap();
    let runs: RunArray<Int32Type> = ["zz", "cd", "cd", "abc"].into_iter().collect();
    assert_eq!(File::of(&fixed).groups(&runs.slice(1, 3)), [vec![1], vec![1], NONE]);
}

#[test]
fn either_zero_finds_both_and_a_nan_may_be_anywhere() {
    let floats = [Float16, Float32, Float64];
    assert_interchangeable(&["1.5", "-1.5", "inf"], &floats);
    for stored in floats {
        let file = File::of(&typed(&["0.0", "-0.0", "0.1"], &stored));
        let found = file.groups(&Float64Array::from(vec![0.0, -0.0, 0.1, f64::NAN, 7.0]));
        assert_eq!(found, [vec![0, 1], vec![0, 1], vec![2], vec![0, 1, 2], NONE], "{stored}");
    }
}

#[test]
fn a_value_that_the_column_cannot_hold_is_nowhere() {
    let file = File::of(&typed(&["-1", "1"], &Int32));
    assert_eq!(
        file.groups(&typed(&["4294967295", "4294967297", "1.5"], &Decimal128(20, 1))),
        [NONE; 3]
    );
    assert_eq!(file.groups(&Int32Array::from(vec![None, Some(1)])), [NONE, vec![1]]);
    assert_eq!(file.groups(&NullArray::new(1)), [NONE]);
    let file = File::of(&typed(&["2024-01-01T00:00:00"], &Timestamp(Millisecond, None)));
    assert_eq!(
        file.groups(&typed(&["2024-01-01T00:00:00.0001"], &Timestamp(Nanosecond, None))),
        [NONE]
    );
}

#[test]
fn without_a_filter_or_a_rule_every_group_may_hold_a_value() {
    let file = File::written_with(&typed(&["1", "2"], &Int64), WriterProperties::builder());
    let found = file.search(0, &Int64Array::from(vec![Some(9), None])).unwrap();
    assert!(found.unfiltered() == [0, 1] && found.of_any_value().eq([0, 1]));
    assert!(found.values_in(1).iter().eq([true, false]));

    let booleans = typed(&["true", "false"], &Boolean);
    assert_eq!(File::of(&booleans).groups(&booleans), [[0, 1], [0, 1]]);
    let months: ArrayRef = Arc::new(IntervalYearMonthArray::from(vec![1, 2]));
    assert_eq!(File::of(&months).groups(&months), [[0, 1], [0, 1]]);
}

#[test]
fn a_nested_leaf_has_its_own_type() {
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>([
        Some([Some(5), Some(6)]),
        Some([Some(7), None]),
    ]);
    let parts: [ArrayRef; 3] = [
        typed(&["a", "b"], &Utf8),
        Arc::new(lists),
        Arc::new(DurationSecondArray::from(vec![1, 2])),
    ];
    let named = |(index, part): (usize, ArrayRef)| {
        (Arc::new(Field::new(format!("part{index}"), part.data_type().clone(), true)), part)
    };
    let nested: ArrayRef =
        Arc::new(StructArray::from(parts.into_iter().enumerate().map(named).collect::<Vec<_>>()));
    let file = File::of(&nested);
    assert!(file.search(1, &Int8Array::from(vec![6])).unwrap().of_value(0).eq([0]));
    assert!(
        file.search(2, &DurationMillisecondArray::from(vec![2000])).unwrap().of_value(0).eq([1])
    );
    assert!(matches!(file.search(3, &NullArray::new(0)), Err(Error::NoSuchColumn(3))));
    assert!(matches!(file.search(0, &nested), Err(Error::UnsupportedType(_))));
    assert!(matches!(file.search(1, &typed(&["6"], &Utf8)), Err(Error::IncompatibleKeys { .. })));
}
