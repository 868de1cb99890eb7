//! `bloomline parquet`

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_cast::display::array_value_to_string;
use arrow_schema::DataType::{self, *};
use arrow_schema::TimeUnit::*;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::file::properties::WriterProperties;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::SchemaDescriptor;
use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

fn typed(texts: &[&str], data_type: &DataType) -> ArrayRef {
    arrow_cast::cast(&StringArray::from(texts.to_vec()), data_type).unwrap()
}

/// A file with the column `Key`, and each value in a row group of its own.
fn file(values: ArrayRef, filters: bool, options: ArrowWriterOptions) -> Sandbox {
    let batch = RecordBatch::try_from_iter([("Key", values)]).unwrap();
    let mut properties = WriterProperties::builder().set_max_row_group_row_count(Some(1));
    if filters {
        properties = properties.set_bloom_filter_fpp(1e-12).set_bloom_filter_max_ndv(100);
    }
    let options = options.with_properties(properties.build());
    let mut writer =
        ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options).unwrap();
    writer.write(&batch).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("file", writer.into_inner().unwrap());
    sandbox
}

fn filtered(values: ArrayRef) -> Sandbox {
    file(values, true, ArrowWriterOptions::new())
}

fn ask(sandbox: &Sandbox, column: &str, values: &[impl AsRef<std::ffi::OsStr>]) -> Run {
    let mut command = sandbox.command(&format!("parquet file --column {column} --json --"));
    command.args(values).output().unwrap().into()
}

fn objects(run: Run) -> Vec<Value> {
    run.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The first values find their own row groups, and the last finds none.
#[track_caller]
fn assert_finds(sandbox: &Sandbox, values: &[&str]) {
    let object = |(index, value)| {
        let groups = if index + 1 < values.len() { vec![index] } else { vec![] };
        json!({ "value": value, "row_groups": groups })
    };
    assert_eq!(
        objects(ask(sandbox, "key", values)),
        values.iter().enumerate().map(object).collect::<Vec<_>>()
    );
}

#[test]
fn values_are_read_by_the_columns_type() {
    let stamps = ["2024-02-29T11:00:00.5", "9999-12-31T23:59:59"];
    let cases: [(DataType, [&str; 2], [&str; 3]); 11] = [
        (Int8, ["-7", "7"], ["-7", "+007", "263"]),
        (UInt64, ["18446744073709551615", "1"], ["18446744073709551615", " 1 ", "-1"]),
        (Float32, ["0.1", "7.038531e-26"], ["0.1", "7.038531e-26", "0.2"]),
        (Float64, ["-0.0", "1500"], ["0", "1.5e3", "0.1"]),
        (Decimal128(9, 2), ["-1.20", "100"], ["-1.2", "1e2", "100.001"]),
        (Decimal128(30, 4), ["-1.23", "5"], ["-1.23000", "5", "1.23"]),
        (Date32, ["1969-12-31", "2024-02-29"], ["1969-12-31", "2024-02-29", "2024-03-01"]),
        (Time32(Millisecond), ["00:00:01", "23:59:59.5"], ["00:00:01", "23:59:59.500", "12:00"]),
        (Timestamp(Microsecond, None), stamps, ["2024-02-29 11:00:00.5", stamps[1], "2024-02-29"]),
        (
            Timestamp(Millisecond, Some("+00:00".into())),
            stamps,
            ["2024-02-29T12:00:00.5+01:00", stamps[1], "2024-02-29T11:00:00.5001Z"],
        ),
        (Utf8, ["007", "a \"b\"\n"], ["007", "a \"b\"\n", "7"]),
    ];
    for (data_type, stored, asked) in cases {
        assert_finds(&filtered(typed(&stored, &data_type)), &asked);
    }
}

#[test]
fn uuids_are_read_in_either_case() {
    let bytes = typed(&["0123456789abcdef", "AAAAAAAAAAAAAAAZ"], &Binary);
    let bytes = arrow_cast::cast(&bytes, &FixedSizeBinary(16)).unwrap();
    let texts = [
        "30313233-3435-3637-3839-616263646566",
        "4141414141414141414141414141415A",
        &"0".repeat(32),
    ];
    let schema =
        parse_message_type("message file { required fixed_len_byte_array(16) Key (UUID); }");
    let options = ArrowWriterOptions::new()
        .with_parquet_schema(SchemaDescriptor::new(schema.unwrap().into()));
    let annotated = file(bytes.clone(), true, options);
    assert_finds(&annotated, &texts);
    ask(&annotated, "Key", &["0123456789abcdef"]).fails("is not a UUID");

    let bare = filtered(bytes);
    assert_finds(&bare, &texts);
    assert_finds(&bare, &["0123456789abcdef", "sixteen bytes..."]);
    ask(&bare, "Key", &["short"]).fails("neither 16 bytes");
}

#[test]
fn plain_output_and_exit_codes_follow_grep() {
    let sandbox = filtered(typed(&["5", "-6", "5"], &Int64));
    assert_eq!(sandbox.run("parquet file --column Key 5 -6 7").ok(), "5\t0 2\n-6\t1\n7\t\n");
    assert_eq!(sandbox.pipe(sandbox.read("file"), "parquet - --column Key -- -6").ok(), "-6\t1\n");
    assert_eq!(sandbox.run("parquet file --column Key -- 7").exits(1).stdout, b"7\t\n");
    assert!(
        sandbox.run("parquet file --column Key -- 5 x").fails("\"x\" is not").stdout.is_empty()
    );
    sandbox.run("parquet file --column other -- 5").fails("the columns are \"Key\"");
    sandbox.pipe("Key\n5\n6\n7\n8\n", "parquet - --column Key -- 5").fails("Invalid Parquet file");
}

#[test]
fn a_group_with_no_filter_may_hold_anything() {
    let sandbox = file(typed(&["1", "2"], &Int64), false, ArrowWriterOptions::new());
    let run = sandbox.run("parquet file --column Key -- 9").says("2 of 2 row groups have no Bloom");
    assert_eq!(run.ok(), "9\t0 1\n");
}

#[test]
fn nested_columns_go_by_their_paths() {
    let list = typed(&["a", "b"], &DataType::new_list(Utf8, true));
    assert_finds(&filtered(list.clone()), &["a", "b", "c"]);
    let parts = RecordBatch::try_from_iter([("id", typed(&["1", "2"], &Int32)), ("tags", list)]);
    let sandbox = filtered(Arc::new(arrow_array::StructArray::from(parts.unwrap())));
    assert_eq!(sandbox.run("parquet file --column key.id -- 2").ok(), "2\t1\n");
    sandbox.run("parquet file --column Key -- 2").fails("\"Key.id\", \"Key.tags.list.item\"");
}

#[test]
#[ignore = "needs BLOOMLINE_TEST_DATA"]
fn typed_values_hit_their_groups_in_other_writers_files() {
    let folder = std::env::var("BLOOMLINE_TEST_DATA").expect("BLOOMLINE_TEST_DATA is not set");
    let sandbox = Sandbox::new();
    for (writer, group) in [("pyarrow", 0), ("pyarrow", 2), ("duckdb", 1)] {
        let path = format!("{folder}/parquet/types_{writer}.parquet");
        sandbox.write("file", std::fs::read(&path).unwrap());
        let reader = ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(path).unwrap());
        let mut batches = reader.unwrap().with_row_groups(vec![group]).build().unwrap();
        let rows = batches.next().unwrap().unwrap();
        for (values, field) in rows.columns().iter().zip(rows.schema().fields()) {
            let text =
                |row| values.is_valid(row).then(|| array_value_to_string(values, row).unwrap());
            let texts: Vec<_> = (0..values.len()).filter_map(text).collect();
            for object in objects(ask(&sandbox, field.name(), &texts)) {
                let groups = object["row_groups"].as_array().unwrap();
                assert!(groups.contains(&json!(group)), "{writer}, {field}: {object}");
            }
        }
    }
}
