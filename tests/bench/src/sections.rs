//! The parts of a page that a benchmark rewrites.

use anyhow::{Context, Result};

/// Puts text between the comments `<!-- begin NAME -->` and `<!-- end -->`.
pub fn replace(page: &mut String, name: &str, text: &str) -> Result<()> {
    let begin = format!("<!-- begin {name} -->");
    let start = page.find(&begin).with_context(|| format!("the page has no `{begin}`"))? + begin.len();
    let length = page[start..].find("<!-- end -->").with_context(|| format!("`{begin}` has no end"))?;
    page.replace_range(start..start + length, &format!("\n{text}\n"));
    Ok(())
}
