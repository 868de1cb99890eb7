//! Filters of other keys than text: from the library, from Arrow as SQL makes them, and from Parquet.

use std::fs::File;
use std::sync::Arc;

use arrow_array::types::{Int8Type, IntervalMonthDayNano};
use arrow_array::*;
use bloomline::*;
use bloomline_arrow::{ArrowKeys, InsertArrow};
use parquet::arrow::ArrowWriter;
use parquet::data_type::FixedLenByteArrayType;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::sandbox::Sandbox;

/// A column, its values as people type them, and values that it lacks.
fn columns() -> Vec<(ArrayRef, &'static str, &'static str)> {
    let decimals =
        Decimal128Array::from(vec![Some(123_450), Some(-700), None, Some(10i128.pow(30) + 1)]);
    // The second is 9999-12-31, whose nanoseconds do not fit 64 bits.
    let times =
        TimestampMicrosecondArray::from(vec![1_704_164_645_500_000, 253_402_214_400_000_000]);
    let words: DictionaryArray<Int8Type> = [Some("007"), None, Some("zoë")].into_iter().collect();
    vec![
        (Arc::new(words), "007\nzoë\n", "7\n"),
        (Arc::new(BinaryArray::from_vec(vec![b"raw"])), "raw\n", "726177\n"),
        (Arc::new(Int16Array::from(vec![Some(-7), None, Some(7)])), "-7\n7\n +7 \n", "0\n8\n"),
        (Arc::new(UInt64Array::from(vec![u64::MAX])), "18446744073709551615\n", "1\n"),
        (
            Arc::new(Float64Array::from(vec![0.1, -0.0, f64::NAN, 1e300])),
            "0.10\n0\nNaN\n1E+300\n",
            "0.2\n",
        ),
        (
            Arc::new(Float32Array::from(vec![0.1, 1.0])),
            "0.1\n0.10000000149011612\n1\n",
            "0.1000000001\n",
        ),
        (Arc::new(BooleanArray::from(vec![true])), "true\nTRUE\nt\n1\n", "false\n"),
        (
            Arc::new(decimals.with_precision_and_scale(38, 2).unwrap()),
            "1234.5\n1234.5000\n1.2345e3\n-7\n-0.07E+2\n10000000000000000000000000000.01\n",
            "1234.501\n7\n",
        ),
        (Arc::new(Date32Array::from(vec![19_724, -1])), "2024-01-02\n1969-12-31\n", "2024-02-01\n"),
        (Arc::new(Time32MillisecondArray::from(vec![3_723_500])), "01:02:03.5\n", "01:02:03\n"),
        (Arc::new(times.clone()), "2024-01-02 03:04:05.5\n9999-12-31T00:00:00\n", "2024-01-02\n"),
        (
            Arc::new(times.with_timezone("Europe/Paris")),
            "2024-01-02T03:04:05.500Z\n2024-01-02 04:04:05.5+01\n9999-12-31\n",
            "2024-01-02T03:04:05.5+01:00\n",
        ),
        (
            Arc::new(DurationMillisecondArray::from(vec![90_001_500, -1_500])),
            "25 hours 1.5 seconds\n-1.5 s\n",
            "1 day\n",
        ),
    ]
}

fn save_as_sql_does(sandbox: &Sandbox, keys: &ArrowKeys<'_>) {
    let builder = BloomFilter::builder(100).false_positive_rate(1e-9);
    let mut filter = builder.key_type(keys.key_type().unwrap()).build().unwrap();
    filter.insert_arrow(keys).unwrap();
    filter.save(sandbox.path("filter")).unwrap();
}

fn write_parquet(sandbox: &Sandbox, values: ArrayRef) {
    let other: ArrayRef = Arc::new(Int8Array::new_null(values.len()));
    let batch = RecordBatch::try_from_iter([("other", other), ("Value", values)]).unwrap();
    let file = File::create(sandbox.path("table")).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
}

#[track_caller]
fn assert_holds(sandbox: &Sandbox, members: &str, strangers: &str) {
    assert_eq!(sandbox.pipe(format!("{strangers}{members}"), "check filter").ok(), members);
}

#[test]
fn text_is_read_as_the_type_that_an_arrow_filter_names() {
    let sandbox = Sandbox::new();
    let interval = IntervalMonthDayNanoArray::from(vec![IntervalMonthDayNano::new(14, 3, 0)]);
    let interval = (Arc::new(interval) as ArrayRef, "1 year 2 months 3 days\n", "14 months\n");
    for (values, members, strangers) in columns().into_iter().chain([interval]) {
        save_as_sql_does(&sandbox, &ArrowKeys::new(&values).unwrap());
        assert_holds(&sandbox, members, strangers);
    }
}

#[test]
fn a_parquet_column_matches_its_values_typed_as_text() {
    let sandbox = Sandbox::new();
    for (values, members, strangers) in columns() {
        let count = values.len() - values.logical_null_count();
        write_parquet(&sandbox, values);
        sandbox.run("build table --column value --fpr 1e-9 -o filter").ok();
        assert_holds(&sandbox, members, strangers);
        // What `check` prints of the column can be read again.
        let printed = sandbox.pipe(sandbox.read("table"), "check filter --column value").ok();
        assert_eq!(printed.lines().count(), count, "{members}");
        assert_holds(&sandbox, &printed, "");
    }
}

#[test]
fn a_parquet_column_is_probed_in_a_filter_of_text() {
    let sandbox = Sandbox::new();
    write_parquet(&sandbox, Arc::new(Int64Array::from_iter_values(0..10_000)));
    sandbox.pipe("007\n8\n9999\n", "build --fpr 1e-9 -o filter").ok();
    assert_eq!(sandbox.run("check filter table --column value").ok(), "8\n9999\n");
    sandbox.run("build table --column value --as text --fpr 1e-9 -o filter").ok();
    assert_holds(&sandbox, "7\n", "007\n");
}

#[test]
fn a_parquet_uuid_is_its_usual_text() {
    let sandbox = Sandbox::new();
    let schema =
        parse_message_type("message m { required fixed_len_byte_array(16) id (UUID); }").unwrap();
    let file = File::create(sandbox.path("table")).unwrap();
    let mut writer = SerializedFileWriter::new(file, schema.into(), Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let bytes = 0x0011_2233_4455_6677_8899_aabb_ccdd_eeff_u128.to_be_bytes().to_vec();
    column
        .typed::<FixedLenByteArrayType>()
        .write_batch(&[bytes.clone().into()], None, None)
        .unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.close().unwrap();

    sandbox.run("build table --column id -o filter").ok();
    assert_holds(&sandbox, "00112233-4455-6677-8899-aabbccddeeff\n", "");

    let as_sql_does = bloomline::BloomFilter::builder(0).key_type(bloomline::KeyType::Text);
    let filter = as_sql_does.false_positive_rate(1e-9).build_from(&[&bytes[..]]).unwrap();
    sandbox.write("of-bytes", bloomline::Stored::to_bytes(&filter));
    assert_eq!(sandbox.run("check of-bytes table --column id -c").ok(), "1\n");
}

#[test]
fn faults_in_parquet_files_are_named() {
    let sandbox = Sandbox::new();
    let lists = ListArray::from_iter_primitive::<Int8Type, _, _>([Some([Some(1)])]);
    write_parquet(&sandbox, Arc::new(lists));
    sandbox.run("build table -o filter").fails("--column");
    sandbox.run("build table --column id -o filter").fails(r#""other", "Value""#);
    sandbox.run("build table --column value -o filter").fails("List");
    sandbox.pipe(&sandbox.read("table")[..50], "build --column value -o filter").fails("Parquet");
    assert_eq!(sandbox.files(), ["table"]);
}

#[test]
#[ignore = "needs BLOOMLINE_TEST_DATA"]
fn columns_from_pyarrow_and_duckdb_match_each_other_and_their_text() {
    let data = std::path::PathBuf::from(std::env::var_os("BLOOMLINE_TEST_DATA").unwrap());
    let sandbox = Sandbox::new();
    for writer in ["pyarrow", "duckdb"] {
        sandbox.write(
            writer,
            std::fs::read(data.join(format!("parquet/types_{writer}.parquet"))).unwrap(),
        );
    }
    let message = sandbox.run("build duckdb --column none -o filter").exits(2).stderr;
    let names: Vec<_> = message.split('"').skip(3).step_by(2).collect();
    assert!(names.len() >= 15, "{message}");
    for name in names {
        sandbox.run(&format!("build pyarrow --column {name} -o filter")).ok();
        sandbox.run(&format!("check filter duckdb --column {name} -v")).exits(1);
        let printed = sandbox.run(&format!("check filter duckdb --column {name}")).exits(0).stdout;
        sandbox.pipe(printed, "check filter -v").exits(1);
    }
}

#[test]
fn a_filter_that_names_no_type_asks_for_one() {
    let sandbox = Sandbox::new();
    BloomFilter::from_keys([7, -1, i128::MIN], 1e-9).unwrap().save(sandbox.path("filter")).unwrap();
    sandbox.pipe("7\n", "check filter").fails("--as TYPE");
    sandbox.pipe("7\n", "add filter").fails("--as TYPE");
    let members = format!("7\n-1\n{}\n", i128::MIN);
    assert_eq!(sandbox.pipe(format!("8\n{members}"), "check filter --as integer").ok(), members);
}

#[test]
fn the_library_finds_what_the_tool_stored() {
    let sandbox = Sandbox::new();
    sandbox.pipe("192.0.2.1\n2001:DB8::1\n", "build --as address --fpr 1e-9 -o filter").ok();
    assert_holds(&sandbox, "::ffff:192.0.2.1\n2001:db8:0::1\n", "192.0.2.2\n");
    let filter = BloomFilter::load(sandbox.path("filter")).unwrap();
    assert!(filter.contains(&std::net::Ipv4Addr::new(192, 0, 2, 1)));

    sandbox.pipe("one\r\n", "build -o filter").ok();
    let filter = BloomFilter::load(sandbox.path("filter")).unwrap();
    assert!(filter.contains("one") && filter.key_type() == Some(KeyType::Text));
}

#[test]
fn what_cannot_be_read_as_the_type_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.pipe("7\n", "build --as integer -o filter").ok();
    sandbox
        .pipe("7\n\n1,234\n", "check filter")
        .fails(r#"line 3: "1,234" is not a key of type integer"#);
    sandbox.pipe("7\n", "check filter --as text").fails("of type integer, not text");
    sandbox.pipe("day\n01/02/2024\n", "build --column day --as date -o other").fails("2024-12-31");
    sandbox.pipe("5\n", "build --as interval -o other").fails("1 month");

    let pair = [Int8Array::from(vec![1]), Int8Array::from(vec![2])];
    save_as_sql_does(&sandbox, &ArrowKeys::from_columns(&pair).unwrap());
    sandbox.pipe("1,2\n", "check filter").fails("composite, which cannot be read from text");
}
