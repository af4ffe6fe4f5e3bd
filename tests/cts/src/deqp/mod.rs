//! A session as dEQP's runners expect it: the flags, the lines on stdout and the QPA log.

mod flags;
mod log;
mod select;

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::cases::{self, Body, Case};
use crate::device::{Choices, Context};
use crate::test::Test;
use crate::verdict::Stop;
use flags::{RunMode, Switch};
use log::Log;

pub use flags::Flags;
pub use select::fits;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Totals {
    pub passed: usize,
    pub failed: usize,
    pub not_supported: usize,
}

fn at(place: impl AsRef<Path>) -> impl Fn(io::Error) -> String {
    move |cause| format!("{}: {cause}", place.as_ref().display())
}

fn print(text: &str) -> Result<(), String> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(at("stdout"))
}

pub fn run(flags: &Flags) -> Result<Totals, String> {
    let cases = select::select(cases::all(), flags)?;
    let save = |name, text| std::fs::write(name, text).map_err(at(name));
    match flags.deqp_runmode {
        RunMode::Execute => return execute(&cases, flags),
        RunMode::StdoutCaselist => print(&log::text_list(&cases))?,
        RunMode::TxtCaselist => save("dEQP-VK-cases.txt", log::text_list(&cases))?,
        RunMode::XmlCaselist => save("dEQP-VK-cases.xml", log::xml_list(&cases))?,
    }
    Ok(Totals::default())
}

fn execute(cases: &[Case], flags: &Flags) -> Result<Totals, String> {
    let mut context = Context::new(Choices {
        device: flags.deqp_vk_device_id.get() - 1,
        layer: flags.layer == Switch::Enable,
        validation: flags.deqp_validation == Switch::Enable,
        control: flags.control,
    })?;
    if context.info.function_pointers.is_none() && !flags.control {
        eprintln!("vkfp-cts: {} lacks VK_VKFP_function_pointers; `vkfp info` says why", context.info.name);
    }
    let in_log = at(&flags.deqp_log_filename);
    let mut log = Log::create(&flags.deqp_log_filename).map_err(&in_log)?;
    print(&format!("Writing test log into {}\n", flags.deqp_log_filename.display()))?;
    let (mut totals, start, mut last_progress) = (Totals::default(), Instant::now(), Instant::now());
    for (done, case) in (1..).zip(cases) {
        print(&format!("\nTest case '{}'..\n", case.name))?;
        let texts = match &case.body {
            Body::Program(test) if flags.deqp_log_shader_sources == Switch::Enable => vec![test.whole_source()],
            Body::Information(lines) => lines(&context),
            _ => Vec::new(),
        };
        log.begin(&case.name, &texts).map_err(&in_log)?;
        if let (Some(folder), Body::Program(test)) = (&flags.dump, &case.body) {
            dump(&folder.join(&case.name), test, flags.control).map_err(at(folder))?;
        }

        let case_start = Instant::now();
        let verdict = catch_unwind(AssertUnwindSafe(|| context.isolate(|context| case.run(context))));
        let (status, detail, total) = match verdict {
            Ok(Ok(detail)) => ("Pass", detail, &mut totals.passed),
            Ok(Err(Stop::NotSupported(lack))) => ("NotSupported", lack, &mut totals.not_supported),
            Ok(Err(Stop::Fail(problem))) => ("Fail", problem, &mut totals.failed),
            Err(_) => ("InternalError", "the suite panicked".into(), &mut totals.failed),
        };
        *total += 1;
        log.end(status, &detail, case_start.elapsed()).map_err(&in_log)?;
        print(&format!("  {status} ({})\n", detail.replace(char::is_control, " ")))?;

        if last_progress.elapsed() >= PROGRESS_INTERVAL {
            last_progress = Instant::now();
            let (count, elapsed) = (cases.len(), start.elapsed().as_secs());
            eprintln!("vkfp-cts: {done} of {count} cases in {elapsed} s, {} failed", totals.failed);
        }
        if totals.failed > 0 && flags.deqp_terminate_on_fail == Switch::Enable {
            break;
        }
    }
    log.close().map_err(&in_log)?;
    print(&totals.to_string()).map(|()| totals)
}

fn dump(folder: &Path, test: &Test, control: bool) -> io::Result<()> {
    let plan = test.plan();
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join(crate::spirv::FILE_NAME), test.whole_source())?;
    let modules = if control { plan.control().ok() } else { Some(plan.modules()) };
    for (index, words) in modules.iter().flat_map(|modules| modules.words.iter().enumerate()) {
        let name = if index == 0 { "main.spv".into() } else { format!("library{index}.spv") };
        std::fs::write(folder.join(name), vkfp_host::bytemuck::cast_slice(words))?;
    }
    Ok(())
}

impl std::fmt::Display for Totals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let all = self.passed + self.failed + self.not_supported;
        writeln!(f, "\nDONE!\n\nTest run totals:")?;
        let rows = [("Passed:", self.passed), ("Failed:", self.failed), ("Not supported:", self.not_supported)];
        for (label, count) in rows.into_iter().chain([("Warnings:", 0), ("Waived:", 0)]) {
            writeln!(f, "  {label:14} {count}/{all} ({:.1}%)", 100.0 * count as f64 / all.max(1) as f64)?;
        }
        Ok(())
    }
}
