//! Small seeded changes to SPIR-V and to the IR's text. Most keep the outer form, so that they reach past the reader.

use fastrand::Rng;

const HEADER_WORDS: usize = 5;
const EDGES: [u32; 14] = [0, 1, 2, 3, 31, 32, 64, 255, 0xffff, 0x1_0000, 0x3f_ffff, 0x7fff_ffff, 0x8000_0000, u32::MAX];

/// Removes, repeats, moves or swaps lines or instructions.
fn rearrange<T: Clone>(rng: &mut Rng, items: &mut Vec<T>) {
    let at = rng.usize(..items.len());
    let other = if rng.bool() { rng.usize(..items.len()) } else { (at + rng.usize(1..6)).min(items.len() - 1) };
    match rng.u32(..8) {
        0..2 if items.len() > 1 => _ = items.remove(at),
        2..4 => items.insert(other, items[at].clone()),
        4..6 => items[at.min(other)..=at.max(other)].rotate_left(1),
        _ => items.swap(at, other),
    }
}

fn count(rng: &mut Rng) -> u32 {
    [1, 1, 1, 2, 2, 3, 6][rng.usize(..7)]
}

/// `words` must be a whole module.
pub fn spirv(rng: &mut Rng, words: &[u32]) -> Vec<u32> {
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut instructions = Vec::new();
    while let Some(instruction) = rest.first().and_then(|first| rest.split_off(..(first >> 16) as usize)) {
        instructions.push(instruction.to_vec());
    }
    // Picking the opcode first gives rare ones a fair share.
    let pick = |rng: &mut Rng, instructions: &[Vec<u32>], opcode: u32| {
        let alike: Vec<usize> = (0..instructions.len()).filter(|&n| instructions[n][0] & 0xffff == opcode).collect();
        rng.choice(alike).unwrap_or(0)
    };
    for _ in 0..count(rng) {
        let mut opcodes: Vec<u32> = instructions.iter().map(|instruction| instruction[0] & 0xffff).collect();
        if rng.bool() {
            opcodes.sort_unstable();
            opcodes.dedup();
        }
        let [opcode, other_opcode] = [(); 2].map(|()| opcodes[rng.usize(..opcodes.len())]);
        let (at, alike) = (pick(rng, &instructions, opcode), instructions[pick(rng, &instructions, opcode)].clone());
        let instruction = &mut instructions[at];
        let word = rng.usize(1..instruction.len().max(2));
        match (rng.u32(..16), instruction.get_mut(word)) {
            (0..5, Some(operand)) => *operand = alike.get(word).copied().unwrap_or(0),
            (5..7, Some(operand)) => *operand = operand.wrapping_add_signed(rng.i32(-4..5)),
            (7, Some(operand)) => *operand = rng.u32(..header[3]),
            (8, Some(operand)) => *operand = EDGES[rng.usize(..EDGES.len())],
            (9, Some(operand)) => *operand ^= 1 << rng.u32(..32),
            (10, Some(_)) => _ = instruction.remove(word),
            (11, _) => instruction.push(if rng.bool() { rng.u32(..header[3]) } else { alike[alike.len() - 1] }),
            (12, _) => instruction[0] = if rng.bool() { other_opcode } else { rng.u32(..404) },
            _ => rearrange(rng, &mut instructions),
        }
    }
    let mut words = header.to_vec();
    for instruction in instructions {
        words.push((instruction.len() as u32) << 16 | instruction[0] & 0xffff);
        words.extend(&instruction[1..]);
    }
    let at = rng.usize(..words.len());
    match rng.u32(..40) {
        0 => words.truncate(at),
        1 => words[at] = rng.u32(..),
        2 => words[at % HEADER_WORDS] = EDGES[at % EDGES.len()],
        _ => {}
    }
    words
}

const WORDS: [&str; 22] = [
    "tail",
    "counted",
    "uniform",
    "complete",
    "by_index",
    "distinct",
    "imported",
    "unreachable",
    "return",
    "void",
    "u64",
    "u32x4",
    "bool",
    "undef:u32",
    "null:u32",
    "Workgroup",
    "Private",
    "Generic",
    "Kernel",
    "Fragment",
    "Physical64",
    "Kill",
];

pub fn text(rng: &mut Rng, text: &str) -> String {
    let is_part = |c: char| c.is_alphanumeric() || "_.%$@#'".contains(c);
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    for _ in 0..count(rng) {
        let at = rng.usize(..lines.len());
        let tokens = |lines: &[String]| -> Vec<String> {
            lines
                .iter()
                .flat_map(|line| line.split(|c| !is_part(c)))
                .filter(|token| !token.is_empty())
                .map(str::to_owned)
                .collect()
        };
        let Some(old) = rng.choice(tokens(&lines[at..=at])).filter(|_| rng.u32(..4) > 0) else {
            rearrange(rng, &mut lines);
            continue;
        };
        let class = |token: &str| {
            token.chars().next().map(|c| (c.is_numeric(), c.is_uppercase(), if c.is_alphanumeric() { 'a' } else { c }))
        };
        let near = &lines[if old.starts_with(['%', '\'']) { at.saturating_sub(15)..at + 1 } else { 0..lines.len() }];
        let word = WORDS[rng.usize(..WORDS.len())];
        let new = match rng.u32(..12) {
            0 => word.to_owned(),
            1 => format!("{old} {word}"),
            2 => rng.char(..).to_string(),
            3 => String::new(),
            4..8 if old.starts_with(char::is_numeric) => {
                EDGES[rng.usize(..EDGES.len())].to_string() + old.trim_start_matches(char::is_numeric)
            }
            _ => rng
                .choice(tokens(near).into_iter().filter(|token| class(token) == class(&old)).collect::<Vec<_>>())
                .unwrap_or_default(),
        };
        let start = if rng.bool() { lines[at].find(&old) } else { lines[at].rfind(&old) }.unwrap_or(0);
        lines[at].replace_range(start..start + old.len(), &new);
    }
    lines.join("\n")
}
