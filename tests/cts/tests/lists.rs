//! The shipped lists stay in step with the cases and with the proposal.

use std::collections::BTreeSet;

use vkfp_cts::cases::{self, PREFIX};
use vkfp_cts::deqp::fits;

fn read(path: &str) -> String {
    std::fs::read_to_string(vkfp_suite::workspace().join(path)).unwrap()
}

fn names() -> Vec<String> {
    cases::all().into_iter().map(|case| case.name).filter(|name| name.starts_with(PREFIX)).collect()
}

#[test]
fn names_make_a_tree() {
    let names = names();
    assert!(names.len() >= 2000, "there are {} cases", names.len());
    for pair in names.windows(2) {
        assert!(pair[0] != pair[1] && !pair[1].starts_with(&format!("{}.", pair[0])), "{pair:?}");
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_' || c == '.';
        assert!(pair[0][PREFIX.len()..].chars().all(is_plain), "{}", pair[0]);
    }
}

#[test]
fn mustpass_lists_every_case() {
    if std::env::var_os("VKFP_BLESS").is_some() {
        std::fs::write(vkfp_suite::workspace().join("tests/cts/mustpass.txt"), names().join("\n") + "\n").unwrap();
    }
    assert!(read("tests/cts/mustpass.txt").lines().eq(names()), "mustpass.txt is stale; VKFP_BLESS=1 rewrites it");
}

#[test]
fn each_rule_has_cases_and_each_case_a_rule() {
    let (proposal, map, names) = (read("docs/proposal.md"), read("tests/cts/rules.txt"), names());
    let rules: BTreeSet<&str> =
        proposal.lines().filter_map(|line| Some(line.strip_prefix("- `")?.split_once("`: ")?.0)).collect();
    let entries: Vec<_> =
        map.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_once(": ").unwrap()).collect();
    let mapped: BTreeSet<&str> = entries.iter().map(|entry| entry.0).collect();
    let strays: Vec<_> = rules.symmetric_difference(&mapped).collect();
    assert!(strays.is_empty(), "in only one of the proposal and rules.txt: {strays:?}");

    let patterns: Vec<_> =
        entries.iter().flat_map(|entry| entry.1.split(' ')).map(|pattern| format!("{PREFIX}{pattern}")).collect();
    for pattern in &patterns {
        assert!(names.iter().any(|name| fits(pattern, name)), "no case fits {pattern}");
    }
    for name in &names {
        assert!(patterns.iter().any(|pattern| fits(pattern, name)), "no rule names {name}");
    }
}
