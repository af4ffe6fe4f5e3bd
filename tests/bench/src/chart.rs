//! Draws the speed-ups as bars on a logarithmic scale, which start at the twin's speed.

use vkfp_bench::CASES;
use vkfp_bench::measure::Row;

use crate::tables::{figure, title};

const WIDTH: f64 = 760.0;
const LEFT: f64 = 190.0;
const PLOT: f64 = 520.0;
const TOP: f64 = 74.0;
const BAR: f64 = 11.0;
const COLOURS: [&str; 2] = ["#1f6fb5", "#e08a1e"];

fn text(x: f64, y: f64, attributes: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{words}</text>\n")
}

fn bar(x: f64, y: f64, width: f64, colour: &str) -> String {
    format!("<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{}\" fill=\"{colour}\"/>\n", BAR - 1.0)
}

pub fn svg(rows: &[Row], driver: &str) -> String {
    let doublings = || rows.iter().flat_map(|row| row.run).map(|times| times.speedup().log2());
    let (least, most) = (doublings().fold(-1.0, f64::min).floor(), doublings().fold(1.0, f64::max).ceil());
    let x = |doublings: f64| LEFT + PLOT * (doublings - least) / (most - least);

    let (mut bars, mut y) = (String::new(), TOP);
    for rows in rows.chunk_by(|a, b| a.set == b.set) {
        bars += &text(16.0, y + 14.0, "font-weight=\"bold\"", title(rows[0].set));
        y += 20.0;
        for row in rows {
            bars += &text(28.0, y + BAR + 4.0, "", &row.name);
            for (times, colour) in row.run.iter().zip(COLOURS) {
                let (start, end) = (x(0.0), x(times.speedup().log2()));
                bars += &bar(start.min(end), y, (end - start).abs().max(1.0), colour);
                bars += &text(start.max(end) + 4.0, y + BAR - 2.0, "font-size=\"10\"", &figure(times.speedup()));
                y += BAR;
            }
            y += 6.0;
        }
    }

    let mut frame =
        text(16.0, 26.0, "font-size=\"15\" font-weight=\"bold\"", "Speed of natural code, as a multiple of its twin's");
    frame += &text(16.0, 45.0, "", driver);
    for (((case, _), colour), left) in CASES.iter().zip(COLOURS).zip([540.0, 640.0]) {
        frame += &(bar(left, 36.0, 14.0, colour) + &text(left + 20.0, 45.0, "", case));
    }
    for tick in least as i32..=most as i32 {
        let (at, stroke) = (x(tick.into()), if tick == 0 { "#222" } else { "#ddd" });
        frame += &format!("<path d=\"M{at:.1} {TOP}V{y}\" stroke=\"{stroke}\"/>\n");
        frame += &text(at, TOP - 6.0, "text-anchor=\"middle\"", &format!("{}×", 2f64.powi(tick)));
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{}\" font-family=\"sans-serif\" font-size=\"12\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{frame}{bars}</svg>\n",
        y + 12.0
    )
}
