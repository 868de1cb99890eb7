//! Times TPC-H's queries with and without the join rule, and checks that their results agree.
//!
//! ```text
//! cargo run --release -p bloomline-datafusion --example tpch -- --scale 1
//! cargo run --release -p bloomline-datafusion --example tpch -- --scale 1 --parquet data
//! ```

mod queries;
mod sparse;
mod tables;

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use bloomline_datafusion::BloomJoinOptions;
use clap::Parser;
use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::prelude::{SessionConfig, SessionContext};

/// DataFusion recommends this allocator, and its own benchmarks use it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Times queries in stock DataFusion and with Bloom filters, in turns.
#[derive(Parser)]
struct Arguments {
    /// The scale factor. In memory, each unit takes about 2 GB.
    #[arg(long, default_value_t = 1.0, value_parser = positive)]
    scale: f64,
    /// Read Parquet files in this folder, and write them first if they are missing.
    #[arg(long, value_name = "FOLDER")]
    parquet: Option<PathBuf>,
    /// Run two selective joins, on sparse 64-bit keys and on strings, instead of TPC-H.
    #[arg(long, conflicts_with = "queries")]
    sparse: bool,
    /// The TPC-H queries to run, such as 5,17. All by default.
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u8).range(1..=22))]
    queries: Vec<u8>,
    /// Run a query of your own on the tables instead. May be given several times.
    #[arg(long, conflicts_with = "queries")]
    sql: Vec<String>,
    /// Timed runs of each query on each side, after one that compares the results.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// A setting for both sides, such as datafusion.execution.target_partitions=8.
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Print each query's EXPLAIN ANALYZE with the rule, instead of timing it.
    #[arg(long)]
    explain: bool,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|scale: &f64| (0.001..=1e5).contains(scale))
        .ok_or("not from 0.001 to 100000")
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Arguments::parse();
    let stock = load(&arguments).await?;
    // The state is copied, and the tables are shared.
    let bloom = SessionContext::new_with_state(stock.state());
    bloomline_datafusion::install(&bloom);

    let chosen = |number: &u8| arguments.queries.is_empty() || arguments.queries.contains(number);
    let tpch =
        |number| (format!("Q{number}"), queries::query(usize::from(number), arguments.scale));
    let queries = match arguments.sparse {
        _ if !arguments.sql.is_empty() => {
            (1..).map(|number| format!("SQL {number}")).zip(arguments.sql.clone()).collect()
        }
        true => sparse::queries(),
        false => (1..=22).filter(chosen).map(tpch).collect(),
    };

    if arguments.explain {
        for (name, query) in &queries {
            let plan = bloom.sql(&format!("EXPLAIN ANALYZE {query}")).await?.to_string().await?;
            println!("{name}\n{plan}");
        }
        return Ok(());
    }

    println!("| query | stock, ms | with the rule, ms | speed-up | spread |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    let mut sum_of_logs = 0.0;
    for (name, query) in &queries {
        if sorted_rows(&stock, query).await? != sorted_rows(&bloom, query).await? {
            return Err(format!("the results of {name} differ").into());
        }
        let mut times = [Vec::new(), Vec::new()];
        for run in 0..usize::from(arguments.runs) {
            for side in [run % 2, 1 - run % 2] {
                let start = Instant::now();
                [&stock, &bloom][side].sql(query).await?.collect().await?;
                times[side].push(start.elapsed().as_secs_f64() * 1e3);
            }
        }
        let [(before, spread_before), (after, spread_after)] = times.map(median_and_spread);
        let (gain, spread) = (before / after, 100.0 * spread_before.max(spread_after));
        println!("| {name} | {before:.1} | {after:.1} | {gain:.2} | {spread:.0}% |");
        sum_of_logs += gain.ln();
    }
    println!("| geometric mean | | | {:.2} | |", (sum_of_logs / queries.len() as f64).exp());
    Ok(())
}

async fn load(arguments: &Arguments) -> Result<SessionContext, Box<dyn Error>> {
    let mut config = SessionConfig::new().with_option_extension(BloomJoinOptions::default());
    for setting in &arguments.set {
        let (name, value) = setting.split_once('=').ok_or("a setting is NAME=VALUE")?;
        config.options_mut().set(name, value)?;
    }
    let context = SessionContext::new_with_config(config);
    let generate = if arguments.sparse { sparse::tables } else { tables::tpch };
    for table in generate(arguments.scale) {
        match &arguments.parquet {
            Some(folder) => {
                let folder = folder.join(format!("scale-{}", arguments.scale));
                tables::register_as_parquet(&context, table, &folder).await?;
            }
            None => tables::register_in_memory(&context, table)?,
        }
    }
    Ok(context)
}

async fn sorted_rows(context: &SessionContext, query: &str) -> Result<Vec<String>, Box<dyn Error>> {
    let table = pretty_format_batches(&context.sql(query).await?.collect().await?)?.to_string();
    let mut rows: Vec<_> = table.lines().map(str::to_owned).collect();
    rows.sort();
    Ok(rows)
}

/// The spread is the range of the middle half of the runs, as a share of the median.
fn median_and_spread(mut times: Vec<f64>) -> (f64, f64) {
    times.sort_by(f64::total_cmp);
    let (median, quarter) = (times[times.len() / 2], times.len() / 4);
    (median, (times[times.len() - 1 - quarter] - times[quarter]) / median)
}
