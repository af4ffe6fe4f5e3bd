//! The shipped headers under stock compilers and their flags, libraries, and the examples.

mod examples;
mod glsl;
mod libraries;
mod slang;

use vkfp_compiler::{Input, Options};
use vkfp_suite::Source;

/// A compute shader of eight invocations, `i` of which owns `v[i]`.
fn glsl(text: &str) -> Source {
    let start = r#"#version 450
#extension GL_GOOGLE_include_directive : require
#include "vkfp.glsl"
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint v[]; };
#define i gl_LocalInvocationIndex
FN_TYPE(Unary, uint, (Unary f, uint x));
"#;
    Source::text("shader.comp", &format!("{start}{text}"))
}

const NUMBERS: [u32; 8] = [0, 1, 2, 3, 4, 5, 6, 7];

fn fib(n: u32) -> u32 {
    if n < 2 { n } else { fib(n - 1) + fib(n - 2) }
}

#[track_caller]
fn assert_refused(words: &[u32], libraries: &[&[u32]], cause: &str) {
    let options =
        Options { libraries: libraries.iter().map(|&library| library.into()).collect(), ..Options::default() };
    match vkfp_compiler::compile(Input::Spirv(words), &options) {
        Ok(_) => panic!("accepted, where `{cause}` was expected"),
        Err(error) => assert!(error.to_string().contains(cause), "`{error}` does not say `{cause}`"),
    }
}
