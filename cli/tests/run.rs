use std::io::Cursor;

use crate::{SHADER, fails, file, read, succeeds};

const PICTURES: &str = "#version 460
layout(local_size_x = 2, local_size_y = 2) in;
layout(binding = 0) buffer Pixels { uint pixels[]; };
layout(set = 1, binding = 3, rgba8) uniform image2D image;
layout(set = 1, binding = 4) uniform Tint { uint red; };
void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
    if (at.x < 3u) pixels[at.y * 3u + at.x] = 0x80000000u | red << 16 | at.y << 8 | at.x;
    if (at.x < 3u) imageStore(image, ivec2(at), vec4(red, at.y, at.x, 128) / 255.0);
}";

#[test]
fn the_layer_and_the_interpreter_agree() {
    file("shader.comp", SHADER);
    file("in=put.bin", bytemuck::cast_slice(&[10u32, 10, 7, 7, 1, 1, 12, 0]));
    for place in ["--validate", "--interpret"] {
        let printed = succeeds(&["run", "shader.comp", place, "-b", "u32:10,10,7,7=-"]);
        assert_eq!(printed, "55 20 13 14\n", "{place}");
        succeeds(&["run", "shader.comp", place, "-b", "in=put.bin=out.bin", "-g", "2", "-p", "0x100", "-c", "7=3"]);
        assert_eq!(bytemuck::pod_collect_to_vec::<u8, u32>(&read("out.bin")), [55, 286, 13, 277, 1, 259, 144, 256]);
    }
}

#[test]
fn a_push_constant_can_hold_a_buffers_address() {
    let shader = "#version 460\n#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Floats { float f[]; };
        layout(push_constant) uniform Push { float factor; Floats data; };
        void main() { data.f[1] *= factor; }";
    file("scale.comp", shader);
    for place in ["--validate", "--interpret"] {
        assert_eq!(succeeds(&["run", "scale.comp", place, "-b", "f32:1,3=-", "-p", "-1.5,@0"]), "1.0 -4.5\n");
    }
}

#[test]
fn pictures_are_saved_by_their_fourcc() {
    file("draw.comp", PICTURES);
    let expected = |channels: &[usize]| -> Vec<u8> {
        (0..12).flat_map(|at| channels.iter().map(move |&channel| [200, at / 3, at % 3, 128][channel])).collect()
    };
    let samples = |name| {
        let mut reader = png::Decoder::new(Cursor::new(read(name))).read_info().unwrap();
        assert_eq!(reader.info().size(), (3, 4));
        let mut samples = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut samples).unwrap();
        samples
    };
    for (fourcc, in_buffer, in_image) in
        [("XR24", &[0, 1, 2][..], &[0, 1, 2][..]), ("AB24", &[2, 1, 0, 3], &[0, 1, 2, 3])]
    {
        let [buffer, image] = [format!("3x4:{fourcc}=buffer.png"), format!("1.3@3x4:{fourcc}=image.png")];
        succeeds(&["run", "draw.comp", "-b", &buffer, "-b", &image, "-b", "u32:200"]);
        assert_eq!(
            (samples("buffer.png"), samples("image.png")),
            (expected(in_buffer), expected(in_image)),
            "{fourcc}"
        );
    }
}

#[test]
fn a_fault_is_reported_and_saves_nothing() {
    file("shader.comp", SHADER);
    for place in ["--validate", "--interpret"] {
        let arguments = ["run", "shader.comp", place, "-b", "u32:20,0,0,0=out.bin", "--max-depth", "2"];
        fails(&arguments, &["shader.comp", "stack overflow", "fib"]);
    }
}

#[test]
fn bad_arguments_are_named() {
    file("shader.comp", SHADER);
    file("paint.frag", "#version 460\nvoid main() {}");
    fails(&["run", "paint.frag"], &["paint.frag", "Fragment"]);
    let cases: [(&[&str], &[&str]); 10] = [
        (&[], &["shader.comp", "set 0, binding 0"]),
        (&["-b", "absent.bin=out.bin"], &["absent.bin", "No such file"]),
        (&["-b", "zero:0"], &["zero:0", "empty"]),
        (&["-b", "u32:1,x"], &["`x` is not an integer"]),
        (&["-b", "8x8:NV12=out.png"], &["NV12", "XR24"]),
        (&["-b", "99999x99999:XR24"], &["limit"]),
        (&["-b", "zero:16=out.png"], &["size and a format"]),
        (&["-b", "zero:16=absent/out.bin"], &["absent/out.bin"]),
        (&["-b", "zero:16", "-p", "@1"], &["no buffer 1"]),
        (&["-b", "zero:16", "--device", "9"], &["no Vulkan device 9"]),
    ];
    for (arguments, wanted) in cases {
        fails(&[&["run", "shader.comp"], arguments].concat(), wanted);
    }
}

#[test]
fn a_library_is_linked() {
    let head = "#version 460\n#extension GL_GOOGLE_include_directive : require\n#include \"vkfp.glsl\"\n";
    let library = r#"FN(uint, half_of, (uint x), (0u)) { return x / 2u; } FN_EXPORT(half_of, "half"); void main() {}"#;
    let main = r#"layout(binding = 0) buffer Data { uint v; };
        FN_IMPORT(uint, far, (uint x), "half"); void main() { v = far(v); }"#;
    file("library.comp", format!("{head}{library}"));
    file("main.comp", format!("{head}{main}"));
    for place in ["--validate", "--interpret"] {
        assert_eq!(succeeds(&["run", "main.comp", place, "-l", "library.comp", "-b", "u32:42=-"]), "21\n");
    }
}
