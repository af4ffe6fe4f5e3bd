//! The text form.

use vkfp_ir::text::{parse, print};
use vkfp_ir::{ErrorKind, verify};

const EVERY_FORM: &str = include_str!("every_form.vkir");

#[test]
fn every_form_prints_as_it_was_read() {
    let module = parse(EVERY_FORM).unwrap();
    verify(&module).unwrap();
    assert_eq!(print(&module), EVERY_FORM);
}

#[test]
fn the_way_a_file_is_saved_plays_no_part() {
    let variants = [
        format!("\u{feff}{}", EVERY_FORM.replace('\n', "\r\n")),
        EVERY_FORM.replace("  ", "\t").replace('\n', " // a remark\n\n"),
        format!("\n// A title\n{}", EVERY_FORM.trim_end()),
    ];
    for text in variants {
        assert_eq!(print(&parse(&text).unwrap()), EVERY_FORM);
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let cases = [
        ("IAdd %x.0, %x.0", "IAdd %x.0, %y", "`%y` is not defined"),
        ("IAdd %x.0, %x.0", "Add %x.0, %x.0", "expected an instruction, found `Add`"),
        ("%5: u32 = IAdd", "%4: u32 = IAdd", "`4` is defined twice"),
        ("2:i32", "4294967296:i32", "a constant that its type can hold"),
        ("\"twice\" \"a.comp\"", "\"twice\" \"a.comp", "no closing quote"),
        ("exit '2 %8", "exit '3 %8", "`'3` is not defined"),
        ("TypeRuntimeArray u32", "TypeRuntimeArray $none", "`$none` is not defined"),
        ("[ArrayStride 4]", "[Stride 4]", "expected a decoration"),
        ("call @twice", "call @thrice", "`@thrice` is not defined"),
        ("version 1.3", "#version 460", "expected `version`"),
    ];
    for (good, bad, cause) in cases {
        let line = 1 + EVERY_FORM.lines().position(|line| line.contains(good)).unwrap();
        let error = parse(&EVERY_FORM.replace(good, bad)).unwrap_err();
        assert!(error.cause.contains(cause), "{bad}: {error}");
        assert_eq!((error.kind, error.place), (ErrorKind::Invalid, Some(format!("line {line}"))), "{bad}");
    }
}

#[test]
fn a_text_cut_inside_a_function_is_refused() {
    let start = EVERY_FORM.find("fn @main").unwrap();
    for end in start..EVERY_FORM.trim_end().len() {
        assert!(parse(&EVERY_FORM[..end]).is_err(), "cut at byte {end}");
    }
}
