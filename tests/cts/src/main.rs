use std::process::ExitCode;

use clap::Parser;
use vkfp_cts::deqp::{self, Flags};
use vkfp_cts::model::STACK_SIZE;

fn main() -> ExitCode {
    let flags = Flags::parse();
    let session = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || deqp::run(&flags));
    let outcome = session.map_err(|cause| format!("cannot start a thread: {cause}"));
    match outcome.and_then(|session| session.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))) {
        Ok(totals) => ExitCode::from(u8::from(totals.failed > 0)),
        Err(cause) => {
            eprintln!("vkfp-cts: {cause}");
            ExitCode::from(2)
        }
    }
}
