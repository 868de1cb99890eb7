//! SVG plots of a report.

use std::path::Path;

use plotters::prelude::*;

use crate::report::{Report, Row};

/// Draws each plot for which the report has rows.
pub fn draw_all(report: &Report, folder: &Path) -> anyhow::Result<()> {
    for (call, file) in [("batch probe", "probe.svg"), ("batch insert", "insert.svg")] {
        let series = series(report, |row| {
            let wanted = row.suite == "sizes" && row.call == call;
            let usual_case = call != "batch probe" || row.case == "10% hits";
            Some(((row.bytes as f64).log2(), row.ns_per_key?)).filter(|_| wanted && usual_case)
        });
        let plot = Plot {
            title: format!("{call}, u64 keys, 10 bits per key: {}, {}", report.cpu, report.backend),
            x: ("filter size", |log| format!("{:.0}", bytesize::ByteSize::b(log.exp2() as u64))),
            y: TIME,
            y_base: 2.0,
        };
        plot.draw(&series, &folder.join(file))?;
    }
    let kinds = series(report, |row| {
        let point = row.bits_per_key.map(f64::log2).zip(row.ns_per_key);
        point.filter(|_| row.suite == "kinds" && row.call == "batch probe")
    });
    let plot = Plot {
        title: "batch probe at a rate of 0.4%: in the cache (low end) and in memory (high end)"
            .into(),
        x: ("bits per key (less is better)", |log| format!("{:.0}", log.exp2())),
        y: TIME,
        y_base: 2.0,
    };
    plot.draw(&kinds, &folder.join("choosing.svg"))?;
    let rates = series(report, |row| {
        let point = row.bits_per_key.zip(row.false_positive_rate);
        point.filter(|&(_, rate)| row.suite == "rates" && rate > 0.0)
    });
    let plot = Plot {
        title: "measured false-positive rate".into(),
        x: ("bits per key", |bits| format!("{bits:.0}")),
        y: ("false-positive rate (lower is better)", |rate| format!("{rate:.0e}")),
        y_base: 10.0,
    };
    plot.draw(&rates, &folder.join("rates.svg"))
}

/// A contender's name and points.
type Series = (String, Vec<(f64, f64)>);

/// The points that `point` takes from the rows, by contender.
fn series(report: &Report, point: impl Fn(&Row) -> Option<(f64, f64)>) -> Vec<Series> {
    let mut all: Vec<Series> = Vec::new();
    for (row, point) in report.rows.iter().filter_map(|row| Some((row, point(row)?))) {
        match all.iter_mut().find(|(name, _)| *name == row.contender) {
            Some((_, points)) => points.push(point),
            None => all.push((row.contender.clone(), vec![point])),
        }
    }
    all
}

/// An axis's title, and how it writes a value.
type Axis = (&'static str, fn(&f64) -> String);

const TIME: Axis = ("nanoseconds per key (lower is better)", |time| format!("{time}"));

/// Lines over a logarithmic y axis.
struct Plot {
    title: String,
    x: Axis,
    y: Axis,
    /// The ratio between the y axis's labels.
    y_base: f64,
}

/// Paul Tol's "muted" scheme, which colour-blind readers can tell apart, after a strong first colour.
const COLOURS: [RGBColor; 10] = [
    RGBColor(0xcc, 0x33, 0x11),
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0x11, 0x77, 0x33),
    RGBColor(0x44, 0xaa, 0x99),
    RGBColor(0x88, 0xcc, 0xee),
    RGBColor(0xaa, 0x44, 0x99),
    RGBColor(0xdd, 0xcc, 0x77),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x77, 0x77, 0x77),
    RGBColor(0x88, 0x22, 0x55),
];

impl Plot {
    fn draw(&self, series: &[Series], path: &Path) -> anyhow::Result<()> {
        let span = |of: fn(&(f64, f64)) -> f64| {
            let values = || series.iter().flat_map(|(_, points)| points).map(of);
            values().reduce(f64::min).zip(values().reduce(f64::max))
        };
        let Some(((left, right), (low, high))) = span(|point| point.0).zip(span(|point| point.1))
        else {
            return Ok(());
        };
        let page = SVGBackend::new(path, (900, 500)).into_drawing_area();
        page.fill(&WHITE)?;
        let page = page.titled(&self.title, ("sans-serif", 19))?;
        let (canvas, legend) = page.split_horizontally(700);
        let mut chart = ChartBuilder::on(&canvas)
            .margin(12)
            .x_label_area_size(45)
            .y_label_area_size(60)
            .build_cartesian_2d(
                left - 0.5..right + 0.5,
                (low / 1.3..high * 1.3).log_scale().base(self.y_base),
            )?;
        chart
            .configure_mesh()
            .light_line_style(BLACK.mix(0.04))
            .label_style(("sans-serif", 15))
            .x_desc(self.x.0)
            .x_label_formatter(&self.x.1)
            .y_desc(self.y.0)
            .y_label_formatter(&self.y.1)
            .draw()?;
        for (index, (name, points)) in series.iter().enumerate() {
            let style = COLOURS[index % COLOURS.len()].filled().stroke_width(if index == 0 {
                3
            } else {
                2
            });
            chart.draw_series(LineSeries::new(points.iter().copied(), style).point_size(3))?;
            let y = 30 + 24 * index as i32;
            legend.draw(&PathElement::new([(0, y), (24, y)], style))?;
            legend.draw(&Text::new(name.as_str(), (32, y - 6), ("sans-serif", 16)))?;
        }
        Ok(page.present()?)
    }
}
