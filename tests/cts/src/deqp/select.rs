//! Picks cases by pattern, by list and by fraction.

use std::collections::HashSet;
use std::io::Read;

use super::Flags;
use crate::cases::Case;

/// In a trie. No case has a longer one, and each leaf repeats it.
const LONGEST_GROUP: usize = 256;

/// Whether a name fits a pattern in which `*` stands for any text, dots included.
pub fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    between.and_then(|name| middle.split('*').try_fold(name, |name, part| Some(name.split_once(part)?.1))).is_some()
}

fn fits_any(patterns: &str, name: &str) -> bool {
    patterns.split(',').any(|pattern| fits(pattern.trim(), name))
}

/// The names in a list of lines or in a trie.
fn parse_list(text: &str) -> Result<Vec<String>, String> {
    let text = text.trim_start_matches('\u{feff}').trim();
    if !text.starts_with('{') {
        let lines = text
            .split(['\n', '\r'])
            .map(str::trim)
            .filter(|line| !line.starts_with('#') && !line.starts_with("GROUP:"));
        let names = lines.map(|line| line.strip_prefix("TEST:").unwrap_or(line).trim());
        return Ok(names.filter(|name| !name.is_empty()).map(String::from).collect());
    }
    let (mut names, mut path, mut groups) = (Vec::new(), String::new(), Vec::new());
    for piece in text.split_inclusive(['{', ',', '}']) {
        let word = piece.trim_end_matches(['{', ',', '}']).trim();
        if piece.ends_with('{') {
            groups.push(path.len());
            path += &if word.is_empty() { String::new() } else { format!("{word}.") };
        } else if !word.is_empty() {
            names.push(format!("{path}{word}"));
        }
        if path.len() > LONGEST_GROUP {
            return Err(format!("the trie has a group whose name is over {LONGEST_GROUP} bytes long"));
        }
        if piece.ends_with('}') {
            path.truncate(groups.pop().ok_or("the trie has a `}` too many")?);
        }
    }
    if groups.is_empty() { Ok(names) } else { Err("the trie lacks a `}`".into()) }
}

fn read_list(flags: &Flags) -> Result<Option<Vec<String>>, String> {
    let (place, bytes) = match (&flags.deqp_caselist, &flags.deqp_caselist_file) {
        (Some(trie), _) => ("--deqp-caselist".into(), Ok(trie.clone().into_bytes())),
        (_, Some(path)) => (path.display().to_string(), std::fs::read(path)),
        _ if flags.deqp_stdin_caselist => {
            let mut bytes = Vec::new();
            ("stdin".into(), std::io::stdin().read_to_end(&mut bytes).map(|_| bytes))
        }
        _ => return Ok(None),
    };
    let text = bytes.map_err(|cause| cause.to_string()).and_then(|bytes| {
        String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(|| "it is not UTF-8 text".into())
    });
    text.and_then(|text| parse_list(&text)).map(Some).map_err(|cause| format!("{place}: {cause}"))
}

pub fn select(mut cases: Vec<Case>, flags: &Flags) -> Result<Vec<Case>, String> {
    if let Some(list) = read_list(flags)? {
        let (patterns, names): (Vec<&str>, Vec<&str>) =
            list.iter().map(String::as_str).partition(|name| name.contains('*'));
        let mut unmet: HashSet<&str> = names.iter().copied().collect();
        cases.retain(|case| unmet.remove(&*case.name) || patterns.iter().any(|pattern| fits(pattern, &case.name)));
        if let Some(first) = names.iter().find(|name| unmet.contains(*name)) {
            eprintln!("vkfp-cts: {} of the listed names are of no case, such as {first}", unmet.len());
        }
    }
    cases.retain(|case| flags.deqp_case.as_ref().is_none_or(|patterns| fits_any(patterns, &case.name)));
    cases.retain(|case| !flags.deqp_exclude_case.as_ref().is_some_and(|patterns| fits_any(patterns, &case.name)));
    if cases.is_empty() {
        return Err("no case is selected; --deqp-runmode=stdout-caselist lists them".into());
    }
    let (share, count) = flags.deqp_fraction;
    Ok(cases.into_iter().skip(share).step_by(count).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_stand_for_any_text() {
        for pattern in ["a.b.c", "*", "a.*", "*.c", "a*b*c", "a.b.c*", "**b**"] {
            assert!(fits(pattern, "a.b.c"), "{pattern}");
        }
        for pattern in ["", "a.b", "b*", "*b", "a.b*b.c", "a*c*b*"] {
            assert!(!fits(pattern, "a.b.c"), "{pattern}");
        }
    }

    #[test]
    fn lines_and_tries_give_the_same_names() {
        let saved_on_windows = "\u{feff}# note\r\na.b.c \r\n\r\nGROUP: a.b\r\nTEST: a.b.d\r\na.e\r\n";
        for text in ["a.b.c\na.b.d\na.e", saved_on_windows, "{a{b{c,d},e}}\n"] {
            assert_eq!(parse_list(text).unwrap(), ["a.b.c", "a.b.d", "a.e"], "{text:?}");
        }
        for text in ["{a{b}", "{a}}", &"{a".repeat(1000)] {
            assert!(parse_list(text).is_err(), "{text}");
        }
    }
}
