//! dEQP's command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum RunMode {
    Execute,
    /// Print `GROUP:` and `TEST:` lines
    StdoutCaselist,
    /// Write those lines to dEQP-VK-cases.txt
    TxtCaselist,
    /// Write the tree to dEQP-VK-cases.xml
    XmlCaselist,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Switch {
    Enable,
    Disable,
}

/// The conformance suite of VK_VKFP_function_pointers, with dEQP's flags and output.
///
/// The exit status is 0 if no case failed, 1 if one did, and 2 if the run could not be made.
#[derive(Debug, Parser)]
#[command(name = "vkfp-cts", version, args_override_self = true)]
pub struct Flags {
    /// Cases to run: names with `*` wildcards, separated by commas
    #[arg(short = 'n', long, value_name = "PATTERNS")]
    pub deqp_case: Option<String>,
    /// Cases to run: a trie, such as {dEQP-VK{info{device}}}
    #[arg(long, value_name = "TRIE", group = "list")]
    pub deqp_caselist: Option<String>,
    /// Cases to run: a file of names, one on each line, or of a trie
    #[arg(long, value_name = "FILE", group = "list")]
    pub deqp_caselist_file: Option<PathBuf>,
    /// Read such a list from stdin
    #[arg(long, group = "list")]
    pub deqp_stdin_caselist: bool,
    /// Cases to leave out
    #[arg(short = 'e', long, value_name = "PATTERNS")]
    pub deqp_exclude_case: Option<String>,
    /// Run share I of N, counted from 0
    #[arg(long, value_name = "I,N", value_parser = fraction, default_value = "0,1")]
    pub deqp_fraction: (usize, usize),
    /// Run the cases, or list them
    #[arg(long, value_name = "MODE", default_value = "execute")]
    pub deqp_runmode: RunMode,
    /// Where the QPA log goes
    #[arg(long, value_name = "FILE", default_value = "TestResults.qpa")]
    pub deqp_log_filename: PathBuf,
    /// Put each case's program in the log
    #[arg(long, value_name = "SWITCH", default_value = "enable")]
    pub deqp_log_shader_sources: Switch,
    /// The device, counted from 1
    #[arg(long, value_name = "N", default_value = "1")]
    pub deqp_vk_device_id: NonZeroUsize,
    /// Run over the validation layer, and fail a case on any error from it
    #[arg(long, value_name = "SWITCH", default_value = "disable")]
    pub deqp_validation: Switch,
    /// Stop at the first failure
    #[arg(long, value_name = "SWITCH", default_value = "disable")]
    pub deqp_terminate_on_fail: Switch,
    /// Turn the vkfp layer on if the loader finds it. Disable it to test a driver's own extension
    #[arg(long, value_name = "SWITCH", default_value = "enable")]
    pub layer: Switch,
    /// Run each case as plain, unrolled SPIR-V on the driver alone, to tell its faults from the extension's
    #[arg(long)]
    pub control: bool,
    /// Write each case's source and modules below this folder
    #[arg(long, value_name = "FOLDER")]
    pub dump: Option<PathBuf>,
    /// Flags that runners pass to every dEQP binary. The log is always flushed, and there is no cache or window.
    #[arg(
        long = "deqp-log-flush",
        aliases = [
            "deqp-shadercache", "deqp-shadercache-filename", "deqp-shadercache-truncate", "deqp-log-images",
            "deqp-visibility", "deqp-watchdog", "deqp-crashhandler", "deqp-surface-type", "deqp-surface-width",
            "deqp-surface-height", "deqp-gl-config-name", "deqp-archive-dir",
        ],
        hide = true
    )]
    pub ignored: Vec<String>,
}

fn fraction(text: &str) -> Result<(usize, usize), String> {
    let parsed =
        text.split_once(',').and_then(|(share, count)| share.trim().parse().ok().zip(count.trim().parse().ok()));
    parsed.filter(|(share, count)| share < count).ok_or_else(|| "expected I,N with 0 <= I < N".into())
}
