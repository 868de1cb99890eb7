//! Arrays answer as the plain keys that they hold, whatever their type and layout.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{NullBuffer, i256};
use arrow_cast::cast;
use arrow_schema::DataType::{self, *};
use arrow_schema::TimeUnit::*;
use arrow_schema::{Field, IntervalUnit};
use bloomline::{BloomFilter, Filter, Key, KeyType};
use bloomline_arrow::{ArrowKeys, Error, InsertArrow, ProbeArrow};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

fn empty() -> BloomFilter {
    BloomFilter::builder(3000).false_positive_rate(1e-6).seed(5).build().unwrap()
}

fn digests(array: &dyn Array) -> Vec<u64> {
    ArrowKeys::new(array).unwrap().digests(empty().hasher())
}

/// Up to three slabs of numbers below `limit`, some of them null.
fn numbers(limit: i64) -> Vec<Option<i64>> {
    let mut random = SmallRng::seed_from_u64(limit as u64);
    (0..2500).map(|_| random.random_bool(0.9).then(|| random.random_range(0..limit))).collect()
}

/// Checks every verb against single calls with `model`, whose `None` is a row that matches nothing.
fn check<K: Key>(keys: &ArrowKeys<'_>, model: &[Option<K>], what: &str) {
    let (mut inserted, mut expected, mut partial) = (empty(), empty(), empty());
    inserted.insert_arrow(keys).unwrap();
    expected.extend(model.iter().flatten());
    assert!(inserted == expected, "{what}: other bits");

    partial.extend(model.iter().take(40).flatten());
    let holds = |row: u32| model[row as usize].as_ref().is_some_and(|key| partial.contains(key));
    let all = 0..model.len() as u32;
    let hits = BooleanArray::from(all.clone().map(holds).collect::<Vec<_>>());
    assert_eq!(partial.contains_arrow(keys).unwrap(), hits, "{what}");

    let mut rows = vec![7];
    partial.select_arrow(keys, &mut rows).unwrap();
    assert!(rows.into_iter().eq(all.clone().filter(|&row| holds(row))), "{what}");

    for step in [2, 500] {
        let chosen = all.clone().rev().step_by(step);
        let mut rows = chosen.clone().collect();
        partial.refine_arrow(keys, &mut rows).unwrap();
        assert!(rows.into_iter().eq(chosen.filter(|&row| holds(row))), "{what}");
    }
}

/// Checks `array` as each of `types`: plain, in a dictionary and in runs; whole and sliced.
fn check_layouts<K: Key>(array: &dyn Array, types: &[DataType], model: &[Option<K>]) {
    for data_type in types {
        let plain = cast(array, data_type).unwrap();
        let count = plain.len() as i32;
        let indexes = Int32Array::from_iter_values(0..count);
        let run_ends = Int32Array::from_iter_values(1..=count);
        let dictionary = DictionaryArray::new(indexes, Arc::clone(&plain));
        let runs = RunArray::try_new(&run_ends, &plain).unwrap();
        for layout in [&*plain, &dictionary, &runs] {
            for (start, len) in [(0, model.len()), (3, 1100), (65, 63), (9, 0)] {
                let slice = layout.slice(start, len);
                let what = format!("{} from {start}", layout.data_type());
                check(&ArrowKeys::new(&slice).unwrap(), &model[start..][..len], &what);
            }
        }
    }
}

fn mapped<K>(numbers: &[Option<i64>], key_of: impl Fn(i64) -> K) -> Vec<Option<K>> {
    numbers.iter().map(|number| number.map(&key_of)).collect()
}

#[test]
fn integers_and_whole_decimals_are_their_values() {
    let model = numbers(128);
    check_layouts(&Int64Array::from(model.clone()), &[UInt8, UInt16, UInt32, UInt64], &model);

    let model = mapped(&numbers(256), |number| number - 128);
    let decimals = [Decimal32(9, 2), Decimal64(18, 0), Decimal128(38, 30), Decimal256(76, 60)];
    check_layouts(&Int64Array::from(model.clone()), &[Int8, Int16, Int32, Int64], &model);
    check_layouts(&Int64Array::from(model.clone()), &decimals, &model);

    let model: Vec<_> = (0..2500).map(|number| Some(u32::MAX - number)).collect();
    check_layouts(&UInt32Array::from(model.clone()), &[UInt32, Int64], &model);
}

#[test]
fn decimals_are_the_same_key_at_any_scale() {
    let decimal = |digits: i128, scale| {
        digests(&Decimal128Array::from(vec![digits]).with_precision_and_scale(38, scale).unwrap())
    };
    assert_eq!(decimal(-1230, 3), [(-123, 2).digest(empty().hasher())]);
    assert_eq!(decimal(-123, 2), decimal(-123 * 10i128.pow(30), 32));
    assert_eq!(decimal(12, -3), [12_000]);
    assert_eq!(decimal(0, 7), decimal(0, -7));
    assert_ne!(decimal(123, 2), decimal(123, 1));
    assert_eq!(decimal(1, -100), decimal(1000, -97));

    let huge = Decimal256Array::from(vec![
        i256::from_i128(7).wrapping_mul(i256::from_i128(10).wrapping_pow(50)),
    ]);
    assert_eq!(digests(&huge.with_precision_and_scale(76, 0).unwrap()), decimal(7, -50));
}

#[test]
fn floats_are_their_values() {
    let mut model = mapped(&numbers(200), |number| number as f64 / 4.0);
    model[..4].copy_from_slice(&[0.0, -0.0, f64::NAN, -f64::NAN].map(Some));
    let array = Float64Array::from(model.clone());
    check_layouts(&array, &[Float16, Float32, Float64], &model);
    let special = digests(&array.slice(0, 4));
    assert_eq!((special[0], special[2]), (special[1], special[3]));
}

#[test]
fn booleans_are_their_values() {
    let model = mapped(&numbers(2), |number| number == 1);
    check_layouts(&BooleanArray::from(model.clone()), &[Boolean], &model);
}

#[test]
fn strings_and_binaries_are_their_bytes() {
    // Views hold up to 12 bytes themselves, and point to longer ones.
    let model = mapped(&numbers(300), |number| number.to_string().repeat(number as usize % 9));
    let types = [Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView];
    check_layouts(&StringArray::from(model.clone()), &types, &model);

    let model = mapped(&numbers(300), i64::to_le_bytes);
    let array = FixedSizeBinaryArray::try_from_sparse_iter_with_size(model.iter().copied(), 8);
    check_layouts(&array.unwrap(), &[FixedSizeBinary(8), Binary], &model);
}

#[test]
fn dates_and_times_do_not_depend_on_their_unit() {
    let days = mapped(&numbers(400), |number| number - 200);
    let array = Date32Array::from(mapped(&days, |day| day as i32));
    check_layouts(&array, &[Date32, Date64], &days);

    let (seconds, units) = (numbers(400), [Second, Millisecond, Microsecond, Nanosecond]);
    let model = mapped(&seconds, |second| second * 1_000_000_000);
    let times = [Time32(Second), Time32(Millisecond), Time64(Microsecond), Time64(Nanosecond)];
    check_layouts(&Time64NanosecondArray::from(model.clone()), &times, &model);
    check_layouts(&DurationSecondArray::from(seconds.clone()), &units.map(Duration), &model);
    let array = TimestampSecondArray::from(seconds).with_timezone("+00:00");
    check_layouts(&array, &units.map(|unit| Timestamp(unit, Some("+02:00".into()))), &model);

    // The year 9999 does not fit 64 bits of nanoseconds.
    assert_eq!(
        digests(&TimestampSecondArray::from(vec![253_402_300_799])),
        digests(&TimestampMicrosecondArray::from(vec![253_402_300_799_000_000])),
    );
}

#[test]
fn intervals_are_months_days_and_nanoseconds() {
    let (numbers, widest) = (numbers(99), Interval(IntervalUnit::MonthDayNano));
    let months = IntervalYearMonthArray::from(mapped(&numbers, |number| number as i32));
    let types = [months.data_type().clone(), widest.clone()];
    check_layouts(&months, &types, &mapped(&numbers, |number| (number, 0, 0)));

    let days =
        IntervalDayTimeArray::from(mapped(&numbers, |day| IntervalDayTime::new(day as i32, 3)));
    let types = [days.data_type().clone(), widest];
    check_layouts(&days, &types, &mapped(&numbers, |day| (0, day, 3_000_000)));
}

#[test]
fn repeated_values_and_null_slots_of_dictionaries_and_runs() {
    let values = Arc::new(StringArray::from(vec![Some("a"), None, Some("b")]));
    // The index under a null may be anything.
    let valid = NullBuffer::from(vec![true, true, false, true, true]);
    let indexes = Int8Array::new(vec![2, 1, -99, 0, 2].into(), Some(valid));
    let array = DictionaryArray::new(indexes, values.clone());
    let model = [Some("b"), None, None, Some("a"), Some("b")];
    check(&ArrowKeys::new(&array).unwrap(), &model, "dictionary");
    check(&ArrowKeys::new(&array.slice(2, 2)).unwrap(), &model[2..4], "short dictionary");

    let runs = RunArray::try_new(&Int16Array::from(vec![2, 3, 6]), &*values).unwrap().slice(1, 4);
    check(&ArrowKeys::new(&runs).unwrap(), &[Some("a"), None, Some("b"), Some("b")], "runs");
    check::<u8>(&ArrowKeys::new(&NullArray::new(2)).unwrap(), &[None, None], "nulls");
}

#[test]
fn several_columns_are_tuples() {
    let (first, second, third) = (numbers(5), mapped(&numbers(6), |n| n.to_string()), numbers(7));
    let columns: [ArrayRef; 3] = [
        Arc::new(Int64Array::from(first.clone())),
        Arc::new(StringViewArray::from(second.clone())),
        cast(&Int64Array::from(third.clone()), &Int8).unwrap(),
    ];
    let row = |row: usize| Some((first[row]?, second[row].clone()?, third[row]?));
    let model: Vec<_> = (0..first.len()).map(row).collect();
    check(&ArrowKeys::from_columns(&columns).unwrap(), &model, "three columns");
}

#[test]
fn nulls_match_each_other_only_when_told_to() {
    let pairs =
        |a: Vec<Option<i64>>, b: Vec<Option<i64>>| [Int64Array::from(a), Int64Array::from(b)];
    let held = pairs(vec![None, Some(1)], vec![Some(2), Some(3)]);
    let probes = pairs(vec![None, Some(0), None, Some(2)], vec![Some(2), Some(2), None, None]);
    for (width, equal, expected) in [
        (1, true, [true, false, true, false]),
        (2, true, [true, false, false, false]),
        (1, false, [false; 4]),
        (2, false, [false; 4]),
    ] {
        let keys = |columns| ArrowKeys::from_columns(columns).unwrap().nulls_equal(equal);
        let mut filter = empty();
        filter.insert_arrow(&keys(&held[..width])).unwrap();
        let hits = filter.contains_arrow(&keys(&probes[..width])).unwrap();
        assert_eq!(hits, BooleanArray::from(expected.to_vec()));
        let mut rows = vec![0, 1, 2, 3];
        filter.refine_arrow(&keys(&probes[..width]), &mut rows).unwrap();
        assert!(rows.into_iter().eq(hits.values().set_indices_u32()));
    }
}

#[test]
fn errors_name_their_cause() {
    let list = new_empty_array(&List(Arc::new(Field::new_list_field(Int32, true))));
    assert!(ArrowKeys::new(&list).unwrap_err().to_string().contains("List(Int32)"));
    assert!(matches!(ArrowKeys::from_columns::<ArrayRef>([]), Err(Error::NoColumns)));
    let columns = [Int32Array::from(vec![1]), Int32Array::from(vec![1, 2])];
    let unequal = ArrowKeys::from_columns(&columns);
    assert!(matches!(unequal, Err(Error::UnequalLengths { first: 1, other: 2, .. })));

    let (keys, mut rows) = (ArrowKeys::new(&columns[0]).unwrap(), vec![0, 1]);
    let beyond = empty().refine_arrow(&keys, &mut rows);
    assert!(matches!(beyond, Err(Error::NoSuchRow { row: 1, len: 1, .. })));
    assert_eq!(rows, [0, 1]);

    let mut texts = BloomFilter::builder(10).key_type(KeyType::Text).build().unwrap();
    let message = "the filter holds text keys, which cannot be compared with integer keys";
    assert_eq!(texts.insert_arrow(&keys).unwrap_err().to_string(), message);
    assert_eq!(texts.contains_arrow(&keys).unwrap_err().to_string(), message);
    assert_eq!(texts.select_arrow(&keys, &mut rows).unwrap_err().to_string(), message);
}
