//! `slangc`: hands its arguments to Slang's compiler library, as the real one does. Built by `xtask/src/slang.rs`.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::process::ExitCode;

unsafe extern "C" {
    fn spCreateSession(unused: *const c_char) -> *mut c_void;
    fn spCreateCompileRequest(session: *mut c_void) -> *mut c_void;
    fn spProcessCommandLineArguments(request: *mut c_void, arguments: *const *const c_char, count: c_int) -> i32;
    fn spCompile(request: *mut c_void) -> i32;
    fn spGetDiagnosticOutput(request: *mut c_void) -> *const c_char;
    /// Makes `-o` write a file.
    #[link_name = "_Z28spSetCommandLineCompilerModePN5slang15ICompileRequestE"]
    fn spSetCommandLineCompilerMode(request: *mut c_void);
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).flat_map(|word| CString::new(word.into_vec())).collect();
    let pointers: Vec<_> = arguments.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: the declarations are those of `slang.h` in the one version that is linked.
    unsafe {
        let request = spCreateCompileRequest(spCreateSession(std::ptr::null()));
        spSetCommandLineCompilerMode(request);
        let failed = spProcessCommandLineArguments(request, pointers.as_ptr(), pointers.len() as c_int) < 0
            || spCompile(request) < 0;
        let diagnostics = spGetDiagnosticOutput(request);
        if !diagnostics.is_null() {
            eprint!("{}", CStr::from_ptr(diagnostics).to_string_lossy());
        }
        ExitCode::from(u8::from(failed))
    }
}
