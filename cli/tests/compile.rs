use vkfp_suite::host::{Options, Stage};
use vkfp_suite::{Driver, Source, on, once, open, run_words, scratch, validate};

use crate::{SHADER, fails, file, read, succeeds};

const PLAIN: &str = "#version 460\nlayout(binding = 0) buffer Data { uint v; };\nvoid main() { v++; }";

fn module(name: &str, text: &str) -> Vec<u8> {
    let bytes: Vec<u8> = bytemuck::pod_collect_to_vec(&Source::text("shader.comp", text).compile());
    file(name, &bytes);
    bytes
}

fn words(name: &str) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(&read(name))
}

#[test]
fn the_output_runs_without_the_layer() {
    let lowered = once(|| {
        module("in.spv", SHADER);
        succeeds(&["compile", "in.spv", "-o", "binary.spv"]);
        succeeds(&["compile", "in.spv", "--emit", "input-ir", "-o", "read.vkir"]);
        succeeds(&["compile", "read.vkir", "-o", "text.spv"]);
        succeeds(&["compile", "in.spv", "-o", "lowered.vkir"]);
        succeeds(&["compile", "lowered.vkir", "-o", "twice.spv"]);
        let lowered = ["binary.spv", "text.spv", "twice.spv"].map(words);
        lowered.iter().for_each(|words| validate(words));
        lowered
    });
    on(&[Driver::Lavapipe], |_| {
        let gpu = open(Options::bare());
        for words in &lowered {
            assert_eq!(
                run_words(&gpu, &Stage::compute(&gpu.module(words).unwrap()), &[10, 10, 7, 7]).unwrap(),
                [55, 20, 13, 14]
            );
        }
    });
}

#[test]
fn byte_order_line_ends_and_odd_names_change_nothing() {
    let bytes = module("in.spv", SHADER);
    file("swapped.spv", Vec::from_iter(bytes.chunks(4).flat_map(|word| word.iter().rev().copied())));
    let text = succeeds(&["compile", "in.spv", "--emit", "input-ir", "-o", "-"]);
    for (name, text) in [("clean.vkir", text.as_str()), ("clean.comp", SHADER)] {
        file(name, text);
        file(&name.replace("clean", "-saved on 'Windows'"), format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    file("LOUD.COMP", SHADER);
    let lower = |name| {
        succeeds(&["compile", "-o", "out put.spv", "--", name]);
        read("out put.spv")
    };
    assert!(lower("in.spv") == lower("swapped.spv"));
    assert!(lower("clean.vkir") == lower("-saved on 'Windows'.vkir"));
    assert!(lower("clean.comp") == lower("LOUD.COMP"));
    assert!(lower("clean.comp") == lower("-saved on 'Windows'.comp"));
}

#[test]
fn a_plain_module_is_copied_unless_forced() {
    let bytes = module("in.spv", PLAIN);
    succeeds(&["compile", "in.spv", "-o", "copy.spv"]);
    succeeds(&["compile", "in.spv", "-o", "forced.spv", "--force"]);
    assert!(read("copy.spv") == bytes && read("forced.spv") != bytes);
    validate(&words("forced.spv"));
    assert!(succeeds(&["compile", "in.spv", "--emit", "asm", "-o", "-"]).contains("OpEntryPoint GLCompute"));
}

#[test]
fn amd_targets_give_assembly_and_objects() {
    module("in.spv", SHADER);
    for target in ["gfx1100", "gfx1201"] {
        assert!(succeeds(&["compile", "in.spv", "--target", target, "--emit", "asm", "-o", "-"]).contains("s_endpgm"));
        succeeds(&["compile", "in.spv", "--target", target, "-o", "out.o"]);
        assert!(read("out.o").starts_with(b"\x7fELF"));
    }
}

#[test]
fn bad_input_is_named_with_its_place_and_cause() {
    let (bytes, plain) = (module("in.spv", SHADER), module("plain.spv", PLAIN));
    let files: [(&str, &[u8], &[&str]); 8] = [
        ("empty.spv", b"", &["empty"]),
        ("odd.spv", &bytes[..102], &["word 25", "cut short"]),
        ("header.spv", &bytes[..12], &["cut short"]),
        ("no-end.spv", &plain[..plain.len() - 4], &["word", "cut short"]),
        ("picture.spv", b"\x89PNG\r\n\x1a\n", &["word 0", "not SPIR-V"]),
        ("program", b"\x7fELF\x02\x01\x01\0", &["word 0", "not SPIR-V"]),
        ("notes.txt", b"\nhello\n", &["line 2"]),
        ("typo.comp", b"#version 460\nvoid main() { nothing(); }\n", &["typo.comp:2", "nothing"]),
    ];
    for (name, contents, cause) in files {
        file(name, contents);
        fails(&["compile", name, "-o", "out.spv"], &[&[name], cause].concat());
    }
    fails(&["compile", "absent.spv", "-o", "out.spv"], &["absent.spv", "No such file"]);
    fails(&["compile", "in.spv", "-o", "absent/out.spv"], &["absent/out.spv", "no folder"]);
    fails(&["compile", "in.spv", "-o", "out.spv", "--max-depth", "deep"], &["--max-depth", "deep"]);
    fails(&["compile", "in.spv", "-o", "out.spv", "--entry", "other"], &["in.spv", "`other`", "`main`"]);
    fails(&["compile", "in.spv", "-o", "out.spv", "--constant", "8=1"], &["in.spv", "id 8"]);

    file("out.spv", "from before");
    fails(&["compile", "odd.spv", "-o", "out.spv"], &["odd.spv"]);
    assert_eq!(std::fs::read_to_string(scratch().join("out.spv")).unwrap(), "from before");
}
