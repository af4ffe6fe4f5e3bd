//! `cargo xtask bench native`: instruction counts from the test GPU, as Markdown.

mod peers;
mod radv;
mod schemes;

use std::io::Write;

use anyhow::{Result, bail};
use vkfp_bench::sections;
use vkfp_emulator::Generation;
use vkfp_native::llvm::Target;

const USAGE: &str = "\
usage: cargo xtask bench native [WORD...]

  gfx1100, gfx1201   the chip
  32, 64             the wave size
  schemes            count ACO's code for each lowering of the SPIR-V back end
  --docs             rewrite the table in docs/native.md
  TEXT               run only the programs whose names contain this";

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (mut target, mut only, mut schemes, mut docs) = (Target::GFX11_WAVE64, "", false, false);
    for argument in &arguments {
        match argument.as_str() {
            radv::CHILD => return radv::child(&arguments[1..]),
            schemes::CHILD => return schemes::child(&arguments[1..]),
            "gfx1100" => target.generation = Generation::Gfx11,
            "gfx1201" => target.generation = Generation::Gfx12,
            "32" | "64" => target.wave_size = argument.parse()?,
            "schemes" => schemes = true,
            "--docs" => docs = true,
            "--help" | "-h" => return Ok(writeln!(std::io::stdout(), "{USAGE}")?),
            flag if flag.starts_with('-') => bail!("{USAGE}"),
            text => only = text,
        }
    }
    let text = if schemes { schemes::table(target, only) } else { peers::tables(target, only) }?;
    if docs {
        let path = vkfp_suite::workspace().join("docs/native.md");
        let mut page = std::fs::read_to_string(&path)?;
        sections::replace(&mut page, if schemes { "schemes" } else { "peers" }, &text)?;
        std::fs::write(path, page)?;
    }
    Ok(writeln!(std::io::stdout(), "{text}")?)
}
