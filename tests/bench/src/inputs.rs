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

pub fn layers() -> Entries {
    let mut random = random();
    (0..16 * 8).map(|_| [random.u32(..12), random.u32(..4), (0.02 + 0.2 * random.f32()).to_bits(), 0]).collect()
}

pub fn kd_tree() -> Entries {
    fn place(nodes: &mut Entries, at: usize, points: &mut [Point], axis: usize) {
        if let (left, [middle, right @ ..]) = split(points, axis) {
            nodes[at] = entry(*middle, axis as u32);
            place(nodes, 2 * at, left, (axis + 1) % 3);
            place(nodes, 2 * at + 1, right, (axis + 1) % 3);
        }
    }
    let (mut random, mut nodes) = (random(), vec![[0; 4]; 4096]);
    place(&mut nodes, 1, &mut [(); 4095].map(|()| point(&mut random)), 0);
    nodes
}

pub fn formulas() -> Entries {
    fn fill(nodes: &mut Entries, at: usize, random: &mut Rng, height: u32) {
        let is_leaf = height == 0 || height < 5 && random.u32(..5) == 0;
        let kind = if is_leaf { random.u32(..2) } else { random.u32(2..7) };
        nodes[at] = [kind, random.u32(..), 0, 0];
        for child in 1..=[0, 0, 1, 2, 2, 2, 3][kind as usize] {
            let next = nodes.len();
            nodes.push([0; 4]);
            nodes[at][child] = next as u32;
            fill(nodes, next, random, height - 1);
        }
    }
    let (mut random, mut nodes) = (random(), vec![[0; 4]; 16]);
    (0..16).for_each(|root| fill(&mut nodes, root, &mut random, 7));
    nodes
}

pub fn quadtree() -> Entries {
    fn add(cells: &mut Entries, bodies: &[Point], corner: [f32; 2], side: f32) -> u32 {
        let (at, mass) = (cells.len(), bodies.len() as f32);
        let mean = |axis: usize| bodies.iter().map(|body| body[axis]).sum::<f32>() / mass;
        let is_body = bodies.len() == 1 || side <= 1.0 / 256.0;
        cells.extend([entry([mean(0), mean(1), mass], if is_body { 0 } else { side.to_bits() }), [0; 4]]);
        for child in (0..4).filter(|_| !is_body) {
            let corner = [0, 1].map(|axis| corner[axis] + 0.5 * side * (child >> axis & 1) as f32);
            let holds = |body: &Point| (0..2).all(|axis| (0.0..0.5 * side).contains(&(body[axis] - corner[axis])));
            let inside: Vec<Point> = bodies.iter().copied().filter(holds).collect();
            if !inside.is_empty() {
                cells[at + 1][child] = add(cells, &inside, corner, 0.5 * side);
            }
        }
        at as u32
    }
    let (mut random, mut cells) = (random(), Vec::new());
    add(&mut cells, &[(); 4096].map(|()| point(&mut random)), [0.0; 2], 1.0);
    cells
}

pub fn mirrors() -> Entries {
    let mut random = random();
    let sphere = |n: u8| {
        let [x, y, z] = point(&mut random);
        let centre = [f32::from(n % 3) + 0.3 * x - 1.15, f32::from(n / 3) + 0.3 * y - 1.15, 2.5 + z];
        [entry(centre, 0.55f32.to_bits()), entry(point(&mut random).map(|part| 0.5 + 0.4 * part), 0)]
    };
    (0..8).flat_map(sphere).collect()
}

pub fn items() -> Entries {
    let (mut random, mut items) = (random(), vec![[0; 4]; 15]);
    for at in (0..14).rev() {
        let worth = random.u32(10..100);
        items[at] = [random.u32(10..100), worth, worth + items[at + 1][2], 0];
    }
    items
}
