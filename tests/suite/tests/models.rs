//! What the longer shaders of `cases/` compute for invocation `i`, in plain Rust. Word `n` of the buffer starts as `n`.

pub fn fib(n: u32) -> u32 {
    if n < 2 { n } else { fib(n - 1) + fib(n - 2) }
}

fn mix(hash: u32, word: u32) -> u32 {
    hash.wrapping_mul(31).wrapping_add(word)
}

pub fn buffer_type(i: u32) -> u32 {
    fn sum(row: u32, n: u32) -> u32 {
        let cell = |index: u32| 64 + 4 * row + (index & 3);
        if n == 0 {
            return 1;
        }
        let rest = sum((cell(n) + n) % 48, n - 1);
        mix(rest, cell(rest))
    }
    sum(i % 48, i % 5)
}

pub fn early_exits(i: u32) -> u32 {
    let hop = |x: u32| if x & 1 == 0 { x + 3 } else { x + 1 };
    let skip = |x: u32| x + (2..9).find(|&k| x.is_multiple_of(k)).unwrap_or(11);
    let mut x = i;
    while x % 13 != 12 {
        if x > 90 {
            return x * 7;
        }
        x += u32::from(x & 4 == 0);
        x = if i.is_multiple_of(3) { hop(x) } else { skip(x) };
    }
    x
}

pub fn higher_order(i: u32) -> u32 {
    [i, i + i % 5 + 1000, i * 3u32.pow(i % 5)][i as usize % 3]
}

pub fn inout(i: u32) -> u32 {
    fn fill(n: u32, parent: &mut [u32; 2]) {
        let mut mine = [n, parent[0] + 1];
        if n > 0 {
            fill(n - 1, &mut mine);
        }
        parent[n as usize & 1] += mine[0] * 5 + mine[1];
    }
    let mut root = [i, 3];
    fill(i % 8, &mut root);
    root[0].wrapping_mul(65599).wrapping_add(root[1])
}

pub fn mutual(n: u32) -> u32 {
    if n == 0 { 1 } else { mutual(n - 1) * 3 + if n & 1 == 1 { n - 1 } else { 7 } + n }
}

pub fn barrier(i: u32) -> u32 {
    let mut sums: Vec<u32> = (0..64).map(|n| n * n).collect();
    let widths = [32, 16, 8, 4, 2, 1];
    for width in widths {
        (0..width).for_each(|n| sums[n] += sums[n + width]);
    }
    sums[0] + widths.iter().map(|width| sums[i as usize % width]).sum::<u32>()
}

pub fn spec_sized(n: u32, x: u32) -> u32 {
    let rest = if n == 0 { x } else { spec_sized(n - 1, x + 1) };
    rest + x * (rest % 5 + 2) + n
}

pub fn stored_pointer(i: u32) -> u32 {
    let call = |twice: bool, x: u32| if twice { 2 * x } else { x * x };
    call((63 - i).is_multiple_of(3), i) + call(!((i + 9) % 64).is_multiple_of(5), i + 1)
}

pub fn wide_values(i: u32) -> u32 {
    fn grow(x: u64, n: u32) -> u64 {
        if n == 0 { x } else { grow(x.wrapping_mul(0x1_0000_0003), n - 1) >> 7 ^ x }
    }
    let grown = grow(i.into(), i % 6);
    (grown as u32).wrapping_add((grown >> 32) as u32)
}

/// Real SIMT calls: each call takes the lanes that reach it together.
pub fn ballot(i: u32, subgroup_size: u32) -> u32 {
    #[derive(Clone, Copy)]
    struct Lane {
        id: u32,
        n: u32,
        salt: u32,
    }
    fn those(lanes: &[Lane], test: impl Fn(&Lane) -> bool) -> Vec<Lane> {
        lanes.iter().copied().filter(test).collect()
    }
    fn mask(lanes: &[Lane]) -> u32 {
        lanes.iter().filter_map(|lane| 1u32.checked_shl(lane.id)).sum()
    }
    fn call(lanes: &[Lane], id: u32, salt: fn(u32) -> u32) -> u32 {
        walk(&lanes.iter().map(|lane| Lane { n: lane.n - 1, salt: salt(lane.salt), ..*lane }).collect::<Vec<_>>(), id)
    }
    fn walk(lanes: &[Lane], id: u32) -> u32 {
        let (me, mut hash, lanes) =
            (those(lanes, |lane| lane.id == id)[0], mask(lanes), those(lanes, |lane| lane.n > 0));
        if me.n == 0 {
            return hash;
        }
        if me.salt & 1 == 1 {
            hash = mix(hash, call(&those(&lanes, |lane| lane.salt & 1 == 1), id, |salt| salt >> 1));
        }
        let (hash, alike) = (mix(hash, mask(&lanes)), those(&lanes, |lane| lane.salt & 2 == me.salt & 2));
        if me.salt & 2 == 2 {
            return mix(hash, call(&alike, id, |salt| salt.wrapping_mul(5).wrapping_add(1)));
        }
        mix(hash, alike.iter().fold(0, |sum, lane| lane.salt.wrapping_add(sum)))
    }
    let first = i - i % subgroup_size;
    let lane = |id| Lane { id, n: (first + id) % 4, salt: (first + id).wrapping_mul(2_654_435_761) >> 9 };
    let lanes: Vec<_> = (0..subgroup_size).map(lane).collect();
    mix(walk(&lanes, i - first), mask(&lanes))
}

pub fn deep_fork(i: u32) -> u32 {
    fn walk(n: u32, hash: u32) -> u32 {
        if n == 0 { hash } else { mix(walk(n / 8, mix(walk(n - 1, hash), n)), 1) }
    }
    walk(i % 30, i)
}

pub fn many_words(i: u32) -> u32 {
    (0..i % 4).fold(i + 159 + 64, |sum, turn| sum + i + 64 + i % 4 - turn)
}

pub fn search(i: u32) -> u32 {
    fn visit(node: u32, key: u32) -> u32 {
        match 64 + node {
            word if node >= 96 || (word ^ key).is_multiple_of(5) => word,
            _ => visit(2 * node, key) + visit(2 * node + 1, key),
        }
    }
    visit(1, i)
}
