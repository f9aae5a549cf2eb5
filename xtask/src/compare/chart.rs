//! The speed ratios as bars.

use super::{COLUMNS, Row};

const COLOURS: [&str; 3] = ["#1b9e77", "#d95f02", "#7570b3"];
const LEFT: f64 = 100.0;
const LONGEST: f64 = 520.0;
const TOP: usize = 56;
const BAR: usize = 11;

pub(super) fn svg(rows: &[(String, Row)]) -> String {
    let series = || COLUMNS.iter().zip(COLOURS).enumerate();
    let ratios = rows.iter().flat_map(|(_, row)| series().filter_map(|(_, ((column, _), _))| column.ratio(row)));
    let scale = LONGEST / ratios.fold(1.0, f64::max);
    let top_of = |row: usize| TOP + row * BAR * (COLOURS.len() + 1);

    let mut parts = vec![r#"<text x="10" y="20" font-size="14">Times as fast as the Khronos tools</text>"#.to_owned()];
    for (index, ((column, title), colour)) in series() {
        let x = LEFT as usize + 110 * index;
        parts.push(format!(r#"<rect x="{x}" y="32" width="10" height="10" fill="{colour}"/>"#));
        parts.push(format!(r#"<text x="{}" y="41">{title}</text>"#, x + 14));
        for (row, ratio) in rows.iter().enumerate().filter_map(|(at, (_, row))| Some((at, column.ratio(row)?))) {
            let y = top_of(row) + index * BAR;
            let width = ratio * scale;
            parts.push(format!(r#"<rect x="{LEFT}" y="{y}" width="{width:.0}" height="10" fill="{colour}"/>"#));
            parts.push(format!(
                r#"<text x="{:.0}" y="{}" font-size="10">{ratio:.0}×</text>"#,
                LEFT + width + 4.0,
                y + 9
            ));
        }
    }
    for (row, (group, _)) in rows.iter().enumerate() {
        let name = spv_opt::ir::escape_controls(group).replace('&', "&amp;").replace('<', "&lt;");
        parts.push(format!(
            r#"<text x="{}" y="{}" text-anchor="end">{name}</text>"#,
            LEFT - 8.0,
            top_of(row) + 2 * BAR
        ));
    }
    let width = LEFT + LONGEST + 50.0;
    let height = top_of(rows.len());
    let parts = parts.join("\n");
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
{parts}
</svg>
"#
    )
}
