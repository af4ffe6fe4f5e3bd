//! Seeded input for the programs. Each program's source says how its entries are laid out.

use fastrand::Rng;

type Entries = Vec<[u32; 4]>;
type Point = [f32; 3];

fn random() -> Rng {
    Rng::with_seed(7)
}

fn point(random: &mut Rng) -> Point {
    [(); 3].map(|()| random.f32())
}

fn entry([x, y, z]: Point, last: u32) -> [u32; 4] {
    [x.to_bits(), y.to_bits(), z.to_bits(), last]
}

/// Sorts along an axis, and gives the halves.
fn split(points: &mut [Point], axis: usize) -> (&mut [Point], &mut [Point]) {
    points.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
    points.split_at_mut(points.len() / 2)
}

pub fn none() -> Entries {
    vec![[0; 4]]
}

pub fn sphere_hierarchy() -> Entries {
    fn add(nodes: &mut Entries, centres: &mut [Point], axis: usize) {
        let corner = |pick: fn(f32, f32) -> f32, radius: f32| -> Point {
            std::array::from_fn(|n| centres.iter().map(|centre| centre[n]).reduce(pick).unwrap_or(0.0) + radius)
        };
        let at = nodes.len();
        nodes.extend([entry(corner(f32::min, -0.02), 3), entry(corner(f32::max, 0.02), 0)]);
        if centres.len() > 1 {
            let (left, right) = split(centres, axis);
            add(nodes, left, (axis + 1) % 3);
            (nodes[at][3], nodes[at + 1][3]) = (axis as u32, nodes.len() as u32);
            add(nodes, right, (axis + 1) % 3);
        }
    }
    let (mut random, mut nodes) = (random(), Vec::new());
    add(&mut nodes, &mut [(); 2048].map(|()| point(&mut random)), 0);
    nodes
}

pub fn solids() -> Entries {
    fn add(nodes: &mut Entries, random: &mut Rng, height: u32) {
        let (mut kind, mut left) = (random.u32(..2), 0);
        if height > 0 {
            add(nodes, random, height - 1);
            left = nodes.len() as u32 - 2;
            add(nodes, random, height - 1);
            kind = if height == 1 && random.bool() { 3 } else { 2 };
        }
        let place = entry(point(random).map(|x| 1.4 * x - 0.7), (0.2 + 0.3 * random.f32()).to_bits());
        nodes.extend([[kind, left, 0, 0], place]);
    }
    let (mut random, mut nodes) = (random(), Vec::new());
    (0..8).for_each(|_| add(&mut nodes, &mut random, 4));
    nodes
}

pub fn bytecode() -> Entries {
    let mut random = random();
    (0..1024).map(|_| [random.u32(..24), random.u32(..), 0, 0]).collect()
}
