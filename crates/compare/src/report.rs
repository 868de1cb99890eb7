//! The results of a run: printed as they come, and kept for the JSON file and the plots.

use std::time::Duration;

use bytesize::ByteSize;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

/// One contender's figures in one race.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    pub suite: &'static str,
    pub call: String,
    pub case: String,
    pub bytes: usize,
    pub contender: String,
    pub ns_per_key: Option<f64>,
    /// Measured, never predicted.
    pub false_positive_rate: Option<f64>,
    pub bits_per_key: Option<f64>,
}

impl Row {
    /// `call` says what is done and `case` to what, on a table of `bytes` bytes.
    pub fn new(call: &str, case: &str, bytes: usize) -> Self {
        Self { call: call.into(), case: case.into(), bytes, ..Self::default() }
    }

    pub fn rate(&mut self, false_positive_rate: f64) -> &mut Self {
        self.false_positive_rate = Some(false_positive_rate);
        self
    }

    pub fn bits(&mut self, bits_per_key: f64) -> &mut Self {
        self.bits_per_key = Some(bits_per_key);
        self
    }
}

#[derive(Serialize)]
pub struct Report {
    pub cpu: String,
    pub backend: &'static str,
    target: &'static str,
    target_features: &'static str,
    pub rows: Vec<Row>,
    #[serde(skip)]
    options: Options,
    #[serde(skip)]
    suite: &'static str,
    #[serde(skip)]
    progress: ProgressBar,
}

/// What the user chose.
#[derive(clap::Args)]
pub struct Options {
    /// Filter sizes, such as 32KiB,256MiB, in place of each suite's own
    #[arg(long, value_delimiter = ',')]
    sizes: Vec<ByteSize>,
    /// Numbers of keys, in place of the compact and kinds suites' own
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..))]
    keys: Vec<u32>,
    /// Run only the races whose call contains this text
    #[arg(long, default_value = "", hide_default_value = true)]
    call: String,
    /// Milliseconds for each race, which always gets three rounds
    #[arg(long, default_value_t = 300)]
    race_ms: u64,
}

impl Report {
    pub fn new(options: Options, suites: usize) -> anyhow::Result<Self> {
        let style = ProgressStyle::with_template("{elapsed:>4} [{bar:20}] {prefix}: {wide_msg}")?;
        let progress = ProgressBar::new(suites as u64).with_style(style.progress_chars("=> "));
        let report = Self {
            cpu: cpu_name(),
            backend: bloomline::Backend::fastest().name(),
            target: bloomline::BUILD_TARGET,
            target_features: bloomline::BUILD_TARGET_FEATURES,
            rows: Vec::new(),
            options,
            suite: "",
            progress,
        };
        println!("cpu: {}\nbackend: {}\ntarget: {}", report.cpu, report.backend, report.target);
        Ok(report)
    }

    /// Runs a suite, whose name its rows will bear.
    pub fn suite(&mut self, name: &'static str, run: crate::suites::Run) -> anyhow::Result<()> {
        self.suite = name;
        self.progress.set_prefix(name);
        run(self)?;
        self.progress.inc(1);
        Ok(())
    }

    /// The sizes in bytes that the user asked for, or else these.
    pub fn sizes(&self, usual: &[usize]) -> Vec<usize> {
        match &self.options.sizes[..] {
            [] => usual.to_vec(),
            chosen => chosen.iter().map(|size| size.as_u64() as usize).collect(),
        }
    }

    /// The numbers of keys that the user asked for, or else these.
    pub fn key_counts(&self, usual: &[usize]) -> Vec<usize> {
        match &self.options.keys[..] {
            [] => usual.to_vec(),
            chosen => chosen.iter().map(|&count| count as usize).collect(),
        }
    }

    pub fn wants(&self, call: &str) -> bool {
        call.contains(&self.options.call)
    }

    pub fn race_time(&self) -> Duration {
        Duration::from_millis(self.options.race_ms)
    }

    /// Says what is going on, on a terminal.
    pub fn status(&self, message: String) {
        self.progress.set_message(message);
    }

    /// Prints and keeps the rows of one race. The ratio is each row's time over the first's.
    pub fn add(&mut self, rows: Vec<Row>) {
        let Some(first) = rows.first() else { return };
        let cell = |value: Option<f64>, digits: usize, unit: &str| {
            value.map_or_else(String::new, |value| format!("{value:.digits$}{unit}"))
        };
        self.progress.suspend(|| {
            let size = ByteSize::b(first.bytes as u64);
            println!("\n{}: {}, {size}, {}", self.suite, first.call, first.case);
            for row in &rows {
                let ratio = row.ns_per_key.zip(first.ns_per_key).map(|(own, first)| own / first);
                let line = format!(
                    "  {:<28}{:>12}{:>9}{:>17}{:>16}",
                    row.contender,
                    cell(row.ns_per_key, 2, " ns"),
                    cell(ratio, 2, "x"),
                    cell(row.false_positive_rate.map(|rate| 100.0 * rate), 4, "% false"),
                    cell(row.bits_per_key, 1, " bits/key"),
                );
                println!("{}", line.trim_end());
            }
        });
        self.rows.extend(rows.into_iter().map(|row| Row { suite: self.suite, ..row }));
    }

    pub fn finish(&self) {
        self.progress.finish_and_clear();
    }
}

fn cpu_name() -> String {
    #[cfg(target_arch = "x86_64")]
    {
        let cpu = raw_cpuid::CpuId::new();
        if let Some((brand, info)) = cpu.get_processor_brand_string().zip(cpu.get_feature_info()) {
            let (family, model) = (info.family_id(), info.model_id());
            return format!("{} (family {family}, model {model})", brand.as_str().trim());
        }
    }
    std::env::consts::ARCH.into()
}
