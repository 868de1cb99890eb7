//! Files from pyarrow, DuckDB and the format's own test set.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use bloomline_arrow::parquet::read_filter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::File;

fn open(name: &str) -> File {
    let folder = std::env::var("BLOOMLINE_TEST_DATA").expect("BLOOMLINE_TEST_DATA is not set");
    File::new(std::fs::read(format!("{folder}/parquet/{name}.parquet")).unwrap())
}

fn rows_of(file: &File, group: usize) -> RecordBatch {
    let reader = ParquetRecordBatchReaderBuilder::try_new(file.bytes.clone()).unwrap();
    let reader = reader.with_row_groups(vec![group]).with_batch_size(1 << 20);
    reader.build().unwrap().next().unwrap().unwrap()
}

#[test]
#[ignore = "needs BLOOMLINE_TEST_DATA"]
fn every_value_hits_its_own_group_and_few_others() {
    for (name, unfiltered) in [("types_pyarrow", ""), ("types_duckdb", "dec_25_4")] {
        let (file, mut elsewhere, mut probes) = (open(name), 0, 0);
        for group in 0..3 {
            let rows = rows_of(&file, group);
            assert_eq!(rows.num_columns(), 15);
            for (column, (values, field)) in
                rows.columns().iter().zip(rows.schema().fields()).enumerate()
            {
                let found = file.search(column, values).unwrap();
                let (valid, case) =
                    (values.len() - values.null_count(), format!("{name}, {field}"));
                assert_eq!(found.values_in(group).count_set_bits(), valid, "{case}");
                assert_eq!(found.unfiltered().is_empty(), field.name() != unfiltered, "{case}");
                elsewhere += found.values_in((group + 1) % 3).count_set_bits();
                probes += valid;
            }
        }
        // Narrow types do repeat between groups, and one column has no filter.
        assert!(elsewhere < probes / 5, "{name}: {elsewhere} of {probes}");
    }
}

#[test]
#[ignore = "needs BLOOMLINE_TEST_DATA"]
fn the_formats_test_filters_are_rebuilt_byte_for_byte() {
    for name in ["data_index_bloom_encoding_stats", "data_index_bloom_encoding_with_length"] {
        let file = open(name);
        let chunk = file.metadata.row_group(0).column(0);
        let mut rebuilt = read_filter(&file.bytes, chunk).unwrap().unwrap().empty_like().unwrap();
        rebuilt.extend(rows_of(&file, 0).column(0).as_string::<i32>().iter().flatten());
        let start = chunk.bloom_filter_offset().unwrap() as usize;
        assert!(file.bytes[start..].starts_with(&rebuilt.to_bytes()), "{name}");
    }
}
